"""The hashes by which a crawl knows whether it has seen a text before."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import unquote

from xxhash import xxh3_64_intdigest

from tldcrawl import urls
from tldcrawl.records import Document, Paragraph

MIN_PARAGRAPH_BYTES = 30
MIN_LINE_BYTES = 12  # in a text that is mostly short lines, as a poem is
MAX_PARAGRAPHS = 200
MAX_PHOTOGRAPHS = 100
TEMPLATE_BYTES = 200
_DIGITS = b"0123456789"
_MAX_ECHO_LENGTH = 3000
_WORD = re.compile(r"[^\W_]+")
_VERSE_LINES = 4
_HEADING_LINES = 3  # a heading, a date and a byline
_SENTENCE_LENGTH = 50
_SENTENCE_END = re.compile(r"[.!?।።؟۔。]['\"»«”“’)]?$")
_CUT_OFF = re.compile(r"(?:…|\.\.\.).{0,150}$")  # what follows is "Continue reading" and the title
_IMAGE_TAG = re.compile(rb"<(?:img|IMG)\s[^<>]{0,1000}")
_PHOTOGRAPH = re.compile(rb"\.(?:jpe?g|webp|avif)\b", re.IGNORECASE)
_NAME_BOUNDS = re.compile(rb"[\"'=]")


@dataclass(frozen=True, slots=True)
class TextHashes:
    """The 63-bit hashes of one document."""

    whole: int | None  # None for a document with no text
    paragraphs: dict[int, Paragraph]
    # For each paragraph that repeats the page's address, by its hash: the hash of what is left without the address.
    echoes: dict[int, int] = field(default_factory=dict)
    opening: int | None = None  # of its first prose, as an opening. A list shares it only with its first post
    # Of that prose with each line just above it. A list has a post's heading there, and only the post has it as title.
    lines_above: frozenset[int] = frozenset()
    titles_above: frozenset[int] = frozenset()  # these are looked up, and not remembered

    def keys(self) -> set[int]:
        """All that a crawl remembers of the document."""
        keys = (self.whole, self.opening, *self.lines_above, *self.paragraphs, *self.echoes.values())
        return {key for key in keys if key is not None}


def text_hashes(document: Document) -> TextHashes:
    """Hashes a document's text and its longest clean paragraphs.

    A short paragraph is hashed without its digits, so that "Nothing happens on 3 May 2093" is new only once.
    """
    paragraphs, clean = {}, document.clean_paragraphs
    least = MIN_LINE_BYTES if _is_verse(clean) else MIN_PARAGRAPH_BYTES
    for paragraph in heapq.nlargest(MAX_PARAGRAPHS, clean, key=lambda p: len(p.text)):
        if len(text := _without_numbers(paragraph.text)) >= least:
            paragraphs[xxh3_64_intdigest(text) >> 1] = paragraph
    whole = xxh3_64_intdigest(document.text.encode(), seed=1) >> 1 if document.paragraphs else None
    start = next((n for n, p in enumerate(clean) if len(p.text) >= TEMPLATE_BYTES or _is_sentence(p.text)), None)
    prose = "" if start is None else clean[start].text
    opening = xxh3_64_intdigest(_without_numbers(prose), seed=2) >> 1 if prose and not _is_cut_off(prose) else None
    lines = [line.text for line in clean[:start][-_HEADING_LINES:]] if opening else []
    above = {xxh3_64_intdigest(line.encode(), seed=opening or 0) >> 1: line for line in lines}
    titles = frozenset(key for key, line in above.items() if line in document.title)
    return TextHashes(whole, paragraphs, _echoes(document.url, paragraphs), opening, frozenset(above) - titles, titles)


def titled_hash(document: Document, hashes: TextHashes, looks_like_list: bool) -> int | None:
    """A hash of a page's title with its opening, which tells a post from a list that shows only that post.

    Some sites give every page one title, so the look of the address is hashed too.
    """
    if not hashes.paragraphs or (not hashes.opening and any(_is_cut_off(p.text) for p in hashes.paragraphs.values())):
        return None
    title = _without_words(document.title, _address_words(document.url))
    return (
        xxh3_64_intdigest(f"{looks_like_list} {title}".encode(), seed=hashes.opening or next(iter(hashes.paragraphs)))
        >> 1
    )


def photograph_hashes(html: bytes) -> list[int]:
    """Of the addresses of a page's photographs, by their last two parts. Icons and counters have other formats."""
    found = (_PHOTOGRAPH.search(tag[0]) for tag in islice(_IMAGE_TAG.finditer(html), MAX_PHOTOGRAPHS))
    names = (_NAME_BOUNDS.split(one.string[: one.start()])[-1].split(b"/")[-2:] for one in found if one)
    return [xxh3_64_intdigest(b"/".join(name), seed=5) >> 1 for name in names]


def caption_hash(document: Document) -> int:
    """Of the words of a page's title and text, however few."""
    return xxh3_64_intdigest(f"{document.title} {document.text}".encode().translate(None, _DIGITS), seed=6) >> 1


def has_own_text(document: Document, new_paragraphs: Iterable[Paragraph]) -> bool:
    """Whether the paragraphs that a crawl had not seen are more than the teasers and bylines of a listing."""
    whole = [paragraph.text for paragraph in new_paragraphs if not _is_cut_off(paragraph.text)]
    if any(map(_is_sentence, whole)):
        return True
    return 3 * sum(map(len, whole)) > sum(len(paragraph.text) for paragraph in document.paragraphs)


def _echoes(url: str, paragraphs: dict[int, Paragraph]) -> dict[int, int]:
    """A paragraph repeats the address if it has every word of the path's last part, or of a value in the query."""
    path, _, query = urls.path_and_query(url).lower().partition("?")
    names = [path.rstrip("/").rpartition("/")[2], *(pair.rpartition("=")[2] for pair in query.split("&", 12))]
    phrases = [words for name in {*names, *map(unquote, names)} if (words := _WORD.findall(name.lower()))]
    echoes = {}
    for key, paragraph in paragraphs.items() if phrases else ():
        text = paragraph.text.lower() if len(paragraph.text) <= _MAX_ECHO_LENGTH else ""
        if any(all(word in text for word in words) for words in phrases):
            echoes[key] = xxh3_64_intdigest(_without_words(text, _address_words(url)).encode(), seed=3) >> 1
    return echoes


def _address_words(url: str) -> set[str]:
    return set(_WORD.findall(f"{url} {unquote(url)}".lower()))


def _without_words(text: str, unwanted: set[str]) -> str:
    """Numbers go too."""
    return " ".join(word for word in _WORD.findall(text.lower()) if word not in unwanted and not word[0].isdigit())


def _without_numbers(paragraph: str) -> bytes:
    text = paragraph.encode()
    return text.translate(None, _DIGITS) if len(text) < TEMPLATE_BYTES else text


def _is_verse(paragraphs: Sequence[Paragraph]) -> bool:
    """Whether most of a text is in lines that are too short to be remembered as paragraphs."""
    lengths = [len(paragraph.text) for paragraph in paragraphs]
    short = [length for length in lengths if length < MIN_PARAGRAPH_BYTES]
    return len(short) >= _VERSE_LINES and 2 * sum(short) > sum(lengths)


def _is_sentence(text: str) -> bool:
    return len(text) >= _SENTENCE_LENGTH and bool(_SENTENCE_END.search(text[-2:]))


def _is_cut_off(text: str) -> bool:
    return bool(_CUT_OFF.search(text[-160:]))
