"""Text normalisation: all stored text is one line, in NFC, without invisible characters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

# Joiners (U+200C, U+200D) stay: Persian and the scripts of India spell with them.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufdd0-\ufdef\ufeff\ufff9-\ufffc\ufffe\uffff]"
)
_MARK_PILE = re.compile(r"([^\x00-\u02ff][^\x00-\u02ff\w\s]{30})[^\x00-\u02ff\w\s]+")
_TWICE_ENCODED = re.compile("[ÂÃ][\x80-\xbf‘-›Œ-ƒˆ˜–—€™]|â€|[ÐÑ][\x80-\xbf][ÐÑ]")
_WESTERN_BYTES = {ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0xA0)}


def clean(text: str) -> str:
    if text.isascii():
        if text.isprintable() and "  " not in text:
            return text.strip()
    elif ("Ã" in text or "â€" in text or "Â" in text or "Ð" in text) and _TWICE_ENCODED.search(text):
        text = _decoded_again(text)
    if not text.isprintable():
        text = " ".join(_INVISIBLE.sub("", text).split())
    elif "  " in text:
        text = " ".join(text.split())
    if len(text) > 500 and len(text.encode()) > len(text) + 30:
        text = without_piles(text)
    return unicodedata.normalize("NFC", text.strip())


def without_piles(text: str) -> str:
    """Cuts runs of over 30 combining marks or symbols, which take quadratic time to normalise."""
    return _MARK_PILE.sub(r"\1", text)


def distinct(lines: Iterable[str]) -> list[str]:
    """Each line cleaned, without the empty and the repeated ones."""
    return [line for line in dict.fromkeys(map(clean, lines)) if line]


def _decoded_again(text: str) -> str:
    """Mends UTF-8 that the site itself read as Western and encoded again, such as `FÃ¸royar`."""
    try:
        return text.translate(_WESTERN_BYTES).encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text
