"""What a worker's event loop and its three threads share."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable

from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.crawl.worker.outage import OutageWatch

logger = logging.getLogger(__name__)

# Counted from Ctrl-C or SIGTERM. The worker must be gone in 15 s.
DOWNLOADS_END_SECONDS = 4
PROCESSING_ENDS_SECONDS = 6  # no more responses enter the pipelines
STEPS_END_SECONDS = 6.75  # those still in them are given up
COMMITS_END_SECONDS = 8
_WRITE_ERROR_SECONDS = 3


def uptime() -> float:
    """Unlike time.monotonic on Linux, it also counts the time for which a laptop slept."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class WorkerState:
    def __init__(self, delay_seconds: float) -> None:
        self.delay_seconds = delay_seconds
        self.outage = OutageWatch()
        self.leases_hold_until = 0.0  # by `uptime`
        self.pages = 0
        self.shortage = ""  # of disk or of Redis's memory; while it is set, no lease is taken
        self.is_finished = False  # the whole crawl is
        self.error: BaseException | None = None
        self.wake_dispatcher = threading.Event()
        self.must_close_files = threading.Event()
        self.is_drained = threading.Event()  # the frontier is empty, and the keeper may end the crawl
        self.is_closed = threading.Event()
        self._jobs: set[Job] = set()
        self._lock = threading.Lock()
        self._stop_began: float | None = None
        self._write_error = (0.0, "")

    def hold(self, jobs: Iterable[Job]) -> None:
        with self._lock:
            self._jobs.update(jobs)

    def release(self, jobs: Iterable[Job], pages: int) -> None:
        with self._lock:
            self._jobs.difference_update(jobs)
            self.pages += pages
        self.wake_dispatcher.set()

    def held(self) -> list[Job]:
        with self._lock:
            return list(self._jobs)

    def begin_stop(self) -> None:
        self._stop_began = self._stop_began or time.monotonic()

    @property
    def is_stopping(self) -> bool:
        return self._stop_began is not None

    @property
    def seconds_stopping(self) -> float:
        return time.monotonic() - self._stop_began if self._stop_began else 0

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds_stopping > COMMITS_END_SECONDS

    def note_write_error(self, error: OSError) -> None:
        if not self.obstacle:
            logger.warning("Cannot write to the crawl folder (%s). The crawl waits until it can.", error.strerror)
        self._write_error = (time.monotonic(), f"cannot write to the crawl folder: {error.strerror}")

    @property
    def obstacle(self) -> str:
        """Why this worker takes no leases, or the empty string."""
        when, message = self._write_error
        return self.shortage or (message if time.monotonic() - when < _WRITE_ERROR_SECONDS else "")
