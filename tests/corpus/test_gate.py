"""What sites ask, at any time and in any input, holds in every export and in the viewer."""

import shutil
from contextlib import closing
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from tests.corpus.texts import ENGLISH, article, build, export, page, prose, write_crawl, write_warc
from tests.folder.crawls import capture
from tests.web.servers import client_of, json_of
from tldcrawl.cli import main
from tldcrawl.corpus.drops import list_drops
from tldcrawl.corpus.gate import Gate, Use, Withheld
from tldcrawl.corpus.site_rules import NewestRules
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns, add_takedowns
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.http.robots import Robots, sitemap_urls
from tldcrawl.ingest.optouts import site_files
from tldcrawl.records import Fetch, Flag, Outcome
from tldcrawl.text.html.directives import read_directives
from tldcrawl.text.page import Page
from tldcrawl.text.steps import revisit

CLOSED, SIGNAL = "User-agent: *\nDisallow: /\n", "User-agent: *\nContent-Signal: ai-train=no\n"
BOTS = "User-agent: GPTBot\nUser-agent: CCBot\nDisallow: /\n"
LATER = {"closed.fo": CLOSED, "signal.fo": SIGNAL, "bots.fo": BOTS, "open.fo": ""}


def rsl(terms, url="/"):
    return f'<rsl xmlns="https://rslstandard.org/rsl"><content url="{url}"><license>{terms}</license></content></rsl>'


def said(url, body, day=10, status=200):
    kind = "robots" if url.endswith(".txt") else "tdmrep" if url.endswith(".json") else "license"
    return capture(url, body.encode(), date=f"2026-02-{day:02}T12:00:00Z", status=status, kind=kind)


def store(folder, captures):
    with closing(FolderWriter(folder)) as writer:
        for one in captures:
            place = writer.write_capture(one)
            writer.write_fetch(Fetch(one.url, Outcome.ANSWERED, 0, 1, one.kind, status=one.status, warc=place))


def first_week(folder):
    pages = [page(f"http://{host}/grein", prose(3 * n), title=host) for n, host in enumerate(LATER)]
    pages.append(page("http://closed.fo/brotin", prose(20), flags=("soft-404",)))
    store(folder, [*(said(f"http://{host}/robots.txt", "", 1) for host in LATER), capture(pages[0].url)])
    return write_crawl(folder, pages)


def dataset(corpus, out, **options):
    export(corpus, out, "huggingface", **options)
    return {row["title"]: row["opt_outs"] for path in out.rglob("*.parquet") for row in pq.read_table(path).to_pylist()}


ROBOTS, TERMS, NAMED = "http://a.fo/robots.txt", "http://a.fo/terms.xml", "License: /terms.xml\n"


@pytest.mark.parametrize(
    ("captures", "flags"),
    [
        ([said(ROBOTS, "", 1), said(ROBOTS, CLOSED)], {"disallowed"}),
        ([said(ROBOTS, CLOSED, 1), said(ROBOTS, "")], set()),
        ([said(ROBOTS, CLOSED, 1), said(ROBOTS, "", status=404)], set()),
        ([said(ROBOTS, CLOSED, 1), said(ROBOTS, "", status=503), said(ROBOTS, "", status=403)], {"disallowed"}),
        ([said(ROBOTS, "User-agent: *\nDisallow: /other")], set()),
        ([said(ROBOTS, "", 1), said("https://www.a.fo/robots.txt", SIGNAL)], {"no-ai-training"}),
        ([said(ROBOTS, ""), said("https://www.a.fo/robots.txt", CLOSED)], set()),
        ([said("http://b.a.fo/robots.txt", CLOSED)], set()),
        ([said(ROBOTS, BOTS)], {"no-ai-crawlers"}),
        ([said(ROBOTS, BOTS + "Allow: /grein\n")], set()),
        ([said("http://a.fo/.well-known/tdmrep.json", '[{"location": "/", "tdm-reservation": 1}]')], {"tdm-reserved"}),
        ([said(ROBOTS, NAMED)], {"unread-license"}),
        ([said(ROBOTS, NAMED), said(TERMS, "<rsl><content")], {"unread-license"}),
        ([said(ROBOTS, NAMED), said(TERMS, rsl('<prohibits type="usage">ai-train</prohibits>'))], {"no-ai-training"}),
        ([said(ROBOTS, NAMED), said(TERMS, rsl('<permits type="usage">search</permits>'))], {"no-ai-training"}),
        ([said(ROBOTS, NAMED), said(TERMS, rsl('<payment type="subscription"/>'))], {"no-ai-training"}),
        ([said(ROBOTS, NAMED), said(TERMS, rsl('<prohibits type="usage">all</prohibits>', "/other"))], set()),
        ([said(ROBOTS, NAMED), said(TERMS, rsl('<permits type="usage">ai-all</permits>'))], set()),
    ],
)
def test_the_newest_word_decides_in_any_order(captures, flags):
    files = [file for one in captures for file in site_files(one, one.kind)]
    for order in (files, files[::-1]):
        assert NewestRules().with_files(order).flags("http://a.fo/grein", (), "2026-01-31T12:00:00Z") == flags


