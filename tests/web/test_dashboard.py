import re

from tests.archive.crawls import small_crawl, store_page
from tests.web.servers import client_of, json_of
from tldcrawl.archive.writer import FolderWriter
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.web.activity import Activity


def test_the_figures_agree_with_status(demo, viewer):
    status, found = read_status(demo.folder / "crawls/fo"), json_of(viewer, "/crawls/fo")
    assert (found["status"]["state"], found["status"]["languages"]) == ("finished", status.languages)
    first, *_, last = found["course"]["timeline"]
    assert (first["pages"], last["pages"], last["new_words"]) == (0, status.pages, status.new_words)
    domains = json_of(viewer, "/crawls/fo/domains")["domains"]
    assert sum(domain["pages"] for domain in domains) == status.pages
    assert [(one["url"], one["status"]) for one in found["course"]["latest_errors"]] == [
        ("http://demo-horvin.fo/", 404)
    ]
    assert found["errors"] == 1
    assert re.search(r'^tldcrawl_state.*"finished"} 1$', viewer.get("/metrics").text, re.MULTILINE)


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


def test_a_crawl_without_a_frontier_is_shown_but_not_steered(tmp_path):
    client = client_of(small_crawl(tmp_path / "old"))
    status = json_of(client, "/crawls/old")["status"]
    assert (status["state"], status["pages"]) == ("archived", 5)
    assert 'method="post"' not in client.get("/crawls/old").text
    assert "no frontier" in client.post("/api/crawls/old/pause", json={}).json()["detail"]
