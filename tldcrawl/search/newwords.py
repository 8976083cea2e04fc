"""New and rising words: those of a period that the corpus did not have before, or had far less of.

A word's frequency and sites are plain counts, so a concordance has as many. Whether it is listed rests on its
witnesses: the pages with truly new text that use it and are no copy of another that does.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.arrays import Floats, Integers, Mask
from tldcrawl.reports.tables import Row
from tldcrawl.search.concordance import ConcordanceLine, lines
from tldcrawl.search.cooccurrences import log_likelihood
from tldcrawl.search.cql import exact_query
from tldcrawl.search.layout import Attribute, Column, Facet
from tldcrawl.search.patterns import Hits
from tldcrawl.search.periods import Period
from tldcrawl.search.reading import Source
from tldcrawl.search.subcorpus import Filter
from tldcrawl.search.witnesses import Uses, witnesses

LEAST_RISE = 3
"""How many times as common a rising word must have become."""

_LEAST_SIGNIFICANCE = 15.13  # log-likelihood at p = 0.0001, since thousands of words are tried
_LEAST_HISTORY = 20  # times the period's text. Then an old word has its first three uses in the period once in 9,000
_WORD = r"^\pL[\pL\pM\pN'’‘`´\-‐‑·׳״\x{200c}\x{200d}]*$"  # no number, address, handle or two sentences run together
_JOINERS = r"['’‘`´\-‐‑]"
_CAPITALISING_NOUNS = frozenset({"deu", "ltz", "gsw", "bar", "nds"})


class Trend(StrEnum):
    """The two lists."""

    NEW = "new"
    RISING = "rising"


@dataclass(frozen=True)
class NewWord:
    """A new or rising word."""

    word: str  # its commonest spelling
    is_name: bool  # it has a capital wherever it stands
    frequency: int  # in the period
    sites: int
    earlier_frequency: int
    independent_sites: int  # those with a witness
    rise: float | None  # how many times as many pages have it, for the amount of text; None for a new word
    first: ConcordanceLine  # in its first witness
    query: str  # CQL that finds it


def as_table(words: list[NewWord]) -> tuple[list[str], Iterator[Row]]:
    """The columns and rows of a CSV file."""
    plain = [field.name for field in fields(NewWord)][:-2]
    sentences = (word.first.left + word.first.keyword + word.first.right for word in words)
    rows = (
        [*(getattr(word, name) for name in plain), sentence, *astuple(word.first.source)]
        for word, sentence in zip(words, sentences, strict=True)
    )
    return [*plain, "sentence", *(field.name for field in fields(Source))], rows


class Trends:
    """One list of a period. Names come last, and before them the words with most sites or the surest rise."""

    def __init__(self, period: Period, trend: Trend, attribute: Attribute, least_sites: int) -> None:
        self._period, self._attribute, self._index = period, attribute, period.whole.index
        self._trend, self._column = trend, self._index.attribute(attribute)
        self._frequencies = self._column.totals(period.text.analysis_frequencies)
        self._earlier = self._column.totals(period.earlier.analysis_frequencies)
        self._values = self._candidates(least_sites)
        uses, sites = self._uses(), self._index.facets[Facet.SITE].ids
        self._inside, self._fresh = (
            uses[period.text.has_sentence[uses.sentences]],
            uses[period.fresh_sentences[uses.sentences]],
        )
        self._witnesses = witnesses(self._index, self._fresh)
        self._independent = self._counts(self._witnesses.first_of_each(sites))
        self._rises: Floats | None = None
        is_known = (self._counts(uses[period.old_sentences[uses.sentences]]) > 0) | self._are_variants()
        if trend == Trend.NEW:
            is_listed, scores = ~is_known, self._independent.astype(float)
        else:
            self._rises, scores = self._rise(uses[period.comparable_sentences[uses.sentences]])
            is_listed = is_known & (self._rises >= LEAST_RISE) & (scores >= _LEAST_SIGNIFICANCE)
        self._are_names = self._names()
        order = np.lexsort((-self._counts(self._witnesses), -scores, self._are_names))
        self._listed = order[(is_listed & (self._independent >= least_sites))[order]]

    def __len__(self) -> int:
        return len(self._listed)

    @property
    def caution(self) -> str:
        """Why the list may mislead or be empty, if it may."""
        if not self._period.fresh_tokens:
            return (
                "None of the period's text is known to be new: it was published or seen earlier, or is undated and "
                "from a site's first crawl."
            )
        if self._trend == Trend.NEW and self._period.old_tokens < _LEAST_HISTORY * self._period.fresh_tokens:
            return (
                f"The earlier text is less than {_LEAST_HISTORY} times the period's, so many of these words are new "
                "only to the corpus. The list gets better as the corpus grows."
            )
        return ""

    def words(self, wanted: slice) -> list[NewWord]:
        shown, index = self._listed[wanted], self._index
        words, firsts = np.unique(self._witnesses.words, return_index=True)
        hits = Hits.of_width(self._witnesses.positions[firsts[np.searchsorted(words, shown)]])
        values = self._values[shown]
        texts = self._column.texts(values)
        columns = (
            self._are_names[shown],
            self._frequencies[values],
            self._counts(self._inside.first_of_each(index.facets[Facet.SITE].ids))[shown],
            self._earlier[values],
            self._independent[shown],
            np.full(len(shown), None) if self._rises is None else self._rises[shown].round(1),
        )
        spellings = self._spellings(shown) if self._attribute == Attribute.LC else texts
        queries = [exact_query(text, attribute=self._attribute) for text in texts]
        return list(map(NewWord, spellings, *(column.tolist() for column in columns), lines(index, hits), queries))

    def _candidates(self, least_sites: int) -> Integers:
        """Plain counts rule out most words, and all the common ones, before any occurrence is read."""
        period, tokens = self._period, self._period.fresh_tokens
        has_risen = self._frequencies * float(period.earlier.tokens) >= self._earlier * float(LEAST_RISE * tokens)
        may_be = self._earlier == 0 if self._trend == Trend.NEW else has_risen
        values = np.flatnonzero(may_be & (self._frequencies >= least_sites) & (tokens > 0))
        return values[_mask(pc.match_substring_regex(self._column.values.take(values), _WORD))]

    def _uses(self) -> Uses:
        index, places = self._index, np.full(len(self._column.values), -1)
        places[self._values] = np.arange(len(self._values))
        words = places[self._column.ids]
        positions = self._period.whole.visible(index.postings(index.words_in(words >= 0)))
        documents, runs = index.document_runs(positions)
        uses = Uses(positions, index.at(positions, 0, words), index.sentences_at(positions), documents.repeat(runs))
        return uses[uses.words >= 0]

    def _counts(self, uses: Uses) -> Integers:
        return np.bincount(uses.words, minlength=len(self._values))

    def _are_variants(self) -> Mask:
        """Which candidates the earlier text has in another case, or with other hyphens or apostrophes."""
        earlier = self._period.whole.narrowed(Filter(until=self._period.earlier_filter.until))
        known = np.flatnonzero(self._column.totals(earlier.analysis_frequencies))
        column = self._index.folded if self._attribute == Attribute.LC else self._column
        return _mask(pc.is_in(_bare(column, self._values), _bare(column, known)))

    def _rise(self, old: Uses) -> tuple[Floats, Floats]:
        """The ratio and its log-likelihood, by pages. No site counts for more than the one with the second most."""
        site_ids = self._index.facets[Facet.SITE].ids[self._witnesses.documents]
        keys, pages = np.unique(self._witnesses.words << 32 | site_ids, return_counts=True)
        order = np.lexsort((-pages, keys >> 32))
        words, pages = keys[order] >> 32, pages[order]
        tops = np.flatnonzero(np.diff(words, prepend=-1) != 0)
        has_second = np.append(words, -1)[tops + 1] == words[tops]
        pages[tops[has_second]] = pages[tops[has_second] + 1]
        now = np.bincount(words, pages, len(self._values)).astype(np.int64)
        before = self._counts(old.first_of_each(np.arange(len(self._period.whole.documents))))
        sizes = max(self._period.fresh_tokens, 1), max(self._period.comparable_tokens, 1)
        rises = now / sizes[0] / (np.maximum(before, 1) / sizes[1])
        return rises, log_likelihood(now, now + before, sizes[0], sum(sizes))

    def _names(self) -> Mask:
        """Those that have a capital after another word, and that nine uses in ten write so."""
        if self._index.language in _CAPITALISING_NOUNS:
            return np.zeros(len(self._values), bool)
        words, uses = self._index.words, self._fresh

        def fit(offset: int, expression: str) -> Mask:
            ids, places = np.unique(self._index.at(uses.positions, offset, words.ids), return_inverse=True)
            return _mask(pc.match_substring_regex(words.values.take(ids), expression))[places]

        has_capital = fit(0, r"^[\p{Lu}\p{Lt}]")
        is_mostly = 10 * self._counts(uses[has_capital]) >= 9 * self._counts(uses)
        return is_mostly & (self._counts(uses[has_capital & fit(-1, r"^[\pL\pN,]")]) > 0)

    def _spellings(self, shown: Integers) -> list[str]:
        """The commonest of each word. One that is no name is given without a capital, if it occurs so."""
        words, uses = self._index.words, self._fresh[np.isin(self._fresh.words, shown)]
        keys, counts = np.unique(uses.words << 32 | self._index.at(uses.positions, 0, words.ids), return_counts=True)
        found = zip((keys >> 32).tolist(), counts.tolist(), words.texts(keys & 0xFFFFFFFF), strict=True)
        ranked = sorted(found, key=lambda one: (not self._are_names[one[0]] and one[2][0].islower(), one[1]))
        best = {word: text for word, _, text in ranked}
        return [best[word] for word in shown.tolist()]


def _bare(column: Column, values: Integers) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(column.values.take(values)), _JOINERS, "")


def _mask(tests: pa.BooleanArray) -> Mask:
    return np.asarray(tests.to_numpy(zero_copy_only=False))
