"""Routing: a page's running text in another language than the page's becomes a document of its own."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from tldcrawl.records import NOT_CONTENT, UNDETERMINED, Document
from tldcrawl.text.language.prose import is_prose
from tldcrawl.text.language.scripts import script_of

ROUTED = "routed"
"""The flag of such a document."""

# A paragraph's confidence already allows for the language of the rest of its page.
_LEAST_CONFIDENCE = 0.9
_LEAST_SURE_CONFIDENCE, _FEWEST_SURE_BYTES = 0.97, 50  # a page needs this much of a language to have it at all


def routed(page: Document) -> list[Document]:
    """The page without its paragraphs in other languages, and then a document for each of those languages."""
    if not NOT_CONTENT.isdisjoint(page.flags):
        return [page]
    foreign = defaultdict(list)
    for paragraph in page.paragraphs:
        is_foreign = paragraph.language not in (page.language, UNDETERMINED) and not paragraph.flags
        if is_foreign and paragraph.confidence >= _LEAST_CONFIDENCE and is_prose(paragraph.text):
            foreign[paragraph.language].append(paragraph)
    parts = [
        replace(
            page,
            paragraphs=tuple(paragraphs),
            language=language,
            script=script_of(max((one.text for one in paragraphs), key=len)),
            confidence=round(sum(one.confidence for one in paragraphs) / len(paragraphs), 3),
            flags=(*page.flags, ROUTED),
        )
        for language, paragraphs in foreign.items()
        if sum(len(p.text.encode()) for p in paragraphs if p.confidence >= _LEAST_SURE_CONFIDENCE) >= _FEWEST_SURE_BYTES
    ]
    if not parts:
        return [page]
    moved = {paragraph for part in parts for paragraph in part.paragraphs}
    rest = tuple(paragraph for paragraph in page.paragraphs if paragraph not in moved)
    return [replace(page, paragraphs=rest), *parts] if rest else parts
