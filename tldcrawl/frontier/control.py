"""The frontier as an operator uses it: steering a crawl and asking about it, whether or not it runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import orjson

from tldcrawl import urls
from tldcrawl.batches import chunks
from tldcrawl.frontier.connection import PREFIX, Connection
from tldcrawl.frontier.entries import Entry, url_hash
from tldcrawl.frontier.queue import BATCH, JUDGED_REASONS, milliseconds
from tldcrawl.frontier.spill import read_spill
from tldcrawl.frontier.status import Aside, DomainState, Missing, Position, SiteState, Snapshot, WorkerReport
from tldcrawl.frontier.subresources import sleeping
from tldcrawl.http.robots import Robots
from tldcrawl.records import SITE_RULES

_SILENT_SECONDS = 6  # a worker reports twice a second


class Control:
    """An operator's handle on the frontier. It holds no leases."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def set_paused(self, is_paused: bool) -> None:
        self.connection.step("set", {"field": "paused", "value": int(is_paused)})

    def set_blocked(self, host: str, is_blocked: bool) -> bool:
        """For a host and its subdomains. False if it changed nothing."""
        call = {"domain": urls.domain_of_host(host), "host": host, "is_blocked": is_blocked}
        return bool(self.connection.step("block", call))

    def slow(self, domain: str, delay_seconds: float) -> None:
        """0 gives the domain the crawl's delay again."""
        self.connection.step("slow", {"domain": domain, "delay": milliseconds(delay_seconds)})

    def retry(self, reason: Aside, names: Iterable[str]) -> int:
        """Queues again what `names` have aside, and says how many URLs."""
        call = {"reason": reason, "is_forced": reason in JUDGED_REASONS}
        return sum(self.connection.step("retry", call | {"names": some}) for some in chunks(names, 100))

    def set_budget(self, pages: int, domain: str = "") -> None:
        """For one domain, or for each that has no budget of its own. 0 lifts it."""
        if domain:
            self.connection.step("set_budget", {"domain": domain, "pages": pages})
        else:
            self.connection.step("set", {"field": "budget", "value": pages})
        self.retry(Aside.BUDGET, [urls.domain_of_host(domain)] if domain else self.names_aside(Aside.BUDGET))

    def budgets(self) -> dict[str, int]:
        """By domain. The budget for all others is under the empty string."""
        with self.connection.reaching() as client:
            own = {name.decode(): int(pages) for name, pages in client.hscan_iter(f"{PREFIX}budgets")}
            general = int(client.hget(f"{PREFIX}crawl", "budget") or 0)
        return ({"": general} if general else {}) | dict(sorted(own.items()))

    def set_patterns(self, patterns: Mapping[str, Sequence[str]]) -> None:
        """The lists `include` and `exclude`. What the old ones set aside is judged again."""
        self.connection.step("set", {"field": "patterns", "value": orjson.dumps(patterns)})
        self.retry(Aside.EXCLUDED, self.names_aside(Aside.EXCLUDED))

    def patterns(self) -> dict[str, list[str]]:
        with self.connection.reaching() as client:
            return dict(orjson.loads(client.hget(f"{PREFIX}crawl", "patterns") or "{}"))

    def allow_hosts(self, hosts: Iterable[str]) -> None:
        for some in chunks(hosts, BATCH):
            self.connection.step("allow_hosts", some)
            for reason in (Aside.ABROAD, Aside.TRIAL):
                self.retry(reason, set(map(urls.site_of_host, some)))

    def mark_seeded(self) -> None:
        self.connection.step("set", {"field": "seeded", "value": 1})

    def is_seeded(self) -> bool:
        with self.connection.reaching() as client:
            return bool(client.hexists(f"{PREFIX}crawl", "seeded"))

    def has_start_urls(self) -> bool:
        with self.connection.reaching() as client:
            return bool(client.exists(f"{PREFIX}start_urls"))

    def claim_depth_review(self, limit: int) -> bool:
        """True, for one caller, if links have been cut off for their depth, or the limit has changed, since it was last
        true."""
        return bool(self.connection.step("claim_depth_review", limit))

    def allowed_hosts(self) -> frozenset[str]:
        return frozenset(self._members("hosts"))

    def count_allowed_hosts(self) -> int:
        with self.connection.reaching() as client:
            return int(client.scard(f"{PREFIX}hosts"))

    def blocked(self) -> list[str]:
        return self._members("blocked")

    def slowed(self) -> dict[str, float]:
        with self.connection.reaching() as client:
            return {name.decode(): int(delay) / 1000 for name, delay in client.hscan_iter(f"{PREFIX}slowed")}

    def names_aside(self, reason: Aside) -> list[str]:
        """Origins for PARKED and WAITING, sites for ABROAD and TRIAL, domains for the rest."""
        names = self._members(f"aside:{reason}")
        if reason != Aside.SUSPENDED:
            return names
        # A suspended site's URLs move aside only when their turn comes.
        with self.connection.reaching() as client:
            return sorted(
                {*names, *(origin.decode() for origin, _ in client.zscan_iter(f"{PREFIX}parked", count=1000))}
            )

    def urls_aside(self, reason: Aside, name: str) -> Iterator[str]:
        return (entry.url for entry in self._entries_aside(reason, name))

    def urls_queued(self, domain: str) -> Iterator[str]:
        """In the order of fetching, without those spilled to disk."""
        state = self.connection.step("domain", domain)
        if state[b"entry"] and (leased := Entry.unpack(domain, state[b"entry"])).kind not in SITE_RULES:
            yield leased.url
        with self.connection.reaching() as client:
            returning = client.lrange(f"{PREFIX}returns:{domain}", 0, -1)
        for key in [*returning, *(f"{PREFIX}queue:{domain}:{level}" for level in state[b"levels"])]:
            yield from (entry.url for entry in self._entries(domain, key))

    def urls_held(self, crawl_folders: Sequence[Path]) -> Iterator[str]:
        """Every URL that is leased, queued, spilled to these folders or set aside. Exact only while no worker works."""
        with self.connection.reaching() as client:
            names = {
                name.decode() for key in ("ranks", "sizes") for name, _ in client.zscan_iter(PREFIX + key, count=1000)
            }
            for domain in names:
                yield from self.urls_queued(domain)
                for file in client.lrange(f"{PREFIX}spills:{domain}", 0, -1):
                    for folder in crawl_folders:
                        with suppress(OSError, ValueError):
                            spilled = read_spill(folder / "spill" / Path(file.decode()).name)
                            yield from (Entry.unpack(domain, packed).url for packed in spilled)
            if spilling := client.get(f"{PREFIX}spilling"):
                _, name, spilled = msgpack.unpackb(spilling, raw=True)
                yield from (Entry.unpack(name.decode(), packed).url for packed in spilled)
            for worker in self._members("deferring"):
                for _, part in client.hscan_iter(f"{PREFIX}deferred:{worker}"):
                    additions = msgpack.unpackb(part, raw=True)
                    yield from (Entry.unpack(name.decode(), packed).url for name, packed, *_ in additions)
        yield from (entry.url for entry in sleeping(self.connection))
        for reason in Aside:
            yield from (url for name in self._members(f"aside:{reason}") for url in self.urls_aside(reason, name))

    def blocked_rules(self, origin: str) -> str:
        """The blocked URL to which a site's robots.txt or tdmrep.json redirects, or the empty string."""
        for domain in self._members(f"aside:{Aside.BLOCKED}"):
            for entry in self._entries(domain, f"{PREFIX}aside:{Aside.BLOCKED}:{domain}", with_rules=True):
                if entry.rules_of == origin:
                    return entry.url
        return ""

    def suspended_by_reason(self) -> dict[str, int]:
        """How many URLs are on suspended sites, by the last error of their site. The largest count comes first."""
        counts: Counter[str] = Counter()
        with self.connection.reaching() as client:
            for origins in chunks(self._members(f"aside:{Aside.SUSPENDED}"), BATCH):
                calls = client.pipeline(transaction=False)
                for origin in origins:
                    calls.hget(f"{PREFIX}site:{origin}", "reason").llen(f"{PREFIX}aside:{Aside.SUSPENDED}:{origin}")
                for reason, length in chunks(calls.execute(), 2):
                    counts[(reason or b"unknown").decode()] += length
        return dict(counts.most_common())

    def locate(self, url: str) -> Position | None:
        """None for a URL that is done with, is spilled to disk, or was never queued."""
        domain, origin = urls.domain(url), urls.origin(url)
        for _ in range(2):  # workers move entries while we look
            for ahead, queued in enumerate(self.urls_queued(domain)):
                if queued == url:
                    return Position(ahead=ahead)
            for reason in Aside:
                name = origin if reason in (Aside.SUSPENDED, Aside.WAITING) else domain
                name = urls.site(url) if reason in (Aside.ABROAD, Aside.TRIAL) else name
                for entry in self._entries_aside(reason, name):
                    if entry.url == url:
                        return Position(reason, referrer=entry.referrer)
        return None

    def has_seen(self, url: str) -> bool:
        """Whether the URL was ever queued."""
        return self.have_seen([url])[0]

    def have_seen(self, many: Iterable[str]) -> list[bool]:
        hashes = chunks((str(url_hash(url)) for url in many), 8 * BATCH)
        return [bool(is_seen) for some in hashes for is_seen in self.connection.step("has_seen", some)]

    def add_counts(self, counts: Mapping[str, int]) -> None:
        self.connection.step("add_counts", dict(counts))

    def count_forgotten(self, counts: Mapping[str, int]) -> None:
        """The counters that these are part of stay as they are, since a round is measured by their growth."""
        self.add_counts({f"forgotten:{name}": count for name, count in counts.items()})

    def note_audit(self, folder_id: str, epoch: int) -> None:
        """Records that an audit which began at `epoch` found nothing missing."""
        self.connection.step("note_audit", {"folder": folder_id, "epoch": epoch})

    def domain(self, name: str) -> DomainState:
        state = self.connection.step("domain", name)
        return DomainState(
            name=name,
            queued=state[b"queued"],
            pages=state[b"pages"],
            size_bytes=state[b"bytes"],
            new_words=state[b"new_words"],
            delay_seconds=state[b"delay"] / 1000,
            wait_seconds=state[b"wait"] / 1000,
            blocked=tuple(state[b"blocked"].decode().split()),
            rest_seconds=state[b"rest"] / 1000,
            slow_seconds=state[b"slow"] / 1000,
            spilled=state[b"spilled"],
            is_dropped=bool(state[b"dropped"]),
        )

    def site(self, origin: str) -> SiteState:
        state = self.connection.step("site", origin)
        return SiteState(
            origin=origin,
            robots=Robots(state[b"rules"]) if b"rules" in state else None,
            gate=state.get(b"gate", b"").decode(),
            failures=int(state.get(b"failures", 0)),
            reason=state.get(b"reason", b"").decode(),
            wait_seconds=state[b"wait"] / 1000,
        )

    def snapshot(self) -> Snapshot:
        state = {name.decode(): value for name, value in self.connection.step("snapshot").items()}
        crawl, now = dict(state["crawl"]), state["now"]
        counts = {name.decode(): int(count) for name, count in dict(state["counts"]).items()}
        return Snapshot(
            is_paused=crawl.get(b"paused") == b"1",
            is_drained=state["is_drained"],
            epoch=int(crawl.get(b"epoch", 0)),
            audits={name.decode(): int(epoch) for name, epoch in dict(state["folders"]).items()},
            delay_seconds=int(crawl.get(b"delay", 0)) / 1000,
            hold_seconds=max(int(crawl.get(b"hold_until", 0)) - now, 0) / 1000,
            workers=list(_live_workers(dict(state["reports"]), now)),
            counts=counts,
            leased=state["leased"],
            domains=state["domains"],
            due_domains=state["ready"],
            next_due_seconds=state["next_wait"] / 1000 if state["next_wait"] >= 0 else None,
            resting_sites=state["resting"],
            suspended_sites=state["parked"],
            longest_queues=[name.decode() for name in state["longest"]],
            richest=[name.decode() for name in state["richest"]],
            next_domain=b"".join(state["next_domains"]).decode(),
            next_site=b"".join(state["next_sites"]).decode(),
            is_rationing=float(crawl.get(b"explore_credit", 1)) < 1 and state["ready"] > 0,
            missing=_missing(counts, state["missing"]),
        )

    def _members(self, name: str) -> list[str]:
        with self.connection.reaching() as client:
            return sorted({member.decode() for member in client.sscan_iter(PREFIX + name, count=1000)})

    def _entries_aside(self, reason: Aside, name: str) -> Iterator[Entry]:
        """The judge keeps a list for each family, its pool. Any other reason has one list for a name."""
        domain = urls.domain(f"{name}/") if "://" in name else urls.domain_of_host(name)
        yield from self._entries(domain, f"{PREFIX}aside:{reason}:{name}")
        if reason in JUDGED_REASONS:
            with self.connection.reaching() as client:
                families = sorted(client.smembers(f"{PREFIX}pools:{reason}:{name}"))
            for family in families:
                yield from self._entries(domain, f"{PREFIX}pool:{name}:".encode() + family)

    def _entries(self, domain: str, key: str | bytes, step: int = 5000, with_rules: bool = False) -> Iterator[Entry]:
        start = 0
        with self.connection.reaching() as client:
            while packed := client.lrange(key, start, start + step - 1):
                entries = (Entry.unpack(domain, one) for one in packed if one)
                yield from (entry for entry in entries if with_rules or entry.kind not in SITE_RULES)
                start += step


def _missing(counts: Mapping[str, int], by_domain: list[bytes]) -> Missing:
    """The frontier counts hundredths of a page."""
    among = sum(counts.get(f"aside:{reason}", 0) for reason in JUDGED_REASONS)
    return Missing(
        pages=(counts.get("missing", 0) + 50) // 100,
        sites={name.decode(): (int(float(amount)) + 50) // 100 for name, amount in chunks(by_domain, 2)},
        among=among,
        unsampled=among - counts.get("sampled", 0),
    )


def _live_workers(reports: dict[bytes, bytes], now: int) -> Iterator[WorkerReport]:
    for name, packed in sorted(reports.items()):
        report: dict[str, Any]
        seen, report = msgpack.unpackb(packed)
        if now - seen < _SILENT_SECONDS * 1000:
            yield WorkerReport(name.decode(), report["held"], report["rate"], report["waiting"])
