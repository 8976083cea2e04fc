"""Finding what a stored response needs beyond itself: its requisites, or a round in the browser.

Each is a row in `needs/` before it is an entry in the frontier, so the audit and `rebuild` can find it again.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from tldcrawl.crawl.worker.kinds.contract import Result, Stored, Work
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Addition, Answered
from tldcrawl.records import SERVING_PAGES, Flag, Kind

MAX_NESTING = 6  # imports and redirects in a row, from a page to a requisite


def with_subresources(work: Work, result: Result) -> Result:
    """The result, with the subresources of each item that it stores."""
    if not isinstance(result.ending, Answered):
        return result
    may_render, counts = work.session.options.render, Counter(result.counts)
    redirected = [addition.entry for addition in result.additions if addition.entry.kind in SERVING_PAGES]
    stored, additions = [], list(result.additions)
    for one in result.stored:
        rendering, requisites = _rendering(one), _requisites(work, one, counts)
        wanted = [*rendering, *requisites] if may_render else requisites
        additions += (Addition(need) for need in wanted if not work.context.is_queued(need.key))
        found = [*redirected, *rendering, *requisites]
        stored.append(replace(one, subresources=found, is_provisional=may_render and bool(rendering)) if found else one)
    return replace(result, stored=stored, additions=additions, counts=counts)


def _rendering(stored: Stored) -> list[Entry]:
    """An entry for a fetched page that has no text without its scripts."""
    entry = stored.entry
    document = stored.item.page.document if entry.is_revisit else stored.item.document  # a known shell is not stored
    if entry.kind == Kind.RENDER or not document or Flag.NEEDS_JAVASCRIPT not in document.flags:
        return []
    return [entry._replace(url=document.url, kind=Kind.RENDER, attempts=0, hops=0, redirects=(), is_bare=False)]


def _requisites(work: Work, stored: Stored, counts: Counter[str]) -> list[Entry]:
    """Counts those that it leaves out."""
    entry, found = stored.entry, []
    hops = entry.hops + 1 if entry.kind in (Kind.REQUISITE, Kind.RESOURCE) else 0
    for url in stored.item.requisites:
        if reason := "too deep" if hops > MAX_NESTING else work.session.scope.refusal(url, Kind.REQUISITE):
            counts[f"unfollowed:requisite, {reason}"] += 1
        else:
            found.append(Entry(url, Kind.REQUISITE, 0, entry.depth + 1, hops=hops))
    return found
