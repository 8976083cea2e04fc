"""The four commands, from their arguments to their files."""

import csv
import gzip
import json
import shlex
import shutil
from collections import Counter
from xml.etree import ElementTree

import networkx as nx
import pytest
from pyarrow import parquet
from selectolax.lexbor import LexborHTMLParser

from tests.corpus.texts import ENGLISH, SWAHILI
from tests.graph.folders import random_crawl, resolved_links, write_folder, write_part
from tldcrawl import urls
from tldcrawl.cli import main
from tldcrawl.graph import components, export_report
from tldcrawl.web.links import analyse

PAGES, _, _ = CRAWL = random_crawl(7)
LINKS = resolved_links(*CRAWL)
COMMANDS = [["languages"], ["components", "--language", "fao"], ["rank", "--language", "fao"], ["export"]]


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("crawl"), *CRAWL)


@pytest.fixture
def graph(tmp_path, capsys):
    """Runs a command into `tmp_path / "out"`, and gives what it printed."""

    def run(command, folder, *words, code=0):
        try:
            ended = main(["graph", command, str(folder), "--out", str(tmp_path / "out"), *words])
        except SystemExit as refusal:
            ended = refusal.code
        printed = capsys.readouterr()
        assert ended == code, printed
        return " ".join((printed.err if code else printed.out).split())

    return run


