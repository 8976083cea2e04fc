import re
import socket
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser

from tests.folder.crawls import small_crawl, store_page
from tests.graph.folders import write_folder
from tests.web.servers import client_of, form_secret, json_of
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.folder.manifest import Manifest, write_manifest
from tldcrawl.folder.takedowns import Takedowns, add_takedowns
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.frontier.status import STILL_QUEUED, Aside, Missing
from tldcrawl.web.activity import Activity
from tldcrawl.web.served import ServedCrawl


def test_the_figures_agree_with_status(demo, viewer):
    status, found = read_status(demo.folder / "crawls/fo"), json_of(viewer, "/crawls/fo")
    assert (found["status"]["state"], found["status"]["languages"]) == ("finished", status.languages)
    first, *_, last = found["course"]["timeline"]
    assert (first["pages"], last["pages"], last["new_words"]) == (0, status.pages, status.new_words)
    domains = json_of(viewer, "/crawls/fo/domains")["domains"]
    assert sum(domain["pages"] for domain in domains) == status.pages
    errors = [(one["url"], one["status"]) for one in found["course"]["latest_errors"]]
    assert set(errors) == {("http://demo-horvin.fo/", 404)} and found["errors"] == len(errors)
    assert re.search(r'^tldcrawl_state.*"finished"} 1$', viewer.get("/metrics").text, re.MULTILINE)


def test_it_shows_what_requests_bought_and_why_urls_are_set_aside(demo_copy, monkeypatch):
    def shown(**counts):
        monkeypatch.setattr(ServedCrawl, "status", lambda _: replace(status, **counts))
        return LexborHTMLParser(client_of(demo_copy).get("/crawls/fo").text)

    status = read_status(demo_copy / "crawls/fo")
    rows = [[cell.text() for cell in row.css("td")] for row in shown().css("#bought tbody tr")]
    assert {row[0]: int(row[2]) for row in rows} == status.bought and status.bought["new text"] > 10
    page = shown(saved={"in bulk": 1200}, aside=dict.fromkeys(set(Aside) - set(STILL_QUEUED), 7))
    assert page.css_first("#bought .pairs").text(separator=" ", strip=True) == "in bulk 1,200"
    meanings = {one.css_first("a").text(): one.css_first("small").text() for one in page.css("#aside dt")}
    assert meanings.keys() > {"redundant", "twin", "excluded", "budget"} and all(meanings.values())


def test_it_shows_the_estimate_of_missed_pages_without_forgotten_sites(demo_copy, monkeypatch):
    missing = Missing(1230, {"kept.fo": 1200, "gone.fo": 30}, among=9000, unsampled=70)
    status = replace(read_status(demo_copy / "crawls/fo"), missing=missing)
    monkeypatch.setattr(ServedCrawl, "status", lambda _: status)
    add_takedowns(demo_copy / "crawls/fo", Takedowns(domains=frozenset({"gone.fo"})))
    client = client_of(demo_copy / "crawls/fo")
    for path, part in (("/crawls/fo", "#aside"), ("/crawls/fo/aside", "main .notice")):
        text = LexborHTMLParser(client.get(path).text).css_first(part).text(separator=" ", strip=True)
        assert re.findall(r"(?:\w+\.fo )?\b(?:1,2\d\d|30|70)\b", text) == ["1,230", "kept.fo 1,200", "70"]


def test_a_search_gives_a_domains_history_or_a_urls_fate(viewer):
    assert viewer.get("/crawls/fo/search?q=WWW.demo-sogur.fo").url.path == "/crawls/fo/domains/demo-sogur.fo"
    history = json_of(viewer, "/crawls/fo/domains/demo-sogur.fo")
    assert history["requests"][-1]["fetch"]["url"] == "http://demo-sogur.fo/robots.txt"
    assert history["smallest_gap_seconds"] >= 0.099
    assert "Disallow: /drafts/" in viewer.get("/crawls/fo/search?q=demo-sogur.fo/drafts/ikki-lidugt").text
    paragraphs = json_of(viewer, "/crawls/fo/page", url="demo-kommuna.fo/english")["document"]["paragraphs"]
    assert [paragraph["language"] for paragraph in paragraphs[-2:]] == ["eng", "fao"]
    for typed in ("fo", "..", "a b", "javascript://x/", "<b>/"):
        assert viewer.get("/crawls/fo/search", params={"q": typed}).status_code == 400


def test_the_timeline_follows_an_open_log_and_stays_short(tmp_path):
    writer, activity = FolderWriter(tmp_path), Activity(tmp_path)
    assert activity.course().timeline == []
    for day in range(14):
        store_page(writer, f"http://a.fo/{day}", started=1e9 + day * 86_400)
        writer.sync()
        while (course := activity.course()).note:
            pass
        assert course.timeline[-1].pages == course.domains[0].pages == day + 1
        assert len(course.timeline) < 250
    writer.close()


