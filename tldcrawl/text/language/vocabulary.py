"""How well a text's words fit a language, beside what that language's own unseen text would reach.

A classifier names the nearest language that it knows. A relative that it lacks shares the spelling, but too few of the
words. One sentence cannot show that, and a few hundred words can.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tldcrawl.text.language.features import Codes, Features, Indexes
from tldcrawl.text.language.lexicon import Lexicon, Scores

_COMMON_WORDS = 60  # each has a bit of a 64-bit integer
_LEAST_FIT = 1.25  # of 2. A language's own web text gets about 1.7, and a relative's 0.8
_CHANCE = 2.0  # a text of n words may fall short by this over the root of n
_AMPLE_COVERAGE = 0.8  # under it the vocabulary is small, or the script has no spaces, and words say less
# Text from a template repeats a few words, so it lacks most common ones. Known words over this ratio stand in for them.
_FAMILIAR, _NEARLY_ALL = 0.75, 0.95


class WordCounts(NamedTuple):
    """Of one text, under one vocabulary."""

    words: int
    known: int  # of those, how many the vocabulary has
    common: int  # a bit for each of the vocabulary's commonest words that occurs


def pooled(texts: Iterable[WordCounts]) -> WordCounts:
    words = known = common = 0
    for text in texts:
        words, known, common = words + text.words, known + text.known, common | text.common
    return WordCounts(words, known, common)


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The hashed words of one label."""

    buckets: Codes  # sorted
    ranks: Indexes  # of each bucket, from 0 for the commonest word
    coverage: float  # the share of the words of new text that are in `buckets`; 0 for a word list
    common_chances: Scores  # the probability of each of the commonest words

    @classmethod
    def of(cls, lexicon: Lexicon, column: int) -> Vocabulary:
        buckets, chances = lexicon.word_chances(column)
        order = np.argsort(-chances, kind="stable")
        # Good (1953): new text has about as many unseen words as the training text had words of its lowest count.
        coverage = float(chances[chances > chances.min(initial=1)].sum())
        return cls(buckets, order.argsort(), min(coverage, 1), chances[order[:_COMMON_WORDS]])

    def count(self, words: Features) -> list[WordCounts]:
        """For each text."""
        sizes = np.diff(words.bounds)
        places = self.buckets.searchsorted(words.buckets).clip(max=len(self.buckets) - 1)
        is_known = self.buckets[places] == words.buckets
        texts, ranks = np.arange(len(sizes)).repeat(sizes)[is_known], self.ranks[places[is_known]]
        common, is_common = np.zeros(len(sizes), np.int64), ranks < _COMMON_WORDS
        np.bitwise_or.at(common, texts[is_common], 1 << ranks[is_common])
        return list(map(WordCounts, sizes.tolist(), np.bincount(texts, minlength=len(sizes)).tolist(), common.tolist()))

    def margin(self, text: WordCounts, allows_for_chance: bool = True) -> float:
        """By how much the text's fit exceeds the least that passes for this language.

        The fit adds two ratios to what is expected: of the words that are known, and of the commonest words that occur.
        Any text has them all in the end, so give at most a few thousand words.
        """
        if not text.words or not self.coverage:
            return 0.0
        known = min(text.known / text.words / self.coverage, 1)
        common = min(text.common.bit_count() / -np.expm1(-text.words * self.common_chances).sum(), 1)
        common = max(common, min((known - _FAMILIAR) / (_NEARLY_ALL - _FAMILIAR), 1))
        allowance = max(_AMPLE_COVERAGE - self.coverage, 0) + allows_for_chance * _CHANCE / math.sqrt(text.words)
        return float(known + common + allowance - _LEAST_FIT)
