"""Telling a fault of our own network from the faults of sites."""

from __future__ import annotations

import time
from collections import OrderedDict

from tldcrawl import urls

_ENOUGH_EVIDENCE = 9
_KNOWN_ALIVE_WEIGHT = 3  # against 1 for a site that has never answered, as many never do
_WITNESSES = 20
_MAX_BLAMED = 20_000
_LONGEST_REST_SECONDS = 60


class OutageWatch:
    """When several domains fail with no answer from anywhere in between, we suspect ourselves and count nothing
    against them. A site that answered lately is then asked for its robots.txt. Any answer clears us, and those that
    had failed are no longer evidence, so a crawl whose last few sites are dead still ends.
    """

    def __init__(self) -> None:
        self._witnesses: OrderedDict[str, str] = OrderedDict()  # domain to origin, the latest last
        self._failed: set[str] = set()
        self._blamed: set[str] = set()
        self._evidence = 0
        self._has_seen_life = False
        self._since: float | None = None
        self._asked = self._dns_down_until = 0.0
        self.has_fetched = False  # the crawl has, in this run or an earlier one

    @property
    def is_suspected(self) -> bool:
        return self._since is not None

    @property
    def description(self) -> str:
        """What the worker is waiting for, or the empty string."""
        if time.monotonic() < self._dns_down_until:
            return "DNS answers for no name, so the fault is in this machine's network or its name server"
        return "every domain fails, so the fault is probably in this machine's network or proxy" * self.is_suspected

    def dns_failed(self, rest_seconds: float) -> bool:
        """Notes that the resolver is down, and says whether to wait for it. A crawl that never worked does not."""
        self._dns_down_until = time.monotonic() + rest_seconds + 1
        return self.has_fetched or self._has_seen_life

    def answered(self, domain: str, url: str) -> None:
        self._witnesses[domain] = urls.origin(url)
        self._witnesses.move_to_end(domain)
        if len(self._witnesses) > _WITNESSES:
            self._witnesses.popitem(last=False)
        if len(self._blamed) > _MAX_BLAMED:
            self._blamed.clear()
        self._blamed |= self._failed
        self._blamed.discard(domain)
        self._failed.clear()
        self._evidence, self._since, self._has_seen_life = 0, None, True

    def failed(self, domain: str, was_alive: bool) -> None:
        if domain not in self._failed and domain not in self._blamed:
            self._evidence += _KNOWN_ALIVE_WEIGHT if was_alive else 1
        self._failed.add(domain)
        self._has_seen_life |= was_alive
        if self._since is None and self._evidence >= _ENOUGH_EVIDENCE and self._has_seen_life:
            self._since = self._asked = time.monotonic()

    @property
    def rest_seconds(self) -> float:
        """How long a domain that failed should be left alone: longer as the outage goes on."""
        return 0 if self._since is None else min(1 + (time.monotonic() - self._since) / 2, _LONGEST_REST_SECONDS)

    def witness(self, every_seconds: float) -> str | None:
        """An origin to ask now, if it is time to."""
        if self._since is None or time.monotonic() - self._asked < every_seconds:
            return None
        self._asked = time.monotonic()
        unasked = [domain for domain in self._witnesses if domain not in self._failed]
        return self._witnesses.pop(unasked[-1]) if unasked else None
