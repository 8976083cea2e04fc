import gzip
import os
import sys
from dataclasses import replace

import pytest

from tests.folder.crawls import capture, foreign_record, store_page
from tldcrawl.engine import open_executor
from tldcrawl.errors import UserError
from tldcrawl.folder.forget import forget
from tldcrawl.folder.layout import read_alternates, read_documents, read_links, read_redirects
from tldcrawl.folder.takedowns import Takedowns, add_takedowns, read_takedowns
from tldcrawl.folder.verify import verify
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.ingest import IngestOptions, ingest, pages, survey
from tldcrawl.ingest.outputs import SliceFiles
from tldcrawl.records import Document, Paragraph
from tldcrawl.text.page import PageOptions
from tldcrawl.warc.records import EarlierCapture

FAROESE = (
    "Í dag var veðrið gott í Havn, og nógv fólk vóru úti og gingu sær ein túr. Børnini spældu á sandinum, meðan tey "
    "vaksnu sótu og prátaðu um tað, sum hevði verið at frætt í vikuni. Seinnapartin fór at regna, og øll fóru heim."
)
GONE = Takedowns(domains=frozenset({"gone.fo"}))


def page(url, number=0, packed=True):
    body = f"<title>Tíðindi</title><article><p>{FAROESE} Hetta er grein {number}.</p></article>"
    body += "<a href='//gone.fo/'>Meir</a>"
    return foreign_record(url, body.encode(), packed=packed)


def write(path, *records):
    path.write_bytes(b"".join(records))
    return path


def run(out, *files, workers=1, **page_options):
    with open_executor(workers) as executor:
        return ingest(files, out, IngestOptions(PageOptions(**page_options)), executor)


def stored(out):
    return [document.url for document in read_documents(out)]


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("*/*.gz")}


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(sys.modules[survey.__module__], "MIN_SLICE_BYTES", 1)


def test_the_command_gives_text_links_redirects_and_warns_of_damage(tmp_path, tldcrawl):
    records = [
        page("HTTP://A.fo/x?utm_source=y"),
        foreign_record("http://a.fo/old", b"", "301 Moved", [("Location", "/x")]),
        foreign_record("http://a.fo/none", b"<p>no", "404 Not Found"),
        foreign_record("http://a.fo/a.png", b"\x89PNG", headers=[("Content-Type", "image/png")]),
    ]
    path = write(tmp_path / "a.warc.gz", *records, page("http://a.fo/torn")[:-20])
    done = tldcrawl("ingest", path, "--out", out := tmp_path / "out")
    [document] = read_documents(out)
    assert (document.url, document.language, document.title) == ("http://a.fo/x", "fao", "Tíðindi")
    assert FAROESE in document.text
    assert (document.warc.file, document.warc.offset, document.warc.length) == (path.name, 0, len(records[0]))
    assert list(read_links(out)) == [("http://a.fo/x", "http://gone.fo/", "Meir")]
    assert list(read_redirects(out)) == [("http://a.fo/old", "http://a.fo/x")]
    assert f"offset {sum(map(len, records))}" in done.stderr
    assert "status 404: 1" in done.stdout and "not HTML: 1" in done.stdout
    assert verify(out).faults == []


def test_wet_and_leipzig_source(tmp_path):
    text = f"{FAROESE}\nA < B & C\n"
    head = f"WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: http://a.fo/\r\nContent-Length: {len(text.encode())}"
    wet = write(tmp_path / "a.wet", f"{head}\r\n\r\n{text}\r\n\r\n".encode())
    header = "<source><location>http://b.fo/?a=1&b={}</location><date>2026-01-31</date></source>\n"
    source = write(
        tmp_path / "b.source.gz", gzip.compress("".join(header.format(n) + text for n in (1, 2)).encode("utf-16"))
    )
    run(tmp_path / "out", wet, source)
    documents = sorted(read_documents(tmp_path / "out"), key=lambda document: document.url)
    assert [d.url for d in documents] == ["http://a.fo/", "http://b.fo/?a=1&b=1", "http://b.fo/?a=1&b=2"]
    assert {(d.text, d.language) for d in documents} == {(text.strip(), "fao")}
    assert documents[1].date == "2026-01-31T00:00:00Z"


@pytest.mark.parametrize(
    "pack",
    [lambda records: map(gzip.compress, records), iter, lambda records: [gzip.compress(b"".join(records))]],
    ids=["members", "plain", "whole"],
)
def test_slices_hold_each_record_once(tmp_path, small_slices, pack):
    pages = [f"http://a.fo/{number}" for number in range(30)]
    records = [page(url, packed=False) for url in pages]
    slices = survey(write(tmp_path / "a", *pack([*records[:9], b"junk\r\n", *records[9:]]))).slices
    assert len(slices) > 2
    assert [found.record.url for piece in slices for found in piece.records()] == pages


