"""The kinds of work that a round of `update` asks for again. `news.py` decides what each leads to."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from tldcrawl.crawl.items import PageItem
from tldcrawl.crawl.worker.kinds.bulk import WatchedPage
from tldcrawl.crawl.worker.kinds.contract import Exchange, Result
from tldcrawl.crawl.worker.kinds.news import ListNews, PageNews
from tldcrawl.crawl.worker.kinds.page import Sitemap, WebPage
from tldcrawl.crawl.worker.kinds.render import Render
from tldcrawl.records import Capture, Page


class _FollowingNews(WebPage):
    """What a round adds to either kind of page. As the first base, it sees the result that the second has made."""

    @cached_property
    def _news(self) -> PageNews:
        return PageNews(self.lease, self.session)

    @cached_property
    def before(self) -> Page:
        return self._news.before

    def finish(self, exchange: Exchange) -> Result:
        return self._news.follow(super().finish(exchange))


class RevisitedPage(_FollowingNews, WatchedPage):
    """A page as its site gives it."""


class RevisitedApplication(_FollowingNews, Render):
    """A page as the browser shows it, with this round's scripts and data."""


class RevisitedList(Sitemap):
    """A sitemap or a feed."""

    @cached_property
    def _news(self) -> ListNews:
        return ListNews(self.lease, self.session)

    def prepare(self) -> dict[str, str]:
        return super().prepare() | self._news.conditions()

    def items(self, capture: Capture) -> list[PageItem]:
        return [replace(item, earlier=self._news.last_capture) for item in super().items(capture)]

    def finish(self, exchange: Exchange) -> Result:
        return self._news.follow(super().finish(exchange))
