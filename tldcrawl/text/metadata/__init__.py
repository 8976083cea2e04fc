"""What a document says of itself, and what kind of text it is: its date, licence and quality, and the flags by words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tldcrawl.records import Document
from tldcrawl.text.blocks import Attributes
from tldcrawl.text.metadata.quality import quality_of, sample_of
from tldcrawl.text.metadata.wordlists import word_flags


def judged(document: Document, metas: Sequence[Attributes] = ()) -> Document:
    """The document with its quality, and flagged if it is pornography or a sales pitch."""
    sample = sample_of("\n".join([paragraph.text for paragraph in document.paragraphs if not paragraph.flags]))
    words = (lower := sample.lower()).split()
    flags = word_flags(lower, words, metas)
    return replace(document, quality=quality_of(sample, words), flags=tuple(sorted({*document.flags, *flags})))
