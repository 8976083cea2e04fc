import csv
import gzip
import re
import tarfile
from collections import Counter, defaultdict

import pytest
import yaml

from tests.corpus import naive
from tests.corpus.texts import FAROESE, SWAHILI, build, contents, export, page, prose, write_crawl
from tldcrawl.corpus.export.streams import _vertical_sentence
from tldcrawl.corpus.folder import stable_id
from tldcrawl.errors import UserError
from tldcrawl.folder.log import fetch_line
from tldcrawl.folder.takedowns import Takedowns, add_takedowns
from tldcrawl.records import Fetch, Flag, Outcome
from tldcrawl.text.tokens import tokenize

ODD = 'Hann segði, at "tvey < trý & fýra" er rætt, men hon skrivaði \\ á talvuna í gjár.'
FORMULA = "-Eg havi ongantíð sæð so nógvar seyðir í haganum fyrr."
TITLE = '=cmd|"><script>alert(1)</script> & \\'
PUBLIC = [*FAROESE[:200], ODD, FORMULA]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """One page opted out, and one was forgotten after the build."""
    folder = tmp_path_factory.mktemp("exports")
    pages = [
        *(page(f"http://{'big' if n < 16 else n}.fo/{n}", prose(10 * n, 5), prose(10 * n + 5, 5)) for n in range(20)),
        page("http://odd.fo/?a=1&b='2'", ODD, FORMULA, title=TITLE),
        page("http://private.fo/", prose(300, 10), flags=(Flag.TDM_RESERVED,)),
        page("http://gone.fo/", prose(400, 10)),
        page("http://a.ke/", *SWAHILI, language="swh"),
    ]
    crawl = write_crawl(folder / "crawl", pages)
    image = Fetch("http://big.fo/a.png", Outcome.ANSWERED, 0, 1, status=200, size_bytes=880_000)
    (crawl / "log").mkdir()
    (crawl / "log/a.jsonl.gz").write_bytes(gzip.compress(fetch_line(image)))
    corpus, _ = build([crawl], folder / "corpus", all_counts=True)
    add_takedowns(crawl, Takedowns(urls=frozenset({"http://gone.fo/"})))
    return corpus


def table(files, name):
    return [line.split("\t") for line in files[f"-{name}.txt"].read_text(encoding="utf-8").splitlines()]


def lines(corpus, out, **options):
    return export(corpus, out, "text", languages=("fao",), **options)[".txt"].read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("sizes", [(), (120,)])
def test_a_leipzig_package_adds_up(corpus, tmp_path, sizes):
    files = export(corpus, tmp_path, "leipzig", languages=("fao",), sizes=sizes, tar=True)
    size = sizes[0] if sizes else len(PUBLIC)
    name, numbered = f"fao-fo_web_2026_{size}", table(files, "sentences")
    assert [int(number) for number, _ in numbered] == [*range(1, size + 1)]
    assert [text for _, text in numbered] == sorted({text for _, text in numbered} & set(PUBLIC))

    sentences = [tokenize(text, "fao") for _, text in numbered]
    spelled = {number: word for number, word, _ in table(files, "words")}
    assert {word: int(count) for _, word, count in table(files, "words")} == naive.words(sentences)
    assert spelled["14"] == "."
    indexed = sorted((int(s), int(place), spelled[word]) for word, s, place in table(files, "inv_w"))
    assert indexed == [(s, *token) for s, tokens in enumerate(sentences, 1) for token in enumerate(tokens)]
    for kind, pairs in (
        ("co_s", naive.sentence_cooccurrences(sentences)),
        ("co_n", naive.cooccurrences_at(sentences, 1)),
    ):
        listed = sorted((spelled[a], spelled[b], k, score) for a, b, k, score in table(files, kind))
        assert listed == sorted((a, b, str(k), f"{score:.2f}") for (a, b), (k, score, _) in pairs.items())

    sources = {number: (url, day) for number, url, day in table(files, "sources")}
    source_of = {int(sentence): sources[source] for source, sentence in table(files, "inv_so")}
    assert set(source_of.values()) == set(sources.values())
    for number, (_, text) in enumerate(numbered, 1):
        assert source_of[number][0].endswith(
            f"/{FAROESE.index(text) // 10}" if text in FAROESE else "'2'".replace("'", "%27")
        )
    assert {day for _, day in sources.values()} == {"2026-01-31"}
    totals = {"SENTENCES": size, "SOURCES": len(sources), "WORD_TOKENS": len(indexed), "WORD_TYPES": len(spelled)}
    assert {key: int(value) for _, key, value in table(files, "meta")} == totals
    loaded = re.findall("INFILE '(.*)' INTO", files["-import.sql"].read_text())
    assert len(loaded) == 7
    assert all((tmp_path / name / file).is_file() for file in loaded)
    with tarfile.open(tmp_path / f"{name}.tar.gz") as tar:
        assert len(tar.getnames()) == 1 + len(files) == 11
    assert sorted(path.name for path in tmp_path.iterdir()) == [name, f"{name}.tar.gz"]


