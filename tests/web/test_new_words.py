"""First sightings in the viewer, and new and rising words."""

import csv
import gc
import io
import json
import shutil
import weakref

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.corpus.texts import build, rows, write_crawl
from tests.web.monitored import BEFORE, NOW, Writer
from tests.web.parsed import DOCUMENTS, SENTENCES
from tests.web.servers import all_lines, client_of, json_of
from tldcrawl.cli import main
from tldcrawl.corpus.folder import open_corpus
from tldcrawl.corpus.gate import Gate
from tldcrawl.folder.takedowns import Takedowns, add_takedowns
from tldcrawl.search.building import build_indexes
from tldcrawl.search.layout import Attribute, Sightings, index_folder
from tldcrawl.search.newwords import Trend, Trends
from tldcrawl.search.periods import Period, archive_days
from tldcrawl.search.reading import Index
from tldcrawl.search.subcorpus import Filter, Subcorpus

NEW = {"tøkusjónvarp", "streymbátur", "viðmerkingarorð", "dagfestorð", "Hjørleivsdóttir"}


@pytest.fixture(scope="module")
def client(monitored_corpus):
    return client_of(monitored_corpus)


def listed(client, trend="new", **query):
    found = json_of(client, f"/fao/{trend}-words", **query)
    assert not found["message"]
    return {one["word"]: one for one in found["words"]}


def test_only_the_words_that_are_really_new_are_listed(client):
    words = listed(client)
    assert set(words) == NEW
    assert [*words][::4] == ["tøkusjónvarp", "Hjørleivsdóttir"]
    assert [word for word, one in words.items() if one["is_name"]] == ["Hjørleivsdóttir"]
    first = words["tøkusjónvarp"]["first"]
    assert first["keyword"] == "tøkusjónvarp"
    assert [first["source"][name] for name in ("site", "published", "first_seen")] == ["b.fo", "2026-03-04", NOW]


@pytest.mark.parametrize("word", ["stórstavaorð", "teldupostur", "savnsorð", "fornorð", "eftirlivdorð", "ódagfestorð",
                                  "2026-27", "einstaðaorð", "einsøguorð"])  # fmt: skip
def test_a_word_that_only_seems_new_or_rising_is_on_three_sites_of_the_corpus(client, word):
    assert len({line["source"]["site"] for line in all_lines(client, q=word) if line["source"]["date"] == NOW}) >= 3


def test_copies_and_adult_pages_count_as_lines_but_not_as_witnesses(client):
    words = listed(client, min_sites=1)
    doubtful = {word: (one["sites"], one["independent_sites"]) for word, one in words.items() if word not in NEW}
    assert doubtful == {"prentvilllla": (1, 1), "tvístaðaorð": (2, 2), "tíðindastovuorð": (3, 1), "sitatorð": (3, 1),
                        "ruskpostorð": (4, 1)}  # fmt: skip
    assert words["ruskpostorð"]["first"]["source"]["site"] == "a.fo"


def test_a_word_rises_by_pages_on_several_sites(client):
    [word] = listed(client, "rising").values()
    assert [word[name] for name in ("word", "frequency", "sites", "earlier_frequency")] == ["verkfall", 15, 5, 1]
    assert word["rise"] > 15 and word["first"]["source"]["first_seen"] == NOW


@pytest.mark.parametrize("query", ["", "min_sites=1", "site=a.fo,b.fo,c.fo&since=2026-03-05&until=2026"])
def test_each_count_leads_to_as_many_lines(client, query):
    followed = 0
    for trend in ("new", "rising"):
        for link in LexborHTMLParser(client.get(f"/fao/{trend}-words?{query}").text).css("td.number a"):
            assert client.get("/api" + link.attributes["href"]).json()["paging"]["total"] == int(link.text())
            followed += 1
    assert followed > 8


