"""Access control: who may reach the server and who may steer a crawl, and the errors that have an HTTP status.

A page on another site can make a browser send requests here. It cannot read the answers unless its own name resolves to
this server (DNS rebinding), which the Host check stops. It cannot act (CSRF), since a form needs a secret from one of
our pages, and a browser sends JSON to another site only if that site allows it.
"""

from __future__ import annotations

import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass, field
from http import HTTPStatus

from starlette.requests import Request

from tldcrawl.errors import UserError

MAX_POST_BYTES = 1_000_000
KEY_COOKIE = "tldcrawl-key"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Access:
    """The server's access rules: its host names, control token and CSRF secret."""

    host_names: frozenset[str] = frozenset()  # besides localhost and IP addresses
    token: str = ""  # empty if control needs none
    is_read_only: bool = False
    form_secret: str = field(default_factory=secrets.token_urlsafe)

    def check(self, request: Request) -> None:
        """Refuses a wrong host or a cross-site action. It runs for every request, before the body is read."""
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        name = (host[1] or host[2]) if host else ""
        if name not in self.host_names and not is_beyond_dns(name):
            remedy = f" To reach it as {name}, start it with --allow-host {name}." if name else ""
            raise RefusalError(HTTPStatus.BAD_REQUEST, f"This server does not answer to that host name.{remedy}")
        if request.method not in ("GET", "HEAD"):
            self._check_action(request)

    def may_control(self, request: Request) -> bool:
        if self.is_read_only or not self.token:
            return not self.is_read_only
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer" and self.is_token(given.strip())
        return is_bearer or _same(request.cookies.get(KEY_COOKIE, ""), self.key)

    def require_control(self, request: Request) -> None:
        if not self.may_control(request):
            raise forbidden(
                "Control needs the server's token. Enter it on the dashboard, or send it as a Bearer token."
            )

    def is_own_form(self, secret: str) -> bool:
        """Whether a form came from a page of this run of the server."""
        return _same(secret, self.form_secret)

    def is_token(self, token: str) -> bool:
        return _same(token, self.token)

    @property
    def key(self) -> str:
        """What a browser keeps in place of the token. It is good until the server stops."""
        return hmac.new(self.token.encode(), self.form_secret.encode(), "sha256").hexdigest()

    def _check_action(self, request: Request) -> None:
        headers = request.headers
        if self.is_read_only:
            raise forbidden("This server is read-only.")
        if fetched_from := headers.get("sec-fetch-site"):
            is_own = fetched_from == "same-origin"
        else:
            is_own = "origin" not in headers or headers["origin"].partition("://")[2] == headers["host"]
        if not is_own:
            raise forbidden("Another site may not act here.")
        is_json = headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
        if request.scope["path"].startswith("/api/") and not is_json:
            raise forbidden("An action under /api needs the header Content-Type: application/json.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_POST_BYTES:
            message = (
                f"A request needs a Content-Length of at most {MAX_POST_BYTES:,}. Add long lists with `tldcrawl seed`."
            )
            raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


def is_beyond_dns(name: str) -> bool:
    """Whether the host is `localhost` or an IP address, which DNS rebinding cannot use."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    return True


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))


class RefusalError(UserError):
    """An error with an HTTP status of its own. Any other UserError is a 400."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def not_found(message: str) -> RefusalError:
    return RefusalError(HTTPStatus.NOT_FOUND, message)


def forbidden(message: str) -> RefusalError:
    return RefusalError(HTTPStatus.FORBIDDEN, message)


def not_ready(message: str) -> RefusalError:
    """A 503, whose page reloads itself."""
    return RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, message)