def test_a_page_forgotten_after_the_build_stays_out_even_with_the_opt_outs(corpus, tmp_path):
    assert lines(corpus, tmp_path / "a") == PUBLIC
    assert lines(corpus, tmp_path / "b", include_opt_outs=True) == PUBLIC + FAROESE[300:310]


def test_samples_are_random_repeatable_and_nested(corpus, tmp_path):
    small, again, large = (lines(corpus, tmp_path / str(n), sizes=(size,)) for n, size in enumerate((30, 30, 100)))
    assert small == again != PUBLIC[:30]
    assert set(small) < set(large)


def test_a_cap_for_each_site(corpus, tmp_path):
    sites = Counter(max(15, PUBLIC.index(line) // 10) for line in lines(corpus, tmp_path, max_per_domain=4))
    assert sites == {15: 4, 16: 4, 17: 4, 18: 4, 19: 4, 20: 2}


def test_a_sample_is_never_padded(corpus, tmp_path):
    with pytest.raises(UserError, match="has 202 sentences to draw from, not 10,000"):
        lines(corpus, tmp_path, sizes=(10_000,))
    assert not list(tmp_path.iterdir())
    export(corpus, tmp_path, "text", sizes=(2, 100, 10_000), sizes_that_fit=True)
    names = ["fao-fo_web_2026_100-text", "fao-fo_web_2026_2-text", "swh-ke_web_2026_2-text"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names


def test_csv_is_counted_again_and_holds_no_formula(corpus, tmp_path):
    found = {}
    for name, path in export(corpus, tmp_path, "csv", languages=("fao",)).items():
        with path.open(encoding="utf-8-sig", newline="") as file:
            found[name[1:-4]] = list(csv.DictReader(file))
    assert len(found) == 8
    assert all(found.values())
    assert [row["sentence"] for row in found["sentences"]] == [*PUBLIC[:-1], f"'{FORMULA}"]
    assert found["documents"][-1]["title"] == f"'{TITLE}"
    sentences = [tokenize(text, "fao") for text in PUBLIC]
    assert {row["word"].lstrip("'"): int(row["frequency"]) for row in found["words"]} == naive.words(sentences)
    assert {tuple(row["ngram"].split()): int(row["frequency"]) for row in found["ngrams"]} == naive.ngrams(sentences, 2)


def read_vertical(text):
    """Each document's attributes and each sentence's text, by the rules of Manatee's encodevert."""
    documents, sentences = [], []
    for line in text.splitlines():
        if not (tag := re.fullmatch(r"<(/?(?:doc|p|s|g))(?: +(.*))?/?>[ \t]*", line)):
            sentences[-1] += f"{line} "
        elif tag[1] == "doc":
            pairs = re.findall(r'(\w+)="((?:\\["\\]|[^"])*)"', tag[2])
            documents.append({name: re.sub(r'\\(["\\])', r"\1", value) for name, value in pairs})
        elif tag[1] == "s":
            sentences.append("")
        elif tag[1] in ("g", "/s"):
            sentences[-1] = sentences[-1].rstrip()
    return documents, sentences


def test_no_token_of_a_vertical_becomes_a_tag():
    tokens = ["</s>", "<doc>", "<", "AT&T"]
    vertical = _vertical_sentence({"text": " ".join(tokens), "tokens": tokens, "lemmas": None})
    assert read_vertical(vertical) == ([], ["&lt;/s> &lt;doc> < AT&T"])


def test_a_vertical_gives_its_text_back(corpus, tmp_path):
    files = export(corpus, tmp_path, "vertical", languages=("fao",))
    text = files[".vert"].read_text(encoding="utf-8")
    documents, sentences = read_vertical(text)
    assert sentences == PUBLIC
    assert (len(documents), text.partition("</doc>")[0].count("<p>"), documents[-1]["title"]) == (21, 2, TITLE)
    assert documents[-1]["url"].startswith("http://odd.fo/?a=1&b=")
    registry = files[""].read_text(encoding="utf-8")
    assert f'VERTICAL "{files[".vert"].resolve()}"' in registry
    assert re.findall(r"STRUCTURE (\w+)", registry) == ["doc", "p", "s", "g"]
    assert re.findall(r"ATTRIBUTE (\w+)", registry) == ["word", *documents[0]]


def test_conllu_gives_its_text_back(corpus, tmp_path):
    text = export(corpus, tmp_path, "conllu", languages=("fao",))[".conllu"].read_text(encoding="utf-8")
    assert re.findall("# text = (.*)", text) == PUBLIC
    rebuilt = defaultdict(str)
    for number, block in enumerate(text.split("\n\n")):
        for row in (line.split("\t") for line in block.splitlines() if not line.startswith("#")):
            assert len(row) == 10
            rebuilt[number] += row[1] + ("" if row[9] == "SpaceAfter=No" else " ")
    assert [sentence.strip() for sentence in rebuilt.values()] == PUBLIC


def test_the_datasets_library_loads_the_dataset(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    import datasets

    out = tmp_path / "dataset"
    for language in ("swh", "fao"):
        export(corpus, out, "huggingface", languages=(language,))
    head = yaml.safe_load((out / "README.md").read_text(encoding="utf-8").split("---")[1])
    assert [config["config_name"] for config in head["configs"]] == ["fao_Latn", "swh_Latn"]
    faroese = datasets.load_dataset(str(out), "fao_Latn", split="train", cache_dir=str(tmp_path / "cache"))
    assert " ".join(faroese["text"]).split() == " ".join(PUBLIC).split()
    assert faroese[0] | {"text": "", "url": "", "topic": ""} == {
        "text": "",
        "url": "",
        "id": "id of http://big.fo/0",
        "dump": "crawl",
        "date": "2026-01-31T12:00:00Z",
        "file_path": None,
        "language": "fao",
        "language_score": 1.0,
        "language_script": "Latn",
        "minhash_cluster_size": 1,
        "opt_outs": [],
        "title": "",
        **dict.fromkeys(("truncated", "routed", "gaps"), False),
        **dict.fromkeys(("published", "license", "genre", "topic", "found_topic"), ""),
        "quality": None,
        "adult": False,
        "stable_id": stable_id("http://big.fo/0", "fao"),
        "first_seen": "2026-01-31",
    }


def test_a_different_sample_of_the_same_name_is_set_aside_and_the_users_files_stay(corpus, tmp_path):
    first = export(corpus, tmp_path, "text", languages=("fao",), sizes=(4,))[".txt"]
    (first.parent / "notes.md").write_text("Mine")
    before = contents(first.parent)
    export(corpus, tmp_path, "text", languages=("fao",), sizes=(4,))
    assert [*tmp_path.iterdir()] == [first.parent] and contents(first.parent) == before
    export(corpus, tmp_path, "text", languages=("fao",), sizes=(4,), max_per_domain=2, include_opt_outs=True)
    assert contents(tmp_path / f"{first.parent.name}.1") == before
    assert first.read_bytes() != before[first.name]


def test_someone_elses_readme_is_not_overwritten(corpus, tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(UserError, match="would be lost"):
        export(corpus, tmp_path, "huggingface")
    assert contents(tmp_path) == {"README.md": b"Mine"}


def test_an_as_is_line_with_a_tab_stays_one_field(tmp_path):
    (tmp_path / "a.txt").write_text('1\t"eitt\u2028orð"\n' * 1000, encoding="utf-8")
    corpus, _ = build([tmp_path / "a.txt"], tmp_path / "corpus", as_is="fao")
    files = export(corpus, tmp_path / "out", "leipzig")
    assert re.fullmatch(r"fao_web_\d{4}_1K", files["-words.txt"].parent.name)
    assert table(files, "sentences") == [[str(number), '1 "eitt orð"'] for number in range(1, 1001)]


def test_the_report(corpus):
    report = corpus.report.read_text(encoding="utf-8")
    for wanted in (
        "Faroese",
        "Swahili",
        "their main text",
        "sentences kept",
        "big.fo",
        "Zipf",
        "tdm-reserved",
        SWAHILI[0],
    ):
        assert wanted in report
    text = " ".join(re.sub("<[^>]*>", " ", report).split())
    assert "responses fetched 25 1 MB 100.0% pages, as served 24 120 kB 12.0%" in text
    assert report.count("data:image/svg+xml") == 2
    assert "<script" not in report
