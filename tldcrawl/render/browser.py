"""The system's Chromium, driven by Playwright over a pipe, with no way out to any network."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Protocol

import psutil
from playwright import async_api as playwright

from tldcrawl import urls
from tldcrawl.render.requests import Answer, Rendering, Unanswered

# Playwright's routing misses WebSockets, WebRTC, preconnects and the browser's own traffic. So no name or address
# resolves, whatever is left must use a proxy that therefore cannot be reached, and WebRTC may use nothing else.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ^NOTFOUND",  # the older ~NOTFOUND is now a name, which WebRTC asks mDNS for
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
# With the first, WebRTC joins a multicast group. Only the last such switch counts, so Playwright's own are repeated.
_FEATURES_OFF = (
    "WebRtcHideLocalIpsWithMdns,MediaRouter,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,OptimizationHints,"
    "NetworkTimeServiceQuerying,PreconnectToSearch,AimEnabled,LensOverlay,PaintHolding,DestroyProfileOnBrowserClose,"
    "ThirdPartyStoragePartitioning,AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect"
)
_NO_PICTURES = ("--disable-gpu", "--disable-software-rasterizer", "--blink-settings=imagesEnabled=false")
_WINDOW: playwright.ViewportSize = {"width": 1280, "height": 2000}
_MAX_CHARACTERS = 8 << 20
_MAX_DESTINATIONS = 10
_ROUNDS_FOR_ONE_BROWSER = 500  # it is then started anew, since it grows
_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.3  # without a change, after which a page with text is done
_PATIENT_SECONDS = 2.2  # the same for a page with no text, or with a timer running
_RESTLESS_SECONDS = 6  # after its last answer, when a page that keeps changing is taken as it is
_WATCH_SECONDS = 0.2
_CLOSE_SECONDS = 3


class BrowserError(Exception):
    """Chromium could not be started."""


class Answerer(Protocol):
    """What the browser has in place of a network, for one round of one page."""

    def __call__(self, url: str, resource_type: str, accept: str) -> Answer | Unanswered: ...


@dataclass
class _Round:
    """One load of one page."""

    url: str
    html: bytes
    answerer: Answerer
    has_begun: bool = False
    held: list[playwright.Route] = field(default_factory=list)  # requests that a later round will answer
    under_way: int = 0
    answered_at: float = field(default_factory=time.monotonic)
    asked: set[str] = field(default_factory=set)
    destinations: list[str] = field(default_factory=list)  # where its scripts tried to send the reader

    async def route(self, route: playwright.Route) -> None:
        self.under_way += 1
        try:
            with suppress(playwright.Error):  # the page has been closed
                await self._answer(route, route.request)
        finally:
            self.under_way -= 1

    async def _answer(self, route: playwright.Route, request: playwright.Request) -> None:
        if request.method != "GET":
            await route.abort()
        elif request.is_navigation_request():
            await self._navigate(route, request)
        else:
            accept = request.headers.get("accept", "")
            answer = await asyncio.to_thread(self.answerer, request.url, request.resource_type, accept)
            if answer is Unanswered.LATER:
                self.held.append(route)  # it is left hanging, since a failure would send the page down other paths
            elif answer is Unanswered.NEVER:
                await route.abort()
            else:
                await route.fulfill(status=answer.status, headers=answer.headers, body=answer.body)
            if answer is not Unanswered.NEVER and request.url not in self.asked:
                self.asked.add(request.url)
                self.answered_at = time.monotonic()

    async def _navigate(self, route: playwright.Route, request: playwright.Request) -> None:
        if not self.has_begun:
            self.has_begun = True
            await route.fulfill(content_type="text/html; charset=utf-8", body=self.html)
            return
        await route.fulfill(status=204)  # which leaves the page where it is
        if request.frame.parent_frame is None and len(self.destinations) < _MAX_DESTINATIONS:
            self.destinations.append(request.url)

    async def release(self) -> None:
        """Playwright keeps a task for each request until it is answered."""
        await asyncio.gather(*(route.abort() for route in self.held), return_exceptions=True)

    async def run(self, page: playwright.Page) -> Rendering:
        await page.goto(self.url, wait_until="commit", timeout=0)
        await self._settle(page)
        if self.held:
            return Rendering()
        shown = await page.evaluate("given => __tldcrawl.snapshot(given)", [_MAX_CHARACTERS, self.destinations])
        return Rendering(str(shown["html"]).encode(errors="replace"), str(shown["longestLine"]))

    async def _settle(self, page: playwright.Page) -> None:
        size, changed_at = None, time.monotonic()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            asked_at, progress = time.monotonic(), await page.evaluate("__tldcrawl.progress()")
            if progress["size"] != size or self.under_way:
                size, changed_at = progress["size"], time.monotonic()
            is_ready = self.held or (progress["isLoaded"] and progress["hasText"] and not progress["hasTimers"])
            if asked_at - max(changed_at, self.answered_at) >= (_QUIET_SECONDS if is_ready else _PATIENT_SECONDS):
                return
            if asked_at - self.answered_at >= _RESTLESS_SECONDS:
                return


class Browser:
    """Renders one page at a time, and keeps nothing of it. It starts when first needed, and again after a fault."""

    def __init__(self, program: str, user_agent: str, limit_seconds: float, limit_bytes: int) -> None:
        self._program, self._user_agent = program, user_agent
        self._limit_seconds, self._limit_bytes = limit_seconds, limit_bytes
        self._opened = AsyncExitStack()
        self._chromium: playwright.Browser | None = None
        self._round: _Round | None = None
        self._processes: list[psutil.Process] = []
        self._rounds = self._idle_bytes = 0

    async def start(self) -> None:
        if self._chromium and self._chromium.is_connected() and self._rounds < _ROUNDS_FOR_ONE_BROWSER:
            return
        await self.close()
        try:
            driver = await self._opened.enter_async_context(playwright.async_playwright())
            chromium = await driver.chromium.launch(
                executable_path=self._program,
                args=[*_NO_NETWORK, *_NO_PICTURES, f"--disable-features={_FEATURES_OFF}"],
                chromium_sandbox=os.geteuid() != 0,  # Chromium refuses to start with it as root
                handle_sigint=False,
            )
            self._opened.push_async_callback(chromium.close)
            self._inspector = await chromium.new_browser_cdp_session()
            self._context = await chromium.new_context(
                user_agent=self._user_agent, viewport=_WINDOW, service_workers="block", accept_downloads=False
            )
            await self._context.add_init_script((files(__package__) / "prepare.js").read_text())
            await self._context.route("**", self._route)
            self._tab = await self._context.new_page()  # for all rounds, since making one costs as much as a page
            self._tab_inspector = await self._context.new_cdp_session(self._tab)
            self._rounds, self._idle_bytes = 0, await self._memory_bytes()
        except (playwright.Error, OSError) as error:
            await self.close()
            raise BrowserError(str(error)) from None
        self._chromium = chromium

    async def close(self) -> None:
        self._kill()
        with suppress(Exception):
            await asyncio.wait_for(self._opened.aclose(), _CLOSE_SECONDS)

    async def render(
        self, url: str, html: bytes, answerer: Answerer, must_stop: Callable[[], bool] = bool
    ) -> Rendering:
        """One round. Whatever the page does, it ends within the limits."""
        await self.start()
        self._rounds += 1
        self._round = one = _Round(url, html, answerer)
        work = asyncio.ensure_future(self._load(one))
        watch = asyncio.ensure_future(self._watch(must_stop))
        try:
            done, _ = await asyncio.wait((work, watch), timeout=self._limit_seconds, return_when="FIRST_COMPLETED")
            rendering = await _result(done.pop()) if done else Rendering(fault="time limit")
        finally:
            work.cancel()
            watch.cancel()
            await asyncio.gather(work, watch, return_exceptions=True)
        self._round = None
        if rendering.fault:
            self._kill()
        await one.release()
        if rendering.fault:
            await self.close()
        return rendering

    def _kill(self) -> None:
        """It holds nothing worth saving, and a page may have hung it."""
        for process in self._processes:
            with suppress(psutil.Error):
                process.kill()
        self._chromium, self._processes = None, []

    async def _route(self, route: playwright.Route) -> None:
        if self._round:
            await self._round.route(route)
        else:
            await asyncio.gather(route.abort(), return_exceptions=True)

    async def _load(self, one: _Round) -> Rendering:
        rendering = await one.run(self._tab)
        try:
            await self._clear(one.url)
        except playwright.Error:  # the page has hindered it
            self._rounds = _ROUNDS_FOR_ONE_BROWSER
        return rendering

    async def _clear(self, url: str) -> None:
        await self._tab.goto("about:blank", timeout=0)
        while len(pages := self._context.pages) > 1:  # those that the page opened
            await pages[-1].close()
        # No frame of another origin is ever loaded, so this is all that the page can have left.
        stores = {"origin": urls.origin(url), "storageTypes": "all"}
        await self._tab_inspector.send("Storage.clearDataForOrigin", stores)
        await self._tab_inspector.send("Page.resetNavigationHistory")
        await self._context.clear_cookies()

    async def _watch(self, must_stop: Callable[[], bool]) -> Rendering:
        while not must_stop():
            await asyncio.sleep(_WATCH_SECONDS)
            if await self._memory_bytes() - self._idle_bytes > self._limit_bytes:
                return Rendering(fault="memory limit")
        return Rendering(fault="stopped")

    async def _memory_bytes(self) -> int:
        processes, total = [], 0
        for row in (await self._inspector.send("SystemInfo.getProcessInfo"))["processInfo"]:
            with suppress(psutil.Error):
                processes.append(psutil.Process(row["id"]))
                total += processes[-1].memory_info().rss
        self._processes = processes
        return total


async def _result(work: Awaitable[Rendering]) -> Rendering:
    try:
        return await work
    except Exception:  # Playwright raises a bare Exception if its driver dies, and a page can make our script fail
        return Rendering(fault="crash")
