"""Following a site's news from what a round of `update` asks for again: a list, for as long as it shows new stories."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import orjson

from tldcrawl import urls
from tldcrawl.batches import chunks
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.items import PageItem
from tldcrawl.crawl.update.paging import (
    archive_date,
    is_archive,
    is_further_page,
    is_tag_or_archive,
    next_page,
    pages_from,
)
from tldcrawl.crawl.update.planning import MAX_LISTS, revisit
from tldcrawl.crawl.worker.kinds.contract import Result
from tldcrawl.crawl.worker.kinds.page import conditions
from tldcrawl.folder.schedule import LONGEST_INTERVAL, Known, Role, site_key, url_key
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.families import Prior, classify, classify_address
from tldcrawl.frontier.leases import Addition, Answered, Lease, SiteNote
from tldcrawl.http.codings import decoded_body
from tldcrawl.ordering.strategy import MAX_PRIORITY
from tldcrawl.records import Change, Genre, Kind, Link, Page
from tldcrawl.text import wikis
from tldcrawl.text.feeds import earliest_time
from tldcrawl.warc.records import EarlierCapture

_OF_LISTS = re.compile(r"tags?\b|taxonom|categor|authors?\b|users?\b", re.IGNORECASE)  # in a sitemap's name
_MAJOR_SITEMAPS = 10  # of one index; the others back off sooner
_CREDIBLE_EDITS = 20  # a sitemap that dates more than these and half of its pages anew just gives the present time
_STORIES_A_TRIAL = 10
_DOUBTED_SITEMAPS = 3  # asked for whatever their index says, when the front page has stories that they lacked
_SHORTEST_PAGE = 5  # stories on a page of a list
_MOST_NOTED = 200  # stories
_PAGES_A_LOOKUP = 50


class _News:
    """What pages and lists share. It is made only in a round."""

    def __init__(self, lease: Lease, session: Session) -> None:
        assert session.round and session.schedule and session.earlier
        self.lease, self.entry, self.session = lease, lease.entry, session
        self._round, self._schedule, self._earlier = session.round.round, session.schedule, session.earlier
        self._links: Sequence[Link] | None = None  # as the response had them, should `follow` be called again

    @cached_property
    def _moved_from(self) -> str:
        """The site's earlier origin, if it has moved to or from https or www."""
        url, steps = self.entry.url, self.entry.redirects
        for source in (step.source for step in steps if site_key(step.source) == site_key(url)):
            if source != url and urls.path_and_query(source) == urls.path_and_query(url):
                return urls.origin(source)
        return self.lease.notes.get(SiteNote.MOVED_FROM, b"").decode()

    def _with(self, result: Result, additions: Sequence[Addition], notes: Mapping[SiteNote, bytes]) -> Result:
        moved = {SiteNote.MOVED_FROM: self._moved_from.encode()} if self._moved_from else {}
        return replace(result, additions=[*result.additions, *additions], notes={**result.notes, **moved, **notes})

    def _may_follow(self, link: Link) -> bool:
        return link.follow and not self.session.scope.refusal(link.target, link.kind)

    def _revived(self, links: Iterable[Link], known: Mapping[str, Known]) -> list[Addition]:
        """Pages that were missing when another page led to them, as a story is before its publication. They are no
        samples, so one that comes in bulk meanwhile is not fetched."""
        own_key, found = url_key(self.entry.url), ((link, known.get(link.target)) for link in links)
        missing = (link for link, one in found if one and one.is_missing and one.parent != own_key and one.checks < 2)
        additions = self._asking(filter(self._may_follow, missing), at_front=False)
        return [Addition(addition.entry._replace(is_sample=False)) for addition in additions]

    def _asking(self, links: Iterable[Link], at_front: bool) -> list[Addition]:
        """A list's further pages are as near to the seeds as they were."""
        links, priority = list(links), MAX_PRIORITY if at_front else MAX_PRIORITY // 2
        depths = {url: one.depth for url, one in self._schedule.known_among(link.target for link in links).items()}
        limit, onward = self.session.options.depth_limit, self.entry.depth + 1
        entries = (
            revisit(link.target, link.kind, depths.get(link.target, onward), self.entry.url, priority) for link in links
        )
        return [Addition(entry, at_front) for entry in entries if not limit or entry.depth <= limit]


