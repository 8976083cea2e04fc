"""One worker: leases become Scrapy requests, and what comes of them goes to the committer.

dispatcher thread -> admission -> Scrapy: scheduler, handler, spider, pipelines -> committer thread
"""

from __future__ import annotations

import asyncio
import logging
import os
import resource
import secrets
import socket
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from twisted.python.failure import Failure

from tldcrawl.archive.recrawl import EarlierCrawl
from tldcrawl.archive.repair import repair
from tldcrawl.archive.writer import FolderWriter
from tldcrawl.crawl.config.attach import dotted
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.convoy import Convoy
from tldcrawl.crawl.worker.attempt import Fault, FetchError, Job
from tldcrawl.crawl.worker.commit import Committer
from tldcrawl.crawl.worker.housekeeping import Keeper
from tldcrawl.crawl.worker.leases import Dispatcher
from tldcrawl.crawl.worker.outcomes import Outcomes
from tldcrawl.crawl.worker.outlinks import Follower
from tldcrawl.crawl.worker.state import (
    COMMITS_END_SECONDS,
    DOWNLOADS_END_SECONDS,
    PROCESSING_ENDS_SECONDS,
    STEPS_END_SECONDS,
    WorkerState,
    uptime,
)
from tldcrawl.errors import UserError
from tldcrawl.fetch.dns import Router
from tldcrawl.fetch.ratelimit import Spacing
from tldcrawl.fetch.timeouts import TICK_SECONDS, PatientClock
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.entries import Kind
from tldcrawl.frontier.queue import Frontier
from tldcrawl.frontier.store import RedisStore
from tldcrawl.http.robots import Robots
from tldcrawl.ordering import load_strategy, strategy_name

logger = logging.getLogger(__name__)

_SLOW_NAME_SECONDS = 0.5
_CACHED_RULES = 1000
_WANTED_OPEN_FILES = 8192


def worker_of(crawler: Crawler) -> Worker:
    return cast(Worker, cast(Any, crawler.spider).worker)


