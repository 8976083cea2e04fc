"""Concordances (keyword in context). A page of lines is found by partial sorting, in a few passes over the hits."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from tldcrawl.arrays import Floats, Integers
from tldcrawl.errors import UserError
from tldcrawl.search.days import written
from tldcrawl.search.layout import Attribute, Facet, blocks
from tldcrawl.search.patterns import Hits
from tldcrawl.search.reading import Index, Sentence, Source
from tldcrawl.search.subcorpus import Subcorpus

_SORTED_TOKENS, _LONGEST_SORTED_KEYWORD = 8, 80
_HITS_AT_ONCE = 1 << 19
_NO_TEXT = "The corpus has no such text. If it has been built anew, search again."

SortKey = Callable[[Integers], Integers | Floats]


class Order(StrEnum):
    """How a concordance's lines are sorted."""

    CORPUS = "corpus"
    LEFT = "left"
    RIGHT = "right"
    KEYWORD = "keyword"


@dataclass(frozen=True)
class ConcordanceLine:
    """One match, with the text on each side of it and its source."""

    left: str
    keyword: str
    right: str
    source: Source
    position: int  # of the keyword's first token in the corpus
    width: int  # the keyword's tokens
    anchor: str  # finds it in a later build: its document's stable id, its sentence's checksum, and its token's place


@dataclass(frozen=True)
class MarkedSentence:
    """A sentence, with the words that were searched for marked."""

    text: str
    marks: list[tuple[int, int]]  # where the words that were asked for start and end, in characters
    source: Source


@dataclass(frozen=True)
class Context:
    """A concordance line among the sentences round it in its document."""

    before: list[str]
    line: ConcordanceLine
    after: list[str]
    has_more: bool
    is_withheld: bool  # from downloads
    document: dict[str, str]  # its title, dates, genre, topic and quality, where known


class _Token(NamedTuple):
    word_id: int
    start: int
    end: int


def sample(hits: Hits, size: int, seed: int) -> Hits:
    """The same seed draws the same lines, so that a sample can be cited."""
    if not 0 < size < len(hits):
        return hits
    return hits[np.sort(np.random.default_rng(seed).choice(len(hits), size, replace=False))]


def sort_keys(index: Index, hits: Hits, order: Order) -> list[SortKey]:
    """Keys for the hits' row numbers: the words from the keyword outwards, and lastly the row number itself.

    A sentence's end comes before any word.
    """
    alphabet = index.attributes[Attribute.LC].ids

    def from_start(offset: int, rows: Integers) -> Integers:
        return index.at(hits.starts.take(rows), offset, alphabet)

    def from_end(offset: int, rows: Integers) -> Integers:
        return index.at(hits.starts.take(rows) + (hits.width or hits.widths[rows]), offset, alphabet)

    def inside(offset: int, rows: Integers) -> Integers:
        return from_start(offset, rows) if hits.width else from_start(offset, rows) * (hits.widths[rows] > offset)

    keys: list[SortKey] = []
    if order == Order.KEYWORD:
        widest = hits.width or int(hits.widths.max(initial=0))
        keys += [partial(inside, offset) for offset in range(min(widest, _LONGEST_SORTED_KEYWORD))]
    if order in (Order.KEYWORD, Order.RIGHT):
        keys += [partial(from_end, offset) for offset in range(_SORTED_TOKENS)]
    if order == Order.LEFT:
        keys += [partial(from_start, -1 - offset) for offset in range(_SORTED_TOKENS)]
    return [*keys, np.asarray]


def page_of(index: Index, hits: Hits, order: Order, wanted: slice) -> Hits:
    """Some rows of the sorted concordance."""
    if order == Order.CORPUS:
        return hits[wanted]
    keys = sort_keys(index, hits, order)
    if wanted.start == 0 and wanted.stop >= len(hits):
        return hits[in_order(np.arange(len(hits)), keys)]
    if wanted.start >= len(hits):
        return hits[:0]
    # Only a block's first rows can be among the first of all, and only its last among the last.
    is_early = wanted.stop <= len(hits) - wanted.start
    count = wanted.stop if is_early else len(hits) - wanted.start
    outermost = keys if is_early else [partial(_negated, key) for key in keys]
    contenders = _contenders(index, hits, order, count, is_early)
    rows = np.concatenate([_first(some, outermost, min(count, len(some))) for some in contenders])
    skipped = 0 if is_early else len(hits) - len(rows)
    return hits[window(rows, keys, wanted.start - skipped, wanted.stop - skipped)]


