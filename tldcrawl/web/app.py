"""The web application: its routes, its guard, and its answers to errors."""

from __future__ import annotations

from http import HTTPStatus
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tldcrawl import __version__
from tldcrawl.errors import UserError
from tldcrawl.web.library import Library
from tldcrawl.web.notices import Notices
from tldcrawl.web.rendering import make_templates, render
from tldcrawl.web.safety import HEADERS, Access, RefusalError, not_found
from tldcrawl.web.views import (
    aside,
    concordances,
    control,
    dashboard,
    keywords,
    lists,
    newwords,
    overview,
    parallel,
    sketches,
    words,
)

_STATIC_TYPES = {"style.css": "text/css", "script.js": "text/javascript", "icon.svg": "image/svg+xml"}
_RETRY_SECONDS = 5


def make_app(library: Library, access: Access) -> FastAPI:
    about = "Each page of the dashboard and the viewer as JSON. An error is an object with a `detail`."
    app = FastAPI(title="tldcrawl", version=__version__, description=about, docs_url=None, redoc_url=None)
    app.state.library, app.state.access, app.state.templates = library, access, make_templates()
    app.state.notices = Notices()
    app.add_middleware(_Guard)
    for kind in (UserError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    app.get("/static/{name}", include_in_schema=False)(_static)
    # The viewer's paths start with a language, which any word could be, so they come last.
    modules = [overview, parallel, dashboard, aside, *([] if access.is_read_only else [control])]
    modules += [concordances, keywords, newwords, sketches, lists, words]
    # `include_router` would analyse each route's parameters again, which makes the first request take a second.
    app.router.routes += [route for module in modules for route in module.views.api.routes]
    app.router.routes += [route for module in modules for route in module.views.pages.routes]
    return app


class _Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope)
        try:
            request.app.state.access.check(request)
        except RefusalError as error:  # not a page, whose menus would show a stranger what is served
            refusal = JSONResponse({"detail": str(error)}) if _is_api(request) else PlainTextResponse(f"{error}\n")
            refusal.status_code = error.status
            await refusal(scope, receive, send_with_headers)
            return
        await run_in_threadpool(request.app.state.library.refresh)
        method = "GET" if request.method == "HEAD" else request.method  # Uvicorn leaves the body out
        await self._app({**scope, "method": method}, receive, send_with_headers)


def _static(name: str) -> Response:
    if name not in _STATIC_TYPES:
        raise not_found("There is no such file.")
    return Response(files(__package__).joinpath("static").joinpath(name).read_bytes(), media_type=_STATIC_TYPES[name])


def _refuse(request: Request, error: Exception) -> Response:
    status, message = _explained(error)
    if _is_api(request):
        response: Response = JSONResponse({"detail": message})
    else:
        # A view may name its own template, with its data for no result, so that a wrong value leaves the form there.
        form = getattr(request.state, "form", None) if status == HTTPStatus.BAD_REQUEST else None
        template, data = form or ("refusal.html", None)
        response = render(request, template, data=data, message=message, status=status)
    response.status_code = status
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        response.headers.update({"Retry-After": str(_RETRY_SECONDS), "Refresh": str(_RETRY_SECONDS)})
    return response


def _explained(error: Exception) -> tuple[HTTPStatus, str]:
    match error:
        case RefusalError():
            return error.status, str(error)
        case RequestValidationError():
            faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
            return HTTPStatus.UNPROCESSABLE_ENTITY, "The request has a wrong or missing value. " + " ".join(faults)
        case HTTPException():
            is_missing = error.status_code == HTTPStatus.NOT_FOUND
            return HTTPStatus(error.status_code), "There is no such page." if is_missing else f"{error.detail}."
        case OSError():
            return HTTPStatus.INTERNAL_SERVER_ERROR, f"The server could not use a file: {error.strerror or error}."
    return HTTPStatus.BAD_REQUEST, str(error)


def _is_api(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")
