"""From a typed query to a pattern of tokens.

A simple query is words in a row. A `*` in a word is any letters, a `*` between words is any one token, and `/.../` is
a regular expression. Quotes round the whole are dropped. All else, `?`, AND and NEAR too, is looked for as it is.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise, starmap

import numpy as np

from tldcrawl.arrays import Integers
from tldcrawl.errors import UserError
from tldcrawl.search.cql import MAX_TOKENS, looks_like_cql, parse_cql
from tldcrawl.search.expressions import Deadline, escaped, matching
from tldcrawl.search.layout import folded
from tldcrawl.search.patterns import Choice, Pattern, Repeat, Sequence, Token, any_token
from tldcrawl.search.reading import Index
from tldcrawl.text.tokens import tokenize

MAX_QUERY_CHARACTERS = 500

_LAST_CHARACTER = "\U0010ffff"
_QUOTED = re.compile(r'["“„«»]([^"“”„«»]+)["”“«»]')
_SLASHED = re.compile(r"/(.*[.*+?\[({|\\].*)/")
_STAR = re.compile(r"(?<!\\)\*+")
_INNER_STAR = re.compile(r"(?<=\w)\*+(?=\w)")
_MOST_MASK_BYTES = 100_000_000  # each token takes a byte for every word of the corpus
_STAR_AS_LETTER = "\U00010400"  # Deseret, which the tokeniser keeps inside a word
_MOST_CHARACTERS_FOR_STAR = 4  # in a script without spaces, where nothing says where a word ends
_SOFT_HYPHEN = "\xad"


class Syntax(StrEnum):
    """The language in which a query is read."""

    AUTO = "auto"  # CQL if it can be nothing else, and otherwise simple
    SIMPLE = "simple"
    REGEX = "regex"  # an expression for each token
    CQL = "cql"


def cleaned(typed: str, keeping: str = "") -> str:
    """A query in NFC, without the invisible marks that come along when text is copied."""
    if len(typed) > MAX_QUERY_CHARACTERS:
        raise UserError(f"A search may have up to {MAX_QUERY_CHARACTERS} characters. Shorten it.")
    marks = "[\x00\xad\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
    text = re.sub(marks, lambda mark: mark[0] * (mark[0] in keeping), typed)
    return " ".join(unicodedata.normalize("NFC", text).split())


def as_read(typed: str) -> str:
    """The text that `parse` reads, and that an error's place refers to."""
    return cleaned(typed, keeping=_SOFT_HYPHEN)


def unquoted(query: str) -> str:
    return (quoted[1].strip() or query) if (quoted := _QUOTED.fullmatch(query)) else query


def spelt(index: Index, word: str, match_case: bool) -> Integers:
    """The ids of a word in one case or in all."""
    key = word if match_case else folded(word)
    return index.words_between(key, key, match_case)


def beginning(index: Index, prefix: str, match_case: bool) -> Integers:
    key = prefix if match_case else folded(prefix)
    return index.words_between(key, key + _LAST_CHARACTER, match_case)


def is_pattern(word: str) -> bool:
    """Whether a word of a simple query is a regular expression or has a wildcard. `2*3` has none."""
    has_wildcard = _STAR.search(word) and (word.endswith("*") or any(map(str.isalpha, word)) or word[0] == "*")
    return bool(_SLASHED.fullmatch(word) or has_wildcard)


def parse(index: Index, typed: str, match_case: bool, syntax: Syntax, deadline: Deadline) -> Pattern:
    query = as_read(typed)
    if syntax == Syntax.CQL or (syntax == Syntax.AUTO and looks_like_cql(query)):
        return parse_cql(index, query, deadline)
    # A soft hyphen that was copied with a word is in the corpus only if that was taken as it is.
    reader, spellings = SimpleQuery(index, match_case, deadline), dict.fromkeys((cleaned(query), query))
    readings = [reader.pattern(text, syntax == Syntax.REGEX) for text in spellings if text or not query]
    return Choice(tuple(readings)) if len(readings) > 1 else readings[0]