def _contenders(index: Index, hits: Hits, order: Order, count: int, is_early: bool) -> Iterator[Integers]:
    """In blocks, the rows that by their first sorted word may be among the first `count`, or the last.

    No word beyond a sample's first `count` can be. A mask over the words stays in the cache, as their ranks do not,
    and all the more if it ends after its last true item, which on a first page is mostly a mark of punctuation.
    """
    alphabet = index.attributes[Attribute.LC].ids
    positions = hits.stops if order == Order.RIGHT and not hits.width else hits.starts
    offset = {Order.LEFT: -1, Order.KEYWORD: 0, Order.RIGHT: hits.width}[order]
    ranks = np.sort(index.at(positions[:: math.isqrt(len(hits) // count)], offset, alphabet))
    may_be = alphabet <= ranks[count - 1] if is_early else alphabet >= ranks[-count]
    may_be = may_be[: np.flatnonzero(may_be)[-1] + 2]
    for block in blocks(len(hits), _HITS_AT_ONCE):
        yield block.start + np.flatnonzero(index.at(positions[block], offset, may_be))


def in_order(hits: Integers, keys: Sequence[SortKey]) -> Integers:
    for key in reversed(keys):
        hits = hits[np.argsort(key(hits), kind="stable")]
    return hits


def window(hits: Integers, keys: Sequence[SortKey], start: int, stop: int) -> Integers:
    """`in_order(hits, keys)[start:stop]`."""
    stop = min(stop, len(hits))
    if start >= stop:
        return hits[:0]
    backwards = [partial(_negated, key) for key in keys]
    return in_order(_first(_first(hits, keys, stop), backwards, stop - start), keys)


def _negated(key: SortKey, hits: Integers) -> Integers | Floats:
    return -key(hits)


def _first(hits: Integers, keys: Sequence[SortKey], count: int) -> Integers:
    """The `count` smallest hits, in any order. A key is computed only for those that tie on the keys before."""
    taken = []
    for key in keys:
        if len(hits) == count:
            break
        values = key(hits)
        edge = np.partition(values, count - 1)[count - 1]
        taken.append(hits.compress(values < edge))
        hits, count = hits.compress(values == edge), count - len(taken[-1])
    return np.concatenate([*taken, hits])


def lines(index: Index, hits: Hits) -> list[ConcordanceLine]:
    numbers, found = index.sentences_at(hits.starts), []
    places = hits.starts - index.arrays.sentence_starts[numbers]
    columns = (column.tolist() for column in (numbers, places, hits.starts, hits.widths))
    for number, place, position, width, sentence in zip(*columns, index.sentences(numbers), strict=True):
        tokens, text = _tokens(index, number, sentence.text), sentence.text
        start, end = tokens[place].start, tokens[place + width - 1].end
        parts, anchor = (text[:start], text[start:end], text[end:]), f"{_sentence_key(sentence)}.{place}"
        found.append(ConcordanceLine(*parts, sentence.source, position, width, anchor))
    return found


def anchored(index: Index, anchor: str, position: int) -> int:
    """Where a line now is. `position` is where it was, which tells two equal sentences of a document apart."""
    if parts := re.fullmatch(r"((.*)\.\w+)\.(\d{1,8})", anchor, re.ASCII):
        key, place, starts = parts[1], int(parts[3]), index.arrays.sentence_starts

        def fitting(numbers: Integers) -> Integers:
            numbers = numbers[starts[numbers] + place < starts[numbers + 1] - 1]
            return numbers.compress([_sentence_key(sentence) == key for sentence in index.sentences(numbers)])

        if position < starts[-1] and len(same := fitting(index.sentences_at(np.array([position])))):
            return int(starts[same[0]]) + place
        for (document,) in index.rows("SELECT id FROM documents WHERE stable_id = ?1 AND ?1 != ''", parts[2]):
            numbers = np.arange(*index.arrays.document_sentences[document : document + 2])
            for block in blocks(len(numbers)):
                if len(moved := fitting(numbers[block])):
                    return int(starts[moved[0]]) + place
    raise UserError(_NO_TEXT)


def _sentence_key(sentence: Sentence) -> str:
    return f"{sentence.source.stable_id}.{zlib.crc32(sentence.text.encode()):08x}"


def context(corpus: Subcorpus, position: int, width: int, sentences: int) -> Context:
    """Up to so many sentences on each side."""
    index, arrays = corpus.index, corpus.index.arrays
    is_text = position + width < len(arrays.tokens) and arrays.tokens[position : position + width].all()
    if not is_text or not corpus.documents[document := index.document_at(position)]:
        raise UserError(_NO_TEXT)
    hit = Hits.of_width(np.array([position]), width)
    number, (first, stop) = int(index.sentences_at(hit.starts)[0]), arrays.document_sentences[document : document + 2]
    sides = range(max(first, number - sentences), number), range(number + 1, min(stop, number + 1 + sentences))
    before, after = ([sentence.text for sentence in index.sentences(side)] for side in sides)
    [(title, published)] = index.rows("SELECT title, published FROM documents WHERE id = ?", document)
    about = {"title": title, "published": published, "first_seen": written(index.sightings.document_days[document])}
    for facet in (Facet.GENRE, Facet.TOPIC, Facet.FOUND_TOPIC):
        about[facet] = index.facets[facet].texts(index.facets[facet].ids[[document]])[0]
    if not np.isnan(quality := arrays.document_qualities[document]):
        about["quality"] = f"{quality:.2f}"
    has_more, is_withheld = len(before) + 1 + len(after) < stop - first, not corpus.downloadable[document]
    known = {str(name): value for name, value in about.items() if value}
    return Context(before, lines(index, hit)[0], after, bool(has_more), bool(is_withheld), known)


def marked_sentences(index: Index, numbers: Integers, word_ids: Collection[int]) -> list[MarkedSentence]:
    found = []
    for number, sentence in zip(numbers.tolist(), index.sentences(numbers), strict=True):
        marks = [(one.start, one.end) for one in _tokens(index, number, sentence.text) if one.word_id in word_ids]
        found.append(MarkedSentence(sentence.text, marks, sentence.source))
    return found


def sentences_with_hits(index: Index, numbers: Integers, hits: Hits) -> list[MarkedSentence]:
    """With the hits marked, which must be in the corpus's order. Those that overlap make one mark."""
    starts, found = index.arrays.sentence_starts, []
    firsts, stops = (np.searchsorted(hits.starts, starts[numbers + n].astype(hits.starts.dtype)) for n in (0, 1))
    for number, first, stop, sentence in zip(numbers.tolist(), firsts, stops, index.sentences(numbers), strict=True):
        marks: list[tuple[int, int]] = []
        if first < stop:
            tokens, own = _tokens(index, number, sentence.text), hits[first:stop]
            for place, width in zip((own.starts - starts[number]).tolist(), own.widths.tolist(), strict=True):
                start, end = tokens[place].start, tokens[place + width - 1].end
                if marks and start < marks[-1][1]:
                    start, end = marks[-1][0], max(end, marks.pop()[1])
                marks.append((start, end))
        found.append(MarkedSentence(sentence.text, marks, sentence.source))
    return found


def _tokens(index: Index, number: int, text: str) -> list[_Token]:
    """A sentence's tokens, joined, are its text without the white space."""
    starts = index.arrays.sentence_starts
    ids = index.words.ids[index.arrays.tokens[starts[number] : starts[number + 1] - 1]]
    tokens, end = [], 0
    for word_id, length in zip(ids.tolist(), index.arrays.word_lengths[ids].tolist(), strict=True):
        while text[end : end + 1].isspace():
            end += 1
        tokens.append(_Token(word_id, end, end + length))
        end += length
    return tokens
