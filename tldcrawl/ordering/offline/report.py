"""The tables and charts of `tldcrawl compare`: each strategy's harvest rate, and each domain's yield over time."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tldcrawl.ordering.offline.recording import Recording
from tldcrawl.ordering.offline.replay import Harvest
from tldcrawl.ordering.yields import MIN_DOCUMENTS, is_dropped, threshold
from tldcrawl.reports.charts import COLOURS, INK, chart, log_scale, svg
from tldcrawl.reports.page import Block, Heading, Note, Picture
from tldcrawl.reports.tables import Share, Table, write_csv

MAX_POINTS = 400  # of one curve
MAX_DOTS = 3000
TRACED_DOMAINS = 10
YIELD_COLUMNS = ("domain", "time", "documents", "size_bytes", "new_characters", "yield", "threshold", "below")
GROWTH = 1.25  # in documents, from one point of a domain to the next


def harvest_table(harvests: Sequence[Harvest]) -> Table:
    """Best first. Where all reach every page, the one that had most at half way is best."""
    half = (max(harvest.pages for harvest in harvests) + 1) // 2
    rows = [
        (h.strategy, h.pages, h.total, Share(h.total / max(h.pages, 1)), h.wanted[:half][-1] if h.wanted else 0)
        for h in harvests
    ]
    rows.sort(key=lambda row: (-row[2], -row[4]))
    return Table(("strategy", "fetched", "wanted", "harvest", f"wanted in first {half:,}"), rows)


def write_harvest(harvests: Sequence[Harvest], out: Path) -> list[Block]:
    rows = (
        (h.strategy, n, h.wanted[n - 1], round(h.wanted[n - 1] / n, 4)) for h in harvests for n in _sample_points(h)
    )
    write_csv(out / "harvest.csv", ("strategy", "fetched", "wanted", "harvest"), rows)
    table = harvest_table(harvests)
    places = [row[0] for row in table.rows]
    picture = _harvest_picture(sorted(harvests, key=lambda harvest: places.index(harvest.strategy)))
    return [Heading("Harvest"), picture.write(out / "harvest.svg"), table]


def write_yields(histories: Iterable[list[YieldPoint]], out: Path) -> list[Block]:
    largest: list[tuple[int, list[YieldPoint]]] = []

    def rows() -> Iterator[tuple[object, ...]]:
        for history in histories:
            push = heapq.heappush if len(largest) < MAX_DOTS else heapq.heappushpop
            push(largest, (history[-1].documents, history))
            yield from map(YieldPoint.row, history)

    write_csv(out / "yield.csv", YIELD_COLUMNS, rows())
    if not largest:
        (out / "yield.svg").unlink(missing_ok=True)
        return [Heading("Yield by domain"), Note("This folder has no fetch log, so the domains' yields are not known.")]
    ranked = [history for _, history in sorted(largest, key=lambda entry: (-entry[0], entry[1][0].domain))]
    ends = [(p.domain, p.documents, p.new_characters, Share(p.rate), p.is_below) for *_, p in ranked]
    table = Table(("domain", "documents", "new characters", "yield", "below the threshold"), ends, "Largest domains.")
    return [Heading("Yield by domain"), _yield_picture(ranked).write(out / "yield.svg"), table.head(30)]


def _sample_points(harvest: Harvest) -> list[int]:
    return sorted({*range(1, harvest.pages, harvest.pages // MAX_POINTS + 1), harvest.pages} - {0})


def _harvest_picture(harvests: Sequence[Harvest]) -> Picture:
    with chart(9, 5) as axes:
        for number, harvest in enumerate(harvests):
            points = _sample_points(harvest)
            axes.plot(
                points,
                [harvest.wanted[n - 1] / n for n in points],
                label=harvest.strategy,
                color=COLOURS[number % len(COLOURS)],
                linestyle="-" if number < len(COLOURS) else "--",
                linewidth=1.3 if number else 2.4,
            )
        axes.set(title="Harvest", xlabel="pages fetched", ylabel="wanted pages among them", ylim=(-0.01, 1.01))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return Picture(svg(axes), "The share of wanted pages as each strategy goes on. The legend has the best first.")


def _yield_picture(histories: Sequence[list[YieldPoint]]) -> Picture:
    ends = [history[-1] for history in histories]
    with chart(9, 5) as axes:
        for history in histories[:TRACED_DOMAINS]:
            axes.plot([p.documents for p in history], [p.rate for p in history], label=history[0].domain, linewidth=1)
        for is_below, label, marker, colour in ((False, "kept", "o", INK), (True, "below", "x", COLOURS[3])):
            dots = [point for point in ends if point.is_below == is_below]
            axes.scatter([p.documents for p in dots], [p.rate for p in dots], 14, colour, label=label, marker=marker)
        documents = np.geomspace(MIN_DOCUMENTS, 1.5 * max(ends[0].documents, 100), 50)
        axes.plot(documents, list(map(threshold, documents)), "--", color=COLOURS[3], label="threshold")
        log_scale(axes, "x")
        axes.set_yscale("symlog", linthresh=0.03)
        axes.set_yticks([0, 0.01, 0.02, 0.03, 0.1, 0.3, 1])
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set(title="Yield by domain", xlabel="documents fetched", ylabel="new characters for each decoded byte")
        axes.set_ylim(bottom=-0.002)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        caption = (
            "Where each domain ended, and how the largest got there. `yield` drops a domain below the dashed line."
        )
        return Picture(svg(axes), caption)


class YieldPoint(NamedTuple):
    """A domain's totals at one time."""

    domain: str
    time: float
    documents: int
    size_bytes: int  # decoded
    new_characters: int

    @property
    def rate(self) -> float:
        return self.new_characters / max(self.size_bytes, 1)

    @property
    def is_below(self) -> bool:
        return is_dropped(self.documents, self.new_characters, self.size_bytes)

    def row(self) -> tuple[object, ...]:
        """In the order of YIELD_COLUMNS."""
        time = datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        least = round(max(threshold(self.documents), 0), 5)
        return self.domain, time, *self[2:], round(self.rate, 5), least, self.is_below


def yield_histories(recording: Recording, languages: frozenset[str]) -> Iterator[list[YieldPoint]]:
    """For each domain, points from its first document to its last. Only pages in `languages` yield, if any is named."""
    for domain, fetches in groupby(recording.fetches(), itemgetter(0)):
        points: list[YieldPoint] = []
        last = YieldPoint(domain, 0, 0, 0, 0)
        for _, time, language, size_bytes, characters in fetches:
            new = characters if not languages or language in languages else 0
            last = YieldPoint(domain, time, last.documents + 1, last.size_bytes + size_bytes, last.new_characters + new)
            if not points or last.documents >= GROWTH * points[-1].documents:
                points.append(last)
        yield points if points[-1] is last else [*points, last]
