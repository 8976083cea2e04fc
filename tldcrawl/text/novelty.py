"""The hashes by which a crawl knows whether it has seen a text before."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from tldcrawl.records import Document, Paragraph

MIN_PARAGRAPH_BYTES = 30
MAX_PARAGRAPHS = 200
TEMPLATE_BYTES = 200
_DIGITS = b"0123456789"
_SENTENCE_LENGTH = 50
_SENTENCE_END = re.compile(r"[.!?।።؟۔。]['\"»«”“’)]?$")
_CUT_OFF = re.compile(r"(?:…|\.\.\.).{0,150}$")  # what follows is "Continue reading" and the title


@dataclass(frozen=True, slots=True)
class TextHashes:
    whole: int | None  # None for a document with no text
    paragraphs: dict[int, Paragraph]


def text_hashes(document: Document) -> TextHashes:
    """63-bit hashes of a document's text and of its longest clean paragraphs.

    A short paragraph is hashed without its digits, so that "Nothing happens on 3 May 2093" is new only once.
    """
    paragraphs = {}
    for paragraph in heapq.nlargest(MAX_PARAGRAPHS, document.clean_paragraphs, key=lambda p: len(p.text)):
        text = paragraph.text.encode()
        if len(text) < TEMPLATE_BYTES:
            text = text.translate(None, _DIGITS)
        if len(text) >= MIN_PARAGRAPH_BYTES:
            paragraphs[xxh3_64_intdigest(text) >> 1] = paragraph
    whole = xxh3_64_intdigest(document.text.encode(), seed=1) >> 1 if document.paragraphs else None
    return TextHashes(whole, paragraphs)


def has_own_text(document: Document, new_paragraphs: Iterable[Paragraph]) -> bool:
    """Whether the paragraphs that a crawl had not seen are more than the teasers and bylines of a listing."""
    whole = [paragraph.text for paragraph in new_paragraphs if not _CUT_OFF.search(paragraph.text[-160:])]
    if any(len(text) >= _SENTENCE_LENGTH and _SENTENCE_END.search(text[-2:]) for text in whole):
        return True
    return 3 * sum(map(len, whole)) > sum(len(paragraph.text) for paragraph in document.paragraphs)
