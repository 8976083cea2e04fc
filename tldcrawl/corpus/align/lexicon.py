"""Which terms translate which, learnt from aligned sentences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.special import xlogy

from tldcrawl.arrays import Floats, Integers
from tldcrawl.corpus.align.bitext import Bitext, Pair

MIN_ASSOCIATION = 20.0  # G² at p = 0.00001: there are many pairs of terms to try
SHARED_RELIABILITY = 0.7  # of a string that both sides have equally often, before any pair is known
MAX_LEARNT_CELLS = 20_000_000  # source terms times target terms, summed over the pairs learnt from

_CELLS_AT_ONCE = 2_000_000  # most terms that meet do so only once, and are dropped before more are counted


@dataclass(frozen=True, slots=True)
class Entry:
    """A term's translations in the other language."""

    translations: Sequence[str]
    reliability: float  # the probability that the term brings one of them into a sentence's translation
    chance: float  # the probability that any term of the other language is one of them


Lexicon = dict[str, Entry]


def learn_lexicons(aligned: Sequence[tuple[Bitext, Sequence[Pair]]]) -> tuple[Lexicon, Lexicon]:
    """The lexicons from source to target and back. A term is linked to the same string, and to its associates."""
    terms, source, target = _paired_terms(aligned)
    rows, columns, _ = strongest_associates(source, target)
    links = csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(terms), len(terms)))
    return _lexicon(terms, links, source, target), _lexicon(terms, links.T.tocsr(), target, source)


def strongest_associates(source: csr_array, target: csr_array) -> tuple[Integers, Integers, Floats]:
    """From each side's matrix of pairs by terms: source terms, their target terms, and the pairs that have both.

    Two terms must meet in more pairs than chance explains (Dunning's G²), and one be the other's strongest associate.
    """
    in_source, in_target = source.sum(axis=0), target.sum(axis=0)
    by_term, step, found = source.T.tocsr(), _cells(source, target) // _CELLS_AT_ONCE + 1, []
    for first in range(step):
        together = (by_term[first::step] @ target).tocoo()
        repeated = together.data >= 2
        rows, columns = first + step * together.row[repeated], together.col[repeated]
        both = together.data[repeated].astype(float)
        # G² is costly, and terms that meet little more than by chance are no translations.
        close = both * source.shape[0] > 1.5 * in_source[rows] * in_target[columns]
        rows, columns, both = rows[close], columns[close], both[close]
        strength = _association(both, in_source[rows], in_target[columns], source.shape[0])
        found.append([values[strength >= MIN_ASSOCIATION] for values in (rows, columns, both, strength)])
    rows, columns, both, strength = map(np.concatenate, zip(*found, strict=True))
    is_best_of_source = strength >= _greatest(strength, rows, len(in_source))
    kept = is_best_of_source | (strength >= _greatest(strength, columns, len(in_target)))
    return rows[kept], columns[kept], both[kept]


def shared_reliability(own_counts: Floats, other_counts: Floats) -> Floats:
    """The prior reliability of each term as its own translation, from how many sentences of each side have it."""
    return SHARED_RELIABILITY * np.minimum(other_counts / np.maximum(own_counts, 1), 1)


def _lexicon(terms: list[str], links: csr_array, own: csr_array, other: csr_array) -> Lexicon:
    counts, other_counts = own.sum(axis=0), other.sum(axis=0)
    is_learnt = links.sum(axis=1) > links.diagonal()
    links = links + eye_array(len(terms), dtype=np.float32, format="csr")
    translated = (other @ links.T).sign()
    hits, anywhere = own.multiply(translated).sum(axis=0), translated.sum(axis=0)
    by_chance = counts * anywhere / (own.shape[0] + 1)
    # One hit of a learnt link is discounted, or a wrong pair would vouch for itself in the next round.
    beyond_chance = np.maximum(hits - by_chance - is_learnt, 0) + shared_reliability(counts, other_counts)
    reliability = np.minimum(beyond_chance / (counts - by_chance + 1), 0.95)
    chance = anywhere / max(other.nnz, 1)
    known = np.flatnonzero((counts >= 2) & (anywhere > 0))
    translations, starts = [terms[term] for term in links.indices.tolist()], links.indptr.tolist()
    return {
        terms[term]: Entry(tuple(translations[starts[term] : starts[term + 1]]), *estimates)
        for term, *estimates in zip(known.tolist(), reliability[known].tolist(), chance[known].tolist(), strict=True)
    }


def _paired_terms(aligned: Sequence[tuple[Bitext, Sequence[Pair]]]) -> tuple[list[str], csr_array, csr_array]:
    """One vocabulary for all documents, and each side's matrix of pairs by terms."""
    numbers: dict[str, int] = {}
    for bitext, _ in aligned:
        for term in bitext.vocabulary:
            numbers.setdefault(term, len(numbers))
    sources, targets = [], []
    for bitext, pairs in aligned:
        columns = np.array([numbers[term] for term in bitext.vocabulary], int)
        sources.append(_joined(bitext.source.terms, [pair.source for pair in pairs], columns, len(numbers)))
        targets.append(_joined(bitext.target.terms, [pair.target for pair in pairs], columns, len(numbers)))
    source, target = vstack(sources, "csr"), vstack(targets, "csr")
    step = _cells(source, target) // MAX_LEARNT_CELLS + 1
    return list(numbers), source[::step], target[::step]


def _cells(source: csr_array, target: csr_array) -> int:
    return int(np.diff(source.indptr).astype(np.int64) @ np.diff(target.indptr))


def _joined(terms: csr_array, spans: list[range], columns: Integers, width: int) -> csr_array:
    """The terms of each span of sentences, renumbered by `columns`."""
    members = [sentence for span in spans for sentence in span]
    starts = np.cumsum([0, *map(len, spans)])
    joined = csr_array((np.ones(len(members), np.float32), members, starts), (len(spans), terms.shape[0])) @ terms
    return csr_array((np.sign(joined.data), columns[joined.indices], joined.indptr), (len(spans), width))


def _association(both: Floats, first: Floats, second: Floats, total: int) -> Floats:
    """G² of two terms, from the pairs that have both, the first and the second."""
    first, second = first.astype(float), second.astype(float)
    cells = (both, first - both, second - both, total - first - second + both, total)
    margins = (first, second, total - first, total - second)
    return np.asarray(2 * (sum(xlogy(count, count) for count in cells) - sum(xlogy(count, count) for count in margins)))


def _greatest(values: Floats, groups: Integers, count: int) -> Floats:
    """For each value, the greatest in its group."""
    greatest = np.zeros(count)
    np.maximum.at(greatest, groups, values)
    return greatest[groups]
