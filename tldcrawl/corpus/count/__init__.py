"""Stage 5, count: words, co-occurrences, n-grams, subtrees and similar words.

Each table has a checkpoint of its own, so a changed option redoes only the tables that it affects.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from tldcrawl.corpus.count.cooccurrences import (
    count_neighbour_cooccurrences,
    count_positional_cooccurrences,
    count_sentence_cooccurrences,
)
from tldcrawl.corpus.count.ngrams import count_ngrams
from tldcrawl.corpus.count.similar import find_similar_words
from tldcrawl.corpus.count.subtrees import count_subtrees
from tldcrawl.corpus.count.words import Sizes, count_words
from tldcrawl.corpus.folder import Tables
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.engine.stages import Folders, Job, Plan

Count = Callable[[Tables, Sizes, Folders], Plan]


def count_leipzig_tables(job: Job, key: str, languages: Collection[str]) -> dict[str, Sizes]:
    """Words, and sentence and neighbour co-occurrences, from the tokens in the job's folder."""
    plans = {code: partial(count_words, Tables(job.folder, code)) for code in languages}
    sizes = {code: Sizes(**row) for code, row in job.stage("words", key, plans).items()}
    _count(job, "sentence_cooccurrences", key, count_sentence_cooccurrences, sizes)
    _count(job, "neighbour_cooccurrences", key, count_neighbour_cooccurrences, sizes)
    return sizes


def count_other_tables(
    job: Job, key: str, sizes: Mapping[str, Sizes], min_frequency: int, parsed_languages: Sequence[str]
) -> None:
    _count(job, "positional_cooccurrences", key, count_positional_cooccurrences, sizes)
    _count(job, "similar_words", key, find_similar_words, sizes)
    key = fingerprint(key, min_frequency)
    _count(job, "ngrams", key, partial(count_ngrams, min_frequency), sizes)
    parsed = {code: sizes[code] for code in sizes if code in parsed_languages}
    _count(job, "subtrees", key, partial(count_subtrees, min_frequency), parsed)


def _count(job: Job, table: str, key: str, count: Count, sizes: Mapping[str, Sizes]) -> None:
    job.stage(table, key, {code: partial(count, Tables(job.folder, code), sizes[code]) for code in sizes})
