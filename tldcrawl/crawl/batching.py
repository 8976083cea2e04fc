"""Runs one kind of costly work for several pages in a row, on the event loop.

A step takes less time when its code and tables are still in the processor's cache from the page before.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

Item = TypeVar("Item")

_LONGEST_BATCH_SECONDS = 0.2  # sockets and signals wait for so long, and for the page that is under way
_PAUSE_SECONDS = 0.002  # after a full batch, for them


class Batched(Generic[Item]):
    """`await batched(item)` calls `step(item)`, together with the items that wait. No item waits for others to come."""

    def __init__(self, step: Callable[[Item], None]) -> None:
        self._step = step
        self._waiting: deque[tuple[Item, asyncio.Future[None]]] = deque()

    async def __call__(self, item: Item) -> None:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        self._waiting.append((item, done := loop.create_future()))
        await done

    def _run(self) -> None:
        end = monotonic() + _LONGEST_BATCH_SECONDS
        while self._waiting and monotonic() < end:
            item, done = self._waiting.popleft()
            if done.cancelled():
                continue
            try:
                done.set_result(self._step(item))
            except Exception as error:
                done.set_exception(error)
        if self._waiting:
            asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._run)
