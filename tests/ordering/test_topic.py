"""Topic files, words in any script, and the models that workers share."""

import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ordering.webs import TOPICS, Words, write_tree
from tldcrawl.errors import UserError
from tldcrawl.ordering.matcher import TopicMatcher
from tldcrawl.ordering.memory import MemoryStore
from tldcrawl.ordering.shared import SharedCounts, SharedWeights
from tldcrawl.ordering.topic import Example, Topic, read_topic
from tldcrawl.text.terms import hashes, word_hashes, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fótbóltur, 2026: «ÍSLAND»!", "fótbóltur ísland"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("足球比赛。猫", "足球 球比 比赛 猫"),
        ("berita_olahraga-terkini", "berita olahraga terkini"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@given(st.text(st.characters(exclude_categories=())) | st.text(st.characters(codec="ascii")))
def test_the_quick_hashes_of_any_text_are_those_of_its_words(text):
    assert word_hashes(text) == hashes(words(text))
    assert words(f"{text} é") == [*words(text), "é"]  # which ASCII text finds in a quicker way


@pytest.mark.parametrize(
    "saved",
    [
        "\ufefffótbóltur\r\n\r\nmál\r\n".encode(),
        "FÓTBÓLTUR; Mál".encode("utf-16"),
        '"fótbóltur","mál"'.encode("cp1252"),
        unicodedata.normalize("NFD", "fótbóltur\tmál").encode(),
    ],
)
def test_keywords_as_people_save_them(saved, tmp_path):
    (tmp_path / "topic.txt").write_bytes(saved)
    topic = read_topic(tmp_path / "topic.txt")
    assert (words(topic.text), topic.is_keywords) == (["fótbóltur", "mál"], True)


def test_a_tree_wants_its_marked_categories_or_else_all(tmp_path):
    tree = write_tree(tmp_path, {"sport/ball": "goal", "food": "soup"})
    (tree / ".DS_Store").write_bytes(bytes(100))
    assert words(read_topic(tree).text) == ["soup", "goal"]
    (tree / "sport").rename(tree / "+sport")
    assert words(read_topic(tree).text) == ["goal"]


@pytest.mark.parametrize(
    ("saved", "fault"), [(None, "does not exist"), (b"1, 2\n", "no words"), (b"%PDF-1", "plain text")]
)
def test_a_useless_topic_is_refused(saved, fault, tmp_path):
    if saved:
        (tmp_path / "topic").write_bytes(saved)
    with pytest.raises(UserError, match=fault):
        read_topic(tmp_path / "topic")


def test_the_matcher_tells_the_topic_from_its_language_even_after_a_long_run_on_topic():
    text = Words()
    matcher = TopicMatcher(Topic((Example((), text(400, "fao", "law")),)), MemoryStore())
    for n in range(300):
        language = "fao" if n % 5 == 0 else "dan"
        matcher.learn(text(150, language, TOPICS[n // 5 % 5]).split(), language)
    for _ in range(500):
        matcher.learn(text(150, "fao", "law").split(), "fao")

    def passed(language, topic):
        return sum(matcher.relevance(text(150, language, topic).split(), language) > 0.5 for _ in range(50))

    assert passed("fao", "law") >= 45
    assert passed("fao", "food") + passed("dan", "law") <= 2


@pytest.mark.parametrize(("kind", "merged"), [(SharedCounts, [6, 2, 4]), (SharedWeights, [3, 2, 4])])
def test_counts_add_up_and_weights_average(kind, merged):
    store = MemoryStore()
    one, other = kind(store, "model", 3), kind(store, "model", 3)
    one.values += [2, 2, 0]
    other.values += [4, 0, 4]
    for worker in (one, other, one):
        worker.merge()
    assert one.values.tolist() == other.values.tolist() == kind(store, "model", 3).values.tolist() == merged


def test_a_newer_model_is_refused():
    store = MemoryStore()
    store.put("models", {"model": b"\x02\0\0\0" + bytes(12)})
    with pytest.raises(UserError, match="newer tldcrawl"):
        SharedCounts(store, "model", 3)


def test_the_anchors_of_a_page_with_no_language_are_weighed_in_the_topics():
    text = Words()
    matcher = TopicMatcher(Topic((Example((), text(400, "fao", "law")),)), MemoryStore())
    for n in range(50):
        matcher.learn(text(150, "fao", TOPICS[n % 5]).split(), "fao")
    anchor = text(6, "fao").split()
    assert matcher.similarity(anchor, "und") == matcher.similarity(anchor, "fao") > 0


def test_a_topic_is_limited_by_its_unpacked_size(tmp_path):
    (tmp_path / "topic.gz").write_bytes(gzip.compress(b"word\n" * 200_000) * 21)
    with pytest.raises(UserError, match="over 20 MB"):
        read_topic(tmp_path / "topic.gz")
