"""The rules of the Leipzig Corpora Collection for a well-formed sentence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from tldcrawl.text.sentences import with_real_stops
from tldcrawl.text.tokens import MASKS

MIN_CHARACTERS, MAX_CHARACTERS = 15, 255
TOO_LONG, NO_CAPITAL, NO_STOP = "too long", "no capital at the start", "no punctuation at the end"

_START = regex.compile(r"[\p{Pi}\p{Pf}\p{Ps}\"'¿¡\-–— ]{0,4}+([\p{L}\p{N}])")
_END = regex.compile(r"(?r)[\p{Sentence_Terminal}…།\u037e](?: ?[\p{Pi}\p{Pf}\p{Pe}\"']){0,3}$")
_HAS_NO_FULL_STOP = regex.compile(r"[\p{Thai}\p{Lao}]$")
_MAX_COMMAS = 9
_PATTERNS = [  # in RE2's syntax; the first that matches gives the reason
    ("mojibake", r"[\x{fffd}\x00-\x1f\x7f-\x9f]|[ÂÃ][\xa1-\xaa\xac-\xba\xbc-\xbf€‚ƒ†‡ˆ‰˜™]|â€|[ÐÑ][\xa0-\xbf][ÐÑ]"),
    ("markup", r"<[/!?]?[a-zA-Z][^<>]*>|</|/>|[{}]|&(?:[a-zA-Z]{2,8}|#x?[0-9a-fA-F]+);"),
    ("markup", r"\[\[|\]\]|\[/[a-z]+\]|\*\*|__|=="),
    ("list", r"[|•▪►→]|(?:^| )[/·>»] (?:.* [/·>»] ){2}"),
    ("run of punctuation", r"[!?]{3}|\.{5}|-{4}|(?:\. ){4}"),
    ("run of digits", r"\p{Nd}(?:[ .,/-]?\p{Nd}){15}"),
    ("list", rf"(?:[,;].*){{{_MAX_COMMAS}}}[,;]"),
]
# RE2 takes longer to compile these classes than to search a megabyte, so it only finds where they might match.
_SPACED_OUT = regex.compile(r"(?:^| )\p{L}(?: \p{L}){5}(?!\p{L})"), r"(?:^| )[^ ](?: [^ ]){5}"
_CAPITALS = regex.compile(r"^[^\p{Ll}\p{Lo}]*+$|\p{Lu}(?:[ ,.\-]{0,2}\p{Lu}){20}"), r"^[^a-z]*$|[^a-z]{21}"
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M} ]+")
_PLAIN = b" ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def form_faults(sentences: Sequence[str], language: str) -> list[str | None]:
    """Why each is not a well-formed sentence, or None if it is one. Many in one call cost least."""
    stopped = [with_real_stops(sentence, language) for sentence in sentences]
    faults = list(map(_outer_fault, stopped))
    places = np.array([n for n, fault in enumerate(faults) if not fault], np.intp)
    texts = pa.array(stopped, pa.large_string()).take(places)

    def matching(pattern: str) -> list[int]:
        return list(places[pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)].tolist())

    for reason, pattern in _PATTERNS:
        for n in matching(pattern):
            faults[n] = faults[n] or reason
    for reason, (exact, rough) in (("spaced-out letters", _SPACED_OUT), ("run of capitals", _CAPITALS)):
        for n in matching(rough):
            faults[n] = faults[n] or (reason if exact.search(sentences[n]) else None)
    for n in places.tolist():
        if not faults[n] and _is_mostly_symbols(sentences[n]):
            faults[n] = "mostly digits or symbols"
    return faults


def _outer_fault(sentence: str) -> str | None:
    if len(sentence) < MIN_CHARACTERS:
        return "too short"
    if len(sentence) > MAX_CHARACTERS:
        return TOO_LONG
    if not ("A" <= sentence[0] <= "Z" or _starts_well(sentence) or sentence.startswith(MASKS)):
        return NO_CAPITAL
    if not (sentence[-1] in ".!?" or _END.match(sentence) or _HAS_NO_FULL_STOP.search(sentence[-1])):
        return NO_STOP
    return None


def _is_mostly_symbols(sentence: str) -> bool:
    rest = sentence.encode().translate(None, _PLAIN)
    return 2 * len(rest) > len(sentence) and 2 * sum(map(len, _NOT_LETTERS.findall(rest.decode()))) > len(sentence)


def _starts_well(sentence: str) -> bool:
    start = _START.match(sentence)
    return bool(start and start[1].title() == start[1])  # unlike `islower`, this lets Georgian pass
