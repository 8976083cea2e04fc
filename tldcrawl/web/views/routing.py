"""What all views share: their routes, their parameters, and paging."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from http import HTTPStatus
from itertools import islice
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from tldcrawl.errors import UserError
from tldcrawl.reports.tables import Row, csv_lines
from tldcrawl.search.expressions import MAX_SECONDS, Deadline
from tldcrawl.search.queries import cleaned
from tldcrawl.search.subcorpus import Filter, Subcorpus
from tldcrawl.web.library import Library
from tldcrawl.web.rendering import changed_query, render
from tldcrawl.web.safety import not_ready
from tldcrawl.web.served import ServedCrawl, ServedLanguage

PAGE_ROWS = 50
MAX_CSV_ROWS = 100_000
"""Of a list. A concordance's CSV has all its lines."""

_LINES_AT_ONCE = 1000
_SEARCHING = threading.Semaphore(2)  # a search takes some tens of bytes for each match

View = TypeVar("View", bound=Callable[..., Any])
Sheet = tuple[Sequence[str], Iterable[Row]]
"""The columns and rows of a CSV file."""


class Views:
    """The routers of one module of views: JSON under `/api`, and HTML pages."""

    def __init__(self, topic: str) -> None:
        self.api = APIRouter(prefix="/api", tags=[topic])
        self.pages = APIRouter(include_in_schema=False)

    def get(self, path: str, template: str, sheet: Callable[[Any], Sheet] | None = None) -> Callable[[View], View]:
        """Serves a function's result as a page at `path`, as JSON under `/api`, and with a `sheet` at `path`.csv."""

        def register(view: View) -> View:
            def page(request: Request, data: Annotated[Any, Depends(view)]) -> Response:
                if (paging := getattr(data, "paging", None)) and paging.page > paging.pages:
                    return RedirectResponse(changed_query(request, page=paging.pages), HTTPStatus.SEE_OTHER)
                return render(request, template, data=data)

            def download(request: Request, data: Annotated[Any, Depends(view)]) -> StreamingResponse:
                assert sheet
                if message := getattr(data, "message", ""):  # a file has no place for it
                    raise UserError(message)
                return csv_response(f"{path.rpartition('/')[2]}-{request.state.language.code}", sheet(data))

            self.api.get(path.removesuffix("/"))(view)
            self.pages.get(path)(page)
            if sheet:
                about = f"The same as CSV, with up to {MAX_CSV_ROWS:,} rows."
                self.api.get(f"{path}.csv", name=f"{view.__name__}_csv", description=about)(download)
                self.pages.get(f"{path}.csv")(download)
            return view

        return register


def sheet_of(kind: Any, records: Iterable[Any]) -> Sheet:
    """A column for each field of a dataclass."""
    return [field.name for field in fields(kind)], (list(vars(record).values()) for record in records)


def csv_response(name: str, sheet: Sheet) -> StreamingResponse:
    text, headers = csv_lines(*sheet), {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    blocks = iter(lambda: "".join(islice(text, _LINES_AT_ONCE)), "")
    return StreamingResponse(blocks, media_type="text/csv", headers=headers)


@contextmanager
def searching() -> Iterator[Deadline]:
    """A turn at heavy work, of which only a few run at once. The wait for it counts towards its time limit."""
    deadline = Deadline()
    if not _SEARCHING.acquire(timeout=MAX_SECONDS):
        raise not_ready("The server is busy with other searches.")
    try:
        yield deadline
    finally:
        _SEARCHING.release()


@dataclass(frozen=True)
class Paging:
    """Which page of a list this is, of how many, and the list's length."""

    page: int
    pages: int
    total: int

    @classmethod
    def of(cls, page: int, total: int) -> "Paging":
        return cls(page, max(1, -(-total // PAGE_ROWS)), total)

    @classmethod
    def of_rows(cls, rows: slice, total: int) -> "Paging":
        return cls.of(rows.start // PAGE_ROWS + 1, total)


def rows_of(page: int) -> slice:
    return slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS)


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


TheLibrary = Annotated[Library, Depends(_library)]


def _language(
    request: Request,
    library: TheLibrary,
    language: Annotated[str, Path(description="Such as fao, fo or Faroese; fao@name for one of several corpora")],
) -> ServedLanguage:
    served = library.language(language)
    _ = served.index  # if it cannot be had, the page that says so must not need it
    request.state.language = served
    return served


def _crawl(request: Request, library: TheLibrary, crawl: Annotated[str, Path(description="Its name")]) -> ServedCrawl:
    request.state.crawl = library.crawl(crawl)
    return library.crawl(crawl)


TheLanguage = Annotated[ServedLanguage, Depends(_language)]
TheCrawl = Annotated[ServedCrawl, Depends(_crawl)]
PageNumber = Annotated[int, Query(ge=1, le=10**9, description=f"From 1; a page has {PAGE_ROWS} rows")]
AllLanguages = Annotated[bool, Query(description="Also compare the languages that have few pages or sites")]
MatchCase = Annotated[bool, Query(description="Whether upper and lower case differ. Accents always do")]


def _rows(request: Request, page: PageNumber = 1) -> slice:
    return slice(0, MAX_CSV_ROWS) if request.scope["path"].endswith(".csv") else rows_of(page)


def _filter(
    site: Annotated[str, Query(description="Only these domains or hosts, with commas between")] = "",
    genre: Annotated[str, Query(description="Only these genres, such as article,forum")] = "",
    topic: Annotated[str, Query(description="Only these topics")] = "",
    year: Annotated[str, Query(description="Only these years: 2021, 2018-2021, 2018- or unknown")] = "",
    quality: Annotated[str, Query(description="Only documents of at least this quality, from 0 to 1")] = "",
    since: Annotated[str, Query(description="Only sentences first seen from 2026-01-31, 2026-01 or 2026 on")] = "",
    until: Annotated[str, Query(description="Only sentences first seen up to then, or on no known day")] = "",
) -> Filter:
    return Filter(*map(cleaned, (site, genre, topic, year, quality, since, until)))


TheRows = Annotated[slice, Depends(_rows)]
TheFilter = Annotated[Filter, Depends(_filter)]


def narrowed(request: Request, served: ServedLanguage, wanted: Filter) -> Subcorpus:
    """The subcorpus of a request, whose size its page then gives.

    The request keeps only that size. Templates form cycles, which would keep a subcorpus's counts alive long after.
    """
    corpus = served.text.narrowed(wanted)
    request.state.subcorpus_tokens = corpus.tokens
    return corpus


def _subcorpus(request: Request, served: TheLanguage, wanted: TheFilter) -> Subcorpus:
    return narrowed(request, served, wanted)


TheSubcorpus = Annotated[Subcorpus, Depends(_subcorpus)]
