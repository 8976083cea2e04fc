"""Steering a crawl, from a form or with JSON. A read-only server has none of these routes."""

import re
from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer

from tldcrawl.crawl.config.seeds import typed_url
from tldcrawl.crawl.operate import steering
from tldcrawl.crawl.operate.steering import Change
from tldcrawl.errors import UserError
from tldcrawl.web.rendering import link
from tldcrawl.web.safety import KEY_COOKIE
from tldcrawl.web.served import ServedCrawl
from tldcrawl.web.views.routing import TheCrawl, Views

views = Views("Control")

NOTICE_COOKIE = "tldcrawl-notice"
MAX_TARGETS = 10_000
_LONGEST_NOTICE = 2500  # once quoted; a cookie holds 4 kB
_BEARER = HTTPBearer(auto_error=False, description="The server's token, if it has one")


class Action(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    BLOCK = "block"
    UNBLOCK = "unblock"
    SEED = "seed"


@dataclass(frozen=True)
class Targets:
    targets: tuple[str, ...] = ()  # domains to block or unblock, or URLs to seed


@views.api.post("/crawls/{crawl}/{action}", dependencies=[Depends(_BEARER)])
def act(request: Request, served: TheCrawl, action: Action, body: Targets | None = None) -> Change:
    """Pauses, resumes, blocks, unblocks or seeds. Send JSON: {} or {"targets": ["example.fo"]}."""
    request.app.state.access.require_control(request)
    return _steer(served, action, "\n".join(body.targets if body else ()))


@views.pages.post("/crawls/{crawl}/unlock")
def unlock(
    request: Request, served: TheCrawl, secret: Annotated[str, Form()] = "", token: Annotated[str, Form()] = ""
) -> Response:
    access = request.app.state.access
    access.require_own_form(secret)
    key, response = access.key_for(token.strip()), _back_to(served, "done", "This browser may now control crawls.")
    response.set_cookie(KEY_COOKIE, key, httponly=True, samesite="strict", secure=request.url.scheme == "https")
    return response


@views.pages.post("/crawls/{crawl}/{action}")
def act_from_form(
    request: Request,
    served: TheCrawl,
    action: Action,
    secret: Annotated[str, Form()] = "",
    targets: Annotated[str, Form()] = "",
) -> Response:
    request.app.state.access.require_own_form(secret)
    request.app.state.access.require_control(request)
    try:
        return _back_to(served, "done", "\n".join(_steer(served, action, targets).lines))
    except UserError as error:
        return _back_to(served, "failed", str(error))


def _steer(served: ServedCrawl, action: Action, typed: str) -> Change:
    try:
        match action:
            case Action.PAUSE:
                return steering.pause(served.folder)
            case Action.RESUME:
                return steering.resume(served.folder)
            case Action.BLOCK:
                return steering.block(served.folder, _words(typed))
            case Action.UNBLOCK:
                return steering.unblock(served.folder, _words(typed))
            case Action.SEED:
                return steering.seed(served.folder, [_seed_url(word) for word in _words(typed)])
    finally:
        served.note_change()


def _words(typed: str) -> list[str]:
    words = [word for chunk in re.split(r"[\s\ufeff]+", typed) if (word := chunk.strip(",;"))]
    if not 0 < len(words) <= MAX_TARGETS:
        raise UserError(f"Give from 1 to {MAX_TARGETS:,} domains or URLs, one on each line.")
    return words


def _seed_url(word: str) -> str:
    """A typed seed as a full URL, so that it cannot be taken for the name of a file on the server."""
    if not (url := typed_url(word)):
        raise UserError(f"“{word[:200]}” is not an http or https URL. No seed was added.")
    return url


def _back_to(served: ServedCrawl, kind: str, notice: str) -> Response:
    response = RedirectResponse(link("crawls", served.name), HTTPStatus.SEE_OTHER)
    quoted = quote(f"{kind}\n{notice}", safe="", errors="replace")
    if len(quoted) > _LONGEST_NOTICE:
        quoted = quoted[:_LONGEST_NOTICE].rpartition("%20")[0] + quote(" …")
    response.set_cookie(NOTICE_COOKIE, quoted, max_age=60, httponly=True, samesite="strict")
    return response
