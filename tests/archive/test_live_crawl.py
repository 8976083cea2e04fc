"""The archive's commands on the folder of a real crawl."""

import threading

from tests.crawl.processes import wait_until
from tldcrawl.archive.folder import read_documents, read_links
from tldcrawl.archive.history import history


def test_forget_during_a_crawl_then_verify_history_and_ingest(web, crawls, tldcrawl, tmp_path):
    gone = web.site("http://gone.fo/", 400)
    kept = web.site("http://a.fo/", 12, links=gone[:1], fan_out=1)
    web.replies[kept[-1]].held = held = threading.Event()  # the crawl must outlast the takedown
    crawl = crawls.start([kept[0], gone[0]], DOWNLOAD_DELAY=0.1)
    wait_until(lambda: len(history(crawls.out, "gone.fo")) > 3)
    tldcrawl("forget", crawls.out, "gone.fo", "--yes")
    held.set()
    crawl.ends()

    tldcrawl("verify", crawls.out)
    assert sorted(document.url for document in read_documents(crawls.out)) == sorted(kept)
    sent = [url for url in web.requested() if "gone.fo" in url]
    assert [request.fetch.url for request in history(crawls.out, "gone.fo")] == sent
    assert min(request.gap_seconds for request in history(crawls.out, "a.fo")[1:]) >= 0.099

    tldcrawl("ingest", crawls.out, "--out", again := tmp_path / "again")
    assert set(read_documents(again)) == set(read_documents(crawls.out))
    assert sorted(read_links(again)) == sorted(read_links(crawls.out))