@pytest.fixture
def table(tmp_path):
    def read(name):
        with (tmp_path / "out" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


def test_languages_as_a_user_runs_it(tldcrawl, crawl, tmp_path, table):
    done = tldcrawl("graph", "languages", crawl, "--out", tmp_path / "out")
    assert "Javanese (jav)" in done.stdout
    assert "warning" not in done.stderr
    language = {url: page["language"] for url, page in PAGES.items()}
    expected = Counter((language[a], language.get(b, "und")) for a, b in LINKS if language[a] != "und")
    pairs = table("language-links.csv")
    assert len(pairs) == 5 * 6
    assert Counter({(row["source"], row["target"]): int(row["links"]) for row in pairs}) == expected
    assert sum(int(row["links"]) for row in table("sector-language-links.csv")) == expected.total()
    rows = table("languages.csv")
    assert {row["language"]: int(row["pages"]) for row in rows} == Counter(language.values())
    assert sum(float(row["share"]) for row in table("sector-languages.csv")) == pytest.approx(4)
    report = LexborHTMLParser((tmp_path / "out/languages.html").read_text(encoding="utf-8"))
    assert {summary.text().split(":")[0] for summary in report.css("summary")} == {"ac.id", "co.id", "go.id", "id"}
    assert all(picture.attributes["src"].startswith("data:") for picture in report.css("img"))
    assert (tmp_path / "out/sectors/ac.id-languages.svg").is_file()


def test_a_language_between_two_others_is_listed_and_counted(graph, tmp_path, table):
    a, b, c = (f"http://{name}.id/" for name in "abc")
    graph("languages", write_folder(tmp_path / "in", {a: "tat", b: "jav", c: "ind"}, [(a, b), (b, c), (b, f"{b}x")]))
    assert [list(row.values()) for row in table("intermediaries.csv")] == [["tat", "jav", "ind", "0.0", "0.5"]]
    found = {
        row["language"]: (row["links"], row["links_most_to"], row["intermediary_for"]) for row in table("languages.csv")
    }
    assert found == {"tat": ("1", "jav", "0"), "jav": ("2", "ind", "1"), "ind": ("0", "", "0")}


def test_the_options_of_languages_are_applied_and_stated(graph, tmp_path, table):
    a, b, c, d = "http://a.fo/", "http://www.a.fo/", "http://c.fo/", "http://d.fo/"
    pages = {a: "fao", b: "fao", c: "dan", d: {"language": "isl", "confidence": 0.3}}
    folder = write_folder(tmp_path / "in", pages, [(a, b), (a, c), (a, d), (a, f"{b}absent"), (d, a)])
    printed = graph("languages", folder, "--between-domains", "--min-confidence", "50%", "--top", "1")
    found = [(row["target"], row["links"], row["probability"]) for row in table("language-links.csv")]
    assert found == [("fao", "0", "0.0"), ("und", "1", "0.5")]
    assert "between different domains" in printed
    assert "under 0.5: 1 page" in printed


def test_components_gives_seeds_and_a_command_and_marks_bounds(graph, tmp_path, table, monkeypatch):
    ring = [f"http://a.fo/{n}" for n in range(100)]
    links = [(url, ring[(n + step) % 100]) for n, url in enumerate(ring) for step in (1, 2)]
    pair = ["http://b.fo/1", "http://b.fo/2"]
    folder = write_folder(tmp_path / "in", dict.fromkeys(ring + pair, "fao"), [*links, pair, pair[::-1]])
    monkeypatch.setattr(components, "EFFORT", 1)
    printed = graph("components", folder, "--language", "Faroese")
    assert "given by its bounds" in printed
    assert [row["exact"] for row in table("components.csv")] == ["false", "true"]
    assert f"--seeds {shlex.quote(str(tmp_path / 'out/seeds.txt'))}" in printed
    assert "DEPTH_LIMIT=46" in printed
    graph("components", folder, "--language", "fo", "--exact", "--share", "1")
    rows = table("components.csv")
    assert [(row["size"], row["diameter"], row["exact"]) for row in rows] == [("100", "50", "true"), ("2", "1", "true")]
    assert (tmp_path / "out/seeds.txt").read_text().split() == [row["seed"] for row in rows]
    assert sorted(Counter(row["seed"] for row in table("component-pages.csv")).values()) == [2, 100]
    assert (tmp_path / "out/components/component-2.svg").is_file()


@pytest.mark.parametrize("options", [[], ["--between-domains", "--language", "sun"]])
def test_ranks_of_pages_and_hosts_equal_networkx(graph, crawl, table, options):
    graph("rank", crawl, *options)
    links = [(a, b) for a, b in LINKS if not options or urls.domain(a) != urls.domain(b)]
    for name, column, vertex in (("page-ranks.csv", "url", str), ("host-ranks.csv", "host", urls.host)):
        expected = nx.DiGraph((vertex(a), vertex(b)) for a, b in links if vertex(a) != vertex(b))
        expected.add_nodes_from(map(vertex, PAGES))
        expected = expected.subgraph(map(vertex, PAGES))
        listed = {vertex(url) for url, page in PAGES.items() if not options or page["language"] == "sun"}
        rows = table(name)
        scores = (
            nx.pagerank(expected, tol=1e-12),
            *nx.hits(expected, tol=1e-12),
            expected.in_degree,
            expected.out_degree,
        )
        for measure, theirs in zip(["pagerank", "hub", "authority", "in_links", "out_links"], scores, strict=True):
            ours = {row[column]: float(row[measure]) for row in rows}
            assert ours == pytest.approx({one: theirs[one] for one in listed}, abs=1e-7)
        assert rows == sorted(rows, key=lambda row: -float(row["pagerank"]))


def test_the_three_formats_hold_the_same_graphs(graph, crawl, tmp_path):
    graph("export", crawl)
    for level, vertex in (("page", str), ("host", urls.host), ("domain", urls.domain)):
        folder = tmp_path / "out" / level
        kept = [(a, b) for a, b in LINKS if level != "page" or b in PAGES]
        expected = Counter((vertex(a), vertex(b)) for a, b in kept if vertex(a) != vertex(b))
        vertices, edges = (parquet.read_table(folder / f"{part}.parquet").to_pydict() for part in ("vertices", "edges"))
        names = vertices["name"]
        assert {(names[a], names[b]): n for a, b, n in zip(*edges.values(), strict=True)} == expected
        assert Counter(dict(zip(names, vertices["pages"], strict=True))) == Counter(map(vertex, PAGES))
        keys = [name if level == "page" or name == "192.0.2.7" else ".".join(name.split(".")[::-1]) for name in names]
        pairs = list(zip(edges["source"], edges["target"], strict=True))
        assert (keys, pairs) == (sorted(keys), sorted(pairs))
        for part, rows in (("vertices", enumerate(keys)), ("edges", pairs)):
            assert gzip.decompress((folder / f"{part}.txt.gz").read_bytes()).decode() == "".join(
                f"{a}\t{b}\n" for a, b in rows
            )
        drawn = nx.read_graphml(folder / "graph.graphml")
        label = nx.get_node_attributes(drawn, "label")
        assert {(label[a], label[b]): weight for a, b, weight in drawn.edges(data="weight")} == expected


def test_a_graph_too_large_for_gephi_is_written_only_on_request(graph, crawl, tmp_path, monkeypatch):
    monkeypatch.setattr(export_report, "MAX_UNASKED_GRAPHML_EDGES", 5)
    assert "--format graphml" in graph("export", crawl, "--level", "page")
    assert not list(tmp_path.rglob("*.graphml"))
    graph("export", crawl, "--level", "page", "--format", "graphml", "--language", "jav")
    languages = Counter(
        nx.get_node_attributes(nx.read_graphml(tmp_path / "out/page/graph.graphml"), "language").values()
    )
    assert languages == {"jav": sum(page["language"] == "jav" for page in PAGES.values())}


def test_outside_hosts_follow_the_scope(graph, tmp_path, table):
    a, b, c, wiki = "http://a.co.ke/", "http://b.ac.ke/", "http://c.co.ke/", "https://sw.wikipedia.org/"
    links = [(a, wiki), (a, f"{wiki}2"), (b, "http://b.ac.ke/go"), (a, "http://x.like/"), (c, "http://x.like/"), (a, b)]
    folder = write_folder(tmp_path / "in", {a: "swh", b: "swh", c: "eng"}, links, [("http://b.ac.ke/go", wiki)])
    graph("export", folder, "--level", "host", "--language", "Swahili")
    assert [list(row.values()) for row in table("outside-hosts.csv")] == [
        ["swh", "sw.wikipedia.org", "3", "2", "2", "1.0"],
        ["swh", "x.like", "1", "1", "1", "0.5"],
    ]
    assert (tmp_path / "out/hosts.txt").read_text() == "sw.wikipedia.org\nx.like\n"
    (folder / "crawl.json").write_text(json.dumps({"scope": ["co.ke"]}))
    graph("export", folder, "--level", "host")
    assert {row["host"] for row in table("outside-hosts.csv")} == {"sw.wikipedia.org", "x.like", "b.ac.ke"}
    graph("export", folder, "--level", "host", "--tld", ".KE, org")
    assert [(row["language"], row["host"]) for row in table("outside-hosts.csv")] == [
        ("swh", "x.like"),
        ("eng", "x.like"),
    ]


def test_suggested_hosts_have_text_in_the_language(graph, tmp_path, table):
    pages = [f"http://site{n}.co.ke/" for n in range(6)]
    on_every_page = {
        "https://www.facebook.com/{n}": SWAHILI[0],
        "https://www.google.co.ke.example.org/sharer.php?u={page}": "Shiriki habari hii na marafiki zako wote",
        "https://banners.example.net/go?to=https%3A%2F%2Fshop.example.com%2F{n}": SWAHILI[1],
        "https://counter.example.com/": "",
        "https://en.wikipedia.org/wiki/{n}": SWAHILI[2],
        "https://journal.example.com/{n}": ENGLISH[0],
        "https://wire.example.com/the-committee-will-publish-its-findings-next-year/{n}": SWAHILI[0],
    }
    links = [
        (page, url.format(n=n, page=page), text) for n, page in enumerate(pages) for url, text in on_every_page.items()
    ]
    links += [(page, f"https://habari.example.org/{n}", SWAHILI[n]) for n, page in enumerate(pages[:2])]
    links += [
        (pages[0], "https://gazeti.example.org/serikali-imetangaza-kwamba-barabara-mpya-itajengwa-mwaka-ujao", "")
    ]
    links += [(pages[0], "https://sw.wikipedia.org/", ""), (pages[1], "https://blogu.example.org/", "")]
    folder = write_folder(tmp_path / "in", dict.fromkeys([*pages, "https://blogu.example.org/"], "swh"))
    write_part(folder, "links/a.tsv.gz", map("\t".join, links))
    graph("rank", folder, "--language", "sw")
    wanted = ["blogu.example.org", "sw.wikipedia.org", "gazeti.example.org", "habari.example.org"]
    assert (tmp_path / "out/hosts.txt").read_text().split() == wanted
    assert len({row["evidence"] for row in table("suggested-hosts.csv")}) == 4
    assert len(table("outside-hosts.csv")) == 11


def test_a_phantom_language_is_left_out_and_named(graph, tmp_path, table):
    pages = {f"http://{code}{n % 3}.ke/{n}": code for code in ("swh", "eng") for n in range(600)}
    pages |= {f"http://a{n % 2}.ke/{n}": "som" for n in range(10)} | {f"http://b{n}.ke/": "afr" for n in range(3)}
    pages |= {f"http://swh0.ke/author/{n}": {"language": "zul", "text": f"Name {n}"} for n in range(110)}
    pages |= {f"http://luo.ke/{n}": {"language": "luo", "text": f"{n} " * 300} for n in range(100)}
    author = "http://swh0.ke/author/0"
    folder = write_folder(tmp_path / "in", pages, [("http://swh0.ke/0", author), (author, "http://eng0.ke/0")])
    assert "Zulu (110 pages, 1 site), Afrikaans (3 pages, 3 sites)" in graph("languages", folder)
    assert [row["language"] for row in table("languages.csv")] == ["eng", "swh", "luo", "som", "und"]
    assert table("intermediaries.csv") == [] and len(table("left-out-languages.csv")) == 2
    assert [one.language for one in analyse(folder).left_out] == ["zul", "afr"]
    assert "Left out, and" not in graph("languages", folder, "--min-pages", "1", "--min-sites", "1")
    assert [row["via"] for row in table("intermediaries.csv")] == ["zul"]
    assert "no language has 700 pages" in graph("languages", folder, "--min-pages", "700", code=1)


def test_several_crawls_count_as_one_and_forget_names_their_outputs(graph, tmp_path, table, capsys):
    a, b = "http://a.fo/", "http://b.dk/"
    one = write_folder(tmp_path / "one", {a: "fao"}, [(a, b)])
    other = write_folder(tmp_path / "other", {a: "fao", b: "dan"}, [(a, b), (b, a)])
    assert main(["graph", "languages", str(one), str(other), str(one), "--out", str(tmp_path / "out")]) == 0
    assert "The crawls “one” and “other” have 2 pages and 2 distinct links" in capsys.readouterr().out
    assert sum(int(row["links"]) for row in table("language-links.csv")) == 2
    graph("rank", other)
    assert main(["forget", str(other), "b.dk", "--yes"]) == 0
    assert f"{tmp_path / 'out'} (.graph-cache/, graph languages, graph rank)" in capsys.readouterr().out
    shutil.rmtree(tmp_path / "out")
    assert main(["forget", str(one), "b.dk", "--yes"]) == 0
    assert "graph results" not in capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_one_page_without_links_is_enough(graph, tmp_path, command, recwarn):
    folder = write_folder(tmp_path / "in", {"http://a.fo/": "fao"})
    assert "has 1 page and 0 distinct links" in graph(command[0], folder, *command[1:])
    assert (tmp_path / "out" / f"{command[0]}.html").is_file()
    assert not recwarn


def test_hostile_names_stay_text_in_every_file(graph, tmp_path):
    a, b, odd = "http://=cmd$x$.fo/?a=1&b='", "http://b.fo/", '=1+1"<script>\x01$\\frac{$'
    links = [(a, b), (b, a), (a, "http://c.fo/"), (a, "http://<script>\x01.com/"), (a, "http://-2+3.com/")]
    folder = write_folder(tmp_path / "in", {a: "fao", b: "fao", "http://c.fo/": odd}, links)
    for command in COMMANDS:
        assert "\x01" not in graph(command[0], folder, *command[1:])
    for path in (tmp_path / "out").rglob("*.*"):
        if path.suffix in (".svg", ".graphml"):
            assert not any(element.tag.endswith("script") for element in ElementTree.parse(path).iter())
        elif path.suffix == ".html":
            assert not LexborHTMLParser(path.read_bytes()).css("script")
        elif path.suffix == ".csv":
            rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
            assert not any(cell.startswith(("=", "-")) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("components --language Faroese", 1, "no pages in fao. Choose one of its languages: jav (39)"),
        ("rank --language Javanse", 1, "Did you mean jav"),
        ("components --language jav --share 90", 2, "0.8 or 80%"),
        ("components --language jav --share 0", 2, "needs no seeds"),
        ("languages --min-confidence nan", 2, "between 0 and 1"),
        ("languages --top 0", 2, "from 1 to"),
        ("languages --memory 1MB", 1, "at least 200 MB"),
        ("export --tld nosuchtld", 1, "not a top-level domain"),
    ],
)
def test_wrong_options_get_a_clear_message(graph, crawl, words, code, message):
    command, *options = words.split()
    assert message in graph(command, crawl, *options, code=code)


def test_crawls_with_nothing_to_analyse_get_a_clear_message(graph, tmp_path):
    assert "does not exist" in graph("rank", tmp_path / "absent", code=1)
    assert "has no pages" in graph("export", write_folder(tmp_path / "empty", {}), code=1)
    doubtful = write_folder(tmp_path / "doubtful", {"http://a.fo/": {"language": "fao", "confidence": 0.2}})
    assert "Lower --min-confidence" in graph("languages", doubtful, "--min-confidence", "0.5", code=1)
    assert "Lower --min-confidence" in graph(
        "components", doubtful, "--language", "fo", "--min-confidence", "1", code=1
    )
