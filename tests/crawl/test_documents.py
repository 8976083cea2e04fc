"""Crawls of a site that has PDF and office files."""

import asyncio
import gzip
import os
import signal
from pathlib import Path
from textwrap import wrap

import pytest
from tldcrawl.pipelines.boilerplate import BoilerplatePipeline

from tests.crawl.test_crawl import documents, records
from tests.crawl.testweb import Reply, page, prose
from tests.text.offices import docx, run
from tests.text.pages import article, capture_of
from tests.text.pdfs import column, pdf, picture
from tldcrawl.crawl.items import FetchAgain, PageItem
from tldcrawl.crawl.shutdown import Deadline, Shutdown
from tldcrawl.text.documents.reader import reader_process
from tldcrawl.text.page import PageOptions, read_page

ROOT = "http://a.fo/"
PDFS = ["article/download/12/34", "files/ripoti", "listed.pdf", "embedded.pdf", "object.pdf", "docs/viewed.pdf"]
OLD_DOC = b"\xd0\xcf\x11\xe0" + bytes(200_000) + "WordDocument\0".encode("utf-16-le")
VIEWERS = (
    '<embed src="/embedded.pdf"><object data="/object.pdf"><p>No viewer</p></object>'
    '<iframe src="/pdfjs/web/viewer.html?file=%2Fdocs%2Fviewed.pdf"></iframe>'
)


def pdf_of(text):
    return pdf(column(wrap(text, 70)))


@pytest.fixture
def pages(web):
    files = {path: pdf_of(prose(path)[0]) for path in PDFS}
    files |= {"law.docx": docx(f"<w:p>{run(prose('law')[0])}</w:p>"), "old.doc": OLD_DOC}
    files["scan.pdf"] = pdf(picture(1, 1, b"\0"))
    for path, body in files.items():
        media_type = "application/msword" if ".doc" in path else "application/force-download"
        web.replies[ROOT + path] = Reply(body, headers={"Content-Type": media_type})
    web.add(ROOT, [*PDFS[:2], "law.docx", "old.doc", "scan.pdf", "download/", "story"])
    web.add(f"{ROOT}download/", ["/listed.pdf"])
    story = web.replies[f"{ROOT}story"] = page(prose("story"), ["/law.docx", "/last"])
    story.body = story.body.replace(b"</article>", f"</article>{VIEWERS}".encode())
    return [ROOT, f"{ROOT}download/", f"{ROOT}story", web.add(f"{ROOT}last")]


def test_documents_are_found_and_fetched_after_the_pages(web, crawls, pages, tldcrawl):
    said = crawls.run(ROOT, DOCUMENTS=1)

    requested, found = web.requested()[2:], documents(crawls.out)
    assert sorted(requested[:4]) == sorted(pages)
    assert sorted(requested) == sorted(web.replies)
    assert [found[ROOT + path].text for path in PDFS] == [prose(path)[0] for path in PDFS]
    assert found[f"{ROOT}law.docx"].text == prose("law")[0]
    assert records(crawls.out)[f"{ROOT}old.doc"][1] == OLD_DOC
    assert all(words in said for words in ("Not read    DOC 1", "scanned 1", "tldcrawl scans"))
    _, row = tldcrawl("scans", crawls.out).stdout.splitlines()
    url, flag, warc, offset, length = row.split("\t")
    with Path(warc).open("rb") as stream:
        stream.seek(int(offset))
        assert web.replies[url].body in gzip.decompress(stream.read(int(length)))
    assert (url, flag) == (f"{ROOT}scan.pdf", "scanned")


def test_without_the_option_documents_are_counted_or_sampled_and_a_later_run_with_it_gets_all(web, crawls, pages):
    named = [f"{ROOT}files/skjal-{n}" for n in range(20)]
    web.replies |= {url: Reply(pdf_of(prose(url)[0]), headers={"Content-Type": "application/pdf"}) for url in named}
    web.add(pages[-1], named)

    assert "8 linked files passed over" in crawls.run(ROOT, DOWNLOAD_DELAY=0.001)
    assert sorted(web.requested()[2:6]) == sorted(pages)
    assert 0 < len(web.requested()[6:]) < 15
    assert all("/files/" in url for url in web.requested()[6:])

    crawls.run(DOCUMENTS=1, DOWNLOAD_DELAY=0.001)
    assert documents(crawls.out).keys() >= {*named, *(ROOT + path for path in PDFS)}


@pytest.mark.parametrize("is_stopped", [False, True])
def test_pages_are_read_while_a_file_holds_up_the_reader(is_stopped):
    options, shutdown = PageOptions(documents=True), Shutdown()
    file = PageItem(ROOT, capture_of(pdf_of(prose("file")[0]), "application/pdf"))
    read_page(file.capture, options)
    child = reader_process()._child.pid

    async def read_both():
        pipeline = BoilerplatePipeline(options, shutdown)
        os.kill(child, signal.SIGSTOP)
        try:
            waiting = asyncio.ensure_future(pipeline.process_item(file))
            read = await asyncio.ensure_future(pipeline.process_item(PageItem(ROOT, capture_of(article(*prose(1))))))
            assert read.page.document.paragraphs
            assert not waiting.done()
            if is_stopped:
                shutdown.is_past = lambda deadline: deadline == Deadline.EXTRACTION
                await asyncio.wait([waiting])
        finally:
            if not is_stopped:
                os.kill(child, signal.SIGCONT)
        return await waiting

    if is_stopped:
        with pytest.raises(FetchAgain):
            asyncio.run(read_both())
    else:
        assert asyncio.run(read_both()).page.document.text == prose("file")[0]
