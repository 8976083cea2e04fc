"""The sentence filter: splits a document, and keeps the sentences that are in its language.

By Leipzig's rules, headings and other ill-formed lines stay in the document's text, but do not count as sentences.
Under `--sentences all` they do, each with its fault. A document with neither a sentence nor running text is dropped.
"""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import groupby, islice

import regex

from tldcrawl.corpus.asis import MAX_LINE_CHARACTERS
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.corpus.drops import Drops
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.language import Identifier
from tldcrawl.text.language.prose import is_prose, without_names
from tldcrawl.text.sentences import split_sentences, with_real_stops
from tldcrawl.text.tokens import MASKS, without_masks

_MOST_WORDS_IN_ITEM, _FEWEST_ITEMS_IN_LIST = 7, 3
_FEWEST_SURE_WORDS, _SURE_IN_LIST = 4, 0.99  # such a line stays, though the lines round it are code or foreign
_FEWEST_TELLING_CHARACTERS = 25
_FEWEST_PLAIN_WORDS, _SURE_WITHOUT_NAMES = 3, 0.9
_TOO_LONG, _NO_CAPITAL, _NO_STOP = "too long", "no capital at the start", "no punctuation at the end"
_DOUBTFUL = "doubtful language"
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
    document: CorpusDocument, identifier: Identifier, options: BuildOptions, drops: Drops
) -> CorpusDocument | None:
    """The document with its sentences and without foreign ones, or None. Adds what it drops to `drops`."""
    if (language := document.language) not in identifier.languages:
        drops.add_document("language unknown to the model (see --model)", document)
        return None
    split = [split_sentences(text, language, options.abbreviations) for text in document.paragraphs]
    foreign = iter(_language_faults([without_masks(one) for found in split for one in found], language, identifier))
    paragraphs, sentences, positions, faults = list[str](), [], [], []
    has_prose = False
    for paragraph, found in zip(document.paragraphs, split, strict=True):
        own, reasons = [], list(islice(foreign, len(found)))
        tolerated = _tolerated(found, reasons) if options.all_sentences else ()
        for n, (sentence, reason) in enumerate(zip(found, reasons, strict=True)):
            if is_own := not reason or n in tolerated:
                own.append(sentence)
            reason = reason or fault(sentence, language)
            if reason and not (is_own and options.all_sentences and len(sentence) <= MAX_LINE_CHARACTERS):
                drops.add("sentences", reason, document, sentence)
                has_prose = has_prose or (reason in (_TOO_LONG, _NO_CAPITAL, _NO_STOP) and is_prose(sentence))
            else:
                sentences.append(sentence)
                positions.append(len(paragraphs))
                faults.append(reason)
        if own:
            paragraphs.append(paragraph if own == found else " ".join(own))
    if not sentences and not has_prose:
        drops.add_document("no sentence in its language" if not paragraphs else "no well-formed sentence", document)
        return None
    return replace(
        document,
        paragraphs=paragraphs,
        paragraph_flags=[""] * len(paragraphs),
        sentences=sentences,
        sentence_paragraphs=positions,
        sentence_faults=faults if options.all_sentences else None,
    )


def _tolerated(sentences: list[str], reasons: list[str | None]) -> list[int]:
    """A paragraph that is mostly in its language keeps its doubtful and its very short sentences, to have no holes."""
    if sum(len(text) * (-1 if reason else 1) for text, reason in zip(sentences, reasons, strict=True)) <= 0:
        return []
    return [n for n, text in enumerate(sentences) if reasons[n] == _DOUBTFUL or len(text) < _FEWEST_TELLING_CHARACTERS]


def _language_faults(sentences: list[str], language: str, identifier: Identifier) -> list[str | None]:
    """For each sentence, why it does not count as the page's language, or None if it does."""
    reasons = {language: None, UNDETERMINED: _DOUBTFUL}
    guesses = identifier.identify_sentences(sentences, language)
    faults = [reasons.get(guess.language, "another language than its page") for guess in guesses]
    # Foreign names can outweigh the rest of a sentence, so one with several has a second chance without them.
    plain = {n: without_names(sentences[n]) for n, fault in enumerate(faults) if fault}
    plain = {n: text for n, text in plain.items() if _FEWEST_PLAIN_WORDS <= _words(text) < _words(sentences[n]) - 1}
    for n, guess in zip(plain, identifier.identify_sentences([*plain.values()], language), strict=True):
        if guess.language == language and guess.confidence >= _SURE_WITHOUT_NAMES:
            faults[n] = None
    # A few words say little, so some items of any long foreign list pass. Taken together, they give themselves away.
    for is_short, run in groupby(range(len(sentences)), lambda n: sentences[n].count(" ") < _MOST_WORDS_IN_ITEM):
        items = list(run)
        if not is_short or len(items) < _FEWEST_ITEMS_IN_LIST:
            continue
        is_mostly_own = 2 * sum(not faults[n] for n in items) > len(items)
        if not is_mostly_own or identifier.identify(" ".join(sentences[n] for n in items)).language != language:
            for n in items:
                if _words(sentences[n]) < _FEWEST_SURE_WORDS or guesses[n].confidence < _SURE_IN_LIST:
                    faults[n] = faults[n] or "in a foreign list"
    return faults


def _words(text: str) -> int:
    return text.count(" ") + 1


def fault(sentence: str, language: str) -> str | None:
    """Why it is not a well-formed sentence by the rules of the Leipzig Corpora Collection, or None if it is one."""
    if len(sentence) < MIN_CHARACTERS:
        return "too short"
    if len(sentence) > MAX_CHARACTERS:
        return _TOO_LONG
    if not (_starts_well(sentence) or sentence.startswith(MASKS)):
        return _NO_CAPITAL
    if not (_END.match(stopped := with_real_stops(sentence, language)) or _HAS_NO_FULL_STOP.search(sentence[-1])):
        return _NO_STOP
    for reason, pattern in _FAULT_PATTERNS.items():
        if pattern.search(f" {stopped}"):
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
