"""Each site's newest robots.txt, tdmrep.json and RSL licence, which speak for all captures of it in every input.

After a build, the opt-outs in pages' newer captures are gathered here too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from tldcrawl import urls
from tldcrawl.durable import read_versioned, write_json
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import all_files, parse_document, read_blocks
from tldcrawl.folder.log import parse_fetch
from tldcrawl.folder.lookup import read_capture
from tldcrawl.folder.manifest import read_manifest
from tldcrawl.folder.takedowns import page_key
from tldcrawl.http.optouts import TdmRep
from tldcrawl.http.robots import AGENT, Robots, license_urls, product_token
from tldcrawl.ingest.optouts import SiteFile, ingested_site_files, site_files, unix_time
from tldcrawl.records import OPT_OUTS, Fetch, Flag, Kind
from tldcrawl.warc.open_files import finished_path

SITE_RULES_FILE = "site-rules.json"
_VERSION = 1
_KINDS = (Kind.ROBOTS, Kind.TDMREP, Kind.LICENSE)
_LOGGED = re.compile(rf'"kind": ?"(?:{"|".join(_KINDS)})"'.encode())
_PAGE_OPT_OUTS = OPT_OUTS - {Flag.DISALLOWED}
_OPTING_OUT = re.compile("|".join(f'"{flag}"' for flag in sorted(_PAGE_OPT_OUTS)).encode())
ERROR_PAGES = frozenset({Flag.CHALLENGE, Flag.PARKED, Flag.SOFT_404, Flag.BROKEN})  # their `noindex` is not the page's
_SAME_VISIT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class NewestRules:
    """The newest capture of each site's files. Two of them merge by `with_files`, in any order."""

    sites: Mapping[str, tuple[SiteFile, ...]] = field(default_factory=dict)  # by `site_name`
    licenses: Mapping[str, SiteFile] = field(default_factory=dict)  # by URL, without scheme and www
    logs_read: Mapping[str, int] = field(default_factory=dict, compare=False)  # sizes, by `log_mark` or `text_mark`
    pages: Mapping[str, tuple[float, list[str]]] = field(default_factory=dict)  # when and how a `page_key` opted out

    def __bool__(self) -> bool:
        return bool(self.sites or self.pages)

    def with_files(self, files: Iterable[SiteFile], logs: Iterable[tuple[str, int]] = ()) -> NewestRules:
        sites, licenses = dict(self.sites), dict(self.licenses)
        for new in files:
            if new.kind == Kind.LICENSE:
                key = _license_key(new.site)
                licenses[key] = max(new, licenses.get(key, new), key=_newness)
            else:
                known = sorted([*sites.get(name := site_name(new.site), ()), new], key=_newness)
                sites[name] = tuple(sorted({(one.site, one.kind): one for one in known}.values()))
        return NewestRules(sites, licenses, {**self.logs_read, **dict(logs)}, self.pages)

    def with_crawls(self, crawls: Iterable[Path]) -> NewestRules:
        """Adds what these crawl folders have fetched or ingested since. Logs that were read before are skipped."""
        files, logs, pages = [], [], dict(self.pages)
        for crawl in crawls:
            files += ingested_site_files(crawl)
            for path in all_files(crawl, "log"):
                name, size = log_mark(path)
                if self.logs_read.get(name) != size:
                    files += logged_site_files(crawl, path)
                    logs.append((name, size))
            for path in all_files(crawl, "text"):
                name, size = text_mark(path)
                if self.logs_read.get(name) != size:
                    for key, opt_out in _page_opt_outs(path):
                        pages[key] = max(opt_out, pages.get(key, opt_out))
                    logs.append((name, size))
        return replace(self.with_files(files, logs), pages=pages)

    def only(self, names: Iterable[str]) -> NewestRules:
        """Those of some sites, which is all that one task needs."""
        return NewestRules({name: self.sites[name] for name in names if name in self.sites}, self.licenses)

    def flags(self, url: str, captured: Iterable[str], date: str = "") -> set[str]:
        """A capture's own flags, with what its site says now.

        An opt-out that a page may have stated itself stays when the site's files drop theirs.
        """
        flags = set(captured)
        if (later := self.pages and self.pages.get(page_key(url))) and later[0] >= unix_time(date):
            flags.update(later[1])
        if not self.sites or not url.startswith(("http://", "https://")):
            return flags
        known, origin = self.sites.get(site_name(url), ()), urls.origin(url)
        if any(file.site == origin and file.kind == Kind.ROBOTS and file.time for file in known):
            flags -= {Flag.DISALLOWED, Flag.NO_AI_CRAWLERS}
        for file in _in_force(known, origin):
            if file.kind == Kind.TDMREP:
                if Flag.TDM_WAIVED not in flags and _tdmrep(file.rules).reserves(url):
                    flags.add(Flag.TDM_RESERVED)
                continue
            robots = _robots(file.rules)
            flags |= robots.opt_outs(url)
            if not robots.allows(url):
                flags.add(Flag.DISALLOWED)
            if robots.licenses:
                flags = flags - {Flag.UNREAD_LICENSE} | self._license_flags(robots, file.site, url)
        return flags

    def _license_flags(self, robots: Robots, origin: str, url: str) -> set[str]:
        named = [self.licenses.get(_license_key(one)) for one in license_urls(robots, f"{origin}/robots.txt")]
        flags: set[str] = {flag for file in named if file for flag in _robots(file.rules).opt_outs(url)}
        return flags if all(named) else flags | {Flag.UNREAD_LICENSE}

    def all_files(self) -> list[SiteFile]:
        return sorted([*(file for files in self.sites.values() for file in files), *self.licenses.values()])


