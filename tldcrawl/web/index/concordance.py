"""Concordances (keyword in context). A page of lines is found by partial sorting, in a few passes over the hits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from tldcrawl import urls
from tldcrawl.arrays import Integers
from tldcrawl.errors import UserError
from tldcrawl.web.index.reading import Index, Source

_SORTED_TOKENS = 8
_MOST_DOMAINS = 30

SortKey = Callable[[Integers], Integers]


class Order(StrEnum):
    CORPUS = "corpus"
    LEFT = "left"
    RIGHT = "right"
    KEYWORD = "keyword"


@dataclass(frozen=True)
class ConcordanceLine:
    left: str
    keyword: str
    right: str
    source: Source


@dataclass(frozen=True)
class MarkedSentence:
    text: str
    marks: list[tuple[int, int]]  # where the words that were asked for start and end, in characters
    source: Source


class _Token(NamedTuple):
    word_id: int
    start: int
    end: int


def domain_counts(index: Index, hits: Integers) -> dict[str, int]:
    """The number of hits in each of the registrable domains that have most."""
    documents, runs = index.document_runs(hits)
    counts = np.bincount(index.arrays.document_sites[documents], runs)
    top = np.argsort(-counts, kind="stable")[: min(_MOST_DOMAINS, np.count_nonzero(counts))].tolist()
    return {index.rows("SELECT name FROM sites WHERE id = ?", domain)[0][0]: int(counts[domain]) for domain in top}


def on_domain(index: Index, hits: Integers, typed: str) -> Integers:
    """The hits in one registrable domain, which any host or URL under it names. An empty name keeps all."""
    if not (typed := typed.strip()):
        return hits
    url = urls.canonical(typed if "://" in typed else f"http://{typed}")
    for name in (typed, urls.domain(url) if url else typed):
        if rows := index.rows("SELECT id FROM sites WHERE name = ?", name):
            return index.within(hits, index.arrays.document_sites == rows[0][0])
    raise UserError(f"The corpus has no text from “{typed}”. Choose another site, or leave the field empty.")


def sort_keys(index: Index, order: Order, width: int) -> list[SortKey]:
    """The words from the keyword outwards, and lastly the position. A sentence's end comes before any word."""
    offsets = {
        Order.CORPUS: range(0),
        Order.LEFT: range(-1, -1 - _SORTED_TOKENS, -1),
        Order.RIGHT: range(width, width + _SORTED_TOKENS),
        Order.KEYWORD: range(width + _SORTED_TOKENS),
    }[order]
    return [*(partial(index.at, offset=offset, values=index.arrays.word_order) for offset in offsets), np.asarray]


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


def _negated(key: SortKey, hits: Integers) -> Integers:
    return -key(hits)


def _first(hits: Integers, keys: Sequence[SortKey], count: int) -> Integers:
    """The `count` smallest hits, in any order. A key is computed only for those that tie on the keys before."""
    taken = []
    for key in keys:
        if len(hits) == count:
            break
        values = key(hits)
        edge = np.partition(values, count - 1)[count - 1]
        taken.append(hits[values < edge])
        hits, count = hits[values == edge], count - len(taken[-1])
    return np.concatenate([*taken, hits])


def lines(index: Index, hits: Integers, width: int) -> list[ConcordanceLine]:
    numbers, found = index.sentences_at(hits), []
    places = hits - index.arrays.sentence_starts[numbers]
    for number, place, sentence in zip(numbers.tolist(), places.tolist(), index.sentences(numbers), strict=True):
        tokens, text = _tokens(index, number, sentence.text), sentence.text
        start, end = tokens[place].start, tokens[place + width - 1].end
        found.append(ConcordanceLine(text[:start], text[start:end], text[end:], sentence.source))
    return found


def marked_sentences(index: Index, numbers: Integers, word_ids: Collection[int]) -> list[MarkedSentence]:
    found = []
    for number, sentence in zip(numbers.tolist(), index.sentences(numbers), strict=True):
        marks = [(one.start, one.end) for one in _tokens(index, number, sentence.text) if one.word_id in word_ids]
        found.append(MarkedSentence(sentence.text, marks, sentence.source))
    return found


def _tokens(index: Index, number: int, text: str) -> list[_Token]:
    """A sentence's tokens, joined, are its text without the white space."""
    starts = index.arrays.sentence_starts
    ids = index.arrays.tokens[starts[number] : starts[number + 1] - 1]
    tokens, end = [], 0
    for word_id, length in zip(ids.tolist(), index.arrays.word_lengths[ids].tolist(), strict=True):
        while text[end : end + 1].isspace():
            end += 1
        tokens.append(_Token(word_id, end, end + length))
        end += length
    return tokens
