import shutil

from tests.folder.crawls import small_crawl
from tldcrawl.folder.history import history
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.records import Fetch, Outcome


def test_every_request_of_every_worker_with_the_smallest_gap(tmp_path, tldcrawl):
    writer = FolderWriter(small_crawl(tmp_path))
    writer.write_fetch(Fetch("https://x.gone.fo/slow", Outcome.FAILED, 16.75, 30, reason="timeout\x1b[2J"))
    writer.write_fetch(Fetch("http://gone.fo/private", Outcome.UNSENT, 2, 2, reason="robots.txt"))
    writer.sync()
    assert [request.gap_seconds for request in history(tmp_path, "gone.fo")] == [None, 7.5, 7.25]
    said = tldcrawl("history", tmp_path, "https://WWW.gone.fo/page").stdout
    assert "3 requests to gone.fo" in said and "7.25 s" in said and "timeout" in said
    assert "killed worker" in said
    assert not any(text in said for text in ("notgone", "private", "\x1b"))


def test_an_overlap_shows_as_a_negative_gap(tmp_path):
    writer = FolderWriter(tmp_path)
    for started, ended in ((0, 30), (10, 11), (20, 21)):
        writer.write_fetch(Fetch("http://a.fo/", Outcome.ANSWERED, started, ended))
    writer.close()
    assert [request.gap_seconds for request in history(tmp_path, "a.fo")] == [None, -20, -10]


def test_a_blog_has_its_own_requests_and_its_platform_has_all(tmp_path, tldcrawl):
    writer = FolderWriter(tmp_path)
    for started, blog in enumerate(("a", "b", "www.a")):
        writer.write_fetch(Fetch(f"http://{blog}.blogspot.com/", Outcome.ANSWERED, started, started))
    writer.close()
    (tmp_path / "text").mkdir(exist_ok=True)
    said = tldcrawl("history", tmp_path, "http://a.blogspot.com/2020/").stdout
    assert "2 requests to a.blogspot.com" in said and "b.blogspot" not in said
    assert len(history(tmp_path, "blogspot.com")) == 3


def test_an_unknown_domain_and_a_wrong_folder(tmp_path, tldcrawl):
    said = tldcrawl("history", small_crawl(tmp_path / "fo"), "b.fo").stdout
    assert "no request to b.fo" in said and "killed worker" in said
    assert "not a crawl folder" in tldcrawl("history", tmp_path, "b.fo", code=1).stderr


def test_a_folder_without_its_log_does_not_deny_the_requests(tmp_path, tldcrawl):
    shutil.rmtree(small_crawl(tmp_path) / "log")
    assert "no log of requests" in tldcrawl("history", tmp_path, "gone.fo", code=1).stderr
