"""A labelled page as it might have been: shorter, older, without telling names, or with other content."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from random import Random
from typing import Any, TypeVar

from tldcrawl.text.blocks import BLOCK_TAGS, H1
from tldcrawl.text.hints import BITS, CONCEALED, HIDDEN
from training.scorer.gold import Example
from training.scorer.invented import Inventor

_DIV, _TD, _P = (BLOCK_TAGS.index(tag) for tag in ("div", "td", "p"))
_LANDMARKS = range(BLOCK_TAGS.index("article"), BLOCK_TAGS.index("footer") + 1)
_UNNAMED_MARKS = BITS["list"] | BITS["table"] | BITS["quotation"] | BITS["noscript"] | HIDDEN | CONCEALED
_FURNITURE = sum(BITS[name] for name in ("navigation", "footer", "consent", "dialog", "form", "sharing", "aside"))
_PROSE_LENGTH = 70

T = TypeVar("T")


def variations(example: Example, sentences: Sequence[str], chance: Random) -> list[Example]:
    if not any(_is_prose(example, number) for number, label in enumerate(example.labels) if label):
        return []
    bare = _without_comments(example)
    other = grafted(bare, Inventor(sentences, chance).fragment())
    made = [
        chance.choice((unnamed, old_fashioned))(bare),
        shortened(bare, chance.choice((0, 1, 1, 2, 3)), chance),
        unnamed(other) if chance.random() < 0.2 else other,
    ]
    return [unpunctuated(each) if chance.random() < 0.1 else each for each in made if each.labels]


def unnamed(example: Example) -> Example:
    """As if its classes were in an unknown language, and its elements all `div`."""
    layout = example.layout
    tags = [_DIV if tag in _LANDMARKS else tag for tag in layout.tags]
    return replace(example, layout=replace(layout, tags=tags, marks=[each & _UNNAMED_MARKS for each in layout.marks]))


def old_fashioned(example: Example) -> Example:
    """Table cells for boxes, and `<br>` for paragraphs."""
    layout = unnamed(example).layout
    loose = [layout.tags[owner] == _P for owner in layout.owners]
    layout = replace(
        layout,
        owners=[layout.parents[owner] if free else owner for owner, free in zip(layout.owners, loose, strict=True)],
        after_break=[2 if free else count for count, free in zip(layout.after_break, loose, strict=True)],
        tags=[_TD if tag == _DIV else tag for tag in layout.tags],
        marks=[each | BITS["table"] * (tag == _DIV) for each, tag in zip(layout.marks, layout.tags, strict=True)],
    )
    return replace(example, layout=layout)


def unpunctuated(example: Example) -> Example:
    """As in Thai and Lao."""
    texts = [re.sub(r"[.,;]", "", text) or text for text in example.layout.texts]
    return replace(example, layout=replace(example.layout, texts=texts))


def shortened(example: Example, paragraphs: int, chance: Random) -> Example:
    """With only so many paragraphs left of its main text."""
    main = [number for number, label in enumerate(example.labels) if label]
    prose = [number for number in main if _is_prose(example, number)]
    kept = set(chance.sample(prose, min(paragraphs, len(prose))))
    kept.update(number for number in main[:1] if example.layout.tags[example.layout.owners[number]] >= H1)
    return _only(_doubting_other_prose(example), [not label or n in kept for n, label in enumerate(example.labels)])


def grafted(example: Example, fragment: Example) -> Example:
    """With a fragment in place of its main text."""
    layout, new = example.layout, fragment.layout
    longest = max(range(len(layout.texts)), key=lambda number: example.labels[number] * len(layout.texts[number]))
    host = layout.parents[layout.owners[longest]]
    for _ in range(2):  # out of the article's own wrappers
        host = layout.parents[host] if layout.marks[host] & (BITS["body_text"] | BITS["article_tag"]) else host
    at, count = host + 1, len(new.parents)

    def moved(boxes: list[int]) -> list[int]:
        return [box + count * (box >= at) for box in boxes]

    def added(boxes: list[int]) -> list[int]:
        return [box + at for box in boxes]

    joined = replace(
        layout,
        texts=_spliced(layout.texts, longest, new.texts),
        linked=_spliced(layout.linked, longest, new.linked),
        owners=_spliced(moved(layout.owners), longest, added(new.owners)),
        after_break=_spliced(layout.after_break, longest, new.after_break),
        parents=_spliced(moved(layout.parents), at, [host, *added(new.parents[1:])]),
        ends=_spliced(moved(layout.ends), at, added(new.ends)),
        tags=_spliced(layout.tags, at, new.tags),
        marks=_spliced(layout.marks, at, new.marks),
    )
    weights = _spliced(_doubting_other_prose(example).weights, longest, fragment.weights)
    kept = _spliced([not label for label in example.labels], longest, [True] * len(new.texts))
    return _only(Example(joined, _spliced(example.labels, longest, fragment.labels), weights), kept)


def _spliced(old: list[T], place: int, new: list[T]) -> list[T]:
    return [*old[:place], *new, *old[place:]]


def _without_comments(example: Example) -> Example:
    """Readers' comments look like a thread once the article or their name is gone."""
    marks = _inherited_marks(example)
    return _only(
        example, [label or not each & BITS["comment"] for label, each in zip(example.labels, marks, strict=True)]
    )


def _doubting_other_prose(example: Example) -> Example:
    """Teasers beside an article are no part of it, but may be the main text of a page that has little else."""
    marks = _inherited_marks(example)
    weights = [
        weight
        if example.labels[number] or marks[number] & _FURNITURE or not _is_prose(example, number)
        else weight / 10
        for number, weight in enumerate(example.weights)
    ]
    return replace(example, weights=weights)


def _inherited_marks(example: Example) -> list[int]:
    """For each block, the marks of the boxes round it that do not also hold the longest block of main text."""
    layout = example.layout
    longest = max(range(len(layout.texts)), key=lambda number: example.labels[number] * len(layout.texts[number]))
    of_box = [0]
    for box in range(1, len(layout.parents)):
        holds_main = box <= layout.owners[longest] < layout.ends[box]
        of_box.append(0 if holds_main else of_box[layout.parents[box]] | layout.marks[box])
    return [of_box[owner] for owner in layout.owners]


def _is_prose(example: Example, number: int) -> bool:
    return len(example.layout.texts[number]) - example.layout.linked[number] >= _PROSE_LENGTH


def _only(example: Example, kept: list[bool]) -> Example:
    layout = example.layout
    columns: dict[str, Any] = {
        name: [*compress(getattr(layout, name), kept)] for name in ("texts", "linked", "owners", "after_break")
    }
    return Example(replace(layout, **columns), [*compress(example.labels, kept)], [*compress(example.weights, kept)])
