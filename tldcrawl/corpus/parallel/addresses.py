"""Pages whose addresses differ only by a mark of their language: `/en/` and `/fo/`, `?lang=en`, `report_e.pdf`.

No list of marks is needed. A difference is a pattern if it recurs on the site, or if it names a page's language.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

import numpy as np

from tldcrawl.text.codes import known_code

MAX_ALIKE = 40  # pairs of addresses that differ at one place: more are a list of articles, not of languages

_PART = re.compile(r"[^\W_]+")
_LONGEST_MARK = 3  # parts, as in `lang=en-GB`
_MOST_PARTS = 40
_NOISE = frozenset({"www", "index", "default", "html", "htm", "php", "aspx"})

Mark = tuple[str, ...]


def address_pairs(
    source: Sequence[str], target: Sequence[str], languages: tuple[str, str]
) -> dict[tuple[int, int], int]:
    """Positions in the two lists of URLs, each pair with how many of its marks name their page's language."""
    shared = _shared_rests(source, target)
    alike: defaultdict[int, list[tuple[int, Mark]]] = defaultdict(list)
    for i, url in enumerate(source):
        for rest, mark in _without_a_mark(url):
            if rest in shared:
                alike[rest].append((i, mark))
    differences: dict[tuple[int, int], tuple[Mark, Mark]] = {}
    for j, url in enumerate(target):
        for rest, second in _without_a_mark(url):
            for i, first in alike.get(rest, ()):
                marks = differences.get((i, j), (first, second))
                differences[i, j] = min(marks, (first, second), key=lambda both: len(both[0]) + len(both[1]))
    counts = Counter(differences.values())
    named = {marks: sum(map(_names, marks, languages)) for marks in counts}
    return {pair: named[marks] for pair, marks in differences.items() if named[marks] or counts[marks] > 1}


def _shared_rests(*sides: Sequence[str]) -> set[int]:
    """Those that a few addresses of each side have. An address has dozens, so they are counted in arrays."""
    (ours, our_counts), (theirs, their_counts) = (
        np.unique(np.fromiter((rest for url in urls for rest, _ in _without_a_mark(url)), np.int64), return_counts=True)
        for urls in sides
    )
    shared, i, j = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    return set(shared[our_counts[i] * their_counts[j] <= MAX_ALIKE].tolist())


def _without_a_mark(url: str) -> Iterator[tuple[int, Mark]]:
    """A hash of the address without each short run of its parts, and that run. A number alone is never a language."""
    parts = tuple(part for part in _PART.findall(unquote(url.partition("://")[2]).lower()) if part not in _NOISE)
    yield hash(parts), ()
    for start in range(min(len(parts), _MOST_PARTS)):
        for stop in range(start + 1, min(start + _LONGEST_MARK, len(parts)) + 1):
            if not parts[start].isdigit():
                yield hash(parts[:start] + parts[stop:]), parts[start:stop]


@lru_cache(maxsize=10_000)
def _names(mark: Mark, language: str) -> bool:
    return language in map(known_code, mark)
