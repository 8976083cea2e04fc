"""Statuses in Prometheus's text format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from tldcrawl.crawl.operate.status import State, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_Sample = tuple[str, str, dict[str, str], float]  # name, meaning, labels, value


def prometheus_text(statuses: Iterable[Status]) -> str:
    """Each crawl is told apart by the label `folder`."""
    families: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for status in statuses:
        for name, meaning, labels, value in _samples(status):
            pairs = {"folder": str(Path(status.folder).resolve())} | labels
            text = ",".join(f'{label}="{_escaped(word)}"' for label, word in pairs.items())
            families[f"tldcrawl_{name}", meaning].append(f"tldcrawl_{name}{{{text}}} {value}\n")
    return "".join(
        f"# HELP {name} {meaning}\n# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}\n{''.join(lines)}"
        for (name, meaning), lines in families.items()
    )


def _samples(status: Status) -> Iterator[_Sample]:
    for state in State:
        yield "state", "1 for the state that the crawl is in.", {"state": state}, int(state == status.state)
    yield "folder_bytes", "Size of the crawl folder.", {}, status.disk.used_bytes
    yield "disk_free_bytes", "Free space on its disk.", {}, status.disk.free_bytes
    if status.state in (State.ARCHIVED, State.UNREACHABLE):
        return  # a counter that fell to 0 would read as a new crawl
    for name, meaning, value in (
        ("requests_total", "Requests sent.", status.requests),
        ("fetched_total", "Requests answered, other than for robots.txt.", status.fetched),
        ("downloaded_bytes_total", "Bytes of response bodies.", status.size_bytes),
        ("new_words_total", "Words of text that the crawl had not seen before.", status.new_words),
        ("queued_urls", "URLs that wait for their turn.", status.queued or 0),
        ("queued_on_disk_urls", "Queued URLs that are spilled to disk.", status.queued_on_disk),
        ("queued_domains", "Domains with URLs queued.", status.domains),
        ("parked_sites", "Sites that keep failing.", status.parked_sites),
        ("blocked_hosts", "Hosts that the operator has blocked.", len(status.blocked)),
        ("workers", "Running workers.", len(status.workers)),
        ("waiting_workers", "Workers that are held up.", sum(bool(worker.waiting) for worker in status.workers)),
        ("forecast_seconds", "Least time that the queue will take.", status.forecast.seconds if status.forecast else 0),
        ("redis_bytes", "Memory that Redis uses.", status.redis_bytes),
    ):
        yield name, meaning, {}, value
    for name, meaning, label, counts in (
        ("pages_total", "Pages whose text is stored.", "language", status.languages),
        ("responses_total", "Answers, other than errors and robots.txt.", "status", status.statuses),
        ("errors_total", "Attempts that failed.", "reason", status.errors),
        ("refused_total", "Queued URLs that a rule forbade.", "reason", status.refused),
        ("aside_urls", "URLs that are set aside.", "reason", status.aside),
    ):
        yield from ((name, meaning, {label: key}, count) for key, count in counts.items())


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
