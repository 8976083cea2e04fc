"""Why a URL has no answer in the fetch log: by the frontier, the rules and the links, in that order."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from tldcrawl import urls
from tldcrawl.crawl.config.abroad import SERVICE, WIKIPEDIA
from tldcrawl.crawl.config.attach import attach, dotted, has_frontier, scope_of
from tldcrawl.crawl.config.scope import EXCLUDED, EXCLUDED_WORD, FILE_TYPE, OUT_OF_SCOPE
from tldcrawl.crawl.config.steering_file import saved_blocks
from tldcrawl.crawl.config.url_patterns import UrlPatterns
from tldcrawl.crawl.operate.abroad import ALLOW_IT, dump_of, not_taken_abroad, set_aside_abroad
from tldcrawl.crawl.operate.fetched import Files
from tldcrawl.crawl.operate.formatting import duration, pace, time_in
from tldcrawl.crawl.operate.url_status import UrlStatus, Verdict
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import read_seeds
from tldcrawl.folder.manifest import read_manifest
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.entries import seen_key
from tldcrawl.frontier.families import Prior, family_of
from tldcrawl.frontier.status import Aside, Position
from tldcrawl.http.robots import Robots
from tldcrawl.progress import counted, timestamp
from tldcrawl.records import Fetch, Kind, Refusal
from tldcrawl.text.documents.addresses import looks_like_document

_DOCUMENTS = "`tldcrawl crawl --documents` fetches such files, and `tldcrawl seed` queues this one."
_SEED_IT = "`tldcrawl seed` queues it all the same."
_LOOKS = {
    Prior.VIEW: ", which looks like another view of the page that links to it",
    Prior.INDEX: ", which looks like a list of other pages",
    Prior.NAMESPACE: ", which looks like a wiki's special pages",
    Prior.ACTION: ", which looks like an action such as reply, share, edit or log in",
}


class Unfetched:
    """Holds the frontier, if it can be reached, until the stack is closed."""

    def __init__(self, files: Files, stack: ExitStack) -> None:
        self._files, self._folder, self._manifest = files, files.folder, read_manifest(files.folder)
        self._control: Control | None = None
        self.doubts: list[str] = []
        if has_frontier(self._folder):
            try:
                self._control = Control(stack.enter_context(attach(self._folder))[1])
            except (UserError, OSError) as error:
                self.doubts.append(f"The queue was not searched: {error}")

    @cached_property
    def _seeds(self) -> set[str]:
        return {url for url, _ in read_seeds(self._folder)}

    @cached_property
    def _saved_blocks(self) -> list[str]:
        return saved_blocks(self._folder)

    def knows(self, url: str) -> bool:
        if self._control:
            return _has_seen(self._control, url)
        return bool(self._files.attempts(url) or self._files.ingested(url))

    def url_status(self, url: str, attempts: list[Fetch]) -> UrlStatus:
        place = None
        if self._control and _has_seen(self._control, url) and (place := self._control.locate(url)) is None:
            attempts = self._files.attempts(url)  # a worker may have fetched it while we looked
        found = (
            self._files.answered(url, attempts)
            or self._in_frontier(url, place, attempts)
            or self._tried(url, attempts)
            or self._files.ingested(url)
            or self._ruled_out(url)
            or self._by_links(url)
        )
        return replace(found, attempts=attempts)

    def _in_frontier(self, url: str, place: Position | None, attempts: list[Fetch]) -> UrlStatus | None:
        if not (control := self._control):
            return None
        if place is None:
            domain = control.domain(urls.domain(url))
            is_refused = any(fetch.reason == Refusal.ROBOTS for fetch in attempts)
            if is_refused or not (domain.spilled and _has_seen(control, url)):
                return None
            return self._barred(url) or _queued(control, url, domain.queued - domain.spilled, is_on_disk=True)
        if barred := self._barred(url):
            return barred
        site, domain = control.site(urls.origin(url)), control.domain(urls.domain(url))
        if place.aside == Aside.FAILED:
            summary = "Set aside: it failed five times, or in a way that would only repeat."
            return UrlStatus(url, Verdict.FAILED, summary, ["`tldcrawl retry` queues it again."])
        if site.gate == "parked":
            summary = f"Set aside: {site.origin} is suspended, since it keeps failing ({site.reason})."
            details = [f"It is probed from {time_in(site.wait_seconds)} on, at the next start, or on `tldcrawl retry`."]
            return UrlStatus(url, Verdict.SUSPENDED, summary, details)
        if place.aside == Aside.BARREN:
            summary = "Set aside as barren: pages like it on this domain stopped giving new text, as a trap's do."
            return UrlStatus(url, Verdict.BARREN, summary, ["`tldcrawl retry --reason barren` queues it again."])
        if place.aside in (Aside.REDUNDANT, Aside.TWIN, Aside.BUDGET, Aside.EXCLUDED):
            return self._not_needed(url, place, control)
        if place.aside in (Aside.ABROAD, Aside.TRIAL):
            return set_aside_abroad(url, place.aside, control)
        if domain.is_dropped:
            summary = f"Set aside as dropped: the strategy gave {domain.name} up."
            return UrlStatus(url, Verdict.DROPPED, summary, ["`tldcrawl retry --reason dropped` queues it again."])
        if site.gate == "asking" and (rules := control.blocked_rules(site.origin)):
            name = control.domain(urls.domain(rules)).block_over(urls.host(rules))
            summary = f"Blocked: the rules of {site.origin} are at {rules}, and {name} gets no requests."
            return UrlStatus(url, Verdict.BLOCKED, summary, [f"`tldcrawl unblock` of {name} lets it go on."])
        if site.gate == "resting":
            summary = f"Queued, behind the robots.txt of {site.origin}, which failed ({site.reason})."
            return UrlStatus(
                url, Verdict.QUEUED, summary, [f"That is asked for again at {time_in(site.wait_seconds)}."]
            )
        return _queued(control, url, place.ahead)

    def _not_needed(self, url: str, place: Position, control: Control) -> UrlStatus:
        again = f"`tldcrawl retry --reason {place.aside} {urls.domain(url)}` has it fetched all the same."
        if place.aside == Aside.REDUNDANT:
            family, prior = family_of(url, place.referrer or urls.origin(url) + "/")
            summary = "Set aside as redundant: links like it gave neither text of their own nor new pages."
            details = [f"Its family is {family}{_LOOKS.get(prior, '')}."]
            details += [f"It was found on {place.referrer}."] if self._files.shown(place.referrer) else []
            return UrlStatus(url, Verdict.REDUNDANT, summary, [*details, again])
        if place.aside == Aside.TWIN:
            others = [twin for twin in urls.twins(url) if control.has_seen(twin)]
            kept = next((twin for twin in others if not control.locate(twin)), next(iter(others), "another name"))
            summary = f"Set aside as a twin: {urls.origin(url)} has proved to be one site with {kept}."
            return UrlStatus(url, Verdict.TWIN, summary, [again])
        if place.aside == Aside.BUDGET:
            summary = f"Set aside: {urls.site(url)} has had its budget of pages."
            return UrlStatus(url, Verdict.BUDGET, summary, ["`tldcrawl scope --budget` raises it."])
        return _excluded(url, UrlPatterns(**control.patterns()))

    def _barred(self, url: str) -> UrlStatus | None:
        """A block and robots.txt are applied only when a URL's turn comes, but the outcome is known before."""
        if not self._control:
            host = f".{urls.host(url).rstrip('.')}"
            name = next((name for name in self._saved_blocks if host.endswith(f".{name}")), "")
            return UrlStatus(url, Verdict.BLOCKED, f"Blocked: {name} gets no requests.") if name else None
        if name := self._control.domain(urls.domain(url)).block_over(urls.host(url)):
            return UrlStatus(url, Verdict.BLOCKED, f"Blocked: {name} gets no requests until `tldcrawl unblock`.")
        robots = self._control.site(urls.origin(url)).robots
        return _refused_by_robots(url, robots) if robots and not robots.allows(url) else None

    def _tried(self, url: str, attempts: list[Fetch]) -> UrlStatus | None:
        if not attempts:
            return None
        # A URL that has had its turn may be linked to again from a page at the depth limit.
        last = next((fetch for fetch in reversed(attempts) if fetch.reason != Refusal.TOO_DEEP), attempts[-1])
        if last.reason == Refusal.ROBOTS:
            found = _refused_by_robots(url, self._control.site(urls.origin(url)).robots if self._control else None)
            return replace(found, details=[f"Its turn came at {timestamp(last.started)}, and no request was sent."])
        if last.reason == Refusal.TOO_DEEP:
            summary = f"Refused as too deep: it is {counted(last.depth, 'link')} from a seed, past DEPTH_LIMIT."
            return UrlStatus(url, Verdict.REFUSED, summary, [_SEED_IT], last.reason)
        if last.reason == Refusal.MIDDLEWARE:
            summary = "Refused (middleware): a Scrapy component of your own ignored or replaced its request."
            return UrlStatus(url, Verdict.REFUSED, summary, rule=last.reason)
        if last.reason == Refusal.TOO_MANY_REDIRECTS:
            return None  # `_by_links` names the chain
        return UrlStatus(url, Verdict.FAILED, f"Failed: {counted(len(attempts), 'attempt')} brought no usable answer.")

    def _ruled_out(self, url: str) -> UrlStatus | None:
        if not (self._manifest and self._manifest.scope):
            return None
        if self._control and self._control.has_seen(url):
            summary = "It was queued and is done with, but this folder's log does not have it."
            return UrlStatus(url, Verdict.UNKNOWN, summary, ["A worker with a folder of its own may have fetched it."])
        scope = scope_of(self._folder, self._manifest, self._control)
        if (address := scope.address(url)) != url:
            summary = f"Refused (old name): Blogger has moved it, so links to it are taken to lead to {address}."
            return UrlStatus(url, Verdict.REFUSED, summary, rule="old name")
        if not (rule := scope.refusal(url)):
            return self._barred(url) or (None if scope.is_home(url) else self._not_taken_abroad(url))
        if rule == EXCLUDED:
            return _excluded(url, scope.patterns)
        if rule in (FILE_TYPE, EXCLUDED_WORD) and looks_like_document(url):
            return UrlStatus(url, Verdict.REFUSED, f"Refused ({rule}): it looks like a document.", [_DOCUMENTS], rule)
        meaning, remedy = {
            OUT_OF_SCOPE: (f"its host is not under {dotted(scope.suffixes)}", ALLOW_IT),
            SERVICE: ("such hosts get no trial", ALLOW_IT),
            WIKIPEDIA: (f"its whole text can be downloaded from {dump_of(url)}", ALLOW_IT),
            FILE_TYPE: ("its extension is in SKIP_EXTENSIONS", _SEED_IT),
            EXCLUDED_WORD: (f"it has the word {scope.excluded_word(url)!r}, which is in SKIP_WORDS", _SEED_IT),
        }.get(rule, ("tldcrawl never logs in", "Seed it without the user name."))
        return UrlStatus(url, Verdict.REFUSED, f"Refused ({rule}): {meaning}.", [remedy], rule)

    def _not_taken_abroad(self, url: str) -> UrlStatus | None:
        sources = [row[0] for row in self._files.rows("links", 1, url)]
        return not_taken_abroad(url, sources, self._control) if sources and self._control else None

    def _by_links(self, url: str) -> UrlStatus:
        if not self._control and url in self._seeds:
            return UrlStatus(url, Verdict.UNKNOWN, "Not fetched, though it is a seed. Only the frontier knows why.")
        nofollow = {row[0] for row in self._files.rows("link-notes", 1, url) if row[3] == "nofollow"}
        if source := next((row[0] for row in self._files.rows("links", 1, url) if row[0] not in nofollow), ""):
            if not self._control:
                return UrlStatus(url, Verdict.UNKNOWN, f"Not fetched, though {source} links to it.")
            summary = (
                f"Not queued, though {source} links to it: the strategy passed it over, or a rule of that run did."
            )
            if not self._control.snapshot().counts.get(f"unfollowed:{Refusal.STRATEGY}"):
                summary = f"Not queued, though {source} links to it."
                return UrlStatus(
                    url, Verdict.UNKNOWN, summary, ["`tldcrawl verify --repair` queues it, as does the end of a run."]
                )
            return UrlStatus(url, Verdict.REFUSED, summary, [_SEED_IT], "strategy")
        if nofollow:
            summary = (
                f"Refused (nofollow): every link to it is nofollow or in spam, such as the one on {min(nofollow)}."
            )
            return UrlStatus(url, Verdict.REFUSED, summary, [_SEED_IT], "nofollow")
        if row := next(self._files.rows("redirects", 1, url), None):
            if not self._control:
                return UrlStatus(url, Verdict.UNKNOWN, f"Not fetched, though {row[0]} redirects to it.")
            summary = f"Refused (too many redirects): {row[0]} leads to it at the end of too long a chain."
            return UrlStatus(url, Verdict.REFUSED, summary, [_SEED_IT], "too many redirects")
        known = [other for other in _look_alikes(url) if self._control and self._control.has_seen(other)]
        details = [f"The crawl does know {other}" for other in known]
        return UrlStatus(url, Verdict.UNLINKED, "Never seen: it is no seed, and no fetched page links to it.", details)


