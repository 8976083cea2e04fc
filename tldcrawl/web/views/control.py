"""Steering a crawl, from a form or with JSON. A read-only server has none of these routes."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from http import HTTPStatus
from typing import Annotated, TypeVar

from fastapi import Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer

from tldcrawl.crawl.operate import steering
from tldcrawl.crawl.operate.set_aside import REASONS
from tldcrawl.errors import UserError
from tldcrawl.frontier.status import Aside
from tldcrawl.web.notices import NOTICE_COOKIE, Notice
from tldcrawl.web.rendering import link, render
from tldcrawl.web.safety import KEY_COOKIE, Access
from tldcrawl.web.seeding import Seeding, add_seeds, pasted_seeds
from tldcrawl.web.served import ServedCrawl
from tldcrawl.web.views.routing import TheCrawl, Views

views = Views("Control")

MAX_TARGETS = 10_000
_BEARER = HTTPBearer(auto_error=False, description="The server's token, if it has one")

Target = TypeVar("Target")


class Action(StrEnum):
    """What the dashboard can do to a crawl."""

    PAUSE = "pause"
    RESUME = "resume"
    BLOCK = "block"
    UNBLOCK = "unblock"
    SEED = "seed"
    RETRY = "retry"


@dataclass(frozen=True)
class Targets:
    """The body of a request for an action."""

    targets: tuple[str, ...] = ()  # domains to block, unblock or retry, or URLs to seed
    reason: str = ""  # of what to retry, as for `tldcrawl retry --reason`; by default failed and parked


@dataclass(frozen=True)
class Sent:
    """The fields of a dashboard's form."""

    secret: Annotated[str, Form()] = ""
    token: Annotated[str, Form()] = ""
    targets: Annotated[str, Form()] = ""
    reason: Annotated[str, Form()] = ""
    back: Annotated[str, Form()] = ""  # the page to return to
    seeds: Annotated[str, Form()] = ""  # what stood in the dashboard's boxes, which another action must not empty
    domains: Annotated[str, Form()] = ""


TheForm = Annotated[Sent, Depends()]


@views.api.post("/crawls/{crawl}/{action}", dependencies=[Depends(_BEARER)])
def act(request: Request, served: TheCrawl, action: Action, body: Targets | None = None) -> Seeding:
    """Pauses, resumes, blocks, unblocks, seeds or retries. Send JSON: {} or {"targets": ["example.fo"]}."""
    request.app.state.access.require_control(request)
    body = body or Targets()
    change = _steer(served, action, "\n".join(body.targets), body.reason)
    if change.results and not change.count and not any(one.is_usable for one in change.results):
        first = change.results[0]
        raise UserError(f"No seed was added. “{first.seed[:200]}”: {first.result}.")
    return change


@views.pages.get("/crawls/{crawl}/unlock")
def unlock_page(request: Request, served: TheCrawl, back: str = "") -> Response:
    if request.app.state.access.may_control(request):
        return RedirectResponse(_own_page(served, back), HTTPStatus.SEE_OTHER)
    return render(request, "resend.html", problem="", form=Sent(back=_own_page(served, back)))


@views.pages.post("/crawls/{crawl}/lock")
def log_out(request: Request, served: TheCrawl, form: TheForm) -> Response:
    """It needs no secret, so that a page from before a restart can do it too."""
    response = _back_to(request, served, replace(form, token=""), Notice("This browser may no longer control crawls."))
    response.delete_cookie(KEY_COOKIE, httponly=True, samesite="strict")
    return response


@views.pages.post("/crawls/{crawl}/unlock")
def unlock(request: Request, served: TheCrawl, form: TheForm) -> Response:
    return _refusal(request, form) or _back_to(request, served, form, Notice("This browser may now control crawls."))


@views.pages.post("/crawls/{crawl}/{action}")
def act_from_form(request: Request, served: TheCrawl, action: Action, form: TheForm) -> Response:
    if refusal := _refusal(request, form):
        return refusal
    try:
        change = _steer(served, action, form.targets, form.reason)
    except UserError as error:
        notice, left = Notice(str(error), True), form.targets
    else:
        unusable = [one.seed for one in change.results if not one.is_usable]
        notice = Notice("\n".join(change.lines), 0 < len(unusable) == len(change.results), change.results)
        left = "\n".join(unusable)
    if action == Action.SEED:
        form = replace(form, seeds=left)
    elif action == Action.BLOCK:
        form = replace(form, domains=left)
    return _back_to(request, served, form, notice)


def _refusal(request: Request, form: Sent) -> Response | None:
    """A form from before a restart, or without the token, is shown again with what was typed, to be sent once more."""
    access: Access = request.app.state.access
    is_allowed = access.may_control(request) or access.is_token(form.token.strip())
    if is_allowed and access.is_own_form(form.secret):
        return None
    if not access.is_own_form(form.secret):
        problem = "The server has been restarted since that page was loaded, so nothing was done."
    elif form.token:
        problem = "That is not the token, so nothing was done."
    else:
        problem = "Control needs the server's token, so nothing was done."
    response = render(request, "resend.html", problem=problem, form=form)
    response.status_code = HTTPStatus.FORBIDDEN
    return response


def _steer(served: ServedCrawl, action: Action, typed: str, reason: str) -> Seeding:
    try:
        match action:
            case Action.PAUSE:
                change = steering.pause(served.folder)
            case Action.RESUME:
                change = steering.resume(served.folder)
            case Action.BLOCK:
                change = steering.block(served.folder, _limited(_words(typed)))
            case Action.UNBLOCK:
                change = steering.unblock(served.folder, _limited(_words(typed)))
            case Action.SEED:
                return add_seeds(served.folder, _limited(pasted_seeds(typed)))
            case Action.RETRY:
                domains = _words(typed) and _limited(_words(typed))
                change = steering.retry(served.folder, domains, _reasons(reason))
        return Seeding(change.count, change.lines)
    finally:
        served.note_change()


def _words(typed: str) -> list[str]:
    return [word for chunk in re.split(r"[\s\ufeff]+", typed) if (word := chunk.strip(",;"))]


def _reasons(typed: str) -> tuple[Aside, ...]:
    if typed and typed not in REASONS:
        raise UserError(f"“{typed[:200]}” is no reason for setting a URL aside. They are: {', '.join(REASONS)}.")
    return (Aside(typed),) if typed else steering.FAILURES


def _limited(targets: list[Target]) -> list[Target]:
    if not 0 < len(targets) <= MAX_TARGETS:
        raise UserError(f"Give from 1 to {MAX_TARGETS:,} domains or URLs, one on each line.")
    return targets


def _own_page(served: ServedCrawl, path: str) -> str:
    """The path if it is one of this crawl's pages, and else the dashboard's."""
    dashboard = link("crawls", served.name)
    return path if path.startswith(f"{dashboard}/") and "/." not in path.partition("?")[0] else dashboard


def _back_to(request: Request, served: ServedCrawl, form: Sent, notice: Notice) -> Response:
    """A browser that gave the token keeps a key. Its Origin tells of TLS even if a proxy does not."""
    state, response = request.app.state, RedirectResponse(_own_page(served, form.back), HTTPStatus.SEE_OTHER)
    notice = replace(notice, seeds=form.seeds, domains=form.domains)
    response.set_cookie(NOTICE_COOKIE, state.notices.add(notice), max_age=60, httponly=True, samesite="strict")
    if form.token and state.access.is_token(form.token.strip()):
        is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://")
        response.set_cookie(KEY_COOKIE, state.access.key, httponly=True, samesite="strict", secure=is_secure)
    return response
