"""Going on from Common Crawl: queueing what a folder's archived pages lead to, before the first request.

The pages take the road of fetched ones, through the search for new text and the strategy. So their links get ordinary
priorities and families, and the strategy starts with what the archive shows of each site.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from contextlib import closing

from tldcrawl import urls
from tldcrawl.batches import chunks
from tldcrawl.crawl import archived
from tldcrawl.crawl.archived_counts import recount_archived
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.items import PageItem
from tldcrawl.crawl.worker.kinds.contract import Stored
from tldcrawl.crawl.worker.new_text import NewText, find_new_text
from tldcrawl.crawl.worker.outlinks import Outlinks
from tldcrawl.durable import exclusive
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.families import classify_address
from tldcrawl.frontier.leases import Addition
from tldcrawl.frontier.queue import Frontier, add
from tldcrawl.frontier.restore import restore_text
from tldcrawl.frontier.spill import Spill
from tldcrawl.frontier.store import RedisStore
from tldcrawl.ingest.commoncrawl.archived import (
    ARCHIVED_DEPTH,
    STATE,
    ArchivedSlice,
    Need,
    front_page,
    has_unextracted_records,
    is_front_page,
    need_of,
    read_leads,
)
from tldcrawl.ordering import load_strategy, strategy_name
from tldcrawl.ordering.strategy import MAX_PRIORITY, Strategy
from tldcrawl.progress import Progress, counted
from tldcrawl.records import Capture, Page
from tldcrawl.text.novelty import text_hashes

logger = logging.getLogger(__name__)

_BATCH_PAGES, _BATCH_URLS = 100, 5000


def take_in_archive(session: Session) -> None:
    """Does nothing for what the frontier has taken in before. If it is interrupted, it goes on at the same slice."""
    folder, connection, control = session.folder, session.connection, Control(session.connection)
    if not (folder / STATE).is_dir():
        return
    if has_unextracted_records(folder):
        logger.warning(
            "The download from Common Crawl has not finished, so the sites are asked for pages that it would give. "
            "To spare those requests, stop, and run `tldcrawl commoncrawl` to its end first."
        )
    store = RedisStore(connection, strategy_name(session.arguments.strategy))
    with exclusive(folder / STATE / ".frontier.lock"):
        # A download may add slices meanwhile. No link is queued before all pages of this round are known.
        names = {piece.name for piece in archived.slices(folder, control, are_taken_in=False)}
        leads = archived.leads(folder, control, are_taken_in=False, with_documents=session.options.documents)
        if not names and not leads:
            return
        pages = archived.spare_requests(connection, archived.slices(folder, control, False), session.options.render)
        strategy = load_strategy(session.arguments.strategy, session.goal, store)
        with closing(strategy), closing(_Intake(session, strategy, pages)) as intake:
            intake.recount()
            for piece in archived.slices(folder, control, are_taken_in=False):
                if piece.name in names:
                    intake.follow(piece)
                    archived.mark(connection, [piece.name])
            for name, path in leads.items():
                intake.queue_addresses(read_leads(path))
                archived.mark(connection, [name])
    logger.info(
        "Going on from %s of Common Crawl, with %s queued.",
        counted(intake.progress.done, "page"),
        counted(control.snapshot().queued, "URL"),
    )


class _Intake:
    """Queues what the archive lacks, holds cut, or leads to."""

    def __init__(self, session: Session, strategy: Strategy, page_count: int) -> None:
        self._session, self._control = session, Control(session.connection)
        self._frontier = Frontier(session.connection, "archive", session.options.lease_seconds)
        self._outlinks = Outlinks(session, strategy)
        self._spill = Spill(session.connection, session.folder, session.options.frontier_memory_bytes)
        self.progress = Progress("Archived pages whose links are queued", page_count)

    def recount(self) -> None:
        recount_archived(self._session.folder, self._control)

    def follow(self, piece: ArchivedSlice) -> None:
        for pages in chunks(piece.pages(), _BATCH_PAGES):
            documents = [page.document for page in pages if page.document]
            needs = [need_of(document, self._session.options.render) for document in documents]
            again = [one.url for one, need in zip(documents, needs, strict=True) if need is Need.AGAIN]
            self._queue_entrances([*dict.fromkeys(front_page(one.url) for one in documents), *again])
            texts = find_new_text(documents, self._frontier.unseen_text)
            self._queue_links(pages, texts)
            restore_text(
                self._session.connection, (key for pair in zip(texts, needs, strict=True) for key in _known(*pair))
            )
            self._spill.balance()
            self.progress.advance(len(pages))
        self.queue_addresses(target for _, target, _ in piece.redirects())

    def queue_addresses(self, addresses: Iterable[str]) -> None:
        """For URLs whose link is not at hand."""
        scope = self._session.scope
        for some in chunks(addresses, _BATCH_URLS):
            allowed = [Addition(_entry(url, scope.may_be_file(url))) for url in some if not scope.refusal(url)]
            add(self._session.connection, self._without_lists(allowed))
            self._spill.balance()

    def close(self) -> None:
        self._session.writer.close()
        self._spill.remove_used(0)

    def _queue_entrances(self, addresses: Sequence[str]) -> None:
        """They have no family, so none is set aside. A front page brings its site's robots.txt and sitemaps with it."""
        scope = self._session.scope
        entries = (Entry(url, priority=MAX_PRIORITY // 2, depth=ARCHIVED_DEPTH) for url in addresses)
        add(self._session.connection, (Addition(entry) for entry in entries if not scope.refusal(entry.url)))
        for url in filter(is_front_page, addresses):
            if scope.refusal(url) and not scope.seed_refusal(url):  # its robots.txt still decides what is exported
                self._frontier.probe(urls.origin(url))

    def _queue_links(self, pages: Sequence[Page], texts: Sequence[NewText]) -> None:
        outlinks, writer = self._outlinks, self._session.writer
        visits = [outlinks.select(_stored(page), text) for page, text in zip(pages, texts, strict=True)]
        verdicts = outlinks.verdicts([visit.visit for visit in visits])
        scored = {
            visit.entry.url: outlinks.scored(visit, verdict) for visit, verdict in zip(visits, verdicts, strict=True)
        }
        for url, links in scored.items():
            writer.write_declined(url, links.declined)
        writer.sync()
        additions = [addition for links in scored.values() for addition in links.additions]
        standings = {urls.domain(url): links.standing for url, links in scored.items()}
        self._frontier.settle_links([], self._without_lists(additions), standings, {})
        outlinks.remember(additions, self._session.connection.run_id)

    def _without_lists(self, additions: Sequence[Addition]) -> list[Addition]:
        """An archived list is not among the seen URLs, so that a live page can lead to it. The archive must not."""
        targets = list({addition.entry.url for addition in additions})
        lists = {
            url for url, is_list in zip(targets, archived.are_marked(self._control, targets), strict=True) if is_list
        }
        return [addition for addition in additions if addition.entry.url not in lists]


def _entry(url: str, may_be_file: bool) -> Entry:
    family, prior = classify_address(url, may_be_file)
    entry = Entry(url, priority=MAX_PRIORITY // 2, depth=ARCHIVED_DEPTH)
    return entry if is_front_page(url) else entry._replace(family=family, prior=prior)


def _stored(page: Page) -> Stored:
    document = page.document
    assert document
    item = PageItem(document.url, Capture(document.url, document.date, 200, (), b""), page)
    return Stored(Entry(document.url, priority=MAX_PRIORITY // 2, depth=ARCHIVED_DEPTH), item, is_visit=True)


def _known(text: NewText, need: Need) -> set[int]:
    """The hashes to remember. A page that may be fetched again must not be taken for a duplicate of itself."""
    own = text_hashes(text.document).whole if text.document and need is not Need.NONE else None
    return {key for key in text.hashes if key != own}
