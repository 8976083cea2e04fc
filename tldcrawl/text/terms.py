"""Cheap tokenising and hashing of words for the strategies, which see every anchor. It works in any script."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote
from zlib import crc32

from tldcrawl import urls
from tldcrawl.records import Document

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, and are read as pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]").search
# By what it leaves out, because `\w` would cut Indic words at their vowel signs.
_WORD = re.compile(
    "[^\x00-\x60\x7b-\xbf\xd7\xf7\u060c\u061b\u061f\u0964\u0965\u2000-\u2bff\u3000-\u303f"
    "\ud800-\udfff\ufe00-\ufe0f\ufeff-\uff20\U0001f000-\U0001faff]+"
)
_LOWER_OR_SPACE = bytes(code | 0x20 if bytes([code]).isalpha() else 0x20 for code in range(256))


def words(text: str) -> list[str]:
    """The words of a text in lower case, without digits."""
    if text.isascii():
        return text.encode().translate(_LOWER_OR_SPACE).decode().split()
    if _HAS_UNSPACED(text):
        text = _UNSPACED_RUN.sub(_pairs, text)
    return _WORD.findall(text.lower())


def word_hashes(text: str) -> list[int]:
    """`hashes(words(text))`, at less cost for ASCII."""
    if text.isascii():
        return list(map(crc32, text.encode().translate(_LOWER_OR_SPACE).split()))
    return hashes(words(text))


def url_text(url: str) -> str:
    """A URL's path and query as people read them."""
    path = urls.path_and_query(url)
    return unquote(path) if "%" in path else path


def url_words(url: str) -> list[str]:
    return words(url_text(url))


def hashes(terms: Iterable[str]) -> list[int]:
    """32 bits each, the same in every process."""
    return list(map(crc32, map(str.encode, terms)))


def page_text(document: Document | None, max_characters: int = 20_000) -> str:
    """The title and the start of the clean text; nothing for a page that has no clean text."""
    if document is None or not (paragraphs := document.clean_paragraphs):
        return ""
    return "\n".join([document.title, *(paragraph.text for paragraph in paragraphs)])[:max_characters]


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[n : n + 2] for n in range(max(len(run) - 1, 1)))} "
