"""Taking and renewing leases, off the event loop, so that a slow page costs none."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable

from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.crawl.worker.state import WorkerState, uptime
from tldcrawl.fetch.timeouts import PatientClock
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.queue import Frontier
from tldcrawl.ordering.strategy import Strategy

logger = logging.getLogger(__name__)

OUTAGE = "every domain fails, so the fault is probably in this machine's network or proxy"
_RENEW_SECONDS = 0.5  # also how soon a pause or a block reaches a request that is not yet sent
_LEASE_SAFETY = 0.8  # the part of a lease's life in which a request may start
_HUNG_SECONDS = 300  # an event loop that is silent for this long gives up its leases
_LONGEST_GATHER_SECONDS = 0.05
_SLOW_NAMES_PER_SLOT = 8
_RATE_SAMPLES = 60


class Dispatcher:
    def __init__(
        self,
        state: WorkerState,
        frontier: Frontier,
        strategy: Strategy,
        clock: PatientClock,
        concurrency: int,
        deliver: Callable[[list[Job]], object],
    ) -> None:
        self._state, self._frontier, self._strategy, self._clock = state, frontier, strategy, clock
        self._concurrency, self._deliver = concurrency, deliver
        self._renewed = -_RENEW_SECONDS
        self._pages: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)
        self._is_away = False

    def run(self) -> None:
        state = self._state
        while not state.is_closed.is_set():
            state.wake_dispatcher.clear()
            try:
                wait_seconds = self._turn()
            except RedisAwayError as error:
                self._note_absence(error)
                wait_seconds = _RENEW_SECONDS / 2
            # Domains that fall due within a moment of each other are leased in one call.
            gather_seconds = min(state.delay_seconds / 10, _LONGEST_GATHER_SECONDS)
            if wait_seconds:
                time.sleep(gather_seconds)
                state.wake_dispatcher.wait(max(wait_seconds - gather_seconds, 0))

    def _turn(self) -> float:
        """Gives the time until the next."""
        state = self._state
        if time.monotonic() - self._clock.last_tick > _HUNG_SECONDS:
            return _RENEW_SECONDS
        if uptime() - self._renewed >= _RENEW_SECONDS:
            self._renew()
        held = state.held()
        # Names that hang must not keep the live ones waiting, so they count against a larger limit.
        busy = sum(not job.is_slow_to_resolve for job in held)
        room = min(self._concurrency - busy, self._concurrency * _SLOW_NAMES_PER_SLOT - len(held))
        if room <= 0 or state.is_stopping or state.obstacle:
            return _RENEW_SECONDS
        offer = self._frontier.lease(room, self._strategy.focus, _RENEW_SECONDS)
        if jobs := [Job(lease) for lease in offer.leases]:
            state.hold(jobs)
            self._deliver(jobs)
        if offer.is_finished and not held:
            state.is_drained.set()
        return offer.wait_seconds

    def _renew(self) -> None:
        state, began = self._state, uptime()
        jobs = state.held()
        self._pages.append((began, state.pages))
        then, pages_then = self._pages[0]
        report = {
            "held": len(jobs),
            "rate": (state.pages - pages_then) / max(began - then, 1),
            "waiting": state.obstacle or (OUTAGE if state.outage.is_suspected else ""),
        }
        revoked = self._frontier.renew((job.lease for job in jobs), report)
        for job in jobs:
            job.is_revoked |= (job.lease.domain, job.lease.serial) in revoked
        self._renewed = began
        state.leases_hold_until = began + self._frontier.lease_seconds * _LEASE_SAFETY
        if self._is_away:
            logger.info("Redis is back. Going on after one delay.")
        self._is_away = False

    def _note_absence(self, error: RedisAwayError) -> None:
        """Redis may come back without our latest leases, so none is used until it has confirmed them."""
        self._state.leases_hold_until = 0
        self._renewed = -_RENEW_SECONDS
        if not self._is_away:
            logger.warning("Waiting for Redis: %s", error)
        self._is_away = True
