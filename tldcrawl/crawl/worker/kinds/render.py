"""A lease of the kind RENDER: one round of a page in the browser, under which no request is sent.

A round that asks for scripts or data that are not stored has them queued, and its entry sleeps until they have come.
All that a page needs between rounds is in that entry, so any worker of the folder can go on with it after a crash.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

import orjson

from tldcrawl import urls
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.items import PageItem
from tldcrawl.crawl.worker.kinds.contract import Context, Exchange, Result
from tldcrawl.crawl.worker.kinds.page import WebPage
from tldcrawl.crawl.worker.kinds.subresources import current_response
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.fetch.fetcher import timestamp
from tldcrawl.folder.log import NOT_STORED, RENDERING_IS_OFF, WITHDRAWN
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Addition, Answered, Lease, Postponed
from tldcrawl.frontier.subresources import may_come
from tldcrawl.http.codings import decoded_body, inflation_limit
from tldcrawl.http.optouts import USAGE_FIELDS
from tldcrawl.records import RENDER_FAULT, Capture, Kind
from tldcrawl.render.installation import find_chromium
from tldcrawl.render.requests import Rendering, Requests, follow
from tldcrawl.text.decoding import charset_of, decode
from tldcrawl.warc.records import Conversion

if TYPE_CHECKING:
    from tldcrawl.render.browser import Browser

logger = logging.getLogger(__name__)

_MOST_IN_LINE = 4  # leases that wait for the browser, and so take room from sites that need none
_BUSY_REST_SECONDS = 3
_BROKEN_REST_SECONDS = 30
_LEAST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 600
_LONGEST_WAIT_SECONDS = 24 * 3600
_MAX_ACCEPT_BYTES = 200
_CARRIED_HEADERS = frozenset(
    map(str.lower, ("X-Robots-Tag", "TDM-Reservation", "Content-Language", "Link", *USAGE_FIELDS))
)


@dataclass(frozen=True)
class _History:
    """One page's rounds so far. It is the entry's `progress`."""

    rounds: int = 0
    given_up: tuple[str, ...] = ()  # URLs that were waited for. One that is still not stored will not come
    awaited: tuple[str, ...] = ()
    since: float = 0  # when the waiting began

    @classmethod
    def of(cls, entry: Entry) -> _History:
        return cls(**orjson.loads(entry.progress)) if entry.progress else cls()


class _WaitingError(FetchError):
    """The page waits for resources that are not stored yet."""

    def __init__(self, ending: Postponed, resources: Sequence[Entry]) -> None:
        super().__init__(Fault.WITHDRAWN, WITHDRAWN)
        self.ending, self.resources = ending, resources


class SharedBrowser:
    """A worker's one Chromium, which starts when it is first needed, and renders a page at a time."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._browser: Browser | None = None
        self._turn, self._in_line = asyncio.Lock(), 0

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()

    async def render(self, url: str, html: bytes, requests: Requests, must_abort: Callable[[], bool]) -> Rendering:
        """Raises FetchError if the lease is to go back."""
        from tldcrawl.render.browser import Browser, BrowserError

        def must_stop() -> bool:
            return must_abort() or self._session.shutdown.has_begun

        if self._in_line >= _MOST_IN_LINE:
            raise FetchError(Fault.WITHDRAWN, WITHDRAWN, _BUSY_REST_SECONDS)
        options = self._session.options
        self._browser = self._browser or Browser(
            find_chromium(options.chromium), options.agent, options.render_seconds, options.render_memory_bytes
        )
        self._in_line += 1
        try:
            async with self._turn:
                rendering = None if must_stop() else await self._browser.render(url, html, requests, must_stop)
        except BrowserError as error:
            logger.warning("Chromium does not start, so pages wait to be rendered: %s", str(error).splitlines()[0])
            raise FetchError(Fault.WITHDRAWN, WITHDRAWN, _BROKEN_REST_SECONDS) from None
        finally:
            self._in_line -= 1
        if rendering is None or (rendering.fault and must_stop()):
            raise FetchError(Fault.WITHDRAWN, WITHDRAWN)
        return rendering


