"""Subcorpora, frequencies, collocations, keywords and word sketches, against naive counts."""

import csv
import gc
import html
import io
import math
import re
import weakref
from collections import Counter

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.web.parsed import SENTENCES, Token, build_parsed
from tests.web.servers import all_lines, client_of, json_of
from tldcrawl import urls
from tldcrawl.search import collocations, frequencies, ngrams, sketches
from tldcrawl.search.layout import Facet
from tldcrawl.search.subcorpus import Filter


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (collocations, frequencies, sketches):
        monkeypatch.setattr(module, "_HITS_AT_ONCE", 64)
    monkeypatch.setattr(ngrams, "_TOKENS_PER_PASS", 200)


def tokens_of(is_wanted=bool):
    return [token for document, tokens in SENTENCES if is_wanted(document) for token in tokens]


def total(client, **query):
    return json_of(client, "/ind/concordance", **query)["paging"]["total"]


@pytest.mark.parametrize(
    ("wanted", "pages"),
    [
        ({"site": "beta.id"}, "236"),
        ({"site": "news.beta.id"}, "3"),
        ({"site": "www.beta.id"}, "2"),
        ({"site": "https://WWW.alpha.id/x, føroyar.fo"}, "145"),
        ({"genre": "Article"}, "135"),
        ({"genre": "forum,unknown"}, "24"),
        ({"topic": "health", "year": "2021"}, "2"),
        ({"topic": "1"}, "1"),
        ({"topic": "10: anak, health"}, "256"),
        ({"year": "2020-"}, "235"),
        ({"year": "2019–2021"}, "1236"),
        ({"year": "unknown"}, "4"),
        ({"year": "1999"}, ""),
        ({"quality": "0,7"}, "135"),
    ],
)
def test_a_filter_chooses_its_documents(parsed, wanted, pages):
    tokens = tokens_of(lambda document: document["url"][-1] in pages)
    lines = all_lines(parsed, "ind", q="dan", **wanted)
    assert {line["source"]["url"][-1] for line in lines} == set(pages)
    assert len(lines) == sum(token.word == "dan" for token in tokens)
    assert json_of(parsed, "/ind", **wanted)["tokens"] == len(tokens)
    listed = [(one["word"], one["frequency"]) for one in json_of(parsed, "/ind/words", **wanted)["words"]]
    assert dict(listed) == Counter(token.word for token in tokens if token.word[0].isalpha())
    assert listed == sorted(listed, key=lambda one: -one[1])


def test_an_example_shows_the_date_that_the_filter_goes_by(parsed):
    def days(year):
        return set(re.findall(r"<time[^>]*>([^<]*)", parsed.get("/ind/words/dan", params={"year": year}).text))

    assert days("2022") == {"2022-12-31"}
    assert [day.split()[0] for day in days("unknown")] == ["captured"]
    assert {line["source"]["published"] for line in all_lines(parsed, "ind", q="dan", year="2022")} == {"2022-12-31"}


@pytest.mark.parametrize("by", list(Facet))
def test_each_part_of_a_really_built_corpus_leads_to_as_many_lines(viewer, parsed, by):
    for client, path, query in ((viewer, "/fao", "og"), (parsed, "/ind", "dan")):
        page = LexborHTMLParser(client.get(f"{path}/frequencies", params={"q": query, "by": by}).text)
        rows = [row for row in page.css("#found tbody tr") if row.css_first("a")]
        for row in rows:
            found = client.get("/api" + row.css_first("a").attributes["href"]).json()
            assert found["paging"]["total"] == int(row.css("td")[1].text())
    assert rows and json_of(viewer, "/fao", genre="article", quality="0.01")["tokens"]


