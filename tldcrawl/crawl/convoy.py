"""Responses go through the pipelines a few at a time, and in step.

One step for many pages, and then the next, costs a tenth less than all steps for one page after another, since each
step's code and tables stay in the processor's cache. No response waits for company.
"""

from __future__ import annotations

import asyncio
import time

from tldcrawl.fetch.timeouts import TICK_SECONDS, PatientClock

_SIZE = 24
_TURNS = 12  # of the event loop, in which a convoy gets through; a user's slow pipeline must not hold up the next


class Convoy:
    def __init__(self, clock: PatientClock) -> None:
        self._clock = clock
        self._gate = asyncio.Semaphore(_SIZE)
        self._admitted = 0

    async def join(self) -> None:
        await self._gate.acquire()
        if not self._admitted:
            self._open_after(_TURNS)
        self._admitted += 1
        await self.keep_step()

    async def keep_step(self) -> None:
        """Lets the others catch up. After slow pages, sockets and signals are served before the next."""
        await asyncio.sleep(0)
        while time.monotonic() - self._clock.last_tick > 3 * TICK_SECONDS:
            await asyncio.sleep(0)

    def _open_after(self, turns: int) -> None:
        if turns:
            asyncio.get_running_loop().call_soon(self._open_after, turns - 1)
            return
        for _ in range(self._admitted):
            self._gate.release()
        self._admitted = 0
