"""A worker's slow chores: the disk, Redis's memory, other workers' torn files, news from the operator, the end."""

from __future__ import annotations

import logging
import shutil
import time
from collections import Counter
from contextlib import suppress

import orjson

from tldcrawl.archive.repair import repair
from tldcrawl.archive.takedowns import TAKEDOWNS_FILE, read_takedowns
from tldcrawl.crawl.config.seeds import SeedCounts, queue_seeds, typed_url
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.worker.depths import queue_wrongly_cut
from tldcrawl.crawl.worker.state import WorkerState
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.queue import Frontier
from tldcrawl.frontier.spill import Spill

logger = logging.getLogger(__name__)

_ROUND_SECONDS = 0.5
_REPAIR_SECONDS = 30
_REDIS_IS_FULL = "Redis is near its maxmemory, and what it holds cannot go to disk; raise maxmemory"


class Keeper:
    def __init__(self, session: Session, state: WorkerState, frontier: Frontier, depth_limit: int) -> None:
        self._session, self._state, self._frontier, self._depth_limit = session, state, frontier, depth_limit
        self._control = Control(session.connection)
        self._spill = Spill(session.connection, session.folder, session.options.frontier_memory_bytes)
        self._forgotten_stamp = 0
        self._repaired = time.monotonic()

    def run(self) -> None:
        state = self._state
        while not state.is_stopping:
            try:
                self._round()
            except RedisAwayError:
                state.is_drained.clear()  # the dispatcher reports it
            except OSError as error:
                state.note_write_error(error)
            state.is_drained.wait(_ROUND_SECONDS)
        self._spill.remove_used(0)

    def check_disk(self) -> str:
        free, least = shutil.disk_usage(self._session.folder).free, self._session.options.min_free_disk_bytes
        if free >= least:
            return ""
        return f"the disk is nearly full; the crawl goes on when {least / 1e6:,.0f} MB are free (MIN_FREE_DISK_BYTES)"

    def _round(self) -> None:
        state = self._state
        self._read_forgotten()
        self.note_shortage(self.check_disk() or ("" if self._spill.balance() else _REDIS_IS_FULL))
        if self._control.count_allowed_hosts() != len(self._session.scope.hosts):
            self._session.scope.hosts = self._control.allowed_hosts()
        self._frontier.drain_start_urls(self._queue_start_urls)
        if time.monotonic() - self._repaired > _REPAIR_SECONDS:
            self._repaired = time.monotonic()
            repair(self._session.folder)
        if state.is_drained.is_set():
            state.is_drained.clear()
            if self._control.claim_depth_review():
                queue_wrongly_cut(self._session, self._depth_limit)
            if self._control.snapshot().is_finished:
                state.is_finished = True
                state.begin_stop()

    def note_shortage(self, shortage: str) -> None:
        if shortage and shortage != self._state.shortage:
            logger.warning("Waiting: %s.", shortage)
        self._state.shortage = shortage

    def _read_forgotten(self) -> None:
        """`tldcrawl forget` waits for our open files to be closed before it rewrites them."""
        with suppress(FileNotFoundError):
            stamp = (self._session.folder / TAKEDOWNS_FILE).stat().st_mtime_ns
            if stamp != self._forgotten_stamp:
                self._forgotten_stamp = stamp
                self._session.takedowns = read_takedowns(self._session.folder)
                self._state.must_close_files.set()

    def _queue_start_urls(self, pushed: list[str]) -> None:
        seeds = [typed_url(_start_url(text)) for text in pushed]
        counts = SeedCounts(rejected=+Counter({"not a URL": seeds.count(None)}))
        session = self._session
        queue_seeds(session.connection, filter(None, seeds), session.scope, session.takedowns, counts)
        logger.info("Seeds from tld:start_urls: %s", counts)


def _start_url(text: str) -> str:
    """scrapy-redis takes a URL, or a JSON object with one."""
    try:
        return str(orjson.loads(text)["url"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return text.strip()
