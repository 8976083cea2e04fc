"""The sentence filter: splits a document, and keeps the sentences that are in its language.

By Leipzig's rules, headings and other ill-formed lines stay in the document's text, but do not count as sentences.
Under `--sentences all` they do, each with its fault. A document with neither a sentence nor running text is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, islice, pairwise

from tldcrawl.corpus.asis import MAX_LINE_CHARACTERS
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.corpus.drops import Drops
from tldcrawl.corpus.extract.wellformed import NO_CAPITAL, NO_STOP, TOO_LONG, form_faults
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.language import Identifier
from tldcrawl.text.language.prose import is_prose, without_names
from tldcrawl.text.sentences import split_sentences
from tldcrawl.text.tokens import without_masks

_MOST_WORDS_IN_ITEM, _FEWEST_ITEMS_IN_LIST = 7, 3
_FEWEST_SURE_WORDS, _SURE_IN_LIST = 4, 0.99  # such a line stays, though the lines round it are code or foreign
_FEWEST_TELLING_CHARACTERS = 25
_FEWEST_PLAIN_WORDS, _SURE_WITHOUT_NAMES = 3, 0.9
_DOUBTFUL, _IN_FOREIGN_LIST = "doubtful language", "in a foreign list"


def with_sentences(
    documents: Sequence[CorpusDocument], identifier: Identifier, options: BuildOptions, drops: Drops
) -> Iterator[CorpusDocument]:
    """The documents that stay, with their sentences and without foreign ones. Adds what it drops to `drops`.

    All must be in one language. Each is judged alone, but many in one call cost least.
    """
    if (language := documents[0].language) not in identifier.languages:
        for document in documents:
            drops.add_document("language unknown to the model (see --model)", document)
        return
    splits = [[split_sentences(text, language, options.abbreviations) for text in one.paragraphs] for one in documents]
    sentences = [sentence for split in splits for found in split for sentence in found]
    bounds = [0, *accumulate(sum(map(len, split)) for split in splits)]
    foreign = iter(_language_faults(list(map(without_masks, sentences)), bounds, language, identifier))
    ill_formed = iter(form_faults(sentences, language))
    for document, split in zip(documents, splits, strict=True):
        if kept := _sifted(document, split, foreign, ill_formed, options, drops):
            yield kept


def _sifted(
    document: CorpusDocument,
    split: list[list[str]],
    foreign: Iterator[str | None],
    ill_formed: Iterator[str | None],
    options: BuildOptions,
    drops: Drops,
) -> CorpusDocument | None:
    """Takes a fault from both iterators for each sentence of `split`."""
    paragraphs, sentences, positions, faults = list[str](), [], [], []
    has_prose = False
    for paragraph, found in zip(document.paragraphs, split, strict=True):
        own, reasons = [], list(islice(foreign, len(found)))
        tolerated = _tolerated(found, reasons) if options.all_sentences else ()
        for n, (sentence, reason) in enumerate(zip(found, reasons, strict=True)):
            if is_own := not reason or n in tolerated:
                own.append(sentence)
            form_fault = next(ill_formed)
            reason = reason or form_fault
            if reason and not (is_own and options.all_sentences and len(sentence) <= MAX_LINE_CHARACTERS):
                drops.add("sentences", reason, document, sentence)
                has_prose = has_prose or (reason in (TOO_LONG, NO_CAPITAL, NO_STOP) and is_prose(sentence))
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


def _language_faults(
    sentences: list[str], bounds: list[int], language: str, identifier: Identifier
) -> list[str | None]:
    """For each sentence, why it does not count as the page's language, or None. `bounds` part the pages."""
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
    lists = []
    for items in _lists(sentences, bounds):
        unsure = [
            n
            for n in items
            if not faults[n] and (_words(sentences[n]) < _FEWEST_SURE_WORDS or guesses[n].confidence < _SURE_IN_LIST)
        ]
        if unsure and 2 * sum(not faults[n] for n in items) > len(items):
            lists.append((" ".join(sentences[items.start : items.stop]), unsure))
        else:
            for n in unsure:
                faults[n] = _IN_FOREIGN_LIST
    for (_, unsure), is_own in zip(lists, identifier.are_in([text for text, _ in lists], language), strict=True):
        for n in () if is_own else unsure:
            faults[n] = _IN_FOREIGN_LIST
    return faults


def _lists(sentences: list[str], bounds: list[int]) -> Iterator[range]:
    """The runs of short lines within a page."""
    is_short = [sentence.count(" ") < _MOST_WORDS_IN_ITEM for sentence in sentences]
    for start, end in pairwise(bounds):
        for is_list, run in groupby(range(start, end), is_short.__getitem__):
            if is_list and len(items := list(run)) >= _FEWEST_ITEMS_IN_LIST:
                yield range(items[0], items[-1] + 1)


def _words(text: str) -> int:
    return text.count(" ") + 1
