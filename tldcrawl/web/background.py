"""Heavy work for the server. It runs in a process of its own, so pages stay quick and the memory is given back."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future

from tldcrawl.engine.executor import Item, Result
from tldcrawl.engine.pool import ProcessPool


def in_background(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    future: Future[Result] = Future()
    pool = ProcessPool(1)
    atexit.register(setattr, pool, "workers", 0)  # Python ends the worker at exit, and the pool would replace it

    def work() -> None:
        try:
            with pool:
                [(_, result)] = pool.run(function, [item])
            future.set_result(result)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
