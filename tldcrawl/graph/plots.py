"""The charts of the link analysis, as SVG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tldcrawl.arrays import Floats, Integers
from tldcrawl.graph.components import Components
from tldcrawl.reports.charts import COLOURS, INK, MUTED, RULE, chart, log_scale, svg

_MAX_POINTS = 400
_SMALL = (7.5, 3.4)


def heat_map(shares: Floats, rows: Sequence[str], columns: Sequence[str], noun: str) -> str:
    """The colour follows the square root, since most shares are small. A large map prints only those from 1% up."""
    cell_inches = 0.42 if len(columns) > 10 else 0.6
    with chart(max(3.6, 1.1 + cell_inches * len(columns)), max(1.6, 0.9 + 0.7 * cell_inches * len(rows))) as axes:
        axes.pcolormesh(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), edgecolors="white", linewidth=1)
        for row, column in np.argwhere(shares >= 0.01 if len(columns) > 40 else shares):
            percent = 100 * shares[row, column]
            text = "<0.1" if percent < 0.05 else f"{percent:.{0 if percent >= 9.95 else 1}f}"
            colour = "white" if percent > 35 else INK
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=8, color=colour)
        crowded = max(map(len, columns)) > 12 * cell_inches
        axes.set_xticks(
            np.arange(len(columns)) + 0.5, columns, rotation=45 * crowded, ha="left" if crowded else "center"
        )
        axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
        axes.set(xlabel=f"to {noun} (% of the row's links)", ylabel="from")
        axes.xaxis.set_label_position("top")
        axes.xaxis.tick_top()
        axes.tick_params(length=0, labelcolor=INK)
        axes.invert_yaxis()
        axes.grid(False)
        axes.spines[:].set_visible(False)
        return svg(axes)


def stacked_shares(rows: Sequence[str], shares: Mapping[str, Sequence[float]]) -> str:
    """A bar for each row. What the shares leave over is grey."""
    with chart(8, 1.3 + 0.32 * len(rows)) as axes:
        left = np.zeros(len(rows))
        for name, values in shares.items():
            axes.barh(rows, values, left=left, height=0.72, label=name)
            left = left + values
        axes.barh(rows, 1 - left, left=left, height=0.72, color=RULE, label="rest")
        axes.figure.legend(loc="outside upper center", ncols=len(shares) + 1, handlelength=0.9, columnspacing=1.2)
        axes.set(xlim=(0, 1), xlabel="share of pages")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.grid(False)
        axes.invert_yaxis()
        return svg(axes)


def component_sizes(components: Components) -> str:
    sizes, counts = np.unique(components.sizes, return_counts=True)
    with chart(*_SMALL) as axes:
        axes.plot(sizes, counts, "o", markersize=5, alpha=0.8)
        log_scale(axes)
        axes.set(xlabel="pages in a component", xlim=(0.8, max(12, sizes.max() * 1.5)))
        axes.set(ylabel="components", ylim=(0.7, max(12, counts.max() * 1.5)))
        return svg(axes)


def component_diameters(components: Components) -> str:
    points = np.unique(np.stack([components.sizes, components.diameters, components.diameters_at_most]), axis=1)
    sizes, at_least, at_most = points
    exact = at_least == at_most
    with chart(*_SMALL) as axes:
        axes.plot(sizes[exact], at_least[exact], "o", markersize=5, alpha=0.8, label="exact")
        if not exact.all():
            gaps = [np.zeros((~exact).sum()), (at_most - at_least)[~exact]]
            axes.errorbar(sizes[~exact], at_least[~exact], gaps, fmt="^", capsize=3, alpha=0.8, label="between bounds")
            axes.legend()
        log_scale(axes, "x")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="pages in a component", ylabel="diameter in links", xlim=(0.8, max(12, sizes.max() * 1.5)))
        return svg(axes)


def coverage(shares: Floats, first: int, label: str, wanted: float) -> str:
    """The share of pages reached as something, counted from `first`, grows."""
    places = _thinned(len(shares))
    with chart(*_SMALL) as axes:
        axes.plot(places + first, shares[places], marker="o" if len(places) < 50 else "", markersize=4, clip_on=False)
        axes.axhline(wanted, color=COLOURS[1], linestyle="--", linewidth=1)
        axes.annotate("wanted", (0.01, wanted), (0, -11), "axes fraction", "offset points", color=MUTED)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel=label, ylabel="pages reached", ylim=(0, 1))
        return svg(axes)


def bars(names: Sequence[str], values: Sequence[float], label: str) -> str:
    with chart(7.5, 0.8 + 0.26 * len(names)) as axes:
        axes.barh(range(len(names)), values, height=0.72)
        axes.set_yticks(range(len(names)), list(map(_shortened, names)))
        axes.xaxis.set_major_locator(
            MaxNLocator(6, steps=[1, 2, 5], integer=all(isinstance(value, int) for value in values))
        )
        axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
        axes.yaxis.grid(False)
        return svg(axes)


def degrees(in_links: Integers, out_links: Integers) -> str:
    with chart(*_SMALL) as axes:
        for label, counts in (("incoming", in_links), ("outgoing", out_links)):
            falling = np.sort(counts[counts > 0])[::-1]
            places = _thinned(len(falling))
            axes.plot(falling[places], places + 1, drawstyle="steps-post", label=label)
        axes.set(
            xlim=(0.8, max(12, 1.5 * max(in_links.max(), out_links.max()))), ylim=(0.7, max(12, 1.5 * len(in_links)))
        )
        log_scale(axes)
        axes.set(xlabel="links", ylabel="pages with at least that many")
        axes.legend()
        return svg(axes)


def _shortened(name: str) -> str:
    name = name.partition("://")[2] or name
    return name if len(name) <= 48 else f"{name[:32]}…{name[-15:]}"


def _thinned(count: int) -> Integers:
    """Enough places to draw a curve of `count` points, closest together at its start."""
    if count <= _MAX_POINTS:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, _MAX_POINTS).round().astype(np.int64)) - 1