@pytest.mark.parametrize("captured", ["2026-01-01T12:00:00Z", "2026-03-01T12:00:00Z"])
def test_a_tdmrep_json_covers_older_and_newer_captures_that_do_not_waive_it(captured):
    file = said("http://a.fo/.well-known/tdmrep.json", '[{"location": "/", "tdm-reservation": 1}]')
    rules = NewestRules().with_files(site_files(file, file.kind))
    assert rules.flags("http://a.fo/grein", (), captured) == {"tdm-reserved"}
    assert rules.flags("http://a.fo/grein", ["tdm-waived"], captured) == {"tdm-waived"}


def test_a_page_that_is_found_unchanged_keeps_its_waiver_of_its_sites_reservation():
    def flags(*earlier):
        unchanged = Page(page("http://a.fo/", prose(0), flags=earlier))
        return revisit(capture(status=304), unchanged, frozenset({Flag.TDM_RESERVED})).document.flags

    assert (flags("tdm-waived"), flags()) == (("tdm-waived",), ("tdm-reserved",))


def test_an_adult_page_that_the_first_release_read_is_not_exported(tmp_path):
    explicit = "Free porn videos every day: horny milf, amateur blowjob and hardcore sex on webcam, all in HD."
    pages = [page(f"http://a.fo/{n}", text, language="eng") for n, text in enumerate((explicit, ENGLISH[0]))]
    corpus, _ = build([write_crawl(tmp_path / "crawl", pages)], tmp_path / "corpus")
    assert export(corpus, tmp_path / "exports", "text")[".txt"].read_text() == f"{ENGLISH[0]}\n"


def test_a_page_can_hold_or_name_an_rsl_licence():
    def flags(html, headers=()):
        return read_directives(capture(headers=headers), body=html.encode()).opt_outs

    inline = '<script type="application/rsl+xml">{}</script>'.format
    assert flags(inline(rsl('<prohibits type="usage">ai-train</prohibits>', ""))) == {"no-ai-training"}
    assert flags(inline(rsl('<permits type="usage">all</permits>', ""))) == flags("application/rsl+xml") == set()
    assert flags('<link rel="license" type="application/rsl+xml" href="/l.xml">') == {"unread-license"}
    assert flags("", [("Link", '</l.xml>; rel="license"; type="application/rsl+xml"')]) == {"unread-license"}


def test_the_frontiers_copy_of_a_robots_txt_says_the_same():
    robots = Robots(f"{BOTS}\nUser-agent: tldcrawl\nDisallow: /x\n{NAMED}".encode())
    again = Robots(robots.rules)
    assert (again.rules, again.licenses, again.opt_outs(TERMS)) == (robots.rules, ["/terms.xml"], {"no-ai-crawlers"})
    assert again.allows(TERMS) and not again.allows("http://a.fo/x")


@pytest.mark.parametrize(
    ("line", "url"),
    [
        ("a.fo/map.xml", "https://a.fo/map.xml"),
        ("www.b.fo:8080/map.xml", "https://www.b.fo:8080/map.xml"),
        ("map.xml", "https://a.fo/map.xml"),
        ("index.php/map.xml", "https://a.fo/index.php/map.xml"),
        ("./maps/all.xml", "https://a.fo/maps/all.xml"),
    ],
)
def test_a_sitemap_without_a_scheme(line, url):
    assert sitemap_urls(Robots(f"Sitemap: {line}".encode()), "https://a.fo/robots.txt") == [url]


@pytest.mark.parametrize(
    ("flag", "first_barred"),
    [("noai", Use.VIEW), ("adult", Use.PUBLISH), ("spam", Use.PUBLISH), ("no-ai-crawlers", Use.TRAIN)],
)
def test_what_bars_a_use_bars_the_later_ones_and_only_a_takedown_cannot_be_waived(flag, first_barred):
    document = {"url": "http://a.fo/", "flags": [flag]}
    assert [use for use in Use if Gate().refusal(document, use)] == [use for use in Use if use >= first_barred]
    lenient = Gate(include_opt_outs=True, include_adult=True, include_spam=True)
    assert lenient.refusal(document, Use.TRAIN) is None
    forgetful = replace(lenient, takedowns=Takedowns(domains=frozenset({"a.fo"})))
    assert forgetful.refusal(document, Use.KEEP) == Withheld.FORGOTTEN


