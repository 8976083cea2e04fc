"""What captured robots.txt, tdmrep.json and RSL files ask. One archive may hold them for the pages of another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.http import rsl
from tldcrawl.http.codings import decoded_body
from tldcrawl.http.optouts import TDMREP_PATH, TdmRep
from tldcrawl.http.responses import redirect_target
from tldcrawl.http.robots import AGENT, MAX_ROBOTS_BYTES, MAX_ROBOTS_REDIRECTS, Robots, SiteRules
from tldcrawl.ingest.responses import archived_response
from tldcrawl.records import SITE_RULES, Capture, Flag, Kind
from tldcrawl.warc.records import Record

OptOut = tuple[str, str, str]  # a host, one of SITE_RULES, and the part of that file which opts out
_PATHS = {"/robots.txt": Kind.ROBOTS, TDMREP_PATH: Kind.TDMREP}
_GONE = (404, 410)  # any other error says nothing of what the site wants
_REDIRECT = "redirect"
_TARGETS = {Kind.ROBOTS: "robots target", Kind.TDMREP: "tdmrep target"}


class SiteFile(NamedTuple):
    """One capture of a file in which a site states its rules."""

    site: str  # the origin that it speaks for; of a licence, its own URL
    kind: str  # robots, tdmrep or license
    rules: str  # the part that concerns us; a licence is put as a robots.txt
    time: float = 0  # of the capture, in Unix time; 0 if unknown


def rules_kind(record: Record) -> str:
    """One of SITE_RULES, or the empty string. Our own records say so even at the end of a redirect."""
    if (kind := record.fields.get("tldcrawl-kind", "")) in SITE_RULES or not record.url.endswith((".txt", ".json")):
        return kind if kind in SITE_RULES else ""
    return _PATHS.get(urls.path_and_query(url), "") if (url := urls.canonical(record.url)) else ""


def site_files_in(record: Record) -> list[SiteFile]:
    if record.kind not in ("response", "resource"):
        return []
    may_be_license = record.url.endswith((".xml", ".rsl")) or record.fields.get("tldcrawl-kind") == Kind.LICENSE
    kind = rules_kind(record) or (Kind.LICENSE if may_be_license else "")
    return site_files(capture, kind) if kind and (capture := archived_response(record)) else []


def site_files(capture: Capture, kind: str, agents: Collection[str] = (AGENT,)) -> list[SiteFile]:
    """What a response says, for each site that it speaks for. After a redirect there may be two."""
    if not (200 <= capture.status < 300 or capture.status in _GONE) or not (url := urls.canonical(capture.url)):
        return []
    body, time = b"" if capture.status in _GONE else decoded_body(capture, MAX_ROBOTS_BYTES)[0], unix_time(capture.date)
    if kind == Kind.LICENSE:
        rules = rsl.as_robots(body) if b"rsl" in body[:1000] else b""
        return [SiteFile(url, str(kind), rules.decode(), time)] if rules else []
    rules = _rules_in(body, kind, agents)
    sites = {urls.canonical(capture.site), url if urls.path_and_query(url) in _PATHS else None}
    return [SiteFile(site, str(kind), rules.decode(), time) for site in sorted(map(urls.origin, filter(None, sites)))]


def _rules_in(body: bytes, kind: str, agents: Collection[str] = (AGENT,)) -> bytes:
    return Robots(body, agents).rules if kind == Kind.ROBOTS else TdmRep(body).rules


@dataclass
class RuleRedirects:
    """Notes, in one pass over an archive, the redirects that may lead to a site's rules, and the rules at their ends.

    Another tool's records do not say what they were fetched for. So it looks at text files, and at whatever an earlier
    redirect has named. A row is a URL, `_REDIRECT` or one of `_TARGETS`, the target or the rules, and the time.
    """

    _named: set[str] = field(default_factory=set)

    def rows_in(self, record: Record) -> list[SiteFile]:
        if not (".txt" in (url := record.url) or "tdmrep" in url or url in self._named):
            return []
        if record.kind not in ("response", "resource", "revisit") or "tldcrawl-site" in record.fields:
            return []
        if not (source := urls.canonical(url)) or not (capture := archived_response(record)):
            return []
        time = unix_time(capture.date)
        if (location := redirect_target(capture)) and (target := urls.canonical(location)):
            self._named |= {location, target}
            return [SiteFile(source, _REDIRECT, target, time)]
        if not 200 <= capture.status < 300 or urls.path_and_query(source) in _PATHS:
            return []
        body = decoded_body(capture, MAX_ROBOTS_BYTES)[0]
        return [
            SiteFile(source, as_target, rules.decode(), time)
            for kind, as_target in _TARGETS.items()
            if (rules := _rules_in(body, kind)) != _rules_in(b"", kind)  # a front page must not cancel a site's rules
        ]


def followed(rows: Iterable[Sequence[Any]]) -> list[SiteFile]:
    """The site files in the rows of some surveys. A site whose file redirects gets the rules that it leads to."""
    files: list[SiteFile] = []
    redirects: dict[str, dict[str, float]] = defaultdict(dict)  # when a URL last led to each of its targets
    stated: dict[tuple[str, str], list[SiteFile]] = defaultdict(list)  # by URL and kind
    paths, kinds = ({value: str(key) for key, value in table.items()} for table in (_PATHS, _TARGETS))
    for row in (SiteFile(*row) for row in rows):
        if row.kind == _REDIRECT:
            redirects[row.site][row.rules] = max(row.time, redirects[row.site].get(row.rules, 0))
        elif row.kind in kinds:
            stated[row.site, kinds[row.kind]].append(row)
        else:
            files.append(row)
            stated[row.site + paths.get(row.kind, ""), row.kind].append(row)
    for url, targets in redirects.items():
        if kind := _PATHS.get(urls.path_and_query(url)):
            for target, time in targets.items():
                versions = (file for end in _reached(target, redirects) for file in stated.get((end, kind), ()))
                newest_first = dict.fromkeys(file.rules for file in sorted(versions, key=lambda file: -file.time))
                # The newest is dated by the redirect, so that a later file of the site's own replaces it.
                for age, rules in enumerate(newest_first):
                    files.append(SiteFile(urls.origin(url), str(kind), rules, 0 if age else time))
    return files


def _reached(target: str, redirects: dict[str, dict[str, float]]) -> list[str]:
    """A first redirect's target, and where the further ones that RFC 9309 allows lead."""
    reached = {target}
    for _ in range(MAX_ROBOTS_REDIRECTS - 1):
        reached |= {onward for url in reached for onward in redirects.get(url, ())}
    return sorted(reached)


