"""The timetable by which a worker stops within 15 s of Ctrl-C or SIGTERM."""

from __future__ import annotations

import time
from enum import IntEnum


class Deadline(IntEnum):
    """Seconds into a stop. What misses its deadline is given up, and fetched again by the next run."""

    DOWNLOADS = 4
    EXTRACTION = 6
    COMMITS = 8


class Shutdown:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._began: float | None = None

    def begin(self) -> None:
        self._began = self._began or time.monotonic()

    @property
    def has_begun(self) -> bool:
        return self._began is not None

    def seconds_until(self, deadline: Deadline) -> float:
        return deadline - (time.monotonic() - self._began if self._began else 0)

    def is_past(self, deadline: Deadline) -> bool:
        return self.seconds_until(deadline) < 0
