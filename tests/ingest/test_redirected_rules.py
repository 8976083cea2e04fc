"""A site's opt-outs hold when its robots.txt or tdmrep.json redirects."""

import json

import pytest

from tests.crawl.testweb import page, plain, prose, redirect
from tests.ingest.mirror import NEW, OLD, Mirror
from tests.ingest.test_commoncrawl import mirror, out, take  # noqa: F401
from tldcrawl.cli import main
from tldcrawl.corpus.site_rules import NewestRules, read_site_rules
from tldcrawl.folder.layout import read_documents
from tldcrawl.ingest.optouts import followed
from tldcrawl.ingest.survey import survey

NO_TRAINING = plain("User-agent: *\nContent-Signal: ai-train=no\n")
WAYS = {  # from each host's robots.txt to its rules
    "tls.fo": ["https://tls.fo/robots.txt"],
    "bare.fo": ["https://bare.fo/robots.txt", "https://www.bare.fo/robots.txt"],
    "slash.fo": ["http://slash.fo/robots.txt/"],
    "path.fo": ["http://path.fo/wp/robots.txt"],
    "old.fo": ["http://a-new.fo/robots.txt"],
    "cdn1.fo": ["http://static.fo/f/81?v=2"],
    "cdn2.fo": ["http://static.fo/f/81?v=2"],
    "five.fo": [f"http://five.fo/{n}" for n in range(5)],
    "six.fo": [f"http://six.fo/{n}" for n in range(6)],
}
OPTED_OUT = set(WAYS) - {"six.fo"}


def add_sites(service, ways, index_has_targets=True):
    for host, way in ways.items():
        service.add(NEW, f"http://{host}/", page(prose(host)))
        for source, target in zip([f"http://{host}/robots.txt", *way], way, strict=False):
            fields = {"redirect": target.removeprefix(f"http://{host}")} if index_has_targets else {}
            service.add(NEW, source, redirect(target), subset="robotstxt", **fields)
    for end in {way[-1] for way in ways.values()}:
        service.add(NEW, end, NO_TRAINING, subset="robotstxt")


def flagged(folder, flag="no-ai-training"):
    return {document.url.split("/")[2] for document in read_documents(folder) if flag in document.flags}


@pytest.fixture
def archives(tmp_path):
    """A maker of records, and a function that writes them as WARCs."""
    maker = Mirror()

    def write():
        paths = [tmp_path / f"{n}.warc.gz" for n in range(len(maker.files))]
        for path, data in zip(paths, maker.files.values(), strict=True):
            path.write_bytes(data)
        return paths

    yield maker, write
    maker.web.close()


def test_common_crawl_gives_the_rules_at_the_end_of_a_redirect(mirror, take, out):  # noqa: F811
    add_sites(mirror, WAYS)
    for host, target in (("loop.fo", "/robots.txt"), ("home.fo", "/start"), ("abroad.fo", "http://x.com/robots.txt")):
        mirror.add(NEW, f"http://{host}/", page(prose(host)))
        mirror.add(NEW, f"http://{host}/robots.txt", redirect(target), redirect=target)
    mirror.add(NEW, "http://home.fo/start", page(prose("start")), subset="robotstxt")

    assert "12 pages, 12 redirects and 7 robots.txt files" in take()

    assert flagged(out) == OPTED_OUT
    rules = NewestRules().with_crawls([out])
    assert {host for host in WAYS if rules.flags(f"http://{host}/", ())} == OPTED_OUT
    asked = len(mirror.requests("crawl-data"))
    take()
    assert len(mirror.requests("crawl-data")) == asked


def test_an_index_without_targets_gives_the_rules_on_the_same_host(mirror, take, out):  # noqa: F811
    ways = {host: WAYS[host] for host in ("tls.fo", "slash.fo", "path.fo")}
    add_sites(mirror, ways, index_has_targets=False)
    take()
    assert flagged(out) == set(ways)


def test_ingest_and_build_follow_redirects_within_and_between_archives(archives, tmp_path):
    maker, write = archives
    add_sites(maker, WAYS)
    maker.add(NEW, "http://tls.fo/.well-known/tdmrep.json", redirect("https://cdn.com/tls/tdmrep.json"))
    maker.add(OLD, "https://cdn.com/tls/tdmrep.json", plain('[{"location": "/", "tdm-reservation": 1}]'))
    paths, folder = list(map(str, write())), tmp_path / "folder"

    assert main(["ingest", *paths, "--out", str(folder), "--workers", "1"]) == 0
    assert (flagged(folder), flagged(folder, "tdm-reserved")) == (OPTED_OUT, {"tls.fo"})

    for path in folder.glob("ingest/survey-*.json"):  # as stored before redirects were noted
        row = json.loads(path.read_text())
        path.write_text(json.dumps(row | {"stamp": [*row["stamp"][:3], "0.3.0"], "opt_outs": []}))
    assert main(["ingest", *paths, "--out", str(folder), "--workers", "1"]) == 0
    assert flagged(folder) == OPTED_OUT

    assert main(["corpus", "build", *paths, "--out", str(tmp_path / "corpus"), "--workers", "1"]) == 0
    rules = read_site_rules(tmp_path / "corpus")
    assert {host for host in WAYS if rules.flags(f"http://{host}/", ())} == OPTED_OUT


def test_a_later_file_replaces_a_redirect_and_a_front_page_replaces_nothing(archives):
    maker, write = archives
    maker.add(OLD, "http://back.fo/robots.txt", redirect("http://b.fo/robots.txt"))
    maker.add(NEW, "http://back.fo/robots.txt", plain("User-agent: *\nAllow: /\n"))
    maker.add(NEW, "http://b.fo/robots.txt", NO_TRAINING)
    maker.add(NEW, "http://home.fo/robots.txt", redirect("https://home.fo/"))
    maker.add(NEW, "https://home.fo/", page(prose("home")), subset="robotstxt")
    maker.add(NEW, "https://home.fo/robots.txt", NO_TRAINING)
    rules = NewestRules().with_files(followed(row for path in write() for row in survey(path).opt_outs))
    assert [rules.flags(f"http://{host}/", ()) for host in ("back.fo", "home.fo")] == [set(), {"no-ai-training"}]
