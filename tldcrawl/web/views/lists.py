"""Frequency lists of words and of n-grams."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

from tldcrawl.corpus.count.tuples import MAX_NGRAM_LENGTH
from tldcrawl.web.index import words
from tldcrawl.web.index.patterns import cleaned
from tldcrawl.web.index.words import Ngram, Word
from tldcrawl.web.views.routing import PAGE_ROWS, MatchCase, PageNumber, Paging, TheLanguage, Views, rows_of

views = Views("Lists")


@dataclass(frozen=True)
class WordList:
    prefix: str
    case: bool
    paging: Paging
    words: list[Word]


@dataclass(frozen=True)
class NgramList:
    n: int
    word: str
    punctuation: bool
    paging: Paging
    ngrams: list[Ngram]


@views.get("/{language}/words", "words.html")
def frequency_list(served: TheLanguage, prefix: str = "", case: MatchCase = False, page: PageNumber = 1) -> WordList:
    """Words by falling frequency: all, or those with one beginning."""
    index, prefix = served.index, cleaned(prefix).removesuffix("*")
    ids = words.listed_ids(index, prefix, case)
    return WordList(prefix, case, Paging.of(page, len(ids)), words.words_of(index, ids[rows_of(page)]))


@views.get("/{language}/ngrams", "ngrams.html")
def ngram_list(
    served: TheLanguage,
    n: Annotated[int, Query(ge=2, le=MAX_NGRAM_LENGTH)] = 2,
    word: Annotated[str, Query(description="Only those that have this word, in this case")] = "",
    punctuation: Annotated[bool, Query(description="Also those that have punctuation")] = False,
    page: PageNumber = 1,
) -> NgramList:
    """The commonest runs of n tokens."""
    word = cleaned(word)
    found, total = words.ngrams(served.index, n, word, punctuation, rows_of(page).start, PAGE_ROWS)
    return NgramList(n, word, punctuation, Paging.of(page, total), found)
