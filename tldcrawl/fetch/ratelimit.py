"""The last step of the limit for each IP address."""

from __future__ import annotations

import asyncio
import time
from collections import OrderedDict


class Spacing:
    """Redis spaces the starts of all workers, but connecting, or a busy event loop, can bunch them up again."""

    def __init__(self) -> None:
        self._free_at: OrderedDict[str, float] = OrderedDict()

    async def wait(self, address: str, interval_seconds: float) -> None:
        while (wait := self._free_at.get(address, 0) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        now = time.monotonic()
        self._free_at[address] = now + interval_seconds
        self._free_at.move_to_end(address)
        while next(iter(self._free_at.values())) < now:
            self._free_at.popitem(last=False)