@pytest.mark.parametrize(
    ("wanted", "days"),
    [
        ({"since": NOW}, {NOW}),
        ({"until": "2026-3-8"}, {BEFORE}),
        ({"since": "2026-03", "until": "2026"}, {BEFORE, NOW}),
    ],
)
def test_a_period_has_the_sentences_that_were_first_seen_in_it(client, monitored_corpus, wanted, days):
    corpus = open_corpus(monitored_corpus)
    shown = {row["id"]: row for row in rows(corpus, "documents") if not row["opted_out"]}
    own = [row for row in rows(corpus, "sentences") if row["first_seen"] in days and row["document"] in shown]
    sizes = json_of(client, "/fao", **wanted)
    assert (sizes["sentences"], sizes["documents"]) == (len(own), len({row["document"] for row in own}))
    for word in ("seyðir", "eftirlivdorð", "viðmerkingarorð"):
        having = [row for row in own if word in row["text"][:-1].lower().split()]
        expected = [(shown[row["document"]]["stable_id"], row["first_seen"]) for row in having]
        sources = [line["source"] for line in all_lines(client, q=word, **wanted)]
        assert [(one["stable_id"], one["first_seen"]) for one in sources] == expected
        by_site = json_of(client, "/fao/frequencies", q=word, by="site", **wanted)
        assert by_site["counted"] == len(having)
    assert json_of(client, "/fao/sentences", word="seyðir", **wanted)["paging"]["total"] == sum(
        "seyðir" in row["text"][:-1].split() for row in own
    )


def test_keywords_compare_a_period_with_the_rest_or_with_another(client):
    rest, other = (json_of(client, "/fao/keywords", since=NOW, **more) for more in ({}, {"ref_until": BEFORE}))
    assert rest["rows"] == other["rows"]
    assert rest["tokens"] + rest["reference_tokens"] == json_of(client, "/fao")["tokens"]


def test_a_page_does_not_keep_its_subcorpus_alive(client):
    whole = client.app.state.library.language("fao").text
    part = weakref.ref(whole.narrowed(Filter(site="a.fo")))
    gc.disable()
    try:
        for site in "abc":
            client.get(f"/fao/keywords?site={site}.fo").raise_for_status()
        assert part() is None
    finally:
        gc.enable()


def test_the_wider_context_shows_both_days_and_the_lasting_id(client):
    [line] = [one for one in all_lines(client, q="viðmerkingarorð") if one["source"]["url"].endswith("thread")]
    text = LexborHTMLParser(client.get("/fao/context", params={"position": line["position"]}).text).text()
    assert f"first seen {BEFORE}" in text and f"this sentence first seen {NOW}" in text
    assert f"id {line['source']['stable_id']}" in text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"since": BEFORE}, f"every word would be new. Start the period on {NOW}"),
        ({"until": BEFORE}, "every word would be new"),
        ({"since": "2027"}, f"The corpus has text from {BEFORE} to {NOW}"),
        ({"since": "2026-02-30"}, "is not a date"),
        ({"since": NOW, "until": BEFORE}, "Swap the two"),
        ({"attribute": "lemma"}, "not parsed"),
    ],
)
def test_a_period_that_cannot_be_judged_says_why(client, query, message):
    assert message in json_of(client, "/fao/new-words", **query)["message"]
    assert message in client.get("/fao/rising-words", params=query).text
    assert client.get("/fao/new-words.csv", params=query).status_code == 400


def test_a_corpus_of_one_day_has_no_new_words(odd):
    assert "Run `tldcrawl update`" in json_of(odd, "/fao/new-words")["message"]


def test_a_period_with_no_new_text_says_so(client):
    found = json_of(client, "/fao/new-words", site="u.fo,x.fo", min_sites=1)
    assert not found["words"] and "first crawl" in found["caution"]
    assert not json_of(client, "/fao/rising-words", site="u.fo,x.fo")["words"]


