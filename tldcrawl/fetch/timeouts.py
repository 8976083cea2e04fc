"""Timeouts that count only the time in which the worker could listen."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

TICK_SECONDS = 0.1
_LONGEST_TICK_SECONDS = 0.3


class PatientClock:
    """While the event loop is busy with a slow page, or the process is frozen, this clock stands still."""

    def __init__(self) -> None:
        self.last_tick = time.monotonic()
        self._seconds = 0.0
        self._deadlines: dict[asyncio.Timeout, float] = {}

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(None) as timeout:
            self._deadlines[timeout] = self._seconds + seconds
            try:
                yield
            finally:
                self._deadlines.pop(timeout, None)

    def tick(self, expire_all: bool = False) -> None:
        now = time.monotonic()
        self._seconds += min(now - self.last_tick, _LONGEST_TICK_SECONDS)
        self.last_tick = now
        for timeout in [key for key, deadline in self._deadlines.items() if expire_all or deadline <= self._seconds]:
            del self._deadlines[timeout]
            timeout.reschedule(0)