def site_name(url: str) -> str:
    """The host without `www.`."""
    return urls.host(url).removeprefix("www.")


def _in_force(files: tuple[SiteFile, ...], origin: str) -> Iterator[SiteFile]:
    """An origin's own files. A site that has moved to https or to www speaks there, if it was asked only there."""
    for kind in (Kind.ROBOTS, Kind.TDMREP):
        of_kind = [file for file in files if file.kind == kind]
        own = next((file for file in of_kind if file.site == origin), None)
        if own:
            yield own
        newest = max(of_kind, key=_newness, default=None)
        if newest and (not own or newest.time > own.time + _SAME_VISIT_SECONDS):
            yield newest


def _newness(file: SiteFile) -> tuple[float, int, str]:
    """Of two from the same moment, the one that asks more."""
    return file.time, len(file.rules), file.rules


def _license_key(url: str) -> str:
    return page_key(url).removeprefix("www.")


@lru_cache(maxsize=1024)
def _robots(rules: str) -> Robots:
    return Robots(rules.encode())


@lru_cache(maxsize=1024)
def _tdmrep(rules: str) -> TdmRep:
    return TdmRep(rules.encode())


def log_mark(path: Path) -> tuple[str, int]:
    """The name and size by which a fetch log is known to have been read."""
    try:
        return finished_path(path).name, path.stat().st_size
    except FileNotFoundError:  # a running crawl has just finished the file
        return finished_path(path).name, -1


def text_mark(path: Path) -> tuple[str, int]:
    """The same for a file of documents."""
    name, size = log_mark(path)
    return f"text/{name}", size


def _page_opt_outs(text_file: Path) -> Iterator[tuple[str, tuple[float, list[str]]]]:
    for block in filter(_OPTING_OUT.search, read_blocks(text_file)):
        for line in filter(_OPTING_OUT.search, block.splitlines()):
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # `verify` reports the line
                page = parse_document(line)
                flags, url = sorted(map(str, _PAGE_OPT_OUTS.intersection(page.flags))), urls.canonical(page.url)
                if flags and url and ERROR_PAGES.isdisjoint(page.flags):
                    yield page_key(url), (unix_time(page.date), flags)


def logged_site_files(crawl: Path, log: Path) -> list[SiteFile]:
    """The site files that one fetch log of a crawl lists."""
    fetches = []
    for block in filter(_LOGGED.search, read_blocks(log)):
        for line in filter(_LOGGED.search, block.splitlines()):
            with suppress(ValueError, LookupError, TypeError):  # `verify` reports the line
                fetches.append(parse_fetch(line))
    return fetched_site_files(crawl, fetches)


def fetched_site_files(crawl: Path, fetches: Iterable[Fetch]) -> list[SiteFile]:
    """Those among some fetches, read from the WARCs. robots.txt is read under the names that the crawl went by."""
    manifest = read_manifest(crawl)
    agent = product_token(str(manifest.settings.get("USER_AGENT") or "")) if manifest else ""
    agents, found = {AGENT, agent} - {"", "*", "mozilla"}, []
    for fetch in fetches:
        if fetch.kind in _KINDS and fetch.is_answer and fetch.warc:
            with suppress(UserError):  # it was forgotten, or the WARCs were not copied
                found += (files := site_files(read_capture(crawl, fetch.warc), fetch.kind, agents))
                if fetch.kind == Kind.LICENSE and fetch.referrer and not fetch.referrer.endswith("/robots.txt"):
                    found += [file._replace(site=fetch.referrer) for file in files]  # which redirected to it
    return found


def read_site_rules(corpus: Path) -> NewestRules:
    """Those that a corpus was built with. A corpus of an earlier release has none."""
    path = corpus / SITE_RULES_FILE
    try:
        row = read_versioned(path, _VERSION)
        return NewestRules().with_files((SiteFile(*file) for file in row["files"]), row["logs_read"].items())
    except FileNotFoundError:
        return NewestRules()
    except (LookupError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged. Run `tldcrawl corpus build` again.") from None


def write_site_rules(corpus: Path, rules: NewestRules) -> None:
    files, logs = list(map(list, rules.all_files())), dict(sorted(rules.logs_read.items()))
    write_json(corpus / SITE_RULES_FILE, {"version": _VERSION, "logs_read": logs, "files": files})