@pytest.mark.parametrize("wanted", [{"year": "1999"}, {"site": "news.beta.id"}])
def test_every_page_takes_a_filter_and_its_links_keep_it(parsed, wanted):
    [(name, value)] = wanted.items()
    for path in ("", "/words", "/ngrams", "/concordance", "/frequencies", "/collocations", "/keywords", "/sketch",
                 "/words/dan", "/graph", "/positions", "/sentences"):  # fmt: skip
        page = parsed.get(f"/ind{path}", params={"q": "dan", "word": "dan", "lemma": "dan"} | wanted)
        assert page.status_code in ((200, 404) if name == "year" else (200,)), path
        links = re.findall(r'href="(/ind@parsed/(?:words|concordance|sentences|sketch)[^"]*)', page.text)
        assert links and all(f"{name}=" in link for link in links), path
        assert f'name="{name}" value="{value}"' in page.text


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"site": "eta.id"}, "no text from"),
        ({"genre": "poem"}, "The corpus has: article, forum, product"),
        ({"year": "last"}, "is not a year"),
        ({"quality": "70"}, "from 0 to 1"),
    ],
)
def test_a_wrong_filter_gets_a_message_and_can_be_changed(parsed, wanted, message):
    page = parsed.get("/ind/words", params=wanted)
    assert page.status_code == 400 and message in page.text and 'aria-label="Subcorpus"' in page.text


def test_a_subcorpus_is_shown_as_if_it_had_been_built_by_itself(parsed):
    def plain(found):
        """Ids follow each corpus's frequencies, and so do ties."""
        if isinstance(found, dict):
            its_own = "id", "rank", "similar_words", "stable_id"
            return {key: plain(value) for key, value in found.items() if key not in its_own}
        return sorted(map(plain, found), key=str) if isinstance(found, list) else found

    for path, query in (("words/ikan", {}), ("positions", {"word": "dan"}), ("ngrams", {"n": 3, "punctuation": True})):
        own, built = (json_of(parsed, f"/{key}/{path}", topic=topic, **query) for key, topic in _SPORTS)
        for found in (own, built):
            found.get("graph", {}).pop("edges", None)
        assert plain(own) == plain(built)
    assert own["ngrams"] and own["paging"]["pages"] == 1


_SPORTS = (("ind@parsed", "sports"), ("ind@sports", ""))


def test_each_edge_of_a_subcorpus_leads_to_as_many_sentences(parsed):
    words = [one["word"] for one in json_of(parsed, "/ind/words")["words"]]
    edges = [edge for word in words for edge in json_of(parsed, "/ind/graph", word=word, year="2019-")["edges"]]
    for edge in edges[:5]:
        found = json_of(parsed, "/ind/sentences", word=[edge["one"], edge["other"]], year="2019-")
        assert found["paging"]["total"] == edge["frequency"]
    assert edges


@pytest.mark.parametrize("by", ["word", "lc", "lemma", "tag"])
def test_frequencies_of_forms(parsed, by):
    query = '[word="dan"] []{1,2}'
    expected = Counter(
        " ".join(getattr(token, by) for token in tokens[start : start + width])
        for _, tokens in SENTENCES
        for width in (2, 3)
        for start in range(len(tokens) - width + 1)
        if tokens[start].word == "dan"
    )
    download = parsed.get("/ind/frequencies.csv", params={"q": query, "by": by}).content.decode("utf-8-sig")
    rows = [(row[by], int(row["frequency"])) for row in csv.DictReader(io.StringIO(download))]
    assert dict(rows) == expected and rows == sorted(rows, key=lambda row: -row[1])
    for form, count in rows[:3]:
        assert total(parsed, q=query, attribute=by, form=form) == count


@pytest.mark.parametrize(
    ("by", "value"),
    [("site", lambda one: urls.domain(one["url"])), ("year", lambda one: one["published"][:4] or "unknown")],
)
def test_frequencies_by_site_and_year_are_also_on_a_words_page(parsed, by, value):
    sizes = Counter(value(document) for document, tokens in SENTENCES for _ in tokens)
    counts = Counter(value(document) for document, tokens in SENTENCES for token in tokens if token.word == "dan")
    rows = json_of(parsed, "/ind/frequencies", q="dan", by=by)["rows"]
    assert {row["value"]: (row["frequency"], row["tokens"], row["per_million"]) for row in rows} == {
        key: (counts[key], size, round(1e6 * counts[key] / size, 2)) for key, size in sizes.items()
    }
    usage = json_of(parsed, "/ind/words/dan")["usage"]
    assert usage[f"{by}s"] == rows
    if by == "site":
        deviation = sum(abs(counts[key] / counts.total() - size / sizes.total()) for key, size in sizes.items()) / 2
        assert usage["dispersion"] == pytest.approx(deviation, abs=1e-3)


