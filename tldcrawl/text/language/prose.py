"""Tells running text from names, lists and headings, whose words say little about their language."""

from __future__ import annotations

import re

_FEWEST_WORDS, _FEWEST_WORDS_WITHOUT_STOP = 3, 8
_LONGEST_MEAN_WORD, _UNSPACED_WORD = 15, 4  # characters: above the first, a script has no spaces between words
_LOOKED_AT = 400  # characters
_CLOSERS = "\"'”“’‘»«)] "
_STOPS = tuple(".!?…:;。！？؟۔।॥።፧፡։။។།")
_IDEOGRAPHS = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{6}")  # Chinese and Japanese put spaces only round Latin words
_SEPARATORS = (*",;|•·", " / ", ". ")


def is_prose(paragraph: str) -> bool:
    """Whether it has several words, mostly without capitals, that are not set apart like the items of a list."""
    start = paragraph[:_LOOKED_AT]
    words = start.split()
    is_spaced = start.isascii() or (len(start) <= _LONGEST_MEAN_WORD * len(words) and not _IDEOGRAPHS.search(start))
    count = len(words) if is_spaced else len(start) // _UNSPACED_WORD
    if count < (_FEWEST_WORDS if paragraph.rstrip(_CLOSERS).endswith(_STOPS) else _FEWEST_WORDS_WITHOUT_STOP):
        return False
    if 3 * sum(map(start.count, _SEPARATORS)) > count + 1:
        return False
    plain = [word for word in words[1:] if word[0].isalpha() and not word[0].isupper()]
    return not is_spaced or 5 * len(plain) >= 2 * (len(words) - 1)


def without_names(sentence: str) -> str:
    """Only the words that start with no capital."""
    return " ".join(word for word in sentence.split() if not word.lstrip(_CLOSERS + "(")[:1].isupper())
