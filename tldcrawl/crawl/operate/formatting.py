"""Counts, times and delays in an operator's words."""

from __future__ import annotations

import time
from collections.abc import Mapping
from itertools import islice

from tldcrawl.frontier.status import Aside, DomainState, Missing
from tldcrawl.progress import counted, timestamp
from tldcrawl.records import Kind

DAY_SECONDS = 24 * 3600
ASIDE_MEANINGS = {
    Aside.FAILED: "failed",
    Aside.SUSPENDED: "on sites that do not answer",
    Aside.BARREN: "in parts of sites that gave no new text",
    Aside.DROPPED: "on domains that the strategy gave up",
    Aside.BLOCKED: "on blocked domains",
}
BY_DESIGN = {  # these are not work left undone
    Aside.REDUNDANT: "of kinds that gave nothing new, such as reply links",
    Aside.TWIN: "fetched under another name of their site",
    Aside.EXCLUDED: "excluded by a pattern",
    Aside.BUDGET: "past their site's budget",
    Aside.ABROAD: "on foreign sites without wanted text",
}
_UNITS = (("years", 365 * DAY_SECONDS), ("days", DAY_SECONDS), ("hours", 3600), ("minutes", 60))


def needs_met(needs: Mapping[str, int], render_faults: Mapping[str, int]) -> str:
    """What `--requisites` and `--render` have done, from the counters of those names."""
    parts = [counted(needs[Kind.REQUISITE], "requisite")] if Kind.REQUISITE in needs else []
    if Kind.RENDER in needs:
        faults = "".join(f", {count:,} ended by a {fault}" for fault, count in render_faults.items())
        resources = counted(needs.get(Kind.RESOURCE, 0), "request")
        parts.append(f"{counted(needs[Kind.RENDER], 'page')} rendered with {resources} for scripts and data{faults}")
    return "; ".join(parts)


def render_advice(scripted_sites: int, needs: Mapping[str, int]) -> str:
    if not scripted_sites or Kind.RENDER in needs:
        return ""
    verb = "needs" if scripted_sites == 1 else "need"
    return f"{counted(scripted_sites, 'site')} {verb} --render (-s RENDER=1), for pages that are built by scripts"


def may_be_missing(missing: Missing) -> str:
    """The estimate of what the judge of wasted requests has cost, or the empty string if it has set nothing aside."""
    if not missing.among:
        return ""
    sampled, parts = missing.among - missing.unsampled, []
    if sampled:
        sites = ", ".join(f"{name} {pages:,}" for name, pages in islice(missing.sites.items(), 5))
        estimate = f"about {counted(missing.pages, 'page')} with text among {counted(sampled, 'URL')} set aside"
        parts.append(f"{estimate}, by random samples" + (f" (most on {sites})" if sites else ""))
    if missing.unsampled:
        parts.append(f"no sample has been taken of {counted(missing.unsampled, 'URL')} set aside")
    return "; ".join(parts)


def duration(seconds: float) -> str:
    for name, size in _UNITS:
        if seconds >= 2 * size:
            return f"{round(seconds / size, 1 if seconds < 10 * size else None):,g} {name}"
    return f"{round(seconds, 2 if seconds < 10 else None):g} s"


def time_in(seconds: float) -> str:
    return timestamp(time.time() + seconds)


def pace(domain: DomainState, crawl_delay_seconds: float) -> str:
    """How often a domain is asked, and on whose word."""
    if not (delay := domain.delay_seconds):
        return "one request at a time"
    if delay <= crawl_delay_seconds:
        cause = "DOWNLOAD_DELAY"
    else:
        cause = "`tldcrawl slow`" if delay == domain.slow_seconds else "its Crawl-delay"
    daily = f", which allows {counted(round(DAY_SECONDS / delay), 'page')} a day" if delay <= DAY_SECONDS else ""
    return f"one request every {duration(delay)} ({cause}){daily}"


def named_counts(counts: Mapping[str, int]) -> list[str]:
    """Such as `timeout 2` and `status 503: 5`. The colon keeps two numbers apart."""
    return [f"{name}{':' * name[-1:].isdigit()} {count:,}" for name, count in counts.items()]
