"""The kinds of work that a lease can be. Each is a subclass of `contract.Work`, and a line in the table here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tldcrawl.crawl.worker.kinds.bulk import BulkRequest, WatchedPage
from tldcrawl.crawl.worker.kinds.contract import Context, Work
from tldcrawl.crawl.worker.kinds.page import Download, Sitemap
from tldcrawl.crawl.worker.kinds.redundant import Redundant, is_redundant
from tldcrawl.crawl.worker.kinds.render import Render, SharedBrowser
from tldcrawl.crawl.worker.kinds.revisit import RevisitedApplication, RevisitedList, RevisitedPage
from tldcrawl.crawl.worker.kinds.site_rules import RobotsTxt, TdmRepJson
from tldcrawl.crawl.worker.kinds.subresources import Subresource
from tldcrawl.frontier.leases import Lease
from tldcrawl.records import Kind

_Table = dict[Kind, Callable[[Lease, Context], Work]]


class Kinds:
    """Makes the `Work` for each of a worker's leases."""

    def __init__(self, context: Context) -> None:
        self._context, self._browser = context, SharedBrowser(context.session)
        self._table: _Table = {
            Kind.ROBOTS: RobotsTxt,
            Kind.TDMREP: TdmRepJson,
            Kind.PAGE: WatchedPage,
            Kind.FEED: Download,
            Kind.SITEMAP: Sitemap,
            Kind.LICENSE: Download,
            Kind.BULK: BulkRequest,
            Kind.REQUISITE: Subresource,
            Kind.RESOURCE: Subresource,
            Kind.RENDER: partial(Render, browser=self._browser),
        }
        self._in_round: _Table = {
            **self._table,
            Kind.PAGE: RevisitedPage,
            Kind.FEED: RevisitedList,
            Kind.SITEMAP: RevisitedList,
            Kind.RENDER: partial(RevisitedApplication, browser=self._browser),
        }

    def work_for(self, lease: Lease) -> Work:
        if is_redundant(lease, self._context.session):
            return Redundant(lease, self._context)
        table = self._in_round if lease.entry.is_revisit and self._context.session.round else self._table
        return table[lease.entry.kind](lease, self._context)

    async def close(self) -> None:
        await self._browser.close()
