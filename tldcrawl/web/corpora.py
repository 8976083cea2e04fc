"""A corpus folder that is being served, and its languages."""

from __future__ import annotations

import sys
import time
import unicodedata
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from tldcrawl.corpus.count.words import FIRST_WORD_ID
from tldcrawl.corpus.folder import Corpus, Language, open_corpus
from tldcrawl.errors import UserError
from tldcrawl.text.codes import language_name
from tldcrawl.web.background import in_background
from tldcrawl.web.index.building import build_indexes
from tldcrawl.web.index.layout import index_folder
from tldcrawl.web.index.reading import Index
from tldcrawl.web.takedowns import TakedownWatcher

_OPEN_INDEXES = 24  # each holds a dozen files open
_RETRY_SECONDS = 60


class ServedCorpus:
    """It follows its folder. While a new build runs or is being indexed, the one before it is served."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self.corpus: Corpus | None = None
        self.problem = ""  # why the newest build is not the one served
        self._indexing: Future[None] | None = None
        self._next_try = 0.0
        self._takedowns = TakedownWatcher()
        self._open = lru_cache(_OPEN_INDEXES)(Index)

    def refresh(self, patiently: bool = False) -> None:
        try:
            newest = open_corpus(self.folder)
            if newest != self.corpus and self._is_indexed(newest, patiently):
                self._takedowns = TakedownWatcher(newest.folder, *newest.crawl_folders)
                self.corpus, self.problem, self._indexing = newest, "", None
        except (UserError, OSError) as error:
            self.problem = str(error)

    def index(self, language: str) -> Index:
        assert self.corpus
        index = self._open(index_folder(self.corpus) / language, language)
        index.hide(self._takedowns.current())
        return index

    @property
    def has_takedowns(self) -> bool:
        """Whether any page in its tables has been forgotten."""
        languages = self.corpus.languages if self.corpus and self._takedowns.current() else ()
        return any(self.index(language).hidden.pages for language in languages)

    def _is_indexed(self, corpus: Corpus, patiently: bool) -> bool:
        if all((index_folder(corpus) / language).is_dir() for language in corpus.languages):
            return True
        if self._indexing is None and time.monotonic() >= self._next_try:
            sentences = sum(language.sentences for language in corpus.languages.values())
            print(f"Indexing {sentences:,} sentences of {self.folder}. This is done once.", file=sys.stderr, flush=True)
            self._indexing, self.problem = in_background(build_indexes, corpus), "it is being indexed."
        if self._indexing is None or not wait([self._indexing], None if patiently else 0).done:
            return False
        finished, self._indexing = self._indexing, None
        if error := finished.exception():
            self._next_try = time.monotonic() + _RETRY_SECONDS
            raise error
        return self._is_indexed(corpus, patiently)


@dataclass(frozen=True)
class Shelf:
    """One language of one corpus."""

    key: str  # in URLs: `fao`, or `fao@name` if an earlier corpus has the language too
    code: str
    sizes: Language
    home: ServedCorpus

    @cached_property
    def name(self) -> str:
        return language_name(self.code)

    @property
    def index(self) -> Index:
        return self.home.index(self.code)

    @cached_property
    def direction(self) -> str:
        """That of most letters of its commonest words."""
        words = self.index.rows("SELECT word FROM words WHERE id >= ? LIMIT 50", FIRST_WORD_ID)
        kinds = [unicodedata.bidirectional(letter) for (word,) in words for letter in word]
        return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"
