"""The file format of an index, and the case folding and sort order of its words."""

from __future__ import annotations

import os
import unicodedata
from dataclasses import dataclass, fields
from enum import IntEnum
from pathlib import Path

import numpy as np

from tldcrawl.arrays import Integers
from tldcrawl.corpus.folder import Corpus

FORMAT_VERSION = 1
DATABASE_FILE = "index.sqlite"
MOST_PARTNERS, MOST_AT_A_POSITION, MOST_NGRAMS = 100, 15, 50_000


class Relation(IntEnum):
    """The values from -5 to 5 stand for the words at that distance."""

    LEFT = -1
    RIGHT = 1
    SENTENCE = 10
    SIMILAR = 11


@dataclass(frozen=True)
class Arrays:
    """A position is a place in `tokens`. Each array of starts has one more item, which is the end of the last."""

    tokens: Integers  # the word ids of all sentences, with a 0 before the first and after each
    postings: Integers  # positions, by word and then rising
    word_starts: Integers  # in `postings`
    word_order: Integers  # the alphabetical place of each word, the same for all its cases
    by_word: Integers  # the word ids, in the order of `words.word`
    by_folded: Integers  # and of `words.folded`
    word_lengths: Integers  # in characters
    sentence_starts: Integers
    document_starts: Integers
    document_sites: Integers
    document_opt_outs: Integers

    @classmethod
    def load(cls, folder: Path) -> Arrays:
        return cls(*(np.asarray(np.load(folder / f"{field.name}.npy", mmap_mode="r")) for field in fields(cls)))


def index_folder(corpus: Corpus) -> Path:
    """Where a corpus's indexes are: inside it if they are there or can be written there, else in the user's cache."""
    own = f"v{FORMAT_VERSION}-{corpus.key}"
    inside = corpus.folder / ".viewer"
    if (inside / own).is_dir() or os.access(inside if inside.exists() else corpus.folder, os.W_OK):
        return inside / own
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "tldcrawl" / "viewer" / corpus.folder.relative_to("/") / own


def folded(word: str) -> str:
    """A word without case but with accents, so `Fór` is `fór` and not `for`. Both apostrophes are one."""
    return unicodedata.normalize("NFC", word.replace("İ", "i").replace("’", "'").casefold())


def alphabetical(word: str) -> str:
    """A sort key in which a letter with an accent follows the plain one, and ð follows d."""
    return unicodedata.normalize("NFD", word).replace("ð", "d\u0335")


def spans(starts: Integers, stops: Integers) -> Integers:
    """The concatenation of `range(start, stop)` for each pair."""
    lengths = stops - starts
    numbers = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    numbers += np.arange(len(numbers))
    return numbers
