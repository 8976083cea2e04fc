"""Finds text that a PDF's fonts have garbled.

A font that does not say which letters it draws gives control codes, private codes, or other letters. The signs of that
are the same in every language, so a language that the model lacks is not taken for garble. The lexicon only acquits.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import filterfalse
from string import ascii_lowercase

import regex

from tldcrawl.text.documents.lexicon import known_share

_NO_LETTERS = "\x00-\x08\x0e-\x1b\x7f-\x90\x98-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff"
_UNMAPPED = re.compile(f"[{_NO_LETTERS}]")
_MAY_BE_DAMAGED = re.compile(f"[{_NO_LETTERS}\u0590-\u0dff]")
# A word has a code that is no letter. Or, in Arabic or Hindi, a ligature's number is read as a letter of Europe.
_DAMAGED = regex.compile(
    rf"\p{{L}}[{_NO_LETTERS}]|[{_NO_LETTERS}]\p{{Ll}}|[\u0590-\u0dff][\u0100-\u02af\u0370-\u058f]|[\u0370-\u058f][\u0590-\u0dff]"
)
_MOST_UNMAPPED = 0.15  # of a paragraph's characters
_MOST_DAMAGED = 0.05  # of its words

_STACKING_SCRIPT = re.compile("[\u1000-\u109f\u1780-\u17ff]")  # Burmese and Khmer
# A vowel sign or a subscript that has lost its consonant. Their fonts often give only one letter for a whole stack.
_TORN_SYLLABLE = re.compile(
    "(?<![\u1780-\u17b3\u17c9\u17ca\u17cc\u200c\u200d])[\u17b6-\u17c5\u17d2]|\u17d2(?![\u1780-\u17b3])"
    "|(?<![\u1000-\u102a\u103a-\u103f\u1050-\u109f\ua9e0-\ua9fe\uaa60-\uaa7f])[\u1031\u103b-\u103e]"
)
_TYPOS, _MOST_TORN = 3, 0.002  # torn syllables that any text may have, and more for each of its letters

_CONSONANT = "[b-df-hj-np-tvxzB-DF-HJ-NP-TVXZ]"
_ILL_FORMED = regex.compile(
    rf"^{_CONSONANT}{{4,}}\W?$|{_CONSONANT}{{6}}|[qQ][b-dfgj-npv-z]"  # cannot be said
    r"|\p{Ll}\p{Lu}.*\p{Ll}\p{Lu}|\p{Ll}\p{Lu}\W?$|\p{Lu}\p{Lu}\p{Ll}\p{Lu}"  # changes case at random
    r"|\p{L}[!#$%*+;<>?\[\\\]^`{|}~\xa1-\xa9\xac\xae-\xb3\xb5\xb6\xb8-\xbf×÷†‡‰ˆ˜]+\p{L}"  # has a symbol inside
    r"|^\d\p{Lu}{3}|[À-ÖØ-öø-ÿ]{4}"  # another alphabet, read as Latin-1
    r"|[a-zA-Z][\u0590-\u0dff]+[a-zA-Z]"  # not Greek or Cyrillic, from which small languages borrow letters
)
_IS_CODE = re.compile(r"\\[a-z@]{3}|[a-z]{2}[_/.][a-z]{2}")
_TWO_LETTERS = re.compile(r"[^\W\d].*[^\W\d]")
_LETTER_RUN = regex.compile(r"[\p{L}\p{M}]{3,}")
# Shares of ill-formed words: of a garbled file, of one whose paragraphs are judged, and of a garbled paragraph.
_GARBLED_FILE, _DOUBTFUL_FILE, _GARBLED_PARAGRAPH = 0.2, 0.04, 0.35
_SHAPES = {ord(letter): "V" if letter in "aeiouy" else "C" for letter in ascii_lowercase}
_LEAST_PAIRS, _LEAST_VOWELS, _LEAST_ALTERNATION = 100, 0.26, 1.03
_MOST_KNOWN = 0.35
_LEAST_WORDS, _SAMPLED_WORDS = 8, 400


def garbled_paragraphs(texts: Sequence[str]) -> set[str]:
    """Those with codes that are no letters, or with words that are ill-formed and unknown."""
    garbled = {text for text in texts if _MAY_BE_DAMAGED.search(text) and _is_damaged(text)}
    garbled |= _with_torn_syllables(texts)
    rest = [text for text in texts if text not in garbled]
    step = min(sum(map(len, rest)) // (20 * _SAMPLED_WORDS), len(rest) // 50) + 1
    words = _words(" ".join(rest[::step]))
    share = _ill_formed_share(words)
    if (share > _GARBLED_FILE or _lack_syllables(words)) and _are_unknown(words):
        return garbled.union(filterfalse(_is_sound, rest))
    for text in rest if share > _DOUBTFUL_FILE else ():
        if _ill_formed_share(words := _words(text)) > _GARBLED_PARAGRAPH and _are_unknown(words):
            garbled.add(text)
    return garbled


def _with_torn_syllables(texts: Sequence[str]) -> set[str]:
    """All the Burmese and Khmer paragraphs, or none: most letters that such a font loses leave no trace."""
    stacked = {text for text in texts if not text.isascii() and _STACKING_SCRIPT.search(text)}
    whole = " ".join(stacked)
    most = _TYPOS + _MOST_TORN * len(_STACKING_SCRIPT.findall(whole))
    return stacked if len(_TORN_SYLLABLE.findall(whole)) > most else set()


def _is_sound(text: str) -> bool:
    """Of a paragraph in a garbled file, which may have been set in another font."""
    words = _words(text)
    return len(words) >= _LEAST_WORDS and _ill_formed_share(words) < _GARBLED_FILE / 2 and not _are_unknown(words)


def _is_damaged(text: str) -> bool:
    is_unmapped = len(_UNMAPPED.findall(text)) > max(1, _MOST_UNMAPPED * len(text))
    return is_unmapped or len(_DAMAGED.findall(text)) > max(1, _MOST_DAMAGED * text.count(" "))


def _words(text: str) -> list[str]:
    """A sample of those that are long enough to judge."""
    words = [word for word in text.split() if len(word) > 3]
    return [start for word in words[:: len(words) // _SAMPLED_WORDS + 1] if _TWO_LETTERS.search(start := word[:40])]


def _ill_formed_share(words: Sequence[str]) -> float:
    if len(words) < _LEAST_WORDS:
        return 0
    return sum(not _IS_CODE.search(word) for word in filter(_ILL_FORMED.search, words)) / len(words)


def _lack_syllables(words: Sequence[str]) -> bool:
    """Whether Latin letters have too few vowels, or alternate with consonants no more than chance would have it."""
    shapes = [word.lower().translate(_SHAPES) for word in _LETTER_RUN.findall(" ".join(words)) if word.isascii()]
    text = " ".join(shapes)
    pairs = sum(map(len, shapes)) - len(shapes)
    if pairs < _LEAST_PAIRS or 3 * len(shapes) < len(words):
        return False
    vowels = text.count("V") / (pairs + len(shapes))
    return (
        vowels < _LEAST_VOWELS
        or text.count("VC") + text.count("CV") < 2 * vowels * (1 - vowels) * pairs * _LEAST_ALTERNATION
    )


def _are_unknown(words: Sequence[str]) -> bool:
    return known_share(_LETTER_RUN.findall(" ".join(words))) <= _MOST_KNOWN
