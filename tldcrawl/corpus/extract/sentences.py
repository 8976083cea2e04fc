"""The sentence filter: splits a document, and keeps the well-formed sentences that are in its language.

Headings and other short lines stay in the document's text, but do not count as sentences. A document without a sentence
is dropped.
"""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import groupby

import regex

from tldcrawl.corpus.convert.masking import MASKS
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.corpus.folder import Counts
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.language import Identifier
from tldcrawl.text.sentences import split_sentences

_MOST_WORDS_IN_ITEM, _FEWEST_ITEMS_IN_LIST = 7, 3
MIN_CHARACTERS, MAX_CHARACTERS = 15, 255

_START = regex.compile(r"[\p{Pi}\p{Pf}\p{Ps}\"'¿¡\-–— ]{0,4}+([\p{L}\p{N}])")
_END = regex.compile(r"(?r)[\p{Sentence_Terminal}…།\u037e](?: ?[\p{Pi}\p{Pf}\p{Pe}\"']){0,3}$")
_HAS_NO_FULL_STOP = regex.compile(r"[\p{Thai}\p{Lao}]$")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M} ]")
_MAX_COMMAS = 9
_FAULTS = {
    "mojibake": r"[\ufffd\x00-\x1f\x7f-\x9f]|[ÂÃ][\xa1-\xaa\xac-\xba\xbc-\xbf€‚ƒ†‡ˆ‰˜™]|â€|[ÐÑ][\xa0-\xbf][ÐÑ]",
    "markup": r"<[/!?]?[a-zA-Z][^<>]*>|</|/>|[{}]|&(?:[a-zA-Z]{2,8}|#x?[0-9a-fA-F]+);|\[\[|\]\]|\[/[a-z]+\]|\*\*|__|==",
    "list": r"[|•▪►→]|(?: [/·>»] .*){3}",
    "run of punctuation": r"[!?]{3}|\.{5}|-{4}|(?:\. ){4}",
    "run of digits": r"\d(?:[ .,/-]?\d){15}",
    "spaced-out letters": r"(?: [^\W\d_]){6}(?![^\W\d_])",
}
_FAULT_PATTERNS = {reason: re.compile(pattern) for reason, pattern in _FAULTS.items()}
_CAPITALS = regex.compile(r"^[^\p{Ll}\p{Lo}]*+$|\p{Lu}(?:[ ,.\-]{0,2}\p{Lu}){20}")


def with_sentences(
    document: CorpusDocument, identifier: Identifier, abbreviations: frozenset[str], dropped: Counts
) -> CorpusDocument | None:
    """The document with its well-formed sentences and without foreign ones, or None. Adds its drops to `dropped`."""
    if (language := document.language) not in identifier.languages:
        dropped["documents"]["language unknown to the model (see --model)"] += 1
        return None
    split = [split_sentences(text, language, abbreviations) for text in document.paragraphs]
    foreign = iter(_language_faults([sentence for found in split for sentence in found], language, identifier))
    paragraphs, sentences, positions = list[str](), [], []
    for paragraph, found in zip(document.paragraphs, split, strict=True):
        own = []
        for sentence in found:
            if not (reason := next(foreign)):
                own.append(sentence)
            if reason := reason or fault(sentence, language):
                dropped["sentences"][reason] += 1
            else:
                sentences.append(sentence)
                positions.append(len(paragraphs))
        if own:
            paragraphs.append(paragraph if own == found else " ".join(own))
    if not sentences:
        dropped["documents"]["no well-formed sentence"] += 1
        return None
    document = replace(document, paragraphs=paragraphs, paragraph_flags=[""] * len(paragraphs))
    return replace(document, sentences=sentences, sentence_paragraphs=positions)


def _language_faults(sentences: list[str], language: str, identifier: Identifier) -> list[str | None]:
    """For each sentence, why it does not count as the page's language, or None if it does."""
    reasons = {language: None, UNDETERMINED: "doubtful language"}
    guesses = identifier.identify_sentences(sentences, language)
    faults = [reasons.get(guess.language, "another language than its page") for guess in guesses]
    # A few words say little, so some items of any long foreign list pass. Taken together, they give themselves away.
    for is_short, run in groupby(range(len(sentences)), lambda n: sentences[n].count(" ") < _MOST_WORDS_IN_ITEM):
        items = list(run)
        if not is_short or len(items) < _FEWEST_ITEMS_IN_LIST:
            continue
        is_mostly_own = 2 * sum(not faults[n] for n in items) > len(items)
        if not is_mostly_own or identifier.identify(" ".join(sentences[n] for n in items)).language != language:
            for n in items:
                faults[n] = faults[n] or "in a foreign list"
    return faults


def fault(sentence: str, language: str) -> str | None:
    """Why it is not a well-formed sentence by the rules of the Leipzig Corpora Collection, or None if it is one."""
    if len(sentence) < MIN_CHARACTERS:
        return "too short"
    if len(sentence) > MAX_CHARACTERS:
        return "too long"
    if not (_starts_well(sentence) or sentence.startswith(MASKS)):
        return "no capital at the start"
    if not (_END.match(sentence) or _HAS_NO_FULL_STOP.search(sentence[-1]) or (language, sentence[-1]) == ("ell", ";")):
        return "no punctuation at the end"
    for reason, pattern in _FAULT_PATTERNS.items():
        if pattern.search(f" {sentence}"):
            return reason
    if sentence.count(",") + sentence.count(";") > _MAX_COMMAS:
        return "list"
    if _CAPITALS.search(sentence):
        return "run of capitals"
    if 2 * len(_NOT_LETTERS.findall(sentence)) > len(sentence):
        return "mostly digits or symbols"
    return None


def _starts_well(sentence: str) -> bool:
    start = _START.match(sentence)
    return bool(start and start[1].title() == start[1])  # unlike `islower`, this lets Georgian pass
