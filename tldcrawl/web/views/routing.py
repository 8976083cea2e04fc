"""What all views share: their two routes, their parameters, and paging."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from tldcrawl.web.library import Library
from tldcrawl.web.rendering import render
from tldcrawl.web.served import ServedCrawl, ServedLanguage

PAGE_ROWS = 50

View = TypeVar("View", bound=Callable[..., Any])


class Views:
    """The routers of one module of views: JSON under `/api`, and HTML pages."""

    def __init__(self, topic: str) -> None:
        self.api = APIRouter(prefix="/api", tags=[topic])
        self.pages = APIRouter(include_in_schema=False)

    def get(self, path: str, template: str) -> Callable[[View], View]:
        """Serves a function's result as a page at `path`, and as JSON at `/api` and that path."""

        def register(view: View) -> View:
            def page(request: Request, data: Annotated[Any, Depends(view)]) -> Response:
                return render(request, template, data=data)

            self.api.get(path.removesuffix("/"))(view)
            self.pages.get(path)(page)
            return view

        return register


@dataclass(frozen=True)
class Paging:
    page: int
    pages: int
    total: int

    @classmethod
    def of(cls, page: int, total: int) -> "Paging":
        return cls(page, max(1, -(-total // PAGE_ROWS)), total)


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
MatchCase = Annotated[bool, Query(description="Whether upper and lower case differ. Accents always do")]
