"""Mends mojibake: UTF-8 that a site read in a legacy encoding and encoded again, such as `FÃ¸royar`."""

from __future__ import annotations

import re
from contextlib import suppress

_WESTERN_BYTES = {ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0xA0)}
_TAIL = f"[\x80-\xbf{''.join(map(chr, _WESTERN_BYTES))}]"  # a continuation byte, read as Western
_LOST = "[\ufffd?]"  # five bytes have no character in Windows-1252
_LEAD = re.compile(f"[Â-ô]{_TAIL}")
_SIGN = re.compile(f"[ÂÃ]{_TAIL}|â€|[Ä-Û]{_TAIL}[ Ä-Û]|[a-z][ÄÅ]{_TAIL}|[à-ð]{_TAIL}{{2}}")
# No language writes these, whereas Portuguese has IRMÃ” and French has à…».
_SURE_SIGN = re.compile(f"â€|[a-z][Â-Å]{_TAIL}|[ÂÃ][\x80-\x9f¡-©¬-¹¼-¿]|(?:[ÐÑØÙ]{_TAIL}){{3}}|ðŸ")
_SEQUENCE = re.compile(
    f"[Â-ß]{_TAIL}|[à-ï]{_TAIL}{{2}}|[ð-ô]{_TAIL}{{3}}|â€{_LOST}?|[ÂÃÅÐÑ]\ufffd|(?<![A-Z])[ÂÃ](?= |$)"
)
# The likeliest character for a sequence that has lost its last byte.
_GUESSES = {"â€": "”", "Ã": "à", "Â": "", "Ã\ufffd": "Í", "Å\ufffd": "Ł", "Ð\ufffd": "Н", "Ñ\ufffd": "с"}
_OTHER_SIGNS = (
    ("cp1251", "Р", re.compile("(?:[РС][\xa0-\xbfЂ-Џђ-џҐґ‘-›€№™]){3}")),
    ("cp1251", "вЂ", re.compile("вЂ[™њќ“”¦]")),
    ("mac-roman", "√", re.compile("[a-z]√[©®°≠≥∫∂º§•∏∞¶±ü†]")),
    ("mac-roman", "‚Ä", re.compile("‚Ä[ôúùìî¶]")),
)
_MAX_ROUNDS = 3


def mended(text: str) -> str:
    """The text as it was meant. Sound text beside the damage stays as it is."""
    for _ in range(_MAX_ROUNDS):
        if not _LEAD.search(text) or not _SIGN.search(text):
            break
        before = text
        if _SURE_SIGN.search(text):
            text = _SEQUENCE.sub(_character, text)
        else:
            with suppress(UnicodeError):  # unless the whole line is such, it is sound
                text = _western_bytes(text).decode()
        if text == before:
            break
    if "Р" in text or "Ђ" in text or "√" in text or "‚" in text:
        for encoding, start, sign in _OTHER_SIGNS:
            if start in text and sign.search(text):
                with suppress(UnicodeError):
                    return text.encode(encoding).decode()
    return text


def _western_bytes(text: str) -> bytes:
    return text.translate(_WESTERN_BYTES).encode("latin-1")


def _character(found: re.Match[str]) -> str:
    try:
        character = _western_bytes(found[0]).decode()
    except UnicodeError:
        return _GUESSES.get(found[0]) or _GUESSES.get(found[0].rstrip("\ufffd?"), found[0])
    return found[0] if found[0][0] == "ß" else character  # as in „Spaß“