def test_each_blog_has_a_yield_and_a_history_of_its_own(tmp_path):
    writer = FolderWriter(tmp_path / "fo")
    for url in ("http://a.blogspot.com/", "http://b.blogspot.com/"):
        store_page(writer, url)
    writer.close()
    client = client_of(tmp_path / "fo")
    while json_of(client, "/crawls/fo")["course"]["note"]:
        pass
    names = [one["name"] for one in json_of(client, "/crawls/fo/domains")["domains"]]
    assert names == ["a.blogspot.com", "b.blogspot.com"]
    assert [json_of(client, f"/crawls/fo/domains/{name}")["paging"]["total"] for name in names] == [1, 1]


def test_a_crawl_without_a_frontier_is_shown_but_not_steered(tmp_path):
    client = client_of(small_crawl(tmp_path / "old"))
    status = json_of(client, "/crawls/old")["status"]
    assert (status["state"], status["pages"]) == ("archived", 5)
    assert 'method="post"' not in client.get("/crawls/old").text
    assert "no frontier" in client.post("/api/crawls/old/pause", json={}).json()["detail"]


def test_each_pasted_seed_gets_a_result_and_the_bad_ones_stay_in_the_box(demo_copy):
    client = client_of(demo_copy)
    client.post("/api/crawls/fo/block", json={"targets": ["closed.fo"]})
    bad = ["this is no address", "facebook.com", "http://sub.closed.fo/", "http://demo-sogur.fo/drafts/new"]
    lines = ["# from the library", "new.fo  # a blog", "http://c.fo/a,b.fo/x", "d.fo, e.fo", "new.fo", *bad]
    page = client.post("/crawls/fo/seed", data={"secret": form_secret(client), "targets": "\r\n".join(lines)})
    tree = LexborHTMLParser(page.text)
    results = [(row.css_first("dt").text(), row.css_first("dd").text().split()[0]) for row in tree.css(".results div")]
    added = [(seed, "added") for seed in ("new.fo", "http://c.fo/a,b.fo/x", "d.fo", "e.fo")]
    assert results == [
        *zip(bad, ("not", "rejected:", "blocked,", "disallowed"), strict=True),
        *added,
        ("new.fo", "already"),
    ]
    assert tree.css_first("textarea").text().splitlines() == bad
    queues = json_of(client, "/crawls/fo")["status"]["longest_queues"]
    assert {one["name"] for one in queues} == {"new.fo", "c.fo", "d.fo", "e.fo"}


def test_a_host_has_its_own_state_and_every_block_is_listed(demo_copy):
    client, many = client_of(demo_copy), [f"n{n:03}.fo" for n in range(120)]
    client.post("/api/crawls/fo/block", json={"targets": ["blog.demo-sogur.fo", "føroyar.fo", *many]})
    page = client.get("/crawls/fo/search?q=blog.demo-sogur.fo").text
    assert "Unblock blog.demo-sogur.fo</button>" in page and "robots.txt" not in page
    assert 'value="news.demo-sogur.fo">Block' in client.get("/crawls/fo/search?q=news.demo-sogur.fo").text
    assert json_of(client, "/crawls/fo/domains/a.blog.demo-sogur.fo")["blocked_as"] == "blog.demo-sogur.fo"
    whole = json_of(client, "/crawls/fo/domains/demo-sogur.fo")
    assert (whole["is_blocked"], whole["blocked_hosts"]) == (False, ["blog.demo-sogur.fo"])
    reader = client_of(demo_copy, is_read_only=True)
    assert "All 122 blocks" in reader.get("/crawls/fo").text
    last = reader.get("/crawls/fo/blocked?page=3").text
    assert ">n119.fo<" in last and ">føroyar.fo<" in last and "Unblock" not in last


def test_all_languages_can_be_listed(tmp_path):
    codes = ["fao", "dan", "isl", "eng", "deu", "fra", "spa", "ita", "nld", "pol", "swe", "fin"]
    client = client_of(write_folder(tmp_path / "many", {f"http://{code}.fo/": code for code in codes}))
    assert "All 12 languages" in client.get("/crawls/many").text
    assert len(LexborHTMLParser(client.get("/crawls/many/languages").text).css("tbody tr")) == 12


def test_what_only_redis_knows_is_unknown_while_it_is_down(tmp_path, monkeypatch):
    monkeypatch.delenv("REDIS_URL", raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"redis://127.0.0.1:{closed.getsockname()[1]}"
        write_manifest(small_crawl(tmp_path / "fo"), Manifest("id", ("fo",), {}, address))
        client = client_of(tmp_path)
        page = client.get("/crawls/fo").text
        assert "What is blocked is unknown" in page and "has been counted" not in page and "None is running" not in page
        assert json_of(client, "/crawls/fo/domains/a.fo")["is_blocked"] is None


def test_the_api_page_explains_actions_and_the_token(demo):
    page = client_of(demo.folder, token="open sesame").get("/docs").text
    assert "<code>unblock</code>" in page and "This server needs its token" in page and "sesame" not in page
