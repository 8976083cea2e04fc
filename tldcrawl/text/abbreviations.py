"""Abbreviations and ordinals, whose full stop belongs to the word. For the sentence splitter and the tokenizer."""

from __future__ import annotations

import tomllib
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import resources

import regex

OPENERS = "([{\"'«»„“”‘’‚‹›¿¡-–—*"
_ORDINAL_LANGUAGES = frozenset(
    {"fao", "isl", "dan", "deu", "nob", "nno", "fin", "est", "lvs", "pol", "ces", "slk", "slv", "hrv", "bos", "srp"}
    | {"hun", "tur", "ltz", "eus", "kal", "sme"}
)
_BORROWED_LISTS = {
    "nob": "dan", "nno": "dan", "zsm": "ind", "sun": "ind", "min": "ind", "ban": "ind", "mad": "ind", "ace": "ind",
    "bjn": "ind", "bug": "ind", "bew": "ind", "mak": "ind", "mui": "ind", "rej": "ind", "abs": "ind", "aoz": "ind",
    "bbc": "ind", "bhp": "ind", "mkn": "ind", "nij": "ind", "npi": "hin", "bho": "hin", "mai": "hin", "mag": "hin",
    "awa": "hin", "hne": "hin", "asm": "ben", "arz": "arb", "ary": "arb",
}  # fmt: skip
_DOTTED = regex.compile(r"(?:\p{L}\p{M}*){1,2}(?:\.-?(?:\p{L}\p{M}*){1,2})+")  # U.S, o.s.fr, S.Pd
_DOMAIN = regex.compile(r"\p{L}{2}\.\p{L}{2}")
_INITIAL = regex.compile(r"(?:\p{Lu}\p{M}*\.?-)?\p{Lu}\p{M}*")
# Scripts without capitals shorten a word to its first letter or syllable: जि., প্র., د., წ.
_SYLLABLE = r"(?:\p{L}\p{M}?\p{Canonical_Combining_Class=Virama}\u200d?){0,2}\p{L}\p{M}{0,3}"
_INDIC = r"(?=[\u0900-\u0d7f])"
_CASELESS_INITIALS = regex.compile(rf"{_INDIC}{_SYLLABLE}(?:\.{_SYLLABLE})*|[\p{{Arabic}}\p{{Hebrew}}\p{{Georgian}}]")
_ROMAN = regex.compile(r"[IVX]{2,}\b")
_ORDINAL = regex.compile(r"(?:\d{1,3}\.?[-–/])?\d{1,3}|\d{1,2}\.\d{1,2}|[IVX]{2,5}")


@dataclass(frozen=True, slots=True)
class Conventions:
    """One language's use of the full stop. Abbreviations are in lower case, without their last stop."""

    has_ordinals: bool  # writes "first" as `1.`
    leading: frozenset[str] = frozenset()  # come before what they belong to, so end no sentence: t.d., Dr.
    closing: frozenset[str] = frozenset()  # may end one: dll., osv.
    numbering: frozenset[str] = frozenset()  # are abbreviations only before a number: No., hal.
    starters: frozenset[str] = frozenset()  # have a capital only when they start a sentence
    counted: frozenset[str] = frozenset()  # make the number before them an ordinal: Mai, Jahrhundert
    articles: frozenset[str] = frozenset()  # make the number after them an ordinal
    speech: frozenset[str] = frozenset()  # verbs that tell who spoke a quotation: asked, aliuliza
    words: frozenset[str] = frozenset()  # of one syllable, and yet no abbreviations: है, છે

    def is_listed(self, key: str) -> bool:
        return key in self.leading or key in self.closing

    def is_abbreviation(self, word: str, following: str) -> bool:
        """Whether `word`, given without its stop, is short for something when `following` comes next."""
        key = word.lower()
        if self.is_listed(key) or self.is_listed(f"{key}.{following.partition('.')[0].lower()}"):  # z. B.
            return True
        if word == "v" and following:  # the cases of common law are cited in any language: Nixon v. Fitzgerald
            return True
        if key in self.numbering and (following[:1].isdigit() or _ROMAN.match(following)):
            return True
        if word == "Vol" and following:  # a lone I is a word after other abbreviations, as in Danish and English
            return True
        if not word.isascii() and following and key not in self.words and _CASELESS_INITIALS.fullmatch(word):
            return True
        if "." in word and _DOTTED.fullmatch(word):
            return not _DOMAIN.fullmatch(word)
        return bool(following) and (
            bool(_INITIAL.fullmatch(word)) or (len(word) == 1 and word.isalpha() and following[0].islower())
        )

    def is_ordinal(self, word: str) -> bool:
        return self.has_ordinals and bool(_ORDINAL.fullmatch(word))


@lru_cache(maxsize=512)
def conventions(language: str, abbreviations: frozenset[str] = frozenset()) -> Conventions:
    """The language's own lists, with a user's abbreviations, which end no sentence."""
    lists: dict[str, frozenset[str]] = {}
    for name in ("any", _BORROWED_LISTS.get(language, language)):
        file = resources.files("tldcrawl.text") / "abbreviation_lists" / f"{name}.toml"
        if file.is_file():
            for kind, words in tomllib.loads(file.read_text(encoding="utf-8")).items():
                lists[kind] = lists.get(kind, frozenset()) | {word.rstrip(".") for word in words.split()}
    own = Conventions(language in _ORDINAL_LANGUAGES, **lists)
    added = {unicodedata.normalize("NFC", word).lower().rstrip(".") for word in abbreviations}
    return replace(own, leading=own.leading | added)
