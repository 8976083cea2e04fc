"""Groups a page's paragraphs into passages, so that the classifier need not see each one.

The lexicon reads every paragraph, which is cheap. Paragraphs whose words clearly agree on a language form one passage,
and the classifier checks a sample of it. Any other paragraph is a passage of its own. So a page in one language costs
one short classification, and a foreign paragraph is never outvoted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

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


def weigh_passages(model: Model, first: FirstPass) -> tuple[Indexes, Scores]:
    """The passage of each text, and the evidence of each passage. Passage 0 has the texts that are no language."""
    is_alone = _doubtful(first) if model.is_reranked else first.letters > 0
    groups, alone, is_crowded = _divide(first, is_alone)
    evidence = _evidence(model, first, groups, alone)
    refuted = [
        best
        for (best, members), scores in zip(groups.items(), evidence, strict=False)
        if len(members) > 1 and not is_crowded and (scores > scores[best] - _CONFIRMING_NATS).sum() > 1
    ]
    if refuted:
        groups, alone, _ = _divide(first, is_alone | (np.isin(first.best, refuted) & (first.letters > 0)))
        evidence = _evidence(model, first, groups, alone)
    passage_of = np.zeros(len(first.lines), np.intp)
    for passage, members in enumerate(groups.values(), 1):
        passage_of[members] = passage
    passage_of[alone] = np.arange(len(alone)) + len(groups) + 1
    junk = np.full((1, len(model.languages)), -1000.0)
    junk[0, model.junk] = 0
    return passage_of, np.concatenate((junk, evidence))


def _doubtful(first: FirstPass) -> np.ndarray:
    leader = np.bincount(first.best, first.letters).argmax()
    needed = np.where(
        first.best == leader,
        _LEAD_OF_PAGE_LANGUAGE * first.letters,
        np.maximum(_LEAD_OF_OTHER_LANGUAGE * first.letters, _LEAST_MARGIN_OF_OTHER_LANGUAGE),
    )
    is_clear = first.margin >= needed
    return np.asarray(~(is_clear & (first.density >= _LEAST_DENSITY)) & (first.letters > 0))


def _divide(first: FirstPass, is_alone: np.ndarray) -> tuple[dict[int, list[int]], list[int], bool]:
    """The groups by the label that their words fit, the texts that stand alone, and whether those were too many."""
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
    return groups, alone.tolist(), len(alone) < int(is_alone.sum())


def _evidence(model: Model, first: FirstPass, groups: dict[int, list[int]], alone: list[int]) -> Scores:
    def samples(texts: Sequence[str]) -> list[str]:
        joined = (" ".join([texts[place].strip() for place in group]) for group in groups.values())
        return [f" {sample(text, SAMPLE_CHARACTERS).strip()} " for text in joined]

    if not groups and not alone:
        return np.empty((0, len(model.languages)))
    texts = [sample(first.texts[place], _LONGEST_ALONE) for place in alone]
    is_read = (first.shares[alone] == 1).all()
    own = [first.lines[place] for place in alone] if is_read else model.clean(texts).lines()
    lines = samples(first.lines) + [sample(line, 2 * _LONGEST_ALONE) for line in own]  # cleaning can lengthen
    return model.evidence(lines if model.is_reranked else samples(first.texts) + texts, lines)
