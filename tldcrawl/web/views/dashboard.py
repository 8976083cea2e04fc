"""Watching a crawl: its state, its domains, and its pages."""

from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from tldcrawl import urls
from tldcrawl.crawl.operate.metrics import CONTENT_TYPE, prometheus_text
from tldcrawl.crawl.operate.status import State, Status
from tldcrawl.crawl.operate.url_status import UrlStatus, Verdict
from tldcrawl.crawl.operate.why import url_statuses
from tldcrawl.errors import UserError
from tldcrawl.folder.crawl_folder import CrawlFolder
from tldcrawl.folder.history import Request as SentRequest
from tldcrawl.folder.history import history
from tldcrawl.folder.layout import common_crawl_warcs
from tldcrawl.folder.rounds import Round, read_rounds
from tldcrawl.folder.url_index import UrlIndex
from tldcrawl.frontier.abroad import Trials
from tldcrawl.records import Document
from tldcrawl.web.activity import CrawlProgress, DomainYield, as_shown
from tldcrawl.web.links import LinkAnalysis
from tldcrawl.web.rendering import link, render
from tldcrawl.web.served import ServedCrawl
from tldcrawl.web.views.aside import MEANINGS, shown_missing
from tldcrawl.web.views.routing import AllLanguages, PageNumber, Paging, TheCrawl, TheLibrary, Views, rows_of

views = Views("Crawls")

_ROWS = 10
Typed = Annotated[str, Query(max_length=urls.MAX_URL_LENGTH)]


@dataclass(frozen=True)
class Dashboard:
    """What a crawl's front page shows: its status and its progress over time."""

    status: Status
    errors: int  # requests with no answer, or a status from 400, other than for a site's rules
    course: CrawlProgress


@dataclass(frozen=True)
class Domains:
    """One page of the list of a crawl's domains, with the text that each gave."""

    paging: Paging
    domains: list[DomainYield]


@dataclass(frozen=True)
class CrawlLanguages:
    """The number of a crawl's pages in each language."""

    pages: dict[str, int]
    problem: str  # why they are unknown


@dataclass(frozen=True)
class SitesAbroad:
    """The trials of foreign sites, with one page of those that were admitted."""

    paging: Paging
    trials: Trials | None  # None unless the crawl has been abroad
    problem: str  # why they are unknown


@dataclass(frozen=True)
class Rounds:
    """One page of the rounds of `update`, newest first."""

    paging: Paging
    rounds: list[Round]


@dataclass(frozen=True)
class Blocks:
    """One page of the list of blocked domains and hosts."""

    paging: Paging
    blocked: list[str]
    problem: str  # why they are unknown


@dataclass(frozen=True)
class History:
    """One page of the requests that were sent to a domain, and whether it is blocked."""

    domain: str  # or the host that was asked for
    is_blocked: bool | None  # None if the frontier cannot be read
    blocked_as: str  # itself, or the wider name that is blocked
    blocked_hosts: list[str]  # under it
    size_bytes: int
    smallest_gap_seconds: float | None
    forgotten_requests: int  # which are not listed
    paging: Paging
    requests: list[SentRequest]  # newest first


@dataclass(frozen=True)
class PageFate:
    """What became of a URL, and its document if it has one."""

    fates: list[UrlStatus]  # of the URL, and of each that it redirects to
    document: Document | None
    withheld: str = ""  # why its text is not shown


@views.api.get("/crawls/{crawl}")
def dashboard(served: TheCrawl) -> Dashboard:
    """What `tldcrawl status` tells, with pages and words of new text over time and the latest fetches."""
    course = served.activity.course()
    status = _counted(served, course)
    takedowns = served.takedowns.current()
    status = replace(
        status,
        folder=served.name,
        richest=[domain for domain in status.richest if not takedowns.covers_host(domain.name)],
        longest_queues=[domain for domain in status.longest_queues if not takedowns.covers_host(domain.name)],
        abroad=_trials(served),
        missing=shown_missing(served),
    )
    errors = status.bought.get("errors", 0) if status.bought else sum(domain.errors for domain in course.domains)
    pages, failures = course.latest_pages[:_ROWS], course.latest_errors[:_ROWS]
    shown = replace(course, domains=course.domains[:_ROWS], latest_pages=pages, latest_errors=failures)
    return Dashboard(status, errors, shown)


@views.pages.get("/crawls/{crawl}")
def dashboard_page(request: Request, served: TheCrawl) -> Response:
    return render(request, "dashboard.html", data=dashboard(served), aside_meanings=MEANINGS)


@views.get("/crawls/{crawl}/languages", "crawl_languages.html")
def crawl_languages(served: TheCrawl) -> CrawlLanguages:
    """The number of pages in each language."""
    status = _counted(served, served.activity.course())
    return CrawlLanguages(status.languages, status.problem)


@views.get("/crawls/{crawl}/abroad", "abroad.html")
def abroad(served: TheCrawl, page: PageNumber = 1) -> SitesAbroad:
    """The trials of foreign sites under `--abroad`, and the sites that were admitted, the richest first."""
    trials = _trials(served)
    paging = Paging.of(page, len(trials.admitted) if trials else 0)
    shown = trials and replace(trials, admitted=trials.admitted[rows_of(page)])
    return SitesAbroad(paging, shown, served.status().problem)


