"""Keywords: the words that one corpus or subcorpus, the focus, has more of than another, the reference."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from tldcrawl.arrays import Floats, Integers
from tldcrawl.errors import UserError
from tldcrawl.search.collocations import without_punctuation
from tldcrawl.search.cooccurrences import log_likelihood
from tldcrawl.search.layout import Attribute
from tldcrawl.search.subcorpus import Subcorpus


@dataclass(frozen=True)
class Keyword:
    """A word that is more common in one text than in a reference."""

    keyword: str
    frequency: int
    reference_frequency: int
    per_million: float
    reference_per_million: float
    score: float
    log_likelihood: float  # below 0 if the reference has more of it


@dataclass(frozen=True)
class Comparison:
    """The words of a focus, ranked by Kilgarriff's (2009) simple maths: (f + N) / (r + N), of rates per million."""

    focus: Subcorpus
    reference: Subcorpus
    attribute: Attribute
    smoothing: float  # N: the higher, the commoner the words that come first
    least: int  # frequency in the focus

    def keywords(self, wanted: slice) -> tuple[list[Keyword], int]:
        """Some of the list, and its length."""
        sizes = self.focus.tokens, self.reference.tokens
        if not all(sizes):
            raise UserError(f"The {'reference' if sizes[0] else 'focus'} has no text. Widen its filter.")
        column = self.focus.index.attribute(self.attribute)
        numbers, own = self._in_focus()
        other = self._in_reference(numbers)
        rates = 1e6 * own / sizes[0], 1e6 * other / sizes[1]
        scores = (rates[0] + self.smoothing) / (rates[1] + self.smoothing)
        significance = np.sign(rates[0] - rates[1]) * log_likelihood(own, own + other, sizes[0], sum(sizes))
        shown = np.argsort(-scores, kind="stable")[wanted]
        measures: list[Integers | Floats] = [own, other, *rates, scores, significance]
        columns = (values[shown].round(2).tolist() for values in measures)
        return [Keyword(*row) for row in zip(column.texts(numbers[shown]), *columns, strict=True)], len(numbers)

    def _in_focus(self) -> tuple[Integers, Integers]:
        """The values that the focus has often enough, and their frequencies."""
        column = self.focus.index.attribute(self.attribute)
        counts = column.totals(self.focus.analysis_frequencies)
        numbers = without_punctuation(column, np.flatnonzero(counts >= self.least))
        return numbers, counts[numbers].astype(np.int64)

    def _in_reference(self, numbers: Integers) -> Integers:
        """The reference's frequency of each of these values of the focus."""
        ours, theirs = (corpus.index.attribute(self.attribute) for corpus in (self.focus, self.reference))
        counts = theirs.totals(self.reference.analysis_frequencies)
        if ours is theirs:
            return counts[numbers].astype(np.int64)
        places = pc.index_in(theirs.values, ours.values.take(numbers)).fill_null(len(numbers)).to_numpy()
        return np.bincount(places, counts, len(numbers) + 1)[:-1].astype(np.int64)
