"""Which of a page's text the crawl has not seen before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from tldcrawl.folder.log import MIN_NEW_CHARACTERS
from tldcrawl.frontier.families import Prior, classify_address
from tldcrawl.records import Document, Flag, Paragraph
from tldcrawl.text.novelty import TextHashes, text_hashes, titled_hash


@dataclass(frozen=True, slots=True)
class NewText:
    """What one page adds to the crawl's text."""

    document: Document | None  # flagged if it is a duplicate
    paragraphs: Sequence[Paragraph] = ()  # without those that differ from a known one only by the page's address
    hashes: Collection[int] = ()
    characters: Counter[str] = field(default_factory=Counter)  # by language
    words: Counter[str] = field(default_factory=Counter)
    is_echo: bool = False  # it has a paragraph that differs from a known one only by the page's address
    has_new_opening: bool = False  # no page has begun with its first prose, though one may have quoted it
    has_new_title: bool = False  # no page has had both its title and that prose
    is_quoted: bool = False  # another page has had that prose under this one's title as a mere heading

    @property
    def is_enough(self) -> bool:
        """Whether the page counts as one that gave text."""
        return sum(len(paragraph.text) for paragraph in self.paragraphs) >= MIN_NEW_CHARACTERS

    @property
    def is_stand_in(self) -> bool:
        """Whether the page may be what its site answers to any address: it repeats another, or says it is missing."""
        if not self.document or self.is_enough:
            return False
        is_copy = Flag.DUPLICATE in self.document.flags and len(self.document.text) >= MIN_NEW_CHARACTERS
        return is_copy or self.is_echo or Flag.SOFT_404 in self.document.flags


def find_new_text(
    documents: Sequence[Document | None],
    unseen_of: Callable[[set[int]], set[int]],
    not_earlier: Callable[[set[int]], set[int]] = set,
) -> list[NewText]:
    """`unseen_of` asks the frontier. There a text counts as seen only from its acknowledgement on, so a page that is
    fetched again after a crash is not taken for a duplicate of itself.

    `not_earlier` leaves out what the crawl before a recrawl had. That is worth its request, but is not counted as new.
    """
    hashes = [text_hashes(document) if document else TextHashes(None, {}) for document in documents]
    titles = [_titled(document, found) for document, found in zip(documents, hashes, strict=True)]
    keys = [found.keys() | ({title} if title else set()) for found, title in zip(hashes, titles, strict=True)]
    unseen, texts = unseen_of(set().union(*keys, *(found.titles_above for found in hashes))), []
    countable = not_earlier(unseen)
    for document, found, title, own in zip(documents, hashes, titles, keys, strict=True):
        text = _new_text(document, found, title, unseen & own, countable)
        texts.append(text if found.titles_above <= unseen else replace(text, is_quoted=True))
        unseen -= own
    return texts


def _titled(document: Document | None, hashes: TextHashes) -> int | None:
    return titled_hash(document, hashes, classify_address(document.url)[1] == Prior.INDEX) if document else None


def _new_text(
    document: Document | None, hashes: TextHashes, title: int | None, new: set[int], countable: set[int]
) -> NewText:
    if document and hashes.whole is not None and hashes.whole not in new:
        document = replace(document, flags=(*document.flags, Flag.DUPLICATE))
    unseen = {key: paragraph for key, paragraph in hashes.paragraphs.items() if key in new}
    characters, words = Counter[str](), Counter[str]()
    for paragraph in (paragraph for key, paragraph in unseen.items() if key in countable):
        characters[paragraph.language] += len(paragraph.text)
        words[paragraph.language] += paragraph.text.count(" ") + 1
    paragraphs = [paragraph for key, paragraph in unseen.items() if hashes.echoes.get(key, key) in new]
    is_echo = not new.issuperset(hashes.echoes.values())
    return NewText(document, paragraphs, new, characters, words, is_echo, hashes.opening in new, title in new)
