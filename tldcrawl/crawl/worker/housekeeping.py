"""The thread for a worker's slow chores: the disk, Redis's memory, dead workers, the operator's news, and the end."""

from __future__ import annotations

import gc
import logging
import shutil
import time
from collections import Counter
from contextlib import suppress

import orjson

from tldcrawl.bulk.withdrawal import holds_withdrawn
from tldcrawl.crawl.config.attach import folder_id
from tldcrawl.crawl.config.seeds import SeedCounts, queue_seeds
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.config.steering_file import save_steering
from tldcrawl.crawl.config.typed_urls import typed_url
from tldcrawl.crawl.config.url_patterns import UrlPatterns
from tldcrawl.crawl.update.rounds import is_taken_over
from tldcrawl.crawl.worker.finishing import is_finished
from tldcrawl.crawl.worker.liveness import Liveness
from tldcrawl.crawl.worker.state import WorkerState
from tldcrawl.durable import exclusive
from tldcrawl.folder.forget import forget
from tldcrawl.folder.repair import repair
from tldcrawl.folder.takedowns import TAKEDOWNS_FILE, Takedowns, read_takedowns
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.queue import Frontier
from tldcrawl.frontier.spill import Spill
from tldcrawl.frontier.status import Aside

logger = logging.getLogger(__name__)

_ROUND_SECONDS = 0.5
_LONG_ROUND_SECONDS = 30
_REDIS_IS_FULL = "Redis is near its maxmemory, and what it holds cannot go to disk; raise maxmemory"


class Housekeeping:
    """Does a round of the chores twice a second. `run` is its thread."""

    def __init__(
        self, session: Session, state: WorkerState, frontier: Frontier, liveness: Liveness, depth_limit: int
    ) -> None:
        self._session, self._state, self._frontier = session, state, frontier
        self._liveness, self._depth_limit = liveness, depth_limit
        self._control = Control(session.connection)
        self._spill = Spill(session.connection, session.folder, session.options.frontier_memory_bytes)
        self._takedowns_stamp = 0
        self._long_round = -float(_LONG_ROUND_SECONDS)
        self._removed_captures: frozenset[tuple[str, str]] = frozenset()
        self._requeued: set[int] = set()
        self._note_shortage(self._check_disk())

    def run(self) -> None:
        state = self._state
        while not state.shutdown.has_begun:
            try:
                self._round()
            except RedisAwayError:
                state.is_drained.clear()  # the lease thread reports it
            except OSError as error:
                state.is_drained.clear()
                state.note_write_error(error)
            state.is_drained.wait(_ROUND_SECONDS)
        self._spill.remove_used(0)

    def _round(self) -> None:
        state, session = self._state, self._session
        if is_taken_over(session):
            logger.info("Stopping, since the next round takes over.")
            state.shutdown.begin()
            return
        self._read_takedowns()
        self._note_shortage(self._check_disk() or ("" if self._spill.balance(self._is_only_folder) else _REDIS_IS_FULL))
        if self._control.count_allowed_hosts() != len(session.scope.hosts):
            session.scope.hosts = self._control.allowed_hosts()
        if (patterns := self._control.patterns()) != session.scope.patterns.lists():
            session.scope.patterns = UrlPatterns(**patterns)
            self._control.retry(Aside.EXCLUDED, self._control.names_aside(Aside.EXCLUDED))  # by the old ones, meanwhile
        self._frontier.drain_start_urls(self._queue_start_urls)
        for worker in self._liveness.dead_workers():
            self._frontier.leave(worker)
        if time.monotonic() - self._long_round > _LONG_ROUND_SECONDS:
            self._long_round = time.monotonic()
            gc.collect(0)  # a few objects in a cycle may hold a whole page
            repair(session.folder)
            save_steering(session.folder, self._control)
        if state.is_drained.is_set():
            state.is_drained.clear()
            self._remove_withdrawn()
            if is_finished(session, state, self._depth_limit, self._requeued):
                state.is_finished = True
                state.shutdown.begin()

    def _remove_withdrawn(self) -> None:
        """Withdrawn captures are passed over by every reader. They leave the files now, since that reads them all."""
        folder = self._session.folder
        if (takedowns := read_takedowns(folder)).captures == self._removed_captures:
            return
        self._state.must_close_files.set()  # the worker that holds the lock may wait for that
        with exclusive(folder / ".withdrawn.lock"):
            if holds_withdrawn(folder, takedowns):
                forget(folder, Takedowns(), self._control.count_forgotten)
        self._removed_captures = takedowns.captures

    def _is_only_folder(self) -> bool:
        return self._control.snapshot().audits.keys() == {folder_id(self._session.folder)}

    def _check_disk(self) -> str:
        free, least = shutil.disk_usage(self._session.folder).free, self._session.options.min_free_disk_bytes
        if free >= least:
            return ""
        return f"the disk is nearly full; the crawl goes on when {least / 1e6:,.0f} MB are free (MIN_FREE_DISK_BYTES)"

    def _note_shortage(self, shortage: str) -> None:
        if shortage and shortage != self._state.shortage:
            logger.warning("Waiting: %s.", shortage)
        self._state.shortage = shortage

    def _read_takedowns(self) -> None:
        """`tldcrawl forget` waits for our open files to be closed before it rewrites them."""
        with suppress(FileNotFoundError):
            stamp = (self._session.folder / TAKEDOWNS_FILE).stat().st_mtime_ns
            if stamp != self._takedowns_stamp:
                self._takedowns_stamp = stamp
                self._session.scope.takedowns = read_takedowns(self._session.folder)
                self._state.must_close_files.set()

    def _queue_start_urls(self, pushed: list[str]) -> None:
        seeds, session = [typed_url(_start_url(text)) for text in pushed], self._session
        counts = SeedCounts(rejected=+Counter({"not a URL": seeds.count(None)}))
        queue_seeds(session.connection, filter(None, seeds), session.scope, session.writer, counts)
        logger.info("Seeds from tld:start_urls: %s", counts)


def _start_url(text: str) -> str:
    """scrapy-redis takes a URL, or a JSON object with one."""
    try:
        return str(orjson.loads(text)["url"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return text.strip()
