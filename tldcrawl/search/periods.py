"""A period of a growing corpus: which of its text is really new, and which is old though it was first seen then."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tldcrawl.arrays import Mask
from tldcrawl.corpus.days import period_of
from tldcrawl.errors import UserError
from tldcrawl.search.days import written
from tldcrawl.search.layout import Facet
from tldcrawl.search.subcorpus import Filter, Subcorpus

_WEEK = 7
_UPDATE_SHARE = 0.1  # an update brings less than this share of the pages of a host's busiest day
_MANY_PAGES = 100  # in a day. With fewer, a small site's news may pass that share


@dataclass(frozen=True)
class Period:
    """Some days of a subcorpus, and the text that they are compared with."""

    whole: Subcorpus  # all that the gate lets a reader see
    wanted: Filter  # with the first day and the last

    @classmethod
    def of(cls, whole: Subcorpus, wanted: Filter) -> Period:
        """Without `since`, the latest week of text. If that is all there is, the latest days in a row."""
        first, last = period_of(wanted.since, wanted.until)
        days = np.flatnonzero(np.bincount(whole.index.sightings.sentence_days[whole.has_sentence]))
        if not days.any():
            raise UserError("No text has a date of first sighting. Build the corpus from a crawl or an archive.")
        if not (own := days[(days >= max(first, 1)) & (days <= last)]).size:
            span = f"{written(days[days > 0][0])} to {written(days[-1])}"
            raise UserError(f"No text was first seen in that period. The corpus has text from {span}.")
        if not first and (first := own[own > own[-1] - _WEEK][0]) == days[0]:
            first = own[1:][np.diff(own) > 1].max(initial=first)
        if first <= days[0]:
            remedy = "Run `tldcrawl update` later, and build the corpus again"
            if len(days) > 1:
                remedy = f"Start the period on {written(days[1])} or later"
            raise UserError(f"No text was seen before {written(first)}, so every word would be new. {remedy}.")
        return cls(whole, replace(wanted, since=written(first), until=written(last if wanted.until else own[-1])))

    @cached_property
    def days(self) -> tuple[int, int]:
        return period_of(self.wanted.since, self.wanted.until)

    @property
    def earlier_filter(self) -> Filter:
        return replace(self.wanted, since="", until=written(self.days[0] - 1))

    @cached_property
    def text(self) -> Subcorpus:
        return self.whole.narrowed(self.wanted)

    @cached_property
    def earlier(self) -> Subcorpus:
        """The same subcorpus before the period."""
        return self.whole.narrowed(self.earlier_filter)

    @cached_property
    def old_sentences(self) -> Mask:
        """Those seen before the period, and those of a page that was published well before the last look."""
        index, (first, last) = self.whole.index, self.days
        seen, days = index.sightings, index.sightings.sentence_days
        last_look = days.max(where=days < first, initial=0) or first
        was_published = (seen.publication_days > 0) & (seen.publication_days < last_look - _WEEK)
        was_on_page = days <= index.by_sentence(np.minimum(seen.document_days, last))  # or else it was added later
        is_old: Mask = (days < first) | (index.by_sentence(was_published) & was_on_page)
        return self.whole.has_sentence & is_old

    @cached_property
    def fresh_sentences(self) -> Mask:
        """Those that may witness a word."""
        may_witness: Mask = self.whole.index.by_sentence(self.text.downloadable & ~self._backlog())
        return self.text.has_sentence & may_witness & ~self.old_sentences

    def _backlog(self) -> Mask:
        """The period's undated documents that came with their host's archive, and so may be of any age."""
        index, (first, last) = self.whole.index, self.days
        days, hosts = index.sightings.document_days, index.facets[Facet.HOST].ids
        is_undated: Mask = (index.sightings.publication_days == 0) & (days >= first) & (days <= last)
        host_days = hosts.astype(np.int64) << 32 | days
        keys, counts = np.unique(host_days[np.isin(hosts, hosts[is_undated])], return_counts=True)
        pages: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            pages[key >> 32][key & 0xFFFFFFFF] = count
        doubtful = []
        for host, by_day in pages.items():
            first_week = range(found, found + _WEEK) if (found := min(by_day)) >= first else ()
            doubtful += [host << 32 | day for day in archive_days(by_day).union(first_week)]
        return np.isin(host_days, doubtful) & is_undated

    @cached_property
    def fresh_tokens(self) -> int:
        return self._tokens(self.fresh_sentences)

    @cached_property
    def comparable_sentences(self) -> Mask:
        """The old sentences of the subcorpus, against which a word rises."""
        return self.old_sentences & (self.earlier.has_sentence | self.text.has_sentence)

    @cached_property
    def comparable_tokens(self) -> int:
        return self._tokens(self.comparable_sentences)

    @cached_property
    def old_tokens(self) -> int:
        return self._tokens(self.old_sentences)

    def _tokens(self, sentences: Mask) -> int:
        return int((np.diff(self.whole.index.arrays.sentence_starts) - 1).sum(where=sentences, dtype=np.int64))


def archive_days(pages: Mapping[int, int]) -> set[int]:
    """The days on which a host's archive was being crawled, from how many of its pages were first seen on each.

    A crawl begins on the host's first day, or on one with far more pages than updates bring. It goes on while busy days
    follow within a week. The quiet days that touch it, for up to a week, are its start and its tail.
    """
    days, busiest, last_busy = set[int](), 0, -_WEEK
    for day, count in sorted(pages.items()):
        goes_on = day < last_busy + _WEEK
        if count >= _UPDATE_SHARE * busiest and (goes_on or count >= min(_MANY_PAGES, busiest / _UPDATE_SHARE)):
            days |= {day - 1, day} & pages.keys()
            last_busy = day
        elif goes_on and day - 1 in days:
            days.add(day)
        busiest = max(busiest, count)
    return days
