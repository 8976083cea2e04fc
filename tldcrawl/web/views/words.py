"""Finding a word, and the views of one word."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from tldcrawl.corpus.count.cooccurrences import MAX_DISTANCE
from tldcrawl.errors import UserError
from tldcrawl.web.index import words
from tldcrawl.web.index.concordance import MarkedSentence, marked_sentences
from tldcrawl.web.index.layout import MOST_AT_A_POSITION, Relation
from tldcrawl.web.index.patterns import cleaned, unquoted
from tldcrawl.web.index.reading import Index
from tldcrawl.web.index.words import Partner, Word, WordGraph
from tldcrawl.web.rendering import link, render, word_link
from tldcrawl.web.safety import not_found
from tldcrawl.web.views.routing import MatchCase, PageNumber, Paging, TheLanguage, Views, rows_of

views = Views("Words")

_COMPLETIONS, _RANDOM_WORDS, _TOP_WORDS, _EXAMPLES, _PARTNERS, _SIMILAR = 10, 24, 24, 8, 24, 12
_SMALL_GRAPH, _LARGE_GRAPH = 14, 26
_MOST_WORDS_TOGETHER = 10


@dataclass(frozen=True)
class WordPage:
    word: str
    frequency: int
    per_million: float
    rank: int | None
    frequency_class: int
    other_spellings: list[Word]
    examples: list[MarkedSentence]
    cooccurrences: list[Partner]
    left_neighbours: list[Partner]
    right_neighbours: list[Partner]
    similar_words: list[Partner]
    graph: WordGraph


@dataclass(frozen=True)
class Positions:
    word: str
    positions: dict[int, list[Partner]]


@dataclass(frozen=True)
class Sentences:
    words: list[str]
    paging: Paging
    sentences: list[MarkedSentence]


@dataclass(frozen=True)
class WordSearch:
    query: str
    exact: list[Word]
    completions: list[Word]


@dataclass(frozen=True)
class LanguagePage:
    code: str
    name: str
    corpus: str
    documents: int
    sentences: int
    tokens: int
    types: int
    commonest: list[Word]
    random: list[Word]


@views.get("/{language}/words/{word:path}", "word.html")
def word(served: TheLanguage, word: str) -> WordPage:
    """A word, in exactly this case: its frequency, examples, co-occurrences, neighbours and similar words."""
    index = served.index
    found = _find(index, word)
    return WordPage(
        found.word,
        found.frequency,
        round(1e6 * found.frequency / served.sizes.tokens, 2),
        found.rank,
        found.frequency_class,
        [other for other in words.spellings(index, found.word, match_case=False) if other.id != found.id],
        marked_sentences(index, words.examples(index, found.id, _EXAMPLES), {found.id}),
        words.partners(index, found.id, Relation.SENTENCE, _PARTNERS),
        words.partners(index, found.id, Relation.LEFT, _PARTNERS),
        words.partners(index, found.id, Relation.RIGHT, _PARTNERS),
        words.partners(index, found.id, Relation.SIMILAR, _SIMILAR),
        words.cooccurrence_graph(index, found, _SMALL_GRAPH),
    )


@views.get("/{language}/graph", "graph.html")
def graph(served: TheLanguage, word: str) -> WordGraph:
    """The words that share sentences with a word most significantly, and the strongest ties between them."""
    return words.cooccurrence_graph(served.index, _find(served.index, word), _LARGE_GRAPH)


@views.get("/{language}/positions", "positions.html")
def positions(served: TheLanguage, word: str) -> Positions:
    """The significant words at each place from five before a word to five after it."""
    index = served.index
    found, distances = _find(index, word), filter(None, range(-MAX_DISTANCE, MAX_DISTANCE + 1))
    return Positions(found.word, {n: words.partners(index, found.id, n, MOST_AT_A_POSITION) for n in distances})


@views.get("/{language}/sentences", "sentences.html")
def sentences(
    served: TheLanguage,
    word: Annotated[list[str], Query(max_length=_MOST_WORDS_TOGETHER, description="May be repeated")],
    page: PageNumber = 1,
) -> Sentences:
    """The sentences that have all of some words."""
    index = served.index
    found = {one.id: one.word for one in (_find(index, typed) for typed in word)}
    numbers = words.sentences_with(index, list(found))
    shown = marked_sentences(index, numbers[rows_of(page)], found)
    return Sentences(list(found.values()), Paging.of(page, len(numbers)), shown)


@views.api.get("/{language}/search")
def search(served: TheLanguage, q: str = "", case: MatchCase = False) -> WordSearch:
    """The words that are spelt so, and the commonest that begin so."""
    index, query = served.index, unquoted(cleaned(q))
    completions = words.words_of(index, words.listed_ids(index, query, case)[:_COMPLETIONS]) if query else []
    return WordSearch(query, words.spellings(index, query, case), completions)


@views.pages.get("/{language}/search")
def search_page(request: Request, served: TheLanguage, q: str = "", case: MatchCase = False) -> Response:
    found = search(served, q, case)
    if not found.query:
        target = link(served.key)
    elif found.exact:
        target = word_link(served.key, min(found.exact, key=lambda one: one.word != found.query).word)
    elif " " in found.query or found.query.endswith("*"):
        target = link(served.key, "concordance", q=found.query, case=case)
    else:
        return render(request, "search.html", data=found)
    return RedirectResponse(target, HTTPStatus.SEE_OTHER)


@views.api.get("/{language}/random")
def random_words(served: TheLanguage) -> list[Word]:
    """Words drawn at random, from all frequency classes alike."""
    return words.random_words(served.index, _RANDOM_WORDS)


@views.pages.get("/{language}/random")
def random_page(served: TheLanguage) -> Response:
    if not (drawn := random_words(served)):
        raise UserError("There are no words to draw from.")
    return RedirectResponse(word_link(served.key, drawn[0].word), HTTPStatus.SEE_OTHER)


@views.get("/{language}", "language.html")
def language(served: TheLanguage) -> LanguagePage:
    """A language's size, its commonest words, and some at random."""
    index, sizes = served.index, served.sizes
    commonest = words.words_of(index, words.listed_ids(index, "", match_case=False)[:_TOP_WORDS])
    counts = sizes.documents, sizes.sentences, sizes.tokens, sizes.types
    return LanguagePage(served.code, served.name, served.home.name, *counts, commonest, random_words(served))


def _find(index: Index, typed: str) -> Word:
    """A corpus that was taken as it is may have words that cleaning would change."""
    query = cleaned(typed)
    if found := words.spellings(index, typed, match_case=True) or words.spellings(index, query, match_case=True):
        return found[0]
    others = " and ".join(f"“{other.word}”" for other in words.spellings(index, query, match_case=False))
    raise not_found(f"The corpus does not have the word “{query}”." + (f" It has {others}." if others else ""))