class PageNews(_News):
    """The news on a front page, a section or a further page of either, or on an old page that is rechecked."""

    @cached_property
    def before(self) -> Page:
        """On a site that has moved, the last capture may be at the old address."""
        page = self._earlier.stored_page(self.entry.url)
        if page.document or not self._moved_from:
            return page
        return self._earlier.stored_page(self._moved_from + urls.path_and_query(self.entry.url))

    def follow(self, result: Result) -> Result:
        """The page's result, with the lists that are to be asked for next."""
        if not isinstance(result.ending, Answered) or result.ending.redirect:
            return result
        if result.stored[0].is_provisional:  # its links are known once it is rendered
            return self._with(result, [], {})
        own, known = result.stored[0], self._schedule.known(self.entry.url, self._moved_from)
        if own.change == Change.GONE and known and known.status != 200:
            own = replace(own, change="")  # it was gone already
        self._links = links = own.item.page.links if self._links is None else self._links
        followed = [link for link in links if urls.domain(link.target) == self.lease.domain and self._may_follow(link)]
        others = self._schedule.known_among((link.target for link in followed), self._moved_from)
        is_front = known is not None and known.role == Role.FRONT
        onward: list[Link] = []
        added = self._added(followed)
        stories, note = self._new_stories(added, others), b""
        unlisted = Control(self.session.connection).have_seen(stories).count(False) if is_front else 0
        if not is_front or unlisted or not self._are_sitemaps_enough():
            following = next_page(self.entry.url, (link for link in followed if self._prior(link) != Prior.VOUCHED))
            if note := self._paging_note(stories, following):
                onward += self._further_lists(followed, others, unlisted, known)
                onward += filter(None, [following])
            if self._is_list(known):
                onward += self._latest_archive(followed, others, bool(stories))
                if following and not note and not self._has_shifted(added, others):
                    onward += self._last_page(following)
        is_index = classify_address(self.entry.url)[1] == Prior.INDEX  # its text shifts with each new story
        if (is_index and own.change == Change.CHANGED) or (own.change and stories and known and known.role):
            own = replace(own, change=Change.LISTS_NEWS)
        if is_front and (wiki := wikis.article_list(self.entry.url, links)) and not self._schedule.known(wiki.target):
            onward += filter(self._may_follow, [wiki])
        asked = {link.target for link in onward}
        own.item.page = replace(own.item.page, links=tuple(link for link in links if link.target not in asked))
        additions = [*self._revived(added, others), *self._asking(onward, at_front=True)]
        return self._with(replace(result, stored=[own]), additions, {SiteNote.PAGING: note})

    def _are_sitemaps_enough(self) -> bool:
        """Whether the site's sitemaps, which came first, can be trusted to have named all its news."""
        has_overflowed = self.lease.notes.get(SiteNote.OVERFLOWED) == b"%d" % self._round.number
        return not has_overflowed and self._schedule.is_mapped(self.entry.url)

    def _added(self, links: Sequence[Link]) -> list[Link]:
        """Those that the page did not have before this round."""
        before = self.before.document
        is_of_earlier_round = before is not None and before.date < self._round.began  # else a crash has repeated it
        shown = {link.target for link in self.before.links} if is_of_earlier_round else set()
        return [link for link in links if link.target not in shown]

    def _new_stories(self, links: Sequence[Link], others: Mapping[str, Known]) -> list[str]:
        """Those that are new in this round, though another list may have shown them first."""
        unknown = (link for link in links if link.target not in others)
        return [one.target for one in unknown if one.kind == Kind.PAGE and self._prior(one) <= Prior.ORDINARY]

    def _further_lists(
        self, links: Sequence[Link], others: Mapping[str, Known], unlisted: int, known: Known | None
    ) -> Iterator[Link]:
        if known and unlisted:
            inner = f"site = ? AND role > 0 AND role = {Role.INNER_SITEMAP:d} AND status = 200 AND leads"
            latest = f"{inner} ORDER BY news_round DESC, asked_at DESC LIMIT {_DOUBTED_SITEMAPS}"
            sitemaps = (Link(one.url, kind=Kind.SITEMAP) for one in self._schedule.select(latest, known.site))
            yield from filter(self._may_follow, sitemaps)
            yield from self._trial_sections(links, others)[: math.ceil(unlisted / _STORIES_A_TRIAL)]
        if known:
            own = (link for link in links if (one := others.get(link.target)) and one.parent == known.key)
            yield from [link for link in own if others[link.target].is_list and not is_archive(link.target)][:MAX_LISTS]

    def _latest_archive(self, links: Sequence[Link], others: Mapping[str, Known], has_news: bool) -> list[Link]:
        """The page of the present year or month still grows, and on some sites no other list is whole."""
        archives = (link for link in links if is_archive(link.target) and link.target in others)
        latest = max(archives, key=lambda link: archive_date(link.target), default=None)
        if not latest or self._schedule.are_tags_redundant(latest.target):
            return []
        return [latest] if has_news or others[latest.target].is_due(self._round.number, is_minor=True) else []

    def _is_list(self, known: Known | None) -> bool:
        is_followed = self.entry.referrer and (is_further_page(self.entry.url) or is_archive(self.entry.url))
        return bool(is_followed or (known and known.role))

    def _paging_note(self, stories: Sequence[str], following: Link | None) -> bytes:
        """What the list's next page must know, or nothing if the list has no more news.

        A box of the latest stories is on every page of a list, and must not lead us through all of them. It may
        hide that a page has news of its own, but only on as many pages as its stories can fill.
        """
        entry, shown, repeats = self.entry, [url_key(url) % 2**32 for url in stories[:_MOST_NOTED]], 0
        if note := self.lease.notes.get(SiteNote.PAGING):
            previous, its_next, its_repeats, its_stories = orjson.loads(note)
            asked = entry.redirects[0].source if entry.redirects else entry.url
            is_next = asked == its_next or (entry.referrer == previous and is_further_page(entry.url))
            repeats = its_repeats + 1 if is_next and set(shown) <= set(its_stories) else 0
        if not shown or repeats >= max(len(shown) // _SHORTEST_PAGE, 1):
            return b""
        return orjson.dumps([entry.url, following and following.target, repeats, shown])

    def _has_shifted(self, added: Sequence[Link], others: Mapping[str, Known]) -> bool:
        """Whether old stories have moved onto the page, as they do where the newest come first."""
        old = (link for link in added if link.target in others and not is_further_page(link.target))
        return any(self._prior(link) <= Prior.ORDINARY for link in old)

    def _last_page(self, following: Link) -> list[Link]:
        """A list whose pages stay as they are may grow at its end, as one with the oldest first does."""
        last = None
        for pages in chunks(pages_from(self.entry.url, following.target), _PAGES_A_LOOKUP):
            known = self._schedule.known_among(pages, self._moved_from)
            if not (answered := [url for url in pages if url in known and known[url].status == 200]):
                break
            last = answered[-1], known[answered[-1]]
        if not last:
            return [] if self._schedule.known(following.target) else [following]
        is_due = last[1].is_due(self._round.number, is_minor=True) and not self._are_sitemaps_enough()
        return [Link(last[0])] if is_due else []

    def _trial_sections(self, links: Sequence[Link], others: Mapping[str, Known]) -> list[Link]:
        """Links that may be sections, though other lists have always been first. The longest unasked come first."""
        trials = []
        for link in links:
            known, url, prior = others.get(link.target), link.target, self._prior(link)
            if known and (known.role or (known.checks and self._round.number - known.asked_round < LONGEST_INTERVAL)):
                continue
            is_in_menu = known is not None and prior == Prior.ORDINARY and url.rstrip("/").count("/") == 3
            is_index = prior == Prior.INDEX and not (is_tag_or_archive(url) or is_further_page(url))
            if link.kind == Kind.PAGE and (is_index or (is_in_menu and self._looks_like_list(url))):
                trials.append((known.asked_round if known else 0, link))
        return [link for _, link in sorted(trials, key=lambda trial: trial[0])]

    def _looks_like_list(self, url: str) -> bool:
        document = self._earlier.stored_page(url).document
        return document is not None and (document.genre in ("", Genre.LISTING) or not document.clean_paragraphs)

    def _prior(self, link: Link) -> Prior:
        return classify(link, self.entry.url)[1]


class ListNews(_News):
    """The news in a sitemap or a feed. Of the URLs that the folder has, it leads to those that it says have changed."""

    last_capture: EarlierCapture | None = None

    def conditions(self) -> dict[str, str]:
        """Looks up `last_capture`, and gives the headers for the request."""
        known = self._schedule.known(self.entry.url)
        if not known or known.status != 200 or not known.warc_file:
            return {}
        self.last_capture = self._earlier.capture_at(known.url, known.warc_file, known.warc_offset or 0)
        # An index may be the same while its sitemaps grow, and a 304 would not name them.
        is_index = not known.leads or self._schedule.select(
            "site = ? AND role > 0 AND parent = ?", known.site, known.key
        )
        return {} if is_index and known.kind == Kind.SITEMAP else conditions(self.last_capture)

    def follow(self, result: Result) -> Result:
        """The list's result, with the known pages and sitemaps that are to be asked for again."""
        if not isinstance(result.ending, Answered) or result.ending.redirect:
            return result
        own = result.stored[0]
        if self._links is None:
            self._links = self._listed(own.item)
        known = self._schedule.known_among((link.target for link in self._links), self._moved_from)
        sitemaps = [link for link in self._links if link.kind == Kind.SITEMAP and self._may_follow(link)]
        pages = [link for link in self._links if link.kind != Kind.SITEMAP]
        own.item.page = replace(own.item.page, links=tuple(link for link in pages if link.target not in known))
        additions = [
            *self._revived(pages, known),
            *self._asking(self._edited(pages, known), at_front=False),
            *self._asking(reversed(list(self._due(sitemaps, known))), at_front=True),
        ]
        own = replace(own, change=Change.UNCHANGED) if own.item.is_revisit else own
        # A news sitemap has only the last two days.
        has_overflowed = self.entry.kind == Kind.SITEMAP and self.last_capture and pages and not known
        notes = {SiteNote.OVERFLOWED: b"%d" % self._round.number} if has_overflowed else {}
        return self._with(replace(result, stored=[own]), additions, notes)

    def _listed(self, item: PageItem) -> Sequence[Link]:
        if not wikis.is_article_list(self.entry.url):
            return item.page.links
        item.page = Page(None)
        return wikis.listed_articles(
            self.entry.url, decoded_body(item.capture, self.session.options.max_sitemap_bytes)[0]
        )

    def _edited(self, pages: Sequence[Link], known: Mapping[str, Known]) -> list[Link]:
        held = [(link, one) for link in pages if (one := known.get(link.target)) and one.status == 200]
        now = time.time()
        edited = [link for link, one in held if one.asked_at < earliest_time(link.modified) <= now]
        return list(filter(self._may_follow, edited)) if len(edited) <= max(_CREDIBLE_EDITS, len(held) // 2) else []

    def _due(self, sitemaps: Sequence[Link], known: Mapping[str, Known]) -> Iterator[Link]:
        """An index's dates are believed, but not for ever."""
        latest = sorted(known.values(), key=lambda one: (one.news_round, one.asked_at))[-_MAJOR_SITEMAPS:]
        for link in sitemaps:
            one = known.get(link.target)
            is_overdue = one and one in latest and self._round.number - one.asked_round >= LONGEST_INTERVAL
            if not one or is_overdue or wikis.is_article_list(link.target):
                yield link
            elif not one.leads and _OF_LISTS.search(urls.path_and_query(link.target)):
                continue
            elif (
                link.modified >= int(one.asked_at)
                if link.modified
                else one.is_due(self._round.number, one not in latest)
            ):
                yield link