@views.get("/crawls/{crawl}/rounds", "rounds.html")
def rounds(served: TheCrawl, page: PageNumber = 1) -> Rounds:
    """Each round of `tldcrawl update`, newest first."""
    found = read_rounds(served.folder)[::-1]
    return Rounds(Paging.of(page, len(found)), found[rows_of(page)])


@views.get("/crawls/{crawl}/blocked", "blocked.html")
def blocked(served: TheCrawl, page: PageNumber = 1) -> Blocks:
    """The domains and hosts that get no requests."""
    status = served.status()
    return Blocks(Paging.of(page, len(status.blocked)), status.blocked[rows_of(page)], status.problem)


@views.get("/crawls/{crawl}/domains", "domains.html")
def domains(served: TheCrawl, page: PageNumber = 1) -> Domains:
    """Each domain's yield, most words of new text first."""
    found = served.activity.course().domains
    return Domains(Paging.of(page, len(found)), found[rows_of(page)])


@views.get("/crawls/{crawl}/domains/{domain}", "history.html")
def domain_history(served: TheCrawl, domain: str, page: PageNumber = 1) -> History:
    """Every request that was sent to a domain, or to one of its hosts, and to their subdomains."""
    name, takedowns, status = _host(domain), served.takedowns.current(), served.status()
    sent = [
        one for one in history(served.folder, urls.domain_of_host(name)) if _is_under(urls.host(one.fetch.url), name)
    ]
    shown = [request for request in reversed(sent) if not takedowns.covers(request.fetch.url)]
    blocks = [block for block in status.blocked if _is_under(name, block)]
    return History(
        name,
        None if status.problem else bool(blocks),
        min(blocks, key=len, default=""),
        [block for block in status.blocked if block != name and _is_under(block, name)],
        sum(request.fetch.size_bytes for request in shown),
        min((request.gap_seconds for request in sent if request.gap_seconds is not None), default=None),
        len(sent) - len(shown),
        Paging.of(page, len(shown)),
        [replace(request, fetch=as_shown(request.fetch, takedowns)) for request in shown[rows_of(page)]],
    )


@views.get("/crawls/{crawl}/page", "page.html")
def page_fate(served: TheCrawl, url: Typed) -> PageFate:
    """What became of a URL, as `tldcrawl why` tells it, and its text with each paragraph's language."""
    chain = [
        replace(fate, details=[line.replace(f"{served.folder}/", "") for line in fate.details])
        for fate in url_statuses(served.folder, url)
    ]
    with UrlIndex(served.folder) as index:
        document = CrawlFolder(index).document(chain[-1].url) if chain[-1].verdict == Verdict.FETCHED else None
    withheld = served.why_withheld(document) if document else ""
    return PageFate(chain, None if withheld else document, withheld)


@views.get("/crawls/{crawl}/links", "links.html")
def crawl_links(served: TheCrawl, library: TheLibrary, small: AllLanguages = False) -> LinkAnalysis:
    """How the crawl's languages link to each other."""
    return library.link_analyses.of(served.folder, has_minimum=not small)


@views.pages.get("/crawls/{crawl}/search")
def search_page(served: TheCrawl, q: Typed = "") -> Response:
    if "/" in q:
        target = link("crawls", served.name, "page", url=q.strip())
    else:
        target = link("crawls", served.name, "domains", *([_host(q)] if q.strip() else []))
    return RedirectResponse(target, HTTPStatus.SEE_OTHER)


@views.pages.get("/metrics")
def metrics(library: TheLibrary) -> Response:
    """For Prometheus."""
    statuses = [served.status() for served in library.crawls.values()]
    return Response(prometheus_text(statuses), media_type=CONTENT_TYPE)


def _counted(served: ServedCrawl, course: CrawlProgress) -> Status:
    """The status, with the log's counts if the frontier's cannot be read, or may still have forgotten pages."""
    status = served.status()
    has_forgotten = bool(served.takedowns.current()) and status.state != State.ARCHIVED
    is_log_whole = has_forgotten and not course.note and not common_crawl_warcs(served.folder)
    if not (is_log_whole or (status.problem and course.timeline)):
        return status
    pages, new_words = sum(course.languages.values()), sum(domain.new_words for domain in course.domains)
    return replace(status, pages=pages, new_words=new_words, languages=course.languages)


def _trials(served: ServedCrawl) -> Trials | None:
    """Without the names of forgotten sites."""
    trials, takedowns = served.status().abroad, served.takedowns.current()
    return trials and replace(trials, admitted=[one for one in trials.admitted if not takedowns.covers_host(one.site)])


def _host(typed: str) -> str:
    """Without its www, as a block has it."""
    url = urls.canonical(f"http://{typed.strip().lstrip('*.')}")
    if not url or not (name := urls.domain(url)).strip(".") or name == urls.public_suffix(name):
        raise UserError(f"“{typed}” is not one site's domain. Give one such as kvf.fo, or a whole URL.")
    host = urls.host(url).rstrip(".")
    return host if host == name else host.removeprefix("www.")


def _is_under(host: str, name: str) -> bool:
    return f".{host.rstrip('.')}".endswith(f".{name}")