class Worker:
    """Made before the event loop runs. Apart from that, its methods are called on the loop."""

    def __init__(self, session: Session) -> None:
        self.session = session
        options = session.options
        name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.frontier = Frontier(session.connection, name, options.lease_seconds)
        delay_seconds = self.frontier.join(options.download_delay, options.trap_patience, options.probe_seconds)
        if delay_seconds > options.download_delay + 0.001:
            logger.warning("A running worker has a delay of %g s, so this one keeps to that too.", delay_seconds)
        self.state = WorkerState(delay_seconds)
        self.clock, self.spacing = PatientClock(), Spacing()
        self.writer = FolderWriter(session.folder, _warcinfo(session), options.warc_rotate_bytes)
        self.earlier = EarlierCrawl(session.goal.earlier, session.folder / "earlier") if session.goal.earlier else None
        store = RedisStore(session.connection, strategy_name(session.arguments.strategy))
        self._strategy = load_strategy(session.arguments.strategy, session.goal, store)
        follower = Follower(session, self._strategy)
        outcomes = Outcomes(session, self.state.outage)
        self._committer = Committer(
            self.state, self.frontier, self.writer, outcomes, follower, options.concurrent_requests
        )
        self._keeper = Keeper(session, self.state, self.frontier, follower.depth_limit)
        self._keeper.note_shortage(self._keeper.check_disk())
        self._router = Router(options)
        self._robots = lru_cache(_CACHED_RULES)(Robots)
        self._convoy = Convoy(self.clock)
        self._tasks: set[asyncio.Task[None]] = set()
        _raise_file_limit()

    def start(self, crawler: Crawler) -> None:
        self._crawler, loop = crawler, asyncio.get_running_loop()
        crawler.signals.connect(self._on_item, signals.item_scraped)
        crawler.signals.connect(self._on_item_dropped, signals.item_dropped)
        crawler.signals.connect(self._on_item_error, signals.item_error)
        concurrency = self.session.options.concurrent_requests

        def deliver(jobs: list[Job]) -> None:
            loop.call_soon_threadsafe(self._receive, jobs)

        self.clock.tick()
        dispatcher = Dispatcher(self.state, self.frontier, self._strategy, self.clock, concurrency, deliver)
        self._threads = [self._thread(part.run) for part in (self._committer, dispatcher, self._keeper)]
        self._spawn(self._watch())

    async def stop(self) -> None:
        """Called when Scrapy has nothing under way. What is still held was never sent, and goes back."""
        self.state.begin_stop()
        for task in list(self._tasks):
            task.cancel()
        for job in self.state.held():
            self.finish(job, FetchError(Fault.WITHDRAWN, "stopped"))
        await self._router.close()
        await asyncio.to_thread(self._leave)

    def require_lease(self, job: Job) -> None:
        """Raises unless a request may start on this lease now."""
        if job.is_revoked or self.state.is_stopping or uptime() > self.state.leases_hold_until:
            raise FetchError(Fault.WITHDRAWN, "withdrawn")

    def require_time(self) -> None:
        """Raises if it is our stopping that cut a download short."""
        if self.state.seconds_stopping > DOWNLOADS_END_SECONDS:
            raise FetchError(Fault.WITHDRAWN, "stopped")

    async def take_turn(self, job: Job) -> bool:
        """Waits until a response may enter the pipelines. False if the job has been finished instead."""
        await self._convoy.join()
        if self.state.seconds_stopping > PROCESSING_ENDS_SECONDS or self.session.takedowns.covers(job.url):
            self.finish(job, FetchError(Fault.WITHDRAWN, "stopped"))
        return not job.is_finished

    async def keep_step(self, job: Job) -> None:
        """Called before each costly step of a pipeline. Raises if a stopping worker has no time left for it."""
        await self._convoy.keep_step()
        if self.state.seconds_stopping > STEPS_END_SECONDS:
            self.finish(job, FetchError(Fault.WITHDRAWN, "stopped"))
            raise DropItem("it will be fetched again", log_level="DEBUG")

    def finish(self, job: Job, error: FetchError | None = None) -> None:
        if not job.is_finished:
            job.is_finished, job.error = True, error
            self._committer.submit(job)

    def _receive(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._spawn(self._admit(job))

    async def _admit(self, job: Job) -> None:
        entry = job.lease.entry
        try:
            self._check_rules(job)
            slow = asyncio.get_running_loop().call_later(_SLOW_NAME_SECONDS, self._note_slow_name, job)
            try:
                job.route = await self._router.route(job.url, entry.attempts)
            finally:
                slow.cancel()
                job.is_slow_to_resolve = False
            self.require_lease(job)
            job.earlier = self.earlier.lookup(job.url) if self.earlier and entry.kind == Kind.PAGE else None
            meta = {"job": job, "download_slot": "frontier", "verbatim_url": True}
            self._crawler.engine.crawl(Request(job.url, errback=self._on_download_error, meta=meta, dont_filter=True))
        except Exception as error:
            self.finish(job, _as_fetch_error(error, job))

    def _check_rules(self, job: Job) -> None:
        if self.session.takedowns.covers(job.url):
            raise FetchError(Fault.REFUSED, "forgotten")
        if job.lease.entry.kind != Kind.ROBOTS:
            job.robots = self._robots(job.lease.rules)
            if not job.robots.allows(job.url):
                raise FetchError(Fault.REFUSED, "robots.txt")

    def _note_slow_name(self, job: Job) -> None:
        job.is_slow_to_resolve = True
        self.state.wake_dispatcher.set()

    def _on_download_error(self, failure: Failure) -> None:
        job = cast(Any, failure).request.meta["job"]
        self.finish(job, _as_fetch_error(failure.value, job))

    def _on_item(self, item: Job) -> None:
        self.finish(item)

    def _on_item_dropped(self, item: Job) -> None:
        """A user's pipeline does not want its text. Its links are still followed."""
        item.page = replace(item.page, document=None)
        self.finish(item)

    def _on_item_error(self, item: Job) -> None:
        self.finish(item, FetchError(Fault.UNREADABLE, "pipeline error"))

    async def _watch(self) -> None:
        engine, state, is_closing = self._crawler.engine, self.state, False
        while True:
            self.clock.tick(expire_all=state.seconds_stopping > DOWNLOADS_END_SECONDS)
            # Scrapy sends no signal when it begins to close, only when the last download has ended.
            if engine._slot is None or engine._slot.closing is not None:
                state.begin_stop()
            elif state.is_stopping and not is_closing:
                is_closing = True
                reason = "finished" if state.is_finished else "shutdown"
                self._closing = asyncio.ensure_future(engine.close_spider_async(reason=reason))
            await asyncio.sleep(TICK_SECONDS)

    def _leave(self) -> None:
        committer, *others = self._threads
        self._committer.drain()
        committer.join(max(COMMITS_END_SECONDS + 1 - self.state.seconds_stopping, 1))
        self.state.is_closed.set()
        self.state.wake_dispatcher.set()
        for thread in others:
            thread.join(0.7)
        if committer.is_alive() or self.state.is_out_of_time:
            return  # our leases lapse by themselves
        with suppress(UserError, OSError):
            self._strategy.close()
            self.frontier.leave()
            if self.state.is_finished:
                repair(self.session.folder)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _thread(self, run: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                run()
            except RedisAwayError as error:
                logger.warning("The last pages will be fetched again, since %s", error)
                with suppress(OSError):
                    self.writer.close()
            except Exception as error:
                self.state.error = self.state.error or error
            finally:
                self.state.begin_stop()

        thread = threading.Thread(target=guarded, name=run.__qualname__, daemon=True)
        thread.start()
        return thread


def _as_fetch_error(error: BaseException | None, job: Job) -> FetchError:
    if isinstance(error, FetchError):
        return error.with_traceback(None)
    logger.error("Could not fetch %s", job.url, exc_info=error)
    return FetchError(Fault.UNREADABLE, "internal error")


def _warcinfo(session: Session) -> dict[str, str]:
    about = {
        "isPartOf": session.connection.crawl_id,
        "description": f"A crawl of {dotted(session.scope.suffixes)}",
        "operator": session.options.contact,
        "http-header-user-agent": session.options.agent,
        "robots": "obey",
    }
    return {name: value for name, value in about.items() if value}


def _raise_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _WANTED_OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(_WANTED_OPEN_FILES, hard) if hard > 0 else _WANTED_OPEN_FILES, hard)
            )