def ingested_site_files(folder: Path) -> list[SiteFile]:
    """Those that `ingest` has noted in a crawl folder. An earlier release noted only opt-outs, by host."""
    path = folder / "ingest" / "sources.json"
    try:
        rows = [row for one in orjson.loads(path.read_bytes())["sources"].values() for row in one.get("opt_outs", ())]
        return followed((site if "://" in site else f"http://{site}", *rest) for site, *rest in rows)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged. Ingest the archives into a new folder.") from None


def unix_time(date: str) -> float:
    """Of a date in ISO 8601, which is UTC unless it says otherwise. 0 if it is invalid."""
    try:
        moment = datetime.fromisoformat(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return 0


@dataclass(frozen=True)
class SiteOptOuts:
    """The opt-outs that archived pages are flagged with. If a host's file changed, what any version asked holds."""

    found: frozenset[OptOut] = frozenset()

    @classmethod
    def of(cls, files: Iterable[Sequence[Any]]) -> SiteOptOuts:
        """Takes the rows of surveys, and keeps those that opt out."""
        found = set()
        for site, kind, stated in {file[:3] for file in followed(files) if file.kind in SITE_RULES}:
            if rules := Robots(stated.encode()).opt_out_rules.decode() if kind == Kind.ROBOTS else stated:
                found.add((urls.host(site) if "://" in site else site, str(kind), rules))
        return cls(frozenset(found))

    def for_page(self, url: str, own_flags: Collection[str]) -> set[Flag]:
        """A page's own word on text mining overrides its site's tdmrep.json."""
        flags = {flag for rules in self._by_host.get(urls.host(url), ()) for flag in rules.opt_outs(url)}
        return flags - {Flag.TDM_RESERVED} if Flag.TDM_WAIVED in own_flags else flags

    @cached_property
    def _by_host(self) -> dict[str, list[SiteRules]]:
        by_host: dict[str, list[SiteRules]] = {}
        for host, kind, rules in self.found:
            by_host.setdefault(host, []).append(SiteRules.parse(**{kind: rules.encode()}))
        return by_host
