"""Reading from an answer the facts by which the frontier judges which requests are wasted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tldcrawl import urls
from tldcrawl.crawl.worker.kinds.contract import Result, Stored
from tldcrawl.crawl.worker.new_text import NewText
from tldcrawl.crawl.worker.outlinks import ScoredPage
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.evidence import Evidence, Yield
from tldcrawl.frontier.families import Prior, names_its_source
from tldcrawl.frontier.leases import Answered, Lease
from tldcrawl.http.codings import decoded_body
from tldcrawl.records import NOT_PAGES, Document, Flag
from tldcrawl.text.novelty import caption_hash, has_own_text, photograph_hashes

_BLANK_LENGTH = 200  # characters: a heading and a caption, or a short notice
_FAR_FROM_TEXT = 5  # pages in a row without new text. Only then are photographs looked for
_SEARCHED_BYTES = 300_000


def evidence_of(lease: Lease, result: Result, pages: Mapping[Stored, ScoredPage]) -> Evidence:
    """`pages` are those that the lease visited."""
    evidence, page = _yield_of(lease, result, pages), pages.get(result.stored[0])
    if page and page.finding and not result.stored[0].is_provisional:
        return replace(evidence, finding=page.finding)
    return evidence


def _yield_of(lease: Lease, result: Result, pages: Mapping[Stored, ScoredPage]) -> Evidence:
    assert isinstance(result.ending, Answered)
    target, own = result.ending.redirect, result.stored[0]
    moved_to = urls.origin(target) if target and target in urls.twins(lease.entry.url) else ""
    if lease.entry.kind in NOT_PAGES:
        return Evidence(Yield.SERVED, moved_to=moved_to)
    if target:
        return Evidence(Yield.DETOUR if urls.domain(target) == lease.domain else Yield.ELSEWHERE, moved_to=moved_to)
    gave = Yield.TEXT if any(page.text.is_enough for page in pages.values()) else Yield.NOTHING
    if not (page := pages.get(own)) or not (document := page.text.document):
        return Evidence(gave, is_inconclusive=bool(page and not page.links))
    text, is_missing = page.text, Flag.SOFT_404 in document.flags
    is_noindex = Flag.NOINDEX in document.flags
    is_short = sum(len(paragraph.text) for paragraph in document.paragraphs) < _BLANK_LENGTH
    is_new = gave == Yield.TEXT and has_own_text(document, text.paragraphs)
    is_far = gave == Yield.NOTHING and lease.entry.barren_run >= _FAR_FROM_TEXT and not is_missing
    photographs = photograph_hashes(decoded_body(own.item.capture, _SEARCHED_BYTES)[0]) if is_far else ()
    return Evidence(
        gave,
        is_document=not own.is_provisional and not is_missing,
        is_blank=is_short and not is_missing and not _is_furniture(lease.entry, document, text),
        has_own_text=is_new or _is_quoted_original(lease.entry, text, is_noindex),
        is_noindex=is_noindex,
        is_inconclusive=own.is_provisional or not page.links,
        photographs=tuple(map(str, photographs)),
        caption=str(caption_hash(document)) if photographs else "",
    )


def _is_furniture(entry: Entry, document: Document, text: NewText) -> bool:
    """Whether a short page bears out its dubious link, as a form or a view does, and so is no page of its own."""
    is_action_on_page = entry.prior == Prior.ACTION and _names_its_referrer(entry)
    is_echo = text.is_echo and entry.prior != Prior.NAMESPACE  # a wiki's footer names every page
    return entry.prior > Prior.ORDINARY and (is_action_on_page or is_echo or Flag.NOINDEX in document.flags)


def _names_its_referrer(entry: Entry) -> bool:
    return bool(entry.referrer) and names_its_source(entry.url, entry.referrer)


def _is_quoted_original(entry: Entry, text: NewText, is_noindex: bool) -> bool:
    """Whether a page's text is known only because a list has quoted it. That list had new text, so the page is not far
    from some, which keeps a trap that shuffles old text from passing for an original."""
    if text.is_echo or entry.barren_run > 1:
        return False
    # Every tag's page has a title of its own, as the forms and old revisions that a site keeps out of indexes do.
    may_be_list = entry.prior == Prior.INDEX and not text.is_quoted
    may_count_title = entry.prior <= Prior.ORDINARY or not (may_be_list or is_noindex)
    is_new = text.has_new_opening or (text.has_new_title and may_count_title)
    return is_new and (entry.prior <= Prior.ORDINARY or not _names_its_referrer(entry))