def test_one_page_12_times_gives_the_same_with_any_number_of_workers(tmp_path, small_slices):
    pages = [page(f"http://a.fo/{number}") for number in (*range(11), 0)]
    path = write(
        tmp_path / "a.warc.gz", *pages, foreign_record("http://a.fo/e", b""), foreign_record("http://a.fo/f", b"")
    )
    run(tmp_path / "1", path)
    run(tmp_path / "2", path, workers=2)
    documents = list(read_documents(tmp_path / "1"))
    assert documents == list(read_documents(tmp_path / "2"))
    assert len({document.text for document in documents[:12]}) == 1
    assert ["duplicate" in document.flags for document in documents] == [False] + [True] * 10 + [False] * 3


def test_the_same_archive_again_adds_nothing_even_under_another_name(tmp_path):
    path, out = write(tmp_path / "a.warc.gz", page("http://a.fo/"), page("http://a.fo/copy")), tmp_path / "out"
    run(out, path)
    before = stamps(out)
    summary = run(out, path, write(tmp_path / "copy.warc.gz", path.read_bytes()))
    assert (stamps(out), summary.slices_done_before, summary.rows["text"], summary.duplicates) == (before, 1, 2, 1)


def test_changed_input_or_options_replace_only_their_own_results(tmp_path):
    path, out = write(tmp_path / "a.warc", page("http://a.fo/1", packed=False)), tmp_path / "out"
    run(out, path, write(tmp_path / "b.warc.gz", page("http://b.fo/")))
    assert [d.url for d in read_documents(out) if "duplicate" in d.flags] == ["http://b.fo/"]
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    os.utime(write(path, page("http://a.fo/2", 2, packed=False)), ns=times)
    assert (run(out, path).replaced, sorted(stored(out))) == (1, ["http://a.fo/2", "http://b.fo/"])
    assert not any(document.flags for document in read_documents(out))
    assert (run(out, path, max_page_bytes=99).replaced, len(stored(out))) == (1, 2)


def test_an_interrupted_run_and_a_lost_file_are_made_good(tmp_path, small_slices, monkeypatch):
    pages = [f"http://a.fo/{number}" for number in range(8)]
    path, out, real = write(tmp_path / "a.warc.gz", *map(page, pages, range(8))), tmp_path / "out", SliceFiles.write

    def interrupt(output, *arguments):
        if output.name.endswith("2"):
            raise KeyboardInterrupt
        real(output, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SliceFiles, "write", interrupt)
        run(out, path)
    min(out.glob("text/*")).unlink()
    assert (run(out, path).slices_done_before, stored(out)) == (1, pages)
    os.truncate(max(out.glob("text/*")), 30)
    run(out, path)
    assert stored(out) == pages


def test_content_signal_counts_wherever_the_robots_txt_is(tmp_path):
    rules = gzip.compress(b"User-agent: *\nContent-Signal: search=yes, ai-train=no\n")
    robots = foreign_record("http://a.fo/robots.txt", rules, headers=[("Content-Encoding", "gzip")])
    run(tmp_path / "out", write(tmp_path / "a.warc.gz", page("http://a.fo/"), page("http://b.fo/", 1)))
    run(tmp_path / "out", write(tmp_path / "b.warc.gz", page("http://a.fo/2", 2), robots), documents=True)
    flags = {document.url: document.flags for document in read_documents(tmp_path / "out")}
    assert flags == {"http://a.fo/": ("no-ai-training",), "http://a.fo/2": ("no-ai-training",), "http://b.fo/": ()}


@pytest.mark.parametrize("runs", ["pages rules", "rules pages", "rules+pages"])
def test_a_tdmrep_json_holds_whichever_archive_came_first_unless_the_page_waives_it(tmp_path, runs):
    waiving = foreign_record("http://a.fo/free", f"<meta name=tdm-reservation content=0><p>{FAROESE}".encode())
    write(tmp_path / "pages", page("http://a.fo/"), waiving, page("http://b.fo/", 1))
    rules = b'[{"location": "/", "tdm-reservation": 1}]'
    write(tmp_path / "rules", foreign_record("http://a.fo/.well-known/tdmrep.json", rules, headers=[]))
    for names in runs.split():
        run(tmp_path / "out", *(tmp_path / name for name in names.split("+")))
    flags = {document.url: document.flags for document in read_documents(tmp_path / "out")}
    assert flags == {"http://a.fo/": ("tdm-reserved",), "http://a.fo/free": ("tdm-waived",), "http://b.fo/": ()}


