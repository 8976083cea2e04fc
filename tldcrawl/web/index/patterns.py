"""Parses a search query, and finds the positions where it occurs.

A query is words in a row. `fisk*` is any word with that beginning, and a `*` between words is any one word. Quotes
round the whole are dropped. Everything else, AND and NEAR too, is looked for as it stands.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from tldcrawl.arrays import Integers
from tldcrawl.errors import UserError
from tldcrawl.text.tokens import tokenize
from tldcrawl.web.index.layout import folded
from tldcrawl.web.index.reading import Index

MAX_QUERY_CHARACTERS, MAX_TERMS = 500, 40
MAX_HITS = 20_000_000
"""Of a query's rarest word, only so many occurrences are looked at."""

Pattern = Sequence[Integers | None]
"""For each token in a row, the ids that it may have, or None for any."""

_LAST_CHARACTER = "\U0010ffff"
_QUOTED = re.compile(r'["“„«»]([^"“”„«»]+)["”“«»]')


def cleaned(typed: str) -> str:
    """A query in NFC, without the direction marks that come along when text is copied."""
    if len(typed) > MAX_QUERY_CHARACTERS:
        raise UserError(f"A search may have up to {MAX_QUERY_CHARACTERS} characters. Shorten it.")
    text = re.sub("[\x00\xad\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]", "", typed)
    return " ".join(unicodedata.normalize("NFC", text).split())


def unquoted(query: str) -> str:
    return (quoted[1].strip() or query) if (quoted := _QUOTED.fullmatch(query)) else query


def spelt(index: Index, word: str, match_case: bool) -> Integers:
    """The ids of a word in one case or in all, rising."""
    key = word if match_case else folded(word)
    return index.words_between(key, key, match_case)


def beginning(index: Index, prefix: str, match_case: bool) -> Integers:
    key = prefix if match_case else folded(prefix)
    return index.words_between(key, key + _LAST_CHARACTER, match_case)


def parse(index: Index, typed: str, match_case: bool) -> Pattern:
    chunks = unquoted(cleaned(typed)).split()
    if len(chunks) > MAX_TERMS:
        raise UserError(f"A search may have up to {MAX_TERMS} words. Shorten it.")
    if set(chunks) <= {"*"}:
        raise UserError("Type a word, a phrase, or the beginning of a word with a * after it.")
    return [term for chunk in chunks for term in _terms(index, chunk, match_case)]


def _terms(index: Index, chunk: str, match_case: bool) -> Pattern:
    if chunk == "*":
        return [None]
    is_prefix, text = chunk.endswith("*"), chunk.removesuffix("*")
    last = beginning if is_prefix else spelt
    if len(whole := last(index, text, match_case)):  # `1.` and `t.d.` are one token only in some contexts
        return [whole]
    *others, final = tokenize(text, index.language) or [text]
    return [
        *(spelt(index, token, match_case) for token in others),
        last(index, final, match_case),
    ]


def occurrences(index: Index, pattern: Pattern) -> tuple[Integers, bool]:
    """The position of the first token of each visible match, rising, and whether MAX_HITS cut the search short."""
    starts = index.arrays.word_starts
    terms = {offset: ids for offset, ids in enumerate(pattern) if ids is not None}
    counts = {offset: (starts[ids + 1] - starts[ids]).cumsum() for offset, ids in terms.items()}
    if not all(map(len, terms.values())):
        return np.empty(0, np.int64), False
    rarest = min(terms, key=lambda offset: counts[offset][-1])
    enough = terms[rarest][: np.searchsorted(counts[rarest], MAX_HITS) + 1]
    hits = index.postings(enough)[:MAX_HITS] - rarest
    for offset, ids in enumerate(pattern):
        if offset != rarest:
            fits = np.full(index.last_word_id + 1, ids is None)
            fits[0 if ids is None else ids] = ids is not None
            hits = hits[index.at(hits, offset, fits)]
    return index.visible(hits), bool(counts[rarest][-1] > MAX_HITS)