@pytest.mark.parametrize("where", ["another crawl", "an ingested folder", "the crawl, after the build"])
def test_a_later_opt_out_covers_earlier_captures(tmp_path, where):
    crawl, later = first_week(tmp_path / "crawl"), tmp_path / "later"
    captures = [said(f"http://{host}/robots.txt", rules) for host, rules in LATER.items()]
    if where == "the crawl, after the build":
        corpus, _ = build([crawl], tmp_path / "corpus")
        store(crawl, captures)
    else:
        store(write_crawl(later, []), captures)
        if where == "an ingested folder":
            archive = shutil.copy(next(later.glob("warc/*.gz")), tmp_path / "later.warc.gz")
            main(["ingest", str(archive), "--out", str(later := tmp_path / "ingested"), "--workers", "1"])
        corpus, _ = build([crawl, later], tmp_path / "corpus")
    assert dataset(corpus, tmp_path / "hf") == {"open.fo": []}
    assert dataset(corpus, tmp_path / "all", include_opt_outs=True) == {
        "closed.fo": ["disallowed"],
        "signal.fo": ["no-ai-training"],
        "bots.fo": ["no-ai-crawlers"],
        "open.fo": [],
    }
    assert export(corpus, tmp_path / "text", "text")[".txt"].read_text().split() == f"{prose(6)} {prose(9)}".split()
    assert {row[4] for row in list_drops(corpus, (), "soft-404", False)} == {"(opted out)"}
    viewer = client_of(corpus.folder)
    assert set(json_of(viewer, "/fao/concordance", q=".")["sites"]) == {"bots.fo", "open.fo"}
    assert "closed.fo" not in viewer.get("/fao/frequencies.csv?q=.&by=site").text
    assert prose(20, 1) not in viewer.get("/corpora/corpus").text
    assert json_of(viewer, "/corpora/corpus")["languages"]["fao"]["documents"] == 2
    if where == "the crawl, after the build":
        shown = json_of(client_of(crawl), "/crawls/crawl/page", url="http://closed.fo/grein")
        assert shown["document"] is None and "disallowed" in shown["withheld"]
    assert len(json_of(client_of(corpus.folder, include_opt_outs=True), "/fao/concordance", q=".")["sites"]) == 4


def test_a_withdrawn_capture_stays_out_and_a_later_one_of_its_url_gets_in(tmp_path):
    url, crawl = "http://a.fo/post", tmp_path / "crawl"
    write_crawl(crawl, [page(url, prose(0), title="paid"), page("http://b.fo/", prose(6), title="other")])
    corpus, _ = build([crawl], tmp_path / "corpus")
    add_takedowns(crawl, Takedowns(captures=frozenset({(url, f"id of {url}")})))
    assert set(dataset(corpus, tmp_path / "a")) == {"other"}
    write_crawl(crawl, [replace(page(url, prose(3), title="public", flags=("truncated",)), id="second")], "b")
    assert set(dataset(build([crawl], corpus.folder)[0], tmp_path / "b")) == {"other", "public"}
    marked = pq.read_table(tmp_path / "b/data/fao/Latn").to_pylist()
    assert [row["title"] for row in marked if row["truncated"]] == ["public"]


def test_a_language_that_is_all_withheld_leaves_the_dataset_and_breaks_no_page(tmp_path):
    inputs = [write_warc(tmp_path / "a.warc.gz", [("http://a.fo/1", {}, article(prose(0, 6)))])]
    dataset(build(inputs, tmp_path / "corpus")[0], tmp_path / "hf")
    inputs.append(write_warc(tmp_path / "b.warc.gz", [(ROBOTS, {}, CLOSED)]))
    corpus, _ = build(inputs, tmp_path / "corpus")
    with pytest.raises(UserError, match="opted out"):
        dataset(corpus, tmp_path / "hf")
    assert not list((tmp_path / "hf").rglob("*.*"))
    viewer = client_of(corpus.folder)
    for path in ("/", "/fao", "/fao/words", "/fao/ngrams", "/fao/concordance?q=.", "/fao/keywords", "/corpora/corpus"):
        assert viewer.get(path).status_code == 200, path
    assert "<td>og</td>" not in corpus.report.read_text()
