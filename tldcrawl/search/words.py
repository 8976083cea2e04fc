"""Look-ups of words and their examples, within a subcorpus."""

from __future__ import annotations

import random
from dataclasses import dataclass

import numpy as np

from tldcrawl.arrays import Integers
from tldcrawl.search.queries import beginning, spelt
from tldcrawl.search.subcorpus import Subcorpus

_CANDIDATE_EXAMPLES, _BEST_EXAMPLE_TOKENS = 60, 14


@dataclass(frozen=True)
class Word:
    """A word form, with its frequency and rank."""

    id: int
    word: str
    frequency: int
    rank: int | None  # None for punctuation
    frequency_class: int


def spellings(corpus: Subcorpus, word: str, match_case: bool) -> list[Word]:
    """The word in each of its cases, commonest first."""
    return words_of(corpus, by_frequency(corpus, spelt(corpus.index, word, match_case)))


def listed_ids(corpus: Subcorpus, prefix: str, match_case: bool) -> Integers:
    """The ids of the words that begin with a prefix, by rank."""
    return by_frequency(corpus, beginning(corpus.index, prefix, match_case)) if prefix else corpus.ranking


def by_frequency(corpus: Subcorpus, ids: Integers) -> Integers:
    """Those of the words that occur, commonest first."""
    ids = np.sort(ids)
    frequencies = corpus.frequencies[ids]
    return ids[np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]]


def words_of(corpus: Subcorpus, ids: Integers) -> list[Word]:
    """The words must occur. A frequency class is how many times the commonest word's frequency must be halved."""
    frequencies, top = corpus.frequencies[ids], corpus.frequencies[corpus.ranking[:1]].max(initial=1)
    classes = np.log2(top / frequencies).round().clip(0).astype(int).tolist()
    ranks = [rank or None for rank in corpus.ranks[ids].tolist()]
    return list(map(Word, ids.tolist(), corpus.index.words.texts(ids), frequencies.tolist(), ranks, classes))


def random_words(corpus: Subcorpus, count: int) -> list[Word]:
    """Ranks are drawn evenly on a logarithmic scale. Drawn evenly, most words would occur once and show nothing."""
    ids = corpus.ranking
    ranks = dict.fromkeys(int((len(ids) + 1) ** random.uniform(0.3, 1)) - 1 for _ in range(3 * count))
    words = words_of(corpus, ids[[rank for rank in ranks if rank < len(ids)]])
    return sorted(words, key=lambda word: not word.word[0].isalpha())[:count]


def examples(corpus: Subcorpus, positions: Integers, count: int) -> Integers:
    """The numbers of some of their sentences: from all over the corpus, and of a length that is easy to read."""
    index = corpus.index
    numbers = np.unique(index.sentences_at(positions[:: max(1, len(positions) // _CANDIDATE_EXAMPLES)]))
    lengths = index.arrays.sentence_starts[numbers + 1] - index.arrays.sentence_starts[numbers]
    return numbers[np.argsort(abs(lengths - _BEST_EXAMPLE_TOKENS), kind="stable")[:count]]