class Render(WebPage):
    """One round of a stored page in the browser. Its response is the rendered page, if nothing is missing."""

    _conversion: Conversion | None = None

    def __init__(self, lease: Lease, context: Context, browser: SharedBrowser) -> None:
        super().__init__(lease, context)
        self._browser = browser

    def prepare(self) -> dict[str, str]:
        if not self.session.options.render:
            raise FetchError(Fault.REFUSED, RENDERING_IS_OFF)
        return super().prepare()

    async def respond(self, must_abort: Callable[[], bool]) -> Capture:
        history, url = _History.of(self.entry), self.entry.url
        try:
            if await asyncio.to_thread(self._must_wait, history):
                raise self._postponed(history)
            history = replace(history, given_up=(*history.given_up, *history.awaited), awaited=())
            shell = await asyncio.to_thread(self.session.stored.response, url)
        except (RedisAwayError, OSError):
            raise FetchError(Fault.WITHDRAWN, WITHDRAWN, _BUSY_REST_SECONDS) from None
        if shell and shell.status == 200:
            self._conversion = await self._render(shell, history, must_abort)
            return self._conversion.capture()
        if url in history.given_up:
            raise FetchError(Fault.REFUSED, NOT_STORED)
        raise self._awaiting(history, {url: "text/html"})  # a recrawl stored only a revisit

    def items(self, capture: Capture) -> list[PageItem]:
        return [replace(item, conversion=self._conversion) for item in super().items(capture)]

    def finish(self, exchange: Exchange) -> Result:
        if isinstance(waiting := exchange.error, _WaitingError):
            additions = [Addition(need) for need in waiting.resources if not self.context.is_queued(need.key)]
            return Result(waiting.ending, WITHDRAWN, additions=additions, awaited=waiting.resources)
        result = replace(super().finish(exchange), is_fetched=False)
        fault = isinstance(result.ending, Answered) and exchange.items[0].capture.header(RENDER_FAULT)
        return replace(result, counts={**result.counts, f"render fault:{fault}": 1}) if fault else result

    async def _render(self, shell: Capture, history: _History, must_abort: Callable[[], bool]) -> Conversion:
        options, scope = self.session.options, self.session.scope
        requests = Requests(
            partial(self._stored, history),
            may_fetch=lambda url: not scope.refusal(url, Kind.RESOURCE) and not self._is_given_up(url),
            given_up=frozenset(history.given_up),
            most=options.render_requests,
            limit_bytes=options.max_requisite_bytes,
            clock_seconds=int(datetime.fromisoformat(shell.date).timestamp()) // 3600 * 3600,
            is_last_round=history.rounds + 1 >= options.render_rounds,
        )
        body = decoded_body(shell, inflation_limit(options.download_maxsize))[0]
        html = decode(body, charset_of(shell.header("Content-Type")), urls.tld(shell.url)).encode(errors="replace")
        rendering = await self._browser.render(self.entry.url, html, requests, must_abort)
        if not rendering.html and not rendering.fault:
            raise self._awaiting(replace(history, rounds=history.rounds + 1), dict(requests.missing))
        headers = tuple(pair for pair in shell.headers if pair[0].lower() in _CARRIED_HEADERS)
        if fault := rendering.fault or requests.fault:
            headers += ((RENDER_FAULT, fault),)
        sources = await asyncio.to_thread(requests.sources, rendering.longest_line)
        return Conversion(
            self.entry.url, timestamp(time.time()), rendering.html or html, shell, headers, sources, Kind.RENDER
        )

    def _must_wait(self, history: _History) -> bool:
        if not history.awaited or time.time() - history.since > _LONGEST_WAIT_SECONDS:
            return False
        # The frontier is asked after the archive. A resource leaves the one only when it is in the other, but may
        # have been a redirect, so the archive is then asked again.
        unsettled = self._unsettled(history)
        return may_come(self.session.connection, unsettled) or bool(self._unsettled(history) - unsettled)

    def _unsettled(self, history: _History) -> set[str]:
        ends = (follow(url, partial(self._stored, history)) for url in history.awaited)
        return {end for end, capture in ends if end and not capture and not self._is_given_up(end)}

    def _stored(self, history: _History, url: str) -> Capture | None:
        """A response from an earlier update must do if the page has waited in vain for a new one."""
        return self.session.stored.response(url) if url in history.given_up else current_response(self.session, url)

    def _is_given_up(self, url: str) -> bool:
        """Each update tries again."""
        return not self.session.round and self.session.stored.is_given_up(url)

    def _awaiting(self, history: _History, missing: dict[str, str]) -> FetchError:
        """`missing` has each URL's Accept header."""
        page = self.entry
        resources = [
            Entry(
                end,
                Kind.RESOURCE,
                page.priority,
                page.depth + 1,
                accept=accept.encode("ascii", "ignore")[:_MAX_ACCEPT_BYTES].decode(),
                is_revisit=self.session.round is not None,
            )
            for url, accept in missing.items()
            if (end := follow(url, partial(self._stored, history))[0])
        ]
        return self._postponed(replace(history, awaited=tuple(missing), since=time.time()), resources)

    def _postponed(self, history: _History, resources: Sequence[Entry] = ()) -> FetchError:
        """The longer a page has waited, the less often it looks."""
        pause = max(self.session.options.download_delay / 2, (time.time() - history.since) / 4, _LEAST_PAUSE_SECONDS)
        entry = self.entry._replace(progress=orjson.dumps(history).decode())
        return _WaitingError(Postponed(entry, min(pause, _LONGEST_PAUSE_SECONDS)), resources)
