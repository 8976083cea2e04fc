"""Rule-based tokenising."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

import regex

from tldcrawl.errors import UserError
from tldcrawl.text.abbreviations import Conventions, conventions
from tldcrawl.userfiles import read_whole

MAX_ABBREVIATIONS_MEGABYTES = 5
EMAIL, PHONE, IDENTITY = MASKS = ("[email]", "[phone]", "[id]")
"""What stands for personal data in a corpus. Each is one token, and no word."""
_MASK = re.compile("|".join(map(re.escape, MASKS)))

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}\p{Javanese}\p{Balinese}]"
_LETTER = rf"[\w²³--{_UNSPACED}--\p{{Variation_Selector}}]"
_TOKEN = regex.compile(
    rf"""
      (?:https?://|www\.)[^\s<>"“”«»{_UNSPACED}，。]{{0,2000}}[\w/=\#--{_UNSPACED}]  # address
    | [A-Za-z0-9][A-Za-z0-9_.+\-]{{0,63}}+@[A-Za-z0-9\-]++(?:\.[A-Za-z0-9\-]++)++    # e-mail address
    | [@\#]?{_LETTER}++(?:
        (?: ['’‘`´\-‐‑·׳״]                                   # ng'ombe, bocah-bocah
          | (?<=\d)(?:[.,:/]|\.[\-–])(?=\d)                  # 1.000,50  12:30  1.-3
          | (?<=\p{{L}})\.-?(?=\p{{L}})(?!(?<=\p{{Ll}}{{4}}\.)\p{{Lu}}\p{{Ll}})  # t.d  kvf.fo, but not end.Next
          | (?<=\b\p{{Lu}}{{1,2}})&(?=\p{{Lu}}) | (?<=\b\p{{Lu}}p?)/(?=\p{{L}}\b)   # AT&T  P/F
        ){_LETTER}++)*+
    | [\p{{Katakana}}ー]++
    | {_MASK.pattern}
    | \.{{2,}}+ | -{{2,}}+ | ፡፡
    | \p{{Regional_Indicator}}{{1,2}}  # a flag; the next branch would look back over the whole run for each
    | \X
    """,
    regex.V1 | regex.VERBOSE,
)
_MAYBE_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u1b7f\u2e80-\uabff\uf900-\ufaff\uff66-\U0003ffff]")
_ENTRY = re.compile(r'[^\s,;"]+')
_LONGEST_REMEMBERED = 40  # characters
_PLAIN_ENDS = frozenset(",:;?!)")
_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyz")
_CONJUNCTIONS = frozenset({"og", "ella", "eða", "eller", "och", "und", "oder", "bzw.", "and", "or"})


def tokenize(sentence: str, language: str, abbreviations: frozenset[str] = frozenset()) -> list[str]:
    """Words, numbers and punctuation. Joined, they give the sentence without its white space."""
    chunks = sentence.split()
    is_spaced = sentence.isascii() or not _MAYBE_UNSPACED.search(sentence)
    tokens: list[str] = []
    for after, chunk in enumerate(chunks, 1):
        if is_spaced and chunk.isalpha():
            tokens.append(chunk)
        elif is_spaced and chunk[-1] in _PLAIN_ENDS and (word := chunk[:-1]).isalpha():
            tokens += (word, chunk[-1])
        elif is_spaced and chunk[-1] == "." and after == len(chunks) and (word := chunk[:-1]).isalpha():
            tokens += (chunk,) if conventions(language, abbreviations).is_listed(word.lower()) else (word, ".")
        else:
            parts = _remembered_parts(chunk) if len(chunk) <= _LONGEST_REMEMBERED else _parts(chunk)
            following = chunks[after] if after < len(chunks) else ""
            if "." in parts:
                tokens += _with_own_stops(parts, following, conventions(language, abbreviations))
            elif following in _CONJUNCTIONS and parts[-1] == "-" and len(parts) > 1:  # barna- og ungdómsmál
                tokens += (*parts[:-2], parts[-2] + "-")
            else:
                tokens += parts
    return tokens


def without_masks(text: str) -> str:
    """For language identification, to which a mask would be an English word."""
    return _MASK.sub("", text) if "[" in text else text


def read_abbreviations(path: str | Path) -> frozenset[str]:
    """A user's list: abbreviations with or without their last stop, first on each line. `#` starts a comment."""
    [lines] = read_whole([Path(path)], MAX_ABBREVIATIONS_MEGABYTES, "Name a list of abbreviations, one on each line.")
    found = {entry[0] for line in lines if (entry := _ENTRY.search(line.partition("#")[0]))}
    if not found:
        raise UserError(f"{path} has no abbreviations. Write one on each line, such as t.d.")
    return frozenset(found)


def _parts(chunk: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(chunk))


_remembered_parts = lru_cache(maxsize=50_000)(_parts)


def _with_own_stops(parts: tuple[str, ...], following: str, rules: Conventions) -> list[str]:
    """Gives abbreviations and ordinals their full stops."""
    tokens = [parts[0]]
    for after, part in enumerate(parts[1:], 2):
        if part == "." and (word := tokens[-1])[-1].isalnum():
            goes_on = parts[after : after + 1] in ((",",), (";",), (":",))
            next_text = parts[after] if goes_on else following
            if rules.is_abbreviation(word, next_text) or (next_text and (rules.is_ordinal(word) or word in _LETTERS)):
                tokens[-1] += part
                continue
        tokens.append(part)
    return tokens