def test_a_crawl_folder_is_extracted_anew_with_its_revisits_and_without_what_it_forgot(tmp_path):
    writer, out = FolderWriter(crawl := tmp_path / "crawl"), tmp_path / "out"
    store_page(writer, "http://a.fo/", FAROESE)
    store_page(writer, "http://gone.fo/", FAROESE)
    place = writer.write_revisit(replace(capture("http://a.fo/same"), status=304), EarlierCapture("", "", "", "", ""))
    writer.write_document(
        Document("x", "http://a.fo/same", "", "", (Paragraph(FAROESE[:150], "isl"),), "isl", warc=place)
    )
    writer.close()
    add_takedowns(crawl, GONE)
    run(out, crawl)
    assert [(d.url, d.language) for d in read_documents(out)] == [("http://a.fo/", "fao"), ("http://a.fo/same", "fao")]
    assert read_takedowns(out) == GONE
    with pytest.raises(UserError, match="a new folder"):
        run(crawl, crawl)


def test_what_was_forgotten_does_not_come_back(tmp_path):
    path, out = write(tmp_path / "a.warc.gz", page("http://gone.fo/"), page("http://a.fo/", 1)), tmp_path / "out"
    run(out, path)
    forget(out, GONE)
    for options in ({}, {"documents": True}):
        assert run(out, path, **options).rows["text"] == 1
        assert (stored(out), list(read_links(out))) == (["http://a.fo/"], [])


def test_a_bad_input_is_refused_before_anything_is_written(tmp_path):
    good = write(tmp_path / "a.warc.gz", page("http://a.fo/"))
    (tmp_path / "empty").mkdir()
    for bad, message in ((tmp_path / "none", "does not exist"), (tmp_path / "empty", "holds no WARC")):
        with pytest.raises(UserError, match=message):
            run(tmp_path / "out", good, bad)
    assert not (tmp_path / "out").exists()


def test_a_corpus_folder_is_refused_as_the_output(tmp_path):
    (tmp_path / "corpus.json").write_text("{}")
    with pytest.raises(UserError, match="is a corpus"):
        run(tmp_path, write(tmp_path / "a.warc.gz", page("http://a.fo/")))
    assert not (tmp_path / "crawl.json").exists()


def test_pages_are_batched_by_their_inflated_size(tmp_path, monkeypatch):
    sizes, extract_all = [], pages.extract_all
    monkeypatch.setattr(
        pages, "extract_all", lambda some, options: sizes.append(len(some)) or extract_all(some, options)
    )
    body = gzip.compress(f"<p>{FAROESE}</p>".encode().ljust(900_000))
    headers = (("Content-Type", "text/html"), ("Content-Encoding", "gzip"))
    records = [foreign_record(f"http://a.fo/{n}", body, headers=headers) for n in range(9)]
    run(tmp_path / "out", write(tmp_path / "a.warc.gz", *records))
    assert [document.text for document in read_documents(tmp_path / "out")] == [FAROESE] * 9
    assert sizes == [4, 4, 1]


@pytest.mark.parametrize("coding", ["gzip", "identity"])
def test_a_heavy_page_keeps_its_text_and_links_however_it_was_stored(tmp_path, coding):
    body = f"<style>{'p{margin:0}' * 400_000}</style><p>{FAROESE}</p><a href=/more></a>".encode()
    headers = (("Content-Type", "text/html"), ("Content-Encoding", coding))
    record = foreign_record("http://a.fo/", gzip.compress(body) if coding == "gzip" else body, headers=headers)
    run(tmp_path / "out", write(tmp_path / "a.warc.gz", record))
    assert [(document.text, document.flags) for document in read_documents(tmp_path / "out")] == [(FAROESE, ())]
    assert list(read_links(tmp_path / "out")) == [("http://a.fo/", "http://a.fo/more", "")]


def test_a_pages_versions_in_other_languages_are_stored_as_pairs(tmp_path):
    body = f"<link rel=alternate hreflang=en-GB href=/en><link rel=alternate hreflang=x-default href=/en><p>{FAROESE}"
    run(tmp_path / "out", write(tmp_path / "a.warc.gz", foreign_record("http://a.fo/", body.encode())))
    pairs = [("http://a.fo/", "http://a.fo/en", tag) for tag in ("en-gb", "x-default")]
    assert list(read_alternates(tmp_path / "out")) == pairs
