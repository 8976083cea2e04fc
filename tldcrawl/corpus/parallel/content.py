"""How alike pages of two languages are in content: the TF-IDF cosine of the terms that both languages have.

Those are names and numbers at first, and then also the words that a lexicon translates. Each page is compared only
with those that share its rarest terms, so the work grows with the pages and not with their square.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from tldcrawl.arrays import Floats, Integers, Mask
from tldcrawl.batches import chunks
from tldcrawl.corpus.align.lexicon import Lexicon
from tldcrawl.text.terms import hashes

MATCHES_PER_PAGE = 1000  # its rarest terms are looked up until they have matched this many pages
NEIGHBOURS = 5  # of each page, by those terms, whose whole cosine is computed

_LEAST_RELIABILITY = 0.3
_UNSEEN_WEIGHT = 4.0  # added to each page's squared norm, or two pages with one term each would seem the same
_AT_ONCE = 2000


@dataclass(frozen=True)
class Translations:
    """A lexicon as hashes: `terms[n]` may be translated as `translations[n]`."""

    terms: Integers
    translations: Integers

    @classmethod
    def of(cls, lexicon: Lexicon) -> Translations:
        reliable = ((term, entry) for term, entry in lexicon.items() if entry.reliability >= _LEAST_RELIABILITY)
        links = [(term, other) for term, entry in reliable for other in entry.translations if other != term]
        return cls(*(np.array(hashes(link[side] for link in links), np.uint32) for side in (0, 1)))


@dataclass(frozen=True)
class Contents:
    """One site's pages in each of two languages, as rows of weights over the terms of the first."""

    source: csr_array
    target: csr_array

    @classmethod
    def of(cls, source: Sequence[bytes], target: Sequence[bytes], lexicon: Translations) -> Contents:
        """From the hashes of each page's terms, and a lexicon from source to target.

        The pages are counted and then weighed a block at a time, so that only the result is held whole.
        """
        first_terms, second_terms = _distinct_terms(source), _distinct_terms(target)
        rows, is_in_target = _places(second_terms, np.concatenate([first_terms, lexicon.translations]))
        columns, is_in_source = _places(first_terms, np.concatenate([first_terms, lexicon.terms]))
        known = is_in_source & is_in_target
        places = rows[known].astype(np.int32), columns[known].astype(np.int32)
        translation = csr_array((np.ones(known.sum(), np.float32), places), (len(second_terms), len(first_terms)))

        def first() -> Iterator[csr_array]:
            return _matrices(source, first_terms)

        def second() -> Iterator[csr_array]:
            return ((block @ translation).sign() for block in _matrices(target, second_terms))

        counts = [reduce(np.add, (block.sum(axis=0) for block in side())) for side in (first, second)]
        shared = np.flatnonzero(counts[1])
        # A string that is a common word in one language tells nothing, however rare it is in the other.
        share = np.maximum(counts[0] / (len(source) + 1), counts[1] / (len(target) + 1))[shared]
        weights = diags_array(-np.log(share).astype(np.float32))
        return cls(*(vstack([_normalised(one[:, shared] @ weights) for one in side()]) for side in (first, second)))

    def cosines(self, pairs: Sequence[tuple[int, int]]) -> list[float]:
        found: list[float] = []
        for start in range(0, len(pairs), _AT_ONCE):
            rows, columns = np.array(pairs[start : start + _AT_ONCE]).T
            found += self.source[rows].multiply(self.target[columns]).sum(axis=1).tolist()
        return found

    def neighbours(self) -> set[tuple[int, int]]:
        """For each page of either language, the likeliest few of the other."""
        return {*_neighbours(self.source, self.target), *((i, j) for j, i in _neighbours(self.target, self.source))}


def _distinct_terms(pages: Sequence[bytes]) -> Integers:
    """Their hashes, sorted."""
    found = [np.unique(np.frombuffer(b"".join(block), "<u4")) for block in chunks(pages, _AT_ONCE)]
    return np.unique(np.concatenate(found))


def _matrices(pages: Sequence[bytes], terms: Integers) -> Iterator[csr_array]:
    """Pages by terms, in blocks of rows."""
    for block in chunks(pages, _AT_ONCE):
        columns = np.searchsorted(terms, np.frombuffer(b"".join(block), "<u4")).astype(np.int32)
        starts = np.cumsum([0, *(len(page) // 4 for page in block)]).astype(np.int32)
        yield csr_array((np.ones(len(columns), np.float32), columns, starts), (len(block), len(terms)))


def _places(terms: Integers, wanted: Integers) -> tuple[Integers, Mask]:
    """Where each is among the sorted terms, and whether it is there."""
    return np.searchsorted(terms, wanted), np.isin(wanted, terms)


def _normalised(weights: csr_array) -> csr_array:
    norms = np.sqrt(weights.power(2).sum(axis=1) + _UNSEEN_WEIGHT)
    return (diags_array((1 / norms).astype(np.float32)) @ weights).tocsr()


def _neighbours(own: csr_array, other: csr_array) -> Iterator[tuple[int, int]]:
    index = other.T.tocsr()
    holders = np.diff(index.indptr)
    for start in range(0, own.shape[0], _AT_ONCE):
        pages = own[start : start + _AT_ONCE]
        for first, last in zip(pages.indptr[:-1].tolist(), pages.indptr[1:].tolist(), strict=True):
            matches = holders[pages.indices[first:last]]
            by_rarity = np.argsort(matches, kind="stable")
            pages.data[first + by_rarity[np.cumsum(matches[by_rarity]) > MATCHES_PER_PAGE]] = 0
        pages.eliminate_zeros()
        scores = pages @ index
        scores.sort_indices()
        for row, (first, last) in enumerate(zip(scores.indptr[:-1].tolist(), scores.indptr[1:].tolist(), strict=True)):
            yield from ((start + row, page) for page in scores.indices[first + _best(scores.data[first:last])].tolist())


def _best(scores: Floats) -> Integers:
    return np.argpartition(-scores, NEIGHBOURS)[:NEIGHBOURS] if len(scores) > NEIGHBOURS else np.arange(len(scores))