@pytest.mark.parametrize(("attribute", "left", "right", "genre"), [("word", 3, 3, ""), ("lemma", 0, 2, "article")])
def test_collocations(parsed, attribute, left, right, genre):
    sentences = [tokens for document, tokens in SENTENCES if genre in ("", document["genre"])]
    alone = Counter(getattr(token, attribute) for tokens in sentences for token in tokens)
    windows = [
        {getattr(other, attribute) for other in tokens[max(0, n - left) : n] + tokens[n + 1 : n + 1 + right]}
        for tokens in sentences
        for n, token in enumerate(tokens)
        if token.lemma == "makan"
    ]
    together = Counter(value for window in windows for value in window if value[0].isalpha())
    query = {"q": '[lemma="makan"]', "attribute": attribute, "left": left, "right": right, "genre": genre}
    rows = json_of(parsed, "/ind/collocations", **query)["rows"]
    assert {row["collocate"]: row["frequency"] for row in rows} == {k: n for k, n in together.items() if n >= 3}
    for row in rows:
        both, other = together[row["collocate"]], alone[row["collocate"]]
        chance = len(windows) * other / alone.total()
        scores = (
            14 + math.log2(2 * both / (len(windows) + other)),
            math.log2(both / chance),
            (both - chance) / both**0.5,
        )
        assert (row["log_dice"], row["mi"], row["t_score"]) == pytest.approx(scores, abs=0.006)
        assert total(parsed, near=row["collocate"], **query) == both
    assert rows == sorted(rows, key=lambda row: -row["log_dice"])


