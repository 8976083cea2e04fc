"""Concordances, a page at a time or whole."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from fastapi import Depends, Query
from fastapi.responses import StreamingResponse

from tldcrawl.arrays import Integers
from tldcrawl.errors import UserError
from tldcrawl.reports.tables import Row, csv_lines
from tldcrawl.web.index import concordance as lines
from tldcrawl.web.index.concordance import ConcordanceLine, Order
from tldcrawl.web.index.patterns import occurrences, parse
from tldcrawl.web.index.reading import Index
from tldcrawl.web.views.routing import MatchCase, PageNumber, Paging, TheLanguage, Views, rows_of

views = Views("Concordances")

_LINES_AT_ONCE = 1000
_SEARCHING = threading.Semaphore(2)  # a search takes some tens of bytes for each match


@dataclass(frozen=True)
class ConcordanceQuery:
    q: Annotated[str, Query(description="A word or a phrase. fisk* is a prefix, and a lone * is any one word")] = ""
    case: MatchCase = False
    sort: Annotated[Order, Query(description="left is by the words before the keyword, nearest first")] = Order.CORPUS
    site: Annotated[str, Query(max_length=500, description="Only this domain")] = ""


@dataclass(frozen=True)
class Concordance:
    search: ConcordanceQuery
    paging: Paging
    lines: list[ConcordanceLine]
    sites: dict[str, int]  # those with most matches, whichever was chosen
    is_cut: bool = False  # there are more matches than a search looks at
    message: str = ""  # why there was no search


@views.get("/{language}/concordance", "concordance.html")
def concordance(
    served: TheLanguage, search: Annotated[ConcordanceQuery, Depends()], page: PageNumber = 1
) -> Concordance:
    """Keyword in context."""
    index, rows = served.index, rows_of(page)
    with _SEARCHING:
        try:
            pattern = parse(index, search.q, search.case)
            hits, is_cut = occurrences(index, pattern)
            sites = lines.domain_counts(index, hits)
            hits = lines.on_domain(index, hits, search.site)
        except UserError as error:
            return Concordance(search, Paging.of(1, 0), [], {}, message=str(error))
        shown = lines.window(hits, lines.sort_keys(index, search.sort, len(pattern)), rows.start, rows.stop)
    return Concordance(search, Paging.of(page, len(hits)), lines.lines(index, shown, len(pattern)), sites, is_cut)


@views.api.get("/{language}/concordance.csv", response_class=StreamingResponse)
@views.pages.get("/{language}/concordance.csv")
def concordance_csv(served: TheLanguage, search: Annotated[ConcordanceQuery, Depends()]) -> StreamingResponse:
    """All lines as CSV, but for those from pages whose publishers opted out."""
    index = served.index
    with _SEARCHING:
        pattern = parse(index, search.q, search.case)
        hits = lines.on_domain(index, occurrences(index, pattern)[0], search.site)
        hits = index.within(hits, index.arrays.document_opt_outs == 0)
        hits = lines.in_order(hits, lines.sort_keys(index, search.sort, len(pattern)))
    text = csv_lines(("left", "keyword", "right", "url", "site", "date"), _rows(index, hits, len(pattern)))
    headers = {"Content-Disposition": f'attachment; filename="concordance-{served.code}.csv"'}
    blocks = iter(lambda: "".join(islice(text, _LINES_AT_ONCE)), "")
    return StreamingResponse(blocks, media_type="text/csv", headers=headers)


def _rows(index: Index, hits: Integers, width: int) -> Iterator[Row]:
    for start in range(0, len(hits), _LINES_AT_ONCE):
        for line in lines.lines(index, hits[start : start + _LINES_AT_ONCE], width):
            yield line.left.strip(), line.keyword, line.right.strip(), *vars(line.source).values()
