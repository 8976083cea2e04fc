"""The frontier as a worker uses it: add, lease, renew, acknowledge. `lua/domains.lua` argues the invariant."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tldcrawl import urls
from tldcrawl.batches import chunks
from tldcrawl.frontier.connection import PREFIX, Connection
from tldcrawl.frontier.entries import Entry, url_hash
from tldcrawl.frontier.families import Prior
from tldcrawl.frontier.leases import (
    Ack,
    Addition,
    Answered,
    Ending,
    Failed,
    Lease,
    LeaseId,
    Postponed,
    RulesRead,
    SiteNote,
    Standing,
)
from tldcrawl.http.optouts import TDMREP_PATH
from tldcrawl.ordering.strategy import Focus

BATCH = 250  # entries in one step, which keeps it near 10 ms even if each is for another domain
JUDGED_REASONS = ("barren", "redundant", "twin")  # those for which `lua/judge.lua` sets URLs aside
_SORTED_TOGETHER = 50_000


def milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)


@dataclass(frozen=True, slots=True)
class Offer:
    """The frontier's answer to a worker that asks for leases."""

    leases: list[Lease]
    wait_seconds: float  # until another domain is due
    is_drained: bool  # nothing is left to fetch


class Frontier:
    """One worker's handle. Every call may raise `RedisAwayError`, and is safe to repeat after it."""

    def __init__(self, connection: Connection, worker: str, lease_seconds: float, agent: str = "") -> None:
        """`agent` is the worker's name in robots.txt, if it is not the usual one. Each name has its own rules."""
        self.connection, self.worker, self.lease_seconds = connection, worker, lease_seconds
        self._agent, self._serial = agent, 0

    def join(self, delay_seconds: float, trap_patience: int, probe_seconds: float, folder_id: str = "") -> float:
        """Sets the rules for all workers. Gives the delay, which is longer than asked if a running worker's is.

        The first worker of a run also has every suspended site probed.
        """
        rules = {
            "delay": milliseconds(delay_seconds),
            "patience": trap_patience,
            "probe_wait": milliseconds(probe_seconds),
            "folder": folder_id,
        }
        delay, has_company = self.connection.step("join", rules)
        while not has_company and self.connection.step("probe_suspended", BATCH):
            pass
        self._rejudge(trap_patience)
        return float(delay / 1000)

    def _rejudge(self, trap_patience: int) -> None:
        """Has the judge look again at what was set aside under another patience, or by an earlier version."""
        with self.connection.reaching() as client:
            if client.hget(f"{PREFIX}crawl", "judged_by") == b"%d" % trap_patience:
                return
            for reason in JUDGED_REASONS:
                for names in chunks(set(client.sscan_iter(f"{PREFIX}aside:{reason}", count=1000)), 20):
                    self.connection.step("rejudge", {"reason": reason, "names": names})
        self.connection.step("set", {"field": "judged_by", "value": trap_patience})

    def renew(self, leases: Iterable[Lease], report: Mapping[str, object]) -> tuple[set[LeaseId], set[LeaseId]]:
        """Keeps these leases for `lease_seconds`, and gives up any others.

        Gives those that are lost, and those on which no request may start because of a pause, a block or `slow`.
        """
        call = {
            "worker": self.worker,
            "lease_time": milliseconds(self.lease_seconds),
            "leases": [lease.id for lease in leases],
            "report": report,
        }
        lists = self.connection.step("renew", call)
        lost, revoked = ({(domain.decode(), serial) for domain, serial in ids} for ids in lists)
        return lost, revoked

    def lease(self, most: int, focus: Focus, longest_wait_seconds: float = 1) -> Offer:
        self._serial += 1
        share = min(max(focus.explore_share, 0), 0.99)
        call = {
            "worker": self.worker,
            "serial": self._serial,
            "agent": self._agent,
            "notes": list(SiteNote),
            "most": most,
            "floor": int(focus.floor),
            "earning": float(share / (1 - share)),
            "longest_wait": milliseconds(longest_wait_seconds),
        }
        rows, wait, is_drained = self.connection.step("lease", call)
        return Offer([self._lease(*row) for row in rows], wait / 1000, is_drained)

    def _lease(self, name: bytes, packed: bytes, delay: int, site_delay: int, site: dict[bytes, Any]) -> Lease:
        domain = name.decode()
        return Lease(
            domain,
            self._serial,
            Entry.unpack(domain, packed),
            site[b"robots"],
            site[b"tdmrep"],
            {note: value for note, value in zip(SiteNote, site[b"notes"], strict=True) if value},
            delay / 1000,
            site_delay / 1000,
            site.get(b"failure", b"").decode(),
            site.get(b"moved_to", b"").decode(),
        )

    def acknowledge(self, acks: Iterable[Ack]) -> list[Ack]:
        """Ends leases and queues their links. Gives those whose lease had been lost: their URLs are fetched again."""
        stale: list[Ack] = []
        batch: list[tuple[Ack, dict[str, Any]]] = []
        weight = 0
        for ack in acks:
            additions, leads_on = ack.additions, False
            if len(additions) > BATCH:
                promising = [addition for addition in additions if addition.entry.prior <= Prior.NOFOLLOW]
                leads_on = add(self.connection, promising) > 0
                add(self.connection, (addition for addition in additions if addition.entry.prior > Prior.NOFOLLOW))
                additions = []
            batch.append((ack, _ack_fields(ack, additions) | {"leads_on": leads_on}))
            if (weight := weight + 5 + len(additions) + len(ack.gain.text_hashes) // 4) >= BATCH:
                stale += self._acknowledge(batch)
                batch, weight = [], 0
        return stale + self._acknowledge(batch) if batch else stale

    def _acknowledge(self, batch: list[tuple[Ack, dict[str, Any]]]) -> list[Ack]:
        call = {"worker": self.worker, "agent": self._agent, "acks": [fields for _, fields in batch]}
        return [batch[number][0] for number in self.connection.step("acknowledge", call)]

    def defer_links(self, batch: int, additions: Iterable[Addition]) -> list[str]:
        """Keeps unscored links in Redis, to be queued if this worker dies. Gives the names of their parts."""
        parts = {
            f"{batch}.{number}": some for number, some in enumerate(chunks(map(_addition_fields, additions), BATCH))
        }
        for name, some in parts.items():
            self.connection.step("defer_links", {"worker": self.worker, "part": name, "additions": some})
        return list(parts)

    def settle_links(
        self,
        parts: list[str],
        additions: Iterable[Addition],
        standings: Mapping[str, Standing],
        counts: Mapping[str, int],
    ) -> None:
        """Queues links that were deferred, now that they are scored. `standings` is by domain."""
        add(self.connection, additions)
        by_domain = {domain: _fields(standing) for domain, standing in standings.items()}
        call = {"worker": self.worker, "parts": parts, "standings": by_domain, "counts": dict(counts)}
        self.connection.step("settle_links", call)

    def leave(self, worker: str = "") -> None:
        """Gives back the leases of this worker, or of another that is known to be dead."""
        self.connection.step("leave", worker or self.worker)

    def unseen_text(self, hashes: Iterable[int]) -> set[int]:
        texts = chunks(map(str, hashes), 8 * BATCH)
        return {int(unseen) for some in texts for unseen in self.connection.step("unseen_text", some)}

    def probe(self, origin: str) -> None:
        """Queues a site's robots.txt, to learn whether it can be reached."""
        self.connection.step("probe", origin)

    def push_start_url(self, url: str) -> None:
        with self.connection.reaching() as client:
            client.rpush(f"{PREFIX}start_urls", url)

    def drain_start_urls(self, queue: Callable[[list[str]], object]) -> None:
        """Hands on what others pushed to scrapy-redis's list, and removes it only afterwards."""
        with self.connection.reaching() as client:
            while pushed := client.lrange(f"{PREFIX}start_urls", 0, BATCH - 1):
                queue([url.decode(errors="replace") for url in pushed])
                self.connection.step("take_start_urls", pushed)


def add(connection: Connection, additions: Iterable[Addition]) -> int:
    """Queues the URLs that the crawl has not seen, and says how many there were."""
    added = 0
    for many in chunks(map(_addition_fields, additions), _SORTED_TOGETHER):
        many.sort(key=lambda fields: fields[0])  # a step's cost is mostly that of the domains it touches
        added += sum(connection.step("add", some) for some in chunks(many, BATCH))
    return added


def reserve_address(
    connection: Connection, address: str, interval_seconds: float, longest_wait_seconds: float
) -> tuple[bool, float]:
    """Whether a start on this IP address is reserved, and the wait: until that start, or until asking again."""
    call = {"address": address, "interval": interval_seconds * 1000, "longest_wait": milliseconds(longest_wait_seconds)}
    is_reserved, wait = connection.step("reserve_address", call)
    return is_reserved, wait / 1000


def _addition_fields(addition: Addition) -> tuple[str, bytes, str, bool, bool]:
    entry, at_front, even_if_seen, is_tentative = addition
    domain = urls.domain(entry.url)
    return domain, entry.pack(domain), "" if even_if_seen else str(url_hash(entry.key)), at_front, is_tentative


def _ack_fields(ack: Ack, additions: Sequence[Addition]) -> dict[str, Any]:
    hashes = {name: list(map(str, getattr(ack.gain, name))) for name in ("text_hashes", "passed_documents")}
    return _ending_fields(ack.ending, ack.lease) | {
        "domain": ack.lease.domain,
        "serial": ack.lease.serial,
        "was_sent": ack.ended is not None,
        # An age, not a time, since machines' clocks differ. The call's own latency only lengthens the gap.
        "age": 0 if ack.ended is None else int((time.monotonic() - ack.ended) * 1000),
        "rest": milliseconds(ack.rest_seconds),
        "additions": list(map(_addition_fields, additions)),
        "covered": [_addition_fields(Addition(Entry(url))) for url in ack.covered],
        "notes": ack.notes,
        "gain": _fields(ack.gain) | hashes,
        "evidence": ack.evidence and _fields(ack.evidence),
        "standing": _fields(ack.standing),
        "counts": dict(ack.counts),
    }


def _ending_fields(ending: Ending, lease: Lease) -> dict[str, Any]:
    """The name of its function in `lua/acknowledge.lua`, and what that function reads."""
    match ending:
        case Answered():
            return {"ending": "answered", **_fields(ending)}
        case RulesRead(rules, crawl_delay_seconds, is_denied):
            return {
                "ending": "rules",
                "rules": rules,
                "crawl_delay": milliseconds(crawl_delay_seconds),
                "is_denied": is_denied,
                "is_own_too": urls.path_and_query(lease.entry.url) in ("/robots.txt", TDMREP_PATH),
            }
        case Failed(blame, reason, original, unseen):
            return {
                "ending": blame,
                "reason": reason,
                "original": original and _addition_fields(Addition(original)),
                "unseen": [str(url_hash(key)) for key in unseen],
            }
        case Postponed(entry, seconds):
            return {"ending": "postponed", "entry": entry.pack(lease.domain), "pause": milliseconds(seconds)}
        case _:
            return {"ending": ending}


def _fields(record: Any) -> dict[str, Any]:
    """As `dataclasses.asdict`, without its deep copies."""
    return {name: getattr(record, name) for name in record.__slots__}
