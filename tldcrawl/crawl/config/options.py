"""A crawl's settings and the spider's arguments, checked."""

from __future__ import annotations

import logging
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from itertools import filterfalse
from typing import Any

from tldcrawl import __version__, settings
from tldcrawl.errors import UserError, require_utf8
from tldcrawl.http.robots import AGENT, product_token

logger = logging.getLogger(__name__)

_TRUTH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_ADDRESS = re.compile(
    rf"(?:{_OCTET}(?:\.{_OCTET}){{3}}|\[[0-9a-f:]+\])(?::\d{{1,5}})?|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*", re.I
)
_MAY_BE_ZERO = {
    "DOWNLOAD_DELAY",
    "ADDRESS_RATE",
    "DEPTH_LIMIT",
    "DOMAIN_BUDGET",
    "TRAP_PATIENCE",
    "RECHECK_PERCENT",
    "MIN_FREE_DISK_BYTES",
}


@dataclass(frozen=True)
class Arguments:
    """What `-a NAME=VALUE` may set."""

    tld: str = ""
    seeds: str = ""
    out: str = ""
    hosts: str = ""
    languages: str = ""
    topic: str = ""
    strategy: str = ""
    earlier: str = ""
    update: str = ""  # a crawl folder, in which to make a round of `update`
    every: str = ""  # the period at which to repeat that

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Arguments:
        names = [field.name for field in fields(cls)]
        # Scrapyd adds arguments of its own, which start with an underscore.
        ours = {name: str(value).strip() for name, value in given.items() if not name.startswith("_")}
        for name in ours.keys() - names:
            close = get_close_matches(name.lower(), names, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(names)}."
            raise UserError(f"there is no argument called {name!r}. {remedy}")
        for value in filterfalse(os.path.isfile, ours.values()):  # the name of a file to read may be any bytes
            require_utf8(value)
        return cls(**ours)


@dataclass(frozen=True)
class Options:
    """Each field is the setting of that name in capitals, and has the type of its default in settings.py."""

    contact: str
    user_agent: str
    download_delay: float
    address_rate: float
    allow_private_addresses: bool
    depth_limit: int
    skip_words: list[str]
    skip_extensions: list[str]
    trap_patience: int
    download_maxsize: int
    max_sitemap_bytes: int
    documents: bool
    max_document_bytes: int
    extractor: str
    language_model: str
    concurrent_requests: int
    download_timeout: float
    dns_timeout: float
    dns_servers: list[str]
    frontier_memory_bytes: int
    lease_seconds: float
    probe_seconds: float
    warc_rotate_bytes: int
    min_free_disk_bytes: int
    progress_seconds: float
    requisites: bool = settings.REQUISITES
    max_requisite_bytes: int = settings.MAX_REQUISITE_BYTES
    render: bool = settings.RENDER
    chromium: str = settings.CHROMIUM
    render_seconds: float = settings.RENDER_SECONDS
    render_memory_bytes: int = settings.RENDER_MEMORY_BYTES
    render_rounds: int = settings.RENDER_ROUNDS
    render_requests: int = settings.RENDER_REQUESTS
    include: str = settings.INCLUDE
    exclude: str = settings.EXCLUDE
    domain_budget: int = settings.DOMAIN_BUDGET
    bulk: bool = settings.BULK
    recheck_percent: int = settings.RECHECK_PERCENT
    abroad: bool = settings.ABROAD
    trial_share: float = settings.TRIAL_SHARE
    parallel: bool = settings.PARALLEL

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Options:
        """From Scrapy's settings, or from those that crawl.json recorded."""
        names = (field.name.upper() for field in fields(cls))
        options = cls(*(_typed(name, given.get(name)) for name in names))
        if not re.fullmatch(r"[^\x00-\x1f\x7f]*", options.agent):
            raise UserError("USER_AGENT and CONTACT go into a header, so each must be one line of plain text.")
        if not all(map(_ADDRESS.fullmatch, options.dns_servers)):
            raise UserError("DNS_SERVERS takes IP addresses, each with or without a port, such as 127.0.0.1:5353.")
        if options.trial_share > 1:
            raise UserError(f"TRIAL_SHARE is a share of the requests, so at most 1, such as {settings.TRIAL_SHARE}.")
        return options

    def as_settings(self) -> dict[str, Any]:
        return {field.name.upper(): getattr(self, field.name) for field in fields(self)}

    def chosen(self) -> dict[str, Any]:
        """The settings that are not at their defaults. A contact is one, though it may come from the environment."""
        defaults = Options.parse({"CONTACT": ""}).as_settings()
        return {name: value for name, value in self.as_settings().items() if value != defaults[name]}

    @property
    def keeps_index(self) -> bool:
        """Whether workers must be able to find the responses that the crawl has stored."""
        return self.requisites or self.render

    @property
    def agent(self) -> str:
        """The User-Agent header."""
        name = self.user_agent or f"{AGENT}/{__version__}"
        return f"{name} (+{self.contact})" if self.contact and self.contact not in name else name

    @property
    def sitemaps_go_first(self) -> bool:
        """In their domain. With `bulk` they must not hold up the front page, which names the interface."""
        return not self.bulk

    @property
    def robots_agents(self) -> set[str]:
        """The names under which a robots.txt may address us."""
        return {AGENT, product_token(self.user_agent)} - {"", "*", "mozilla"}


def check_setting_names(names: Iterable[str]) -> None:
    """For names that Scrapy does not know. A slip in DOWNLOAD_DELAY would crawl faster than the user meant to."""
    ours = [*filter(str.isupper, dir(settings)), "REDIS_HOST", "REDIS_PORT", "REDIS_DB", "REDIS_PARAMS"]
    for name in sorted(set(names).difference(ours)):
        if close := get_close_matches(name.upper(), ours, 1, cutoff=0.85):
            raise UserError(f"there is no setting called {name!r}. Did you mean {close[0]}?")
        logger.warning("tldcrawl has no setting called %r, so only a component of your own would read it.", name)


def _typed(name: str, value: Any) -> Any:
    default = getattr(settings, name)
    if value is None:
        return default
    if isinstance(default, str):
        return require_utf8(str(value).strip())
    if isinstance(default, list):
        words = (
            value
            if isinstance(value, Iterable) and not isinstance(value, str)
            else str(value).replace(",", " ").split()
        )
        return [require_utf8(str(word)) for word in words]
    if isinstance(default, bool):
        if (truth := _TRUTH.get(str(value).lower())) is None:
            raise UserError(f"{name} must be true or false, not {value!r}.")
        return truth
    try:
        number = float(value)
    except (ValueError, TypeError):
        number = math.nan
    if not math.isfinite(number) or number < 0 or (type(default)(number) == 0 and name not in _MAY_BE_ZERO):
        least = "0 or more" if name in _MAY_BE_ZERO else "above 0"
        raise UserError(f"{name} must be a number, {least}, such as {default}; not {value!r}.")
    return type(default)(number)
