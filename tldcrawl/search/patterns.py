"""Finds where a pattern of tokens occurs.

The search starts at each occurrence of the pattern's rarest part, and grows those spans to the right and to the left,
a token at a time and all at once. Every stretch of a sentence that fits the pattern is one match.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tldcrawl.arrays import Integers, Mask
from tldcrawl.errors import UserError
from tldcrawl.search.expressions import Deadline
from tldcrawl.search.layout import distinct
from tldcrawl.search.reading import Index
from tldcrawl.search.subcorpus import Subcorpus

MAX_HITS = 20_000_000
"""A search ends when it has found so many matches."""

_SEEDS_AT_ONCE, _TOKENS_AT_ONCE = 1 << 15, 1 << 17
_MOST_SPANS = 4_000_000  # that may grow from the seeds of one block
_SCANNED_SHARE = 0.2  # for words that together are commoner, reading the text is quicker than sorting their postings
_WIDTH_BITS = 24  # a span is one number: its start, and its width in these low bits
_ONE_START = 1 << _WIDTH_BITS


@dataclass(frozen=True, eq=False)
class Token:
    """One token, which has one of these analyses. It is never the end of a sentence."""

    analyses: Mask

    def __post_init__(self) -> None:
        self.analyses[0] = False


@dataclass(frozen=True)
class Sequence:
    """A pattern whose parts match one after another."""

    parts: tuple[Pattern, ...]


@dataclass(frozen=True)
class Choice:
    """A pattern that matches where any of its parts does."""

    parts: tuple[Pattern, ...]


@dataclass(frozen=True)
class Repeat:
    """A pattern whose part matches several times in a row."""

    part: Pattern
    least: int
    most: int | None  # None for no limit


@dataclass(frozen=True)
class Boundary:
    """The start or the end of a sentence, which takes no token."""

    is_start: bool


Pattern = Token | Sequence | Choice | Repeat | Boundary


@dataclass(frozen=True)
class Hits:
    """Matches, by their first position and their number of tokens. A search gives them in the corpus's order."""

    starts: Integers
    widths: Integers
    is_cut: bool = False  # MAX_HITS ended the search

    @classmethod
    def of_width(cls, starts: Integers, width: int = 1, is_cut: bool = False) -> Hits:
        """The one width takes no memory."""
        return cls(starts, np.broadcast_to(np.int32(width), len(starts)), is_cut)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Hits:
        if self.width:
            return Hits.of_width(self.starts[rows], self.width, self.is_cut)
        return Hits(self.starts[rows], self.widths[rows], self.is_cut)

    @property
    def width(self) -> int:
        """The width of all, or 0 if each has its own."""
        return int(self.widths[0]) if len(self) and self.widths.strides == (0,) else 0

    @property
    def stops(self) -> Integers:
        return self.starts + self.widths


def any_token(index: Index) -> Token:
    return Token(np.ones(len(index.words.ids), bool))


def occurrences(corpus: Subcorpus, pattern: Pattern, deadline: Deadline) -> Hits:
    index, parts = corpus.index, _in_a_row(pattern)
    pivot, first = _rarest(index, parts)
    is_token = isinstance(parts[pivot], Token)  # then each seed is a match of it
    phrase, found, count = [part for part in parts if isinstance(part, Token)], [], 0
    for seeds in _seeds(corpus, first, MAX_HITS if is_token and len(parts) == 1 else _SEEDS_AT_ONCE):
        deadline.check()
        if len(phrase) == len(parts):
            found.append(_phrases_at(index.arrays.tokens, phrase, pivot, seeds))
        else:
            growth = _Growth(index.arrays.tokens, deadline)
            spans = (seeds.astype(np.int64) << _WIDTH_BITS) + is_token
            spans = growth.through(Sequence(tuple(parts[pivot + is_token :])), spans, is_forward=True)
            found.append(_hits(growth.through(Sequence(tuple(parts[:pivot])), spans, is_forward=False), seeds.dtype))
        if (count := count + len(found[-1])) > MAX_HITS:
            break
    return _joined([hits for hits in found if len(hits)], count > MAX_HITS)[:MAX_HITS]


def _phrases_at(tokens: Integers, phrase: list[Token], pivot: int, seeds: Integers) -> Hits:
    """The short way for a pattern that is only tokens in a row. The seeds are matches of the one at `pivot`."""
    starts = seeds - pivot if pivot else seeds
    for offset, token in enumerate(phrase):
        if offset != pivot:
            starts = starts.compress(token.analyses.take(tokens.take(starts + offset, mode="clip")))
    return Hits.of_width(starts, len(phrase))


def _in_a_row(pattern: Pattern) -> list[Pattern]:
    match pattern:
        case Sequence(parts) if parts:
            return [inner for part in parts for inner in _in_a_row(part)]
    return [pattern]


def _may_be_empty(pattern: Pattern) -> bool:
    match pattern:
        case Sequence(parts):
            return all(map(_may_be_empty, parts))
        case Choice(parts):
            return any(map(_may_be_empty, parts))
        case Repeat(part, least):
            return not least or _may_be_empty(part)
    return isinstance(pattern, Boundary)


