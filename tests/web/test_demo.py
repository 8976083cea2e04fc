"""The demo is tested here, since the viewer's tests share one run of it."""

import os
import re
import urllib.request

import httpx
import pytest

from tests.web.servers import all_lines, json_of
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.crawl.operate.steering import pause
from tldcrawl.demo import steps
from tldcrawl.demo.web import bundled_web, proxy
from tldcrawl.folder.log import read_fetches
from tldcrawl.folder.manifest import read_manifest
from tldcrawl.folder.rounds import read_rounds


def test_it_prints_its_results_and_serves_them(demo, viewer):
    told = ["model-written sample text", "The crawl is finished", "Round 1 is finished", "Icelandic"]
    told += ["How the languages link", "Things to try", "Serving at"]
    places = [demo.output.index(text) for text in told]
    assert places == sorted(places) and demo.output.count("Round 1: asking") == 1
    assert httpx.get(f"{demo.address}/api/fao/words/fór", trust_env=False, timeout=60).json()["frequency"] > 10
    assert (demo.folder / "graphs/fo/languages.svg").is_file()
    assert {one["code"] for one in json_of(viewer, "")["corpora"][0]["languages"]} == {"fao", "dan", "isl", "eng"}


def test_what_its_tour_promises_is_there(demo, viewer):
    def sources(word):
        return {line["source"]["url"] for line in all_lines(viewer, q=word)}

    status = read_status(demo.folder / "crawls/fo")
    assert [(one.site, one.pages) for one in status.abroad.admitted] == [("example.net", 3)]
    assert [(one.number, one.new) for one in status.rounds] == [(1, 4)]
    later, filed, paired = re.findall("“(.*)”", steps._TOUR)
    new = {one["word"]: one["sites"] for one in json_of(viewer, "/fao/new-words")["words"]}
    assert new == dict.fromkeys((later, "løðistøðin", "battaríini"), 3)
    assert sources(filed) == {"http://demo-savn.fo/arsfragreiding.pdf"}
    assert sources("skerpikjøt") == {"http://demo-felag.example.net/jolaveitsla"}
    assert len(json_of(viewer, "/parallel/fao-eng/eng/concordance", q=paired)["pairs"]) > 10
    pairs = (demo.folder / "parallel/fao-eng/pairs.tsv").read_text(encoding="utf-8")
    assert "Peningurin varð brúktur til eitt nýtt tak.\tThe money was spent on a new roof." in pairs


def test_it_crawls_all_of_its_web_through_its_own_proxy(demo):
    fetched = {fetch.url for fetch in read_fetches(demo.folder / "crawls/fo") if fetch.status == 200}
    assert bundled_web(is_later=True).keys() - fetched == {"http://demo-sogur.fo/drafts/ikki-lidugt"}
    assert demo.decoy.hits == []


def test_its_short_delay_is_not_left_as_advice_for_a_real_crawl(demo):
    options = Options.parse(read_manifest(demo.folder / "crawls/fo").settings)
    assert (options.download_delay, options.contact) == (7, "")


def test_no_exception_to_a_proxy_reaches_the_crawl(monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "No_Proxy", "all_proxy"):
        monkeypatch.setenv(name, "*")
    with steps._only_through("http://127.0.0.1:1"):
        assert urllib.request.getproxies_environment() == dict.fromkeys(("http", "https"), "http://127.0.0.1:1")
    assert os.environ["NO_PROXY"] == "*"


def test_its_proxy_passes_nothing_on(web):
    with proxy(bundled_web()) as address, httpx.Client(proxy=address, trust_env=False) as client:
        assert client.get(f"http://127.0.0.1:{web.port}/").status_code == 404
    assert web.hits == []


def test_it_runs_again_even_if_its_crawl_was_paused(tldcrawl, demo_copy):
    pause(demo_copy / "crawls/fo")
    again = tldcrawl("demo", "--out", demo_copy, "--no-serve").stdout
    assert "Faroese" in again and f"tldcrawl serve {demo_copy}" in again
    assert len(read_rounds(demo_copy / "crawls/fo")) == 1


def test_it_stops_if_the_update_is_interrupted_before_it_begins(demo_copy, monkeypatch):
    (demo_copy / "crawls/fo/rounds.json").unlink()
    monkeypatch.setattr(steps, "crawl", lambda *_, workers: None)  # as after Ctrl-C at the start
    with pytest.raises(KeyboardInterrupt):
        steps.run_demo(demo_copy)


def test_it_leaves_other_folders_alone(tldcrawl, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "new or empty folder" in tldcrawl("demo", "--out", tmp_path, "--no-serve", code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
