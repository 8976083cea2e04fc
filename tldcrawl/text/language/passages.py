"""Groups a page's paragraphs into passages, so that the classifier need not see each one.

The lexicon reads every paragraph, which is cheap. Paragraphs whose words clearly agree on a language form one passage,
and the classifier checks a sample of it. Any other paragraph is a passage of its own. So a page in one language costs
one short classification, and a foreign paragraph is never outvoted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from tldcrawl.text.language.features import Indexes
from tldcrawl.text.language.lexicon import Scores
from tldcrawl.text.language.model import FirstPass, Model, sample

# How far, in nats for each letter, the best label's words must lead. Close pairs such as Indonesian and Malay seldom
# lead by this much, and so are classified paragraph by paragraph.
_LEAD_OF_PAGE_LANGUAGE = 0.04
_LEAD_OF_OTHER_LANGUAGE = 0.2
_LEAST_MARGIN_OF_OTHER_LANGUAGE = 8.0  # nats
_CONFIRMING_NATS = 5.0  # the lead that a passage's sample must then get from the whole model
_LEAST_DENSITY = 2.0  # nats a word; under it, too few of the words are known
SAMPLE_CHARACTERS = 200  # of a passage for the classifier, and of a paragraph for the first look
_LONGEST_ALONE = 600  # characters of a doubtful paragraph for the classifier
# Past these, the shortest doubtful paragraphs go by their words, so that no page takes long.
_MOST_ALONE = 500
_MOST_LETTERS_ALONE = 40_000


class _Passages(NamedTuple):
    """How one page's texts are divided."""

    first: FirstPass
    groups: dict[int, list[int]]  # by the label that their words fit
    alone: list[int]
    is_crowded: bool  # more texts should have stood alone


def weigh_passages(model: Model, pages: Sequence[FirstPass]) -> Iterator[tuple[Indexes, Scores]]:
    """For each page, the passage of each text and the evidence of each passage. Passage 0 has what is no language."""
    doubts = [_doubtful(first) if model.is_reranked else first.letters > 0 for first in pages]
    divided = list(map(_divide, pages, doubts))
    junk = np.full((1, len(model.languages)), -1000.0)
    junk[0, model.junk] = 0
    for first, is_alone, passages, evidence in zip(pages, doubts, divided, _evidence(model, divided), strict=True):
        if refuted := _refuted(passages, evidence):
            passages = _divide(first, is_alone | (np.isin(first.best, refuted) & (first.letters > 0)))
            [evidence] = _evidence(model, [passages])
        passage_of = [0] * len(first.lines)
        for passage, members in enumerate([*passages.groups.values(), *zip(passages.alone)], 1):
            for member in members:
                passage_of[member] = passage
        yield np.array(passage_of, np.intp), np.concatenate((junk, evidence))


def _refuted(passages: _Passages, evidence: Scores) -> list[int]:
    """The labels of the groups that the whole model does not bear out."""
    return [
        best
        for (best, members), scores in zip(passages.groups.items(), evidence, strict=False)
        if len(members) > 1
        and not passages.is_crowded
        and np.count_nonzero(scores > scores[best] - _CONFIRMING_NATS) > 1
    ]


def _doubtful(first: FirstPass) -> np.ndarray:
    leader = np.bincount(first.best, first.letters).argmax()
    needed = np.where(
        first.best == leader,
        _LEAD_OF_PAGE_LANGUAGE * first.letters,
        np.maximum(_LEAD_OF_OTHER_LANGUAGE * first.letters, _LEAST_MARGIN_OF_OTHER_LANGUAGE),
    )
    is_clear = first.margin >= needed
    return np.asarray(~(is_clear & (first.density >= _LEAST_DENSITY)) & (first.letters > 0))


def _divide(first: FirstPass, is_alone: np.ndarray) -> _Passages:
    alone = is_alone.nonzero()[0]
    if len(alone) > _MOST_LETTERS_ALONE // _LONGEST_ALONE:
        sizes = np.minimum(first.letters / first.shares, _LONGEST_ALONE)
        alone = alone[np.argsort(-sizes[alone], kind="stable")[:_MOST_ALONE]]
        alone = alone[sizes[alone].cumsum() <= _MOST_LETTERS_ALONE]
    is_grouped = first.letters > 0
    is_grouped[alone] = False
    groups = defaultdict(list)
    for place, best in zip(is_grouped.nonzero()[0].tolist(), first.best[is_grouped].tolist(), strict=True):
        groups[best].append(place)
    return _Passages(first, groups, alone.tolist(), len(alone) < int(np.count_nonzero(is_alone)))


def _evidence(model: Model, pages: Sequence[_Passages]) -> list[Scores]:
    """For each page, a row for each group and then for each text that stands alone."""
    alone = [(page.first, place) for page in pages for place in page.alone]
    cut = [sample(first.texts[place], _LONGEST_ALONE) for first, place in alone if first.shares[place] < 1]
    read_again = iter(model.clean(cut).lines() if cut else ())
    texts: list[str] = []
    lines: list[str] = []
    for first, groups, places, _ in pages:
        lines += _samples(first.lines, groups)
        own = (next(read_again) if first.shares[place] < 1 else first.lines[place] for place in places)
        lines += [sample(line, 2 * _LONGEST_ALONE) for line in own]  # cleaning can lengthen
        if not model.is_reranked:
            texts += _samples(first.texts, groups) + [sample(first.texts[place], _LONGEST_ALONE) for place in places]
    scores = model.evidence(texts or lines, lines) if lines else np.empty((0, len(model.languages)))
    bounds = accumulate((len(page.groups) + len(page.alone) for page in pages), initial=0)
    return [scores[start:end] for start, end in pairwise(bounds)]


def _samples(texts: Sequence[str], groups: dict[int, list[int]]) -> list[str]:
    joined = (" ".join([texts[place].strip() for place in group]) for group in groups.values())
    return [f" {sample(text, SAMPLE_CHARACTERS).strip()} " for text in joined]
