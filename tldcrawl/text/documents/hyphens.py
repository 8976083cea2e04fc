"""Joins lines, and decides whether a hyphen at the end of one is the typesetter's or the author's.

The evidence is how the document spells the word elsewhere, and then the lexicon of the document's language.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, pairwise

import regex

from tldcrawl.text.documents.lexicon import in_lexicon, language_of

Break = tuple[str, str]
"""The letters before a hyphen that ends a line, and the word that starts the next line."""

_WORD = regex.compile(r"[\p{L}\p{M}]{1,60}(?:[-‐][\p{L}\p{M}]{1,60}){0,5}")
_HEAD = regex.compile(r"(?r)([\p{L}\p{M}]{1,60})[-‐]$")
_TAIL = regex.compile(r"[\p{L}\p{M}]{1,60}")
_HYPHENS = "-‐"
_OPEN_END = regex.compile(
    r"(?r)(?:\S[-‐]|\w[–—]|\S/|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\u3000-\u303f\uff00-\uff60])$"
)
_OPEN_START = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uff60]")
_SAMPLED_LINES = 30

# What follows a suspended hyphen, as in "barna- og ungdómsøkið".
_CONJUNCTIONS = {
    "afr": "en of", "dan": "og eller", "deu": "und oder bzw sowie", "ekk": "ja või ning", "eng": "and or",
    "est": "ja või ning", "fin": "ja tai sekä", "fry": "en of", "hun": "és vagy", "ltz": "an oder", "nld": "en of",
    "fao": "ella", "nno": "eller", "nob": "eller", "sme": "ja dahje", "swe": "eller",
}  # fmt: skip
# These end next to no words, so they need no language.
_PLAIN_CONJUNCTIONS = frozenset({"og", "och", "eða", "atau"})


def joined(paragraphs: Sequence[Sequence[str]]) -> list[str]:
    """Each paragraph's lines as one string."""
    pairs = (pair for lines in paragraphs for pair in pairwise(lines) if pair[0][-1] in _HYPHENS)
    breaks = {pair: found for pair in pairs if (found := _break(*pair))}
    joints = _joints(set(breaks.values()), paragraphs) if breaks else {}

    def ended(line: str, following: str) -> str:
        if "a" <= line[-1] <= "z" and following[0] < "\u3000":
            return f"{line} "
        if found := breaks.get((line, following)):
            return line[:-1] + joints[found]
        return line if _OPEN_END.search(line[-2:]) or _OPEN_START.match(following) else f"{line} "

    return ["".join([*map(ended, lines, lines[1:]), lines[-1]]) for lines in paragraphs]


def _break(line: str, following: str) -> Break | None:
    head, tail = _HEAD.search(line[-61:]), _TAIL.match(following)
    is_address = "://" in (last := line.rpartition(" ")[2]) or "www." in last
    return (head[1], tail[0]) if head and tail and not is_address else None


def _joints(breaks: set[Break], paragraphs: Sequence[Sequence[str]]) -> dict[Break, str]:
    """What stands between the halves of each break: nothing, a hyphen, or a hyphen and a space."""
    spellings = _spellings(paragraphs)
    lines = [line for paragraph in paragraphs if len(paragraph) > 1 for line in paragraph]  # prose, not headings
    language = language_of(" ".join(lines[:: len(lines) // _SAMPLED_LINES + 1]))
    halves = {(head.lower(), tail.lower()) for head, tail in breaks}
    words = sorted({word for head, tail in halves for word in (head, tail, head + tail)})
    known = in_lexicon(words, language) | {word for word in words if spellings[word]}
    conjunctions = _PLAIN_CONJUNCTIONS.union(_CONJUNCTIONS.get(language, "").split())
    # A word processor seldom breaks words, so there most hyphens are the author's.
    is_hyphenated = 4 * sum(head + tail in known for head, tail in halves) >= len(halves)

    def joint(head: str, tail: str) -> str:
        changes_case = head.isupper() != tail.isupper() if len(head) > 1 else False
        is_name = (tail[0].isupper() and not tail.isupper()) or changes_case
        head, tail = head.lower(), tail.lower()
        solid, hyphenated = spellings[head + tail], spellings[f"{head}-{tail}"]
        if solid or hyphenated:
            return "-" if hyphenated > solid else ""
        if is_name:
            return "-"
        if head + tail in known:
            return ""
        if tail in conjunctions:
            return "- "
        # A doubled word may have affixes, as "perundang-undangan" has.
        is_doubled = any(tail.startswith(head[start:]) for start in range(max(len(head) - 3, len(head) > 2)))
        return "-" if is_doubled or (not is_hyphenated and head in known and tail in known) else ""

    return {found: joint(*found) for found in breaks}


def _spellings(paragraphs: Sequence[Sequence[str]]) -> Counter[str]:
    """How often each word, and each pair with a hyphen between, stands whole in a line."""
    text = "\n".join(["\n".join(lines) for lines in paragraphs]).lower()
    for mark in ".,:;()":  # this spares most words the pattern
        text = text.replace(mark, " ")
    # The halves of a break make one token, which is left out.
    words = Counter(text.replace("‐", "-").replace("-\n", "\0").split())
    for token, count in [(token, words.pop(token)) for token in [*filterfalse(str.isalpha, words)]]:
        for word in () if "\0" in token else _WORD.findall(token):
            parts = word.split("-")
            for spelling in {*parts, *map("-".join, pairwise(parts))} if len(parts) > 1 else parts:
                words[spelling] += count
    return words
