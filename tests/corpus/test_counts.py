"""Every count against a naive one, with sizes so small that there are many parts, partitions and rounds."""

import math
import random
from collections import defaultdict

import pytest

from tests.corpus import naive
from tests.corpus.texts import FAROESE, build, rows, texts
from tldcrawl.corpus import asis
from tldcrawl.corpus.count import ngrams, similar, tuples, words
from tldcrawl.text.tokens import tokenize


def made_up_lines():
    chance = random.Random(2)
    vocabulary = [f"orð{number}" for number in range(2000)] + ["«", "…", "?", "the"]
    weights = [1 / rank for rank in range(1, 2001)] + [0.2, 0.1, 0.3, 2]
    noise = [" ".join(chance.choices(vocabulary, weights, k=chance.randint(1, 25))) for _ in range(1500)]
    lines = [*FAROESE[:600], *noise, *["ja ja ja ja ja ja"] * 5, " \tkept  as it is ", "write to jon@example.fo"]
    chance.shuffle(lines)
    return lines


LINES = made_up_lines()
SENTENCES = [tokenize(line, "fao") for line in LINES]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counts")
    (folder / "lines.txt").write_text("\n\n".join(LINES), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asis, "PART_TEXT_BYTES", 10_000)
        patch.setattr(words, "_PARTS_PER_PARTITION", 1)
        patch.setattr(tuples, "_SMALL_SHUFFLE_BYTES", 0)
        patch.setattr(tuples, "TEMPORARY_BYTES_PER_TEXT_BYTE", 0.8)
        patch.setattr(tuples, "_TUPLES_AT_ONCE", 9000)
        patch.setattr(tuples, "_IDS_PER_PARTITION", 50_000)
        patch.setattr(tuples, "_PAIRS_IN_MEMORY", 9000)  # so that some partitions are sorted, and some grouped
        patch.setattr(ngrams, "_MOST_FILTER_BYTES", 1000)
        patch.setattr(similar, "_TOKENS_PER_PARTITION", 15_000)
        patch.setattr(similar, "_PAIRS_PER_PARTITION", 3000)
        patch.setattr(similar, "_CONTEXTS_AT_ONCE", 200)
        patch.setattr(similar, "CONTEXTS_OF_EACH_KIND", 6)
        patch.setattr(similar, "WORDS_PER_CONTEXT", 12)
        patch.setattr(similar, "MOST_SIMILAR", 5)
        return build([folder / "lines.txt"], folder / "corpus", as_is="fao", all_counts=True)[0]


@pytest.fixture(scope="module")
def spelled(corpus):
    return {row["id"]: row["word"] for row in rows(corpus, "words")}


def pairs(found, spelled):
    listed = {
        (spelled[row["word_id"]], spelled[row["other_id"]]): (
            row["frequency"],
            row["significance"],
            row["above_chance"],
        )
        for row in found
    }
    assert len(listed) == len(found) > 20
    return listed


@pytest.mark.parametrize(
    ("values", "significance"),
    [((13, 1749, 33, 10000), 8.81), ((4, 519, 8, 10000), 13.03), ((10, 166, 60, 170767), 85.36)],
)
def test_the_reference_gives_leipzigs_values(values, significance):
    assert round(naive.log_likelihood(*values), 2) == significance


def test_the_work_was_split(corpus):
    for table in ("sentences", "sentence_cooccurrences", "positional_cooccurrences", "similar_words"):
        assert len(corpus.tables("fao").files(table)) > 1


def test_as_is_changes_and_drops_nothing(corpus, spelled):
    assert texts(corpus) == LINES
    assert [row["tokens"] for row in rows(corpus, "tokens")] == SENTENCES
    assert [[spelled[number] for number in row["word_ids"]] for row in rows(corpus, "word_ids")] == SENTENCES


def test_words(corpus):
    found, frequencies = {row["word"]: row for row in rows(corpus, "words")}, naive.words(SENTENCES)
    assert {word: row["frequency"] for word, row in found.items()} == frequencies
    assert {word: row["sentences"] for word, row in found.items()} == naive.words(map(set, SENTENCES))
    assert [found[mark]["id"] for mark in ".?«…"] == [14, 21, 33, 34]
    ranked = sorted(set(frequencies) - set(".?«…"), key=lambda word: (-frequencies[word], word))
    for rank, word in enumerate(ranked, 1):
        frequency_class = round(math.log2(frequencies[ranked[0]] / frequencies[word]))
        assert [found[word][name] for name in ("id", "rank", "frequency_class")] == [100 + rank, rank, frequency_class]


def test_ngrams(corpus, spelled):
    found = rows(corpus, "ngrams")
    expected = naive.ngrams(SENTENCES, 2)
    assert sorted((tuple(row["ngram"].split(" ")), row["frequency"]) for row in found) == sorted(expected.items())
    assert all(row["ngram"].split(" ") == [spelled[number] for number in row["word_ids"]] for row in found)
    assert all(row["n"] == len(row["word_ids"]) for row in found)


def test_sentence_cooccurrences(corpus, spelled):
    assert pairs(rows(corpus, "sentence_cooccurrences"), spelled) == naive.sentence_cooccurrences(SENTENCES)


def test_neighbour_cooccurrences(corpus, spelled):
    assert pairs(rows(corpus, "neighbour_cooccurrences"), spelled) == naive.cooccurrences_at(SENTENCES, 1)


@pytest.mark.parametrize("distance", range(1, 6))
def test_positional_cooccurrences(corpus, spelled, distance):
    found = [row for row in rows(corpus, "positional_cooccurrences") if row["distance"] == distance]
    assert pairs(found, spelled) == naive.cooccurrences_at(SENTENCES, distance)


def test_similar_words(corpus, spelled):
    ids, found = {word: number for number, word in spelled.items()}, defaultdict(list)
    for row in rows(corpus, "similar_words"):
        found[row["word_id"]].append((row["other_id"], row["shared"], row["similarity"]))
        assert row["rank"] == len(found[row["word_id"]])
    assert found == naive.similar_words(SENTENCES, ids, 6, 12, 5)
    assert spelled[found[ids["Tórshavn"]][0][0]] == "Klaksvík"


@pytest.mark.parametrize("text", ["orð", "?", "a a a a\n" * 4])
def test_the_smallest_texts(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    corpus, _ = build([tmp_path / "a.txt"], tmp_path / "corpus", as_is="fao", all_counts=True)
    assert [(row["word"], row["frequency"]) for row in rows(corpus, "words")] == [*naive.words([text.split()]).items()]