def _first_tokens(pattern: Pattern) -> Iterator[Token]:
    """Those that a match may begin with."""
    match pattern:
        case Token():
            yield pattern
        case Repeat(part):
            yield from _first_tokens(part)
        case Sequence(parts) | Choice(parts):
            for part in parts:
                yield from _first_tokens(part)
                if isinstance(pattern, Sequence) and not _may_be_empty(part):
                    break


def _rarest(index: Index, parts: list[Pattern]) -> tuple[int, Mask]:
    """The part to start at, and the analyses that it may begin with."""

    def beginning(pattern: Pattern) -> Mask:
        analyses = np.zeros(len(index.words.ids), bool)
        for token in _first_tokens(pattern):
            analyses |= token.analyses
        return analyses

    needed = [place for place, part in enumerate(parts) if not _may_be_empty(part)]
    if len(needed) > 1:
        needed.sort(key=lambda place: index.arrays.analysis_frequencies.sum(where=beginning(parts[place])))
    return (needed[0], beginning(parts[needed[0]])) if needed else (0, beginning(Sequence(tuple(parts))))


def _seeds(corpus: Subcorpus, analyses: Mask, size: int) -> Iterator[Integers]:
    """The positions that have these analyses, in blocks that part no sentence and have up to about `size`."""
    index = corpus.index
    arrays, words = index.arrays, index.words_in(analyses)
    tokens, starts = arrays.tokens, arrays.sentence_starts
    posting_count = index.posting_count(words)
    if len(words) > 1 and posting_count > _SCANNED_SHARE * len(tokens):
        cuts = np.unique(starts[index.sentences_at(np.arange(1, len(tokens), _TOKENS_AT_ONCE))]).tolist()
        for start, stop in zip(cuts, [*cuts[1:], len(tokens)], strict=True):
            yield corpus.visible((start + np.flatnonzero(analyses.take(tokens[start:stop]))).astype(starts.dtype))
        return
    positions = corpus.visible(index.postings(words))
    cuts = np.searchsorted(positions, starts[index.sentences_at(positions[size::size])])
    has_others = index.dependencies and arrays.analysis_frequencies.sum(where=analyses) < posting_count
    for block in np.split(positions, cuts):
        yield block[index.at(block, 0, analyses)] if has_others else block


@dataclass(frozen=True)
class _Growth:
    """Grows spans, which stay sorted and distinct."""

    tokens: Integers
    deadline: Deadline

    def through(self, pattern: Pattern, spans: Integers, is_forward: bool) -> Integers:
        """Each way in which the pattern can follow a span, or precede it, as a longer span."""
        if not len(spans):
            return spans
        self.deadline.check()
        match pattern:
            case Token(analyses):
                fitting: Integers = spans.compress(
                    analyses.take(self.tokens.take(_edges(spans, is_forward) - (not is_forward)))
                )
                return fitting + (1 if is_forward else 1 - _ONE_START)
            case Boundary(is_start):
                return spans[np.logical_not(self.tokens.take(_edges(spans, is_forward) - is_start))]
            case Sequence(parts):
                for part in parts if is_forward else reversed(parts):
                    spans = self.through(part, spans, is_forward)
                return spans
            case Choice(parts):
                return _union([self.through(part, spans, is_forward) for part in parts])
            case Repeat():
                return self._repeated(pattern, spans, is_forward)

    def _repeated(self, repeat: Repeat, spans: Integers, is_forward: bool) -> Integers:
        for _ in range(repeat.least):
            spans = self.through(repeat.part, spans, is_forward)
        reached, times = [spans], repeat.least
        while len(spans) and times != repeat.most:
            spans, times = self.through(repeat.part, spans, is_forward), times + 1
            if _may_be_empty(repeat.part):  # it would go round for ever
                reached = [_union(reached)]
                spans = np.setdiff1d(spans, reached[0], assume_unique=True)
            reached.append(spans)
            if sum(map(len, reached)) > _MOST_SPANS:
                reached = [_union(reached)]
        return _union(reached)


def _edges(spans: Integers, is_forward: bool) -> Integers:
    starts = spans >> _WIDTH_BITS
    return starts + (spans & (_ONE_START - 1)) if is_forward else starts


def _union(groups: list[Integers]) -> Integers:
    spans = distinct(np.sort(np.concatenate(groups)))
    if len(spans) > _MOST_SPANS:
        raise UserError("This query matches in too many ways. Give its * and + a limit, as in []{0,5}.")
    return spans


def _hits(spans: Integers, position_type: np.dtype[Any]) -> Hits:
    widths = (spans & (_ONE_START - 1)).astype(np.int32)
    starts = (spans >> _WIDTH_BITS).astype(position_type)
    if len(spans) and widths.min() == widths.max() > 0:
        return Hits.of_width(starts, int(widths[0]))
    return Hits(starts, widths)[widths > 0]


def _joined(found: list[Hits], is_cut: bool) -> Hits:
    if not found:
        return Hits.of_width(np.empty(0, np.int32))
    starts = np.concatenate([hits.starts for hits in found]) if len(found) > 1 else found[0].starts
    if found[0].width and all(hits.width == found[0].width for hits in found):
        return Hits.of_width(starts, found[0].width, is_cut)
    return Hits(starts, np.concatenate([hits.widths for hits in found]), is_cut)