def test_a_first_crawl_that_runs_into_the_period_brings_no_new_words(tmp_path):
    text, days = Writer(), [f"2026-03-{day:02}" for day in range(1, 12)]
    for day in days:
        text.use("savnsorð" if day >= NOW else "", "abc", day)
    text.use("", "def" * 11, days[0])  # crawled in a day, and then updated
    text.use("nýggjorð", "def", days[-1])
    text.use("dagfestorð", "abc", days[-1], published=days[-1])
    text.add("a", days[0], *(thread := text.filler(8)), path="thread")
    text.add("a", days[-1], *thread, text.sentence("viðmerkingarorð"), path="thread")
    corpus, _ = build([write_crawl(tmp_path / "crawl", text.pages)], tmp_path / "corpus")
    build_indexes(corpus)
    assert set(listed(client_of(corpus.folder), since=NOW, min_sites=1)) == {
        "nýggjorð",
        "dagfestorð",
        "viðmerkingarorð",
    }


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        pytest.param({1: 500, 8: 20, 15: 60}, [1], id="weekly updates"),
        pytest.param({1: 500, 4: 20}, [1], id="an early update"),
        pytest.param({1: 500} | dict.fromkeys(range(2, 30), 3), range(1, 8), id="daily updates"),
        pytest.param({1: 2, 2: 900, 3: 700, 4: 30, 5: 4, 9: 10}, range(1, 6), id="a late start and a long tail"),
        pytest.param(dict.fromkeys(range(1, 60, 3), 2), range(1, 60, 3), id="a slow crawl"),
        pytest.param({1: 900, 30: 8, 31: 800, 32: 9, 40: 9}, [1, 30, 31, 32], id="a crawl that was resumed"),
        pytest.param({1: 2, 30: 40, 37: 3}, [1, 30], id="a sample and then a crawl"),
    ],
)
def test_a_crawl_of_an_archive_is_told_from_updates(pages, expected):
    assert sorted(archive_days(pages)) == list(expected)


def test_a_new_lemma_counts_all_its_forms(parsed_corpora):
    index = Index(index_folder(open_corpus(parsed_corpora / "parsed")) / "ind", "ind")
    counts = [sum(token.lemma == "beri" for token in tokens) for _, tokens in SENTENCES]
    old, undated = np.full(len(DOCUMENTS), 739_000), np.zeros(len(DOCUMENTS), int)
    index.sightings = Sightings(old, undated, np.arange(len(DOCUMENTS)), old[0] + 7 * np.sign(counts))
    found = Trends(Period.of(Subcorpus.passing(index, Gate()), Filter()), Trend.NEW, Attribute.LEMMA, 3)
    [word] = found.words(slice(None))
    assert (word.word, word.frequency, word.query) == ("beri", sum(counts), '[lemma="beri"]')
    assert "new only to the corpus" in found.caution


def command(capsys, *words):
    code = main(["corpus", "new-words", *map(str, words)])
    return code, *capsys.readouterr()


@pytest.mark.parametrize("trend", ["new", "rising"])
def test_the_command_gives_what_the_page_does(client, monitored_corpus, capsys, trend):
    asked = [monitored_corpus, "--language", "Faroese", *["--rising"] * (trend == "rising")]
    code, table, summary = command(capsys, *asked, "--format", "csv")
    assert code == 0 and table == client.get(f"/fao/{trend}-words.csv").content.decode()
    assert f"first seen {NOW}" in summary
    records = json.loads(command(capsys, *asked, "--format", "json")[1])
    assert [one["sentence"] for one in records] == [row["sentence"] for row in csv.DictReader(io.StringIO(table))]
    assert [line.split()[0] for line in command(capsys, *asked)[1].splitlines()[1:]] == [*listed(client, trend)]


def test_the_command_refuses_what_it_cannot_use(monitored_corpus, capsys):
    for words, message in (
        (["--since", "9.3.2026"], "not a date"),
        (["--since", "2020"], "every word would be new"),
        (["--language", "isl"], "It has: fao"),
        (["--min-sites", "0"], "too few"),
    ):
        code, out, error = command(capsys, monitored_corpus, *words)
        assert (code, out) == (1, "") and message in error


def test_nothing_withheld_shows(monitored_corpus, tmp_path, capsys):
    copy = shutil.copytree(monitored_corpus, tmp_path / "corpus", ignore=shutil.ignore_patterns(".viewer"))
    assert "loyniorð" in command(capsys, copy, "--include-opt-outs")[1]
    client = client_of(copy)
    add_takedowns(copy, Takedowns(domains=frozenset({"b.fo"})))
    words = listed(client)
    assert set(words) == {"tøkusjónvarp", "dagfestorð", "Hjørleivsdóttir"} and words["tøkusjónvarp"]["sites"] == 4
    for text in (command(capsys, copy, "--min-sites", 1, "--format", "csv")[1], client.get("/fao/new-words").text):
        assert "tøkusjónvarp" in text and "/b.fo" not in text and "loyniorð" not in text