def test_a_sample_is_of_the_whole_and_the_same_each_time(parsed):
    every = [line["position"] for line in all_lines(parsed, "ind", q="*kan")]
    one, again, other = (
        [line["position"] for line in all_lines(parsed, "ind", q="*kan", sample=60, seed=seed)] for seed in (1, 1, 2)
    )
    assert one == again != other and len(set(one)) == 60 and set(one) < set(every) and one[-1] > every[len(every) // 2]
    assert sum(row["frequency"] for row in json_of(parsed, "/ind/frequencies", q="*kan", sample=60)["rows"]) == 60


def test_wider_context_stays_in_its_document(parsed):
    texts = [" ".join(token.word for token in tokens) for _, tokens in SENTENCES]
    line = json_of(parsed, "/ind/concordance", q="<s> []", syntax="cql", site="news.beta.id")["lines"][1]
    found = json_of(parsed, "/ind/context", position=line["position"], width=line["width"])
    assert (found["before"], found["line"], found["after"]) == (texts[120:121], line, texts[122:125])
    assert found["document"].pop("first_seen") == line["source"]["date"]
    assert found["document"] == {"published": "2021-01-02", "genre": "article", "topic": "sports", "quality": "0.70"}
    for place in ({"position": 10**12}, {"position": line["position"] - 1}, {"width": 50}):
        assert parsed.get("/ind/context", params=place).status_code == 400


@pytest.mark.parametrize(
    ("query", "is_reference"),
    [
        ({}, lambda document: document["genre"] != "forum"),
        ({"ref_year": "2019"}, lambda document: document["published"].startswith("2019")),
        ({"reference": "ind@parsed"}, bool),
        ({"reference": "ind@sports"}, lambda document: document["topic"] == "sports"),
    ],
)
def test_keywords(parsed, query, is_reference):
    focus = Counter(token.lc for token in tokens_of(lambda document: document["genre"] == "forum"))
    reference = Counter(token.lc for token in tokens_of(is_reference))
    rows = json_of(parsed, "/ind/keywords", genre="forum", smoothing=100, **query)["rows"]
    expected = {
        word: (1e6 * count / focus.total() + 100) / (1e6 * reference[word] / reference.total() + 100)
        for word, count in focus.items()
        if count >= 3 and word[0].isalpha()
    }
    assert {row["keyword"]: row["score"] for row in rows} == pytest.approx(expected, abs=0.006)
    assert [row["keyword"] for row in rows] == sorted(expected, key=lambda word: -expected[word])
    assert rows[0]["log_likelihood"] > 0 > rows[-1]["log_likelihood"]


def test_keywords_need_two_different_texts(parsed):
    assert "Choose a subcorpus" in json_of(parsed, "/ind/keywords")["message"]
    assert "reference has no text" in json_of(parsed, "/ind/keywords", ref_year="1999")["message"]


def test_a_word_sketch_has_heads_and_dependents(parsed):
    triples, alone = Counter(), Counter(token.lemma for token in tokens_of())
    for _, tokens in SENTENCES:
        for place, token in enumerate(tokens, 1):
            if (token.lemma, token.tag) == ("makan", "VERB"):
                own = {(other.relation, other.lemma) for other in tokens if other.head == place}
                triples.update(
                    own | ({(f"{token.relation}_of", tokens[token.head - 1].lemma)} if token.head else set())
                )
    found = json_of(parsed, "/ind/sketch", lemma="DIMAKAN", tag="verb", most=100)
    listed = {(one["relation"], word["lemma"]): (one, word) for one in found["relations"] for word in one["collocates"]}
    assert set(listed) == {key for key, count in triples.items() if count >= 2 and not key[0].startswith("punct")}
    for (relation, lemma), (one, word) in listed.items():
        count, in_relation = triples[relation, lemma], sum(n for key, n in triples.items() if key[0] == relation)
        assert (word["frequency"], one["frequency"]) == (count, in_relation)
        assert word["log_dice"] == pytest.approx(14 + math.log2(2 * count / (in_relation + alone[lemma])), abs=0.006)
        assert total(parsed, q='[lemma="makan" & tag="VERB"]', relation=relation, near=lemma) == count
    assert "no lemma or word" in json_of(parsed, "/ind/sketch", lemma="absent")["message"]


def test_a_sketch_takes_a_words_commonest_lemma_and_names_the_others(tmp_path):
    tokens = [Token("pemerintah", lemma, "NOUN", 0, "root") for lemma in ("perintah", "pemerintah", "perintah")]
    client = client_of(build_parsed(tmp_path, [(SENTENCES[0][0], tokens)]))
    found = json_of(client, "/ind/sketch", lemma="pemerintah")
    assert (found["lemma"], found["frequency"], found["other_lemmas"]) == ("perintah", 2, {"pemerintah": 1})
    assert 'sketch?lemma=pemerintah&amp;exact=true"' in client.get("/ind/sketch?lemma=pemerintah").text
    assert json_of(client, "/ind/sketch", lemma="pemerintah", exact=True)["frequency"] == 1


def test_lists_take_wildcards_and_phrases(parsed, odd):
    assert [one["word"] for one in json_of(parsed, "/ind/words", prefix="me*ikan")["words"]] == ["memberikan"]

    def words_in(**query):
        return {word for one in json_of(parsed, "/ind/ngrams", **query)["ngrams"] for word in one["ngram"].split()}

    assert {"ikan", "IKAN"} <= words_in(word="Ikan") and not words_in(word="Ikan", case=True)
    found = json_of(odd, "/fao/ngrams", n=4, word="<script>")["ngrams"]
    assert found and all("< script >" in one["ngram"] for one in found)


def test_each_ngram_leads_to_as_many_lines(parsed):
    page = parsed.get("/ind/ngrams", params={"n": 2, "word": '"'}).text
    links = re.findall(r'href="(/ind@parsed/concordance\?[^"]+)".*\s*<td class="number">(\d+)', page)
    assert len(links) > 10
    for link, count in links:
        assert parsed.get(f"/api{html.unescape(link)}").json()["paging"]["total"] == int(count)


def test_a_subcorpus_that_is_not_remembered_is_freed_at_once(parsed):
    whole = parsed.app.state.library.language("ind").text
    gc.disable()
    try:
        parts = [weakref.ref(whole.narrowed(Filter(year=f"{year}-"))) for year in range(2000, 2005)]
        assert [part() is None for part in parts] == [True, True, True, False, False]
    finally:
        gc.enable()