def _excluded(url: str, patterns: UrlPatterns) -> UrlStatus:
    cause = f"it matches {pattern!r}" if (pattern := patterns.excluding(url)) else "no pattern includes it"
    return UrlStatus(
        url, Verdict.REFUSED, f"Refused ({EXCLUDED}): {cause}.", ["`tldcrawl scope` changes that."], EXCLUDED
    )


def _has_seen(control: Control, url: str) -> bool:
    return any(control.have_seen(seen_key(url, kind) for kind in (Kind.PAGE, Kind.REQUISITE, Kind.RESOURCE)))


def _queued(control: Control, url: str, ahead: int, is_on_disk: bool = False) -> UrlStatus:
    from tldcrawl.crawl.operate.status import State, state_of  # only this answer waits for its imports

    domain, snapshot = control.domain(urls.domain(url)), control.snapshot()
    seconds, state = domain.wait_seconds + ahead * domain.delay_seconds, state_of(snapshot)
    position = f"behind {counted(ahead, 'URL')}" if ahead else "as the next URL"
    summary = f"Queued{' on disk,' * is_on_disk} {position} of {domain.name}."
    if state == State.RUNNING:
        turn = f"Its turn comes in about {duration(seconds)} ({time_in(seconds)})"
    else:
        turn = f"The crawl is {state}. Its turn comes about {duration(seconds)} after it goes on"
    details = [f"{turn}, or later if better links arrive.", f"The domain gets {pace(domain, snapshot.delay_seconds)}."]
    return UrlStatus(url, Verdict.QUEUED, summary, details)


def _refused_by_robots(url: str, robots: Robots | None) -> UrlStatus:
    pattern = robots.disallowed_by(url) if robots else None
    rule = f", which says `Disallow: {pattern}`" if pattern else ""
    return UrlStatus(url, Verdict.REFUSED, f"Refused by {urls.origin(url)}/robots.txt{rule}.", rule=Refusal.ROBOTS)


def _look_alikes(url: str) -> list[str]:
    """The same address with or without TLS, www and a closing slash."""
    authority, rest = url.split("/", 3)[2].removeprefix("www."), urls.path_and_query(url)
    paths = {rest} if rest == "/" or "?" in rest else {rest.removesuffix("/"), f"{rest.removesuffix('/')}/"}
    starts = ("https://", "https://www.", "http://", "http://www.")
    return [other for start in starts for path in sorted(paths) if (other := start + authority + path) != url]