@dataclass(frozen=True)
class SimpleQuery:
    """Reads queries that are not CQL."""

    index: Index
    match_case: bool
    deadline: Deadline

    def pattern(self, query: str, is_regex: bool = False) -> Pattern:
        read = self._expression if is_regex else self._word_or_spelling
        return Sequence(tuple(starmap(read, self._words(query, is_regex))))

    def tokens(self, query: str) -> list[Token]:
        """For lists of n-grams, which take one reading of each word."""
        parts = (part for word, place in self._words(query, is_regex=False) for part in self._word(word, place))
        return [part if isinstance(part, Token) else any_token(self.index) for part in parts]

    def _words(self, query: str, is_regex: bool) -> list[tuple[str, int]]:
        """Each with its place in the query."""
        text = query if is_regex else unquoted(query)
        words = list(re.finditer(r"\S+", text))
        tokens = len(words) if is_regex else len(self._split(text))
        if len(words) > MAX_TOKENS or tokens > max(5 * MAX_TOKENS, _MOST_MASK_BYTES // len(self.index.words.ids)):
            raise UserError(f"A search may have up to {MAX_TOKENS} words. Shorten it.")
        if not words or (not is_regex and all(word[0] == "*" for word in words)):
            raise UserError("Type a word, a phrase, or a part of a word with a * for the rest.")
        return [(word[0], query.index(text) + word.start()) for word in words]

    def _word_or_spelling(self, word: str, place: int) -> Pattern:
        """A star between letters may also be spelling, as in German `Nutzer*in`."""
        as_pattern = Sequence(tuple(self._word(word, place)))
        if _SLASHED.fullmatch(word) or not _INNER_STAR.search(word):
            return as_pattern
        as_spelt = self._word(_INNER_STAR.sub(lambda stars: "\\*" * len(stars[0]), word), place)
        is_possible = all(isinstance(token, Token) and token.analyses.any() for token in as_spelt)
        return Choice((as_pattern, Sequence(tuple(as_spelt)))) if is_possible else as_pattern

    def _word(self, word: str, place: int) -> list[Token | Repeat]:
        whole = self.one_token(word, place)
        if _SLASHED.fullmatch(word) or whole.analyses.any():  # `1.` and `t.d.` are one token only in some contexts
            return [whole]
        if not is_pattern(word):
            return [*map(self._plain, self._split(word.replace("\\*", "*")))]
        marked = _STAR.sub(_STAR_AS_LETTER, word.removesuffix("*")).replace("\\*", "*")
        *others, last = (token.replace("*", "\\*").replace(_STAR_AS_LETTER, "*") for token in self._split(marked))
        if not others:  # no word fits the wildcard, but the text may have the stars themselves, as in `f**k`
            return [*map(self._plain, self._split(word))]
        tokens = [*others, last + "*" * word.endswith("*")]
        # The tokeniser parts a star from letters only where each character is a token. It may still stand for none.
        if tokens[0] == "*" and tokens[1][0].isalpha():
            tokens[:2] = ["*" + tokens[1]]
        return [
            self._characters() if token == "*" and before[:1].isalpha() else self.one_token(token, place)
            for before, token in pairwise(["", *tokens])
        ]

    def _characters(self) -> Repeat:
        return Repeat(self._matching(r"\p{L}.*", 0), 0, _MOST_CHARACTERS_FOR_STAR)

    def _expression(self, word: str, place: int) -> Token:
        """With or without slashes round it."""
        is_slashed = len(word) > 2 and word[0] == word[-1] == "/"
        return self._matching(word[1:-1], place + 1) if is_slashed else self._matching(word, place)

    def _split(self, word: str) -> list[str]:
        return tokenize(word, self.index.language) or [word]

    def one_token(self, word: str, place: int = 0) -> Token:
        """What a word, a wildcard or a `/.../` stands for, if it is not cut into several tokens."""
        if word == "*":
            return any_token(self.index)
        if slashed := _SLASHED.fullmatch(word):
            return self._matching(slashed[1], place + 1)
        if not is_pattern(word):
            return self._plain(word.replace("\\*", "*"))
        pieces = [piece.replace("\\*", "*") for piece in _STAR.split(word)]
        if pieces[1:] == [""]:
            return Token(self.index.analyses_of(beginning(self.index, pieces[0] or "*", self.match_case)))
        expression = ".*".join(escaped(piece if self.match_case else folded(piece)) for piece in pieces)
        column = self.index.words if self.match_case else self.index.folded
        return Token(np.take(matching(column.values, expression, False, self.deadline), column.ids))

    def _plain(self, word: str) -> Token:
        return Token(self.index.analyses_of(spelt(self.index, word, self.match_case)))

    def _matching(self, expression: str, place: int) -> Token:
        words = self.index.words
        return Token(np.take(matching(words.values, expression, not self.match_case, self.deadline, place), words.ids))
