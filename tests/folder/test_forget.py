import gzip
import io
import re
import shlex
import threading
from contextlib import closing
from pathlib import Path

import pytest
from fastwarc.warc import ArchiveIterator as FastIterator
from hypothesis import example, given
from hypothesis import strategies as st

from tests.folder.crawls import capture, only, small_crawl, store_page, warc_records
from tldcrawl.errors import UserError
from tldcrawl.folder import forget as forget_module
from tldcrawl.folder.forget import blank_record, forget
from tldcrawl.folder.history import history
from tldcrawl.folder.layout import read_documents, read_links, read_redirects
from tldcrawl.folder.log import LogTail
from tldcrawl.folder.lookup import read_capture
from tldcrawl.folder.takedowns import TAKEDOWNS_FILE, Takedowns, add_takedowns, read_takedowns
from tldcrawl.folder.verify import verify
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.records import Fetch, Link, Outcome
from tldcrawl.warc.records import parse_record

GONE = Takedowns(domains=frozenset({"gone.fo"}))


def assert_gone(folder):
    for path in folder.glob("*/**/*.*"):
        data = path.read_bytes()
        if path.parent.name != "log":
            text = data if path.suffix != ".gz" else gzip.decompress(data)
            assert b"confidential" not in text and b"/gone.fo" not in text and b".gone.fo" not in text, path
    assert verify(folder).faults == []


def test_what_is_covered():
    takedowns = GONE | Takedowns(urls=frozenset({"https://a.fo/x"}))
    covered = ["http://gone.fo/", "https://a.b.gone.fo.:8080/x", "https://a.fo/x", "http://a.fo/x"]
    spared = ["http://notgone.fo/", "http://gone.fo.a.fo/", "http://a.fo/gone.fo", "https://a.fo/x/y", "", "gone.fo"]
    assert [url for url in covered + spared if takedowns.covers(url)] == covered
    assert takedowns and not Takedowns()


def test_lists_add_up_and_a_bad_one_is_refused(tmp_path):
    add_takedowns(tmp_path / "a", GONE)
    add_takedowns(tmp_path / "a", Takedowns(urls=frozenset({"http://a.fo/"})))
    assert read_takedowns(tmp_path / "a", tmp_path / "none") == Takedowns(frozenset({"http://a.fo/"}), GONE.domains)
    for text, message in (('{"version": 3}', "Upgrade"), ("{", "damaged"), ('{"domains": "a.fo"}', "damaged")):
        (tmp_path / TAKEDOWNS_FILE).write_text(text)
        with pytest.raises(UserError, match=message):
            read_takedowns(tmp_path)


@given(st.integers(200, 300_000))
@example(65535)
@example(65536)
@example(65535 + 24)
@example(1023)
def test_a_blank_record_has_exactly_the_size_asked_for(length):
    member = blank_record(length)
    assert len(member) == length
    assert parse_record(gzip.decompress(member)).block.strip() == b""


def test_it_shows_and_asks_then_removes_only_that_domain(tmp_path, tldcrawl):
    small_crawl(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("*/**/*.*")}
    asked = tldcrawl("forget", tmp_path, "GONE.fo", code=1)
    assert "2 archived responses, 2 documents, 2 links, 1 redirect." in asked.stdout
    assert "--yes" in asked.stderr
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*/**/*.*")} and not read_takedowns(tmp_path)

    tldcrawl("forget", tmp_path, "gone.fo", stdin="y\n")
    assert_gone(tmp_path)
    assert "forgotten 2 (40%)" in tldcrawl("status", tmp_path).stdout  # and not as errors
    kept = ["http://a.fo/", "http://notgone.fo/", "http://a.fo/2"]
    assert [read_capture(tmp_path, document.warc).url for document in read_documents(tmp_path)] == kept
    assert len(list(read_links(tmp_path))) == 2
    assert list(read_redirects(tmp_path)) == [("http://a.fo/older", "http://a.fo/")]
    assert [(r.fetch.reason, r.fetch.warc) for r in history(tmp_path, "gone.fo")] == [("forgotten", None)] * 2
    path = only(tmp_path, "warc/*.gz")
    assert len(warc_records(path)) == sum(1 for _ in FastIterator(io.BytesIO(path.read_bytes()))) == 11


def test_a_url_is_one_page(tmp_path, tldcrawl):
    tldcrawl("forget", small_crawl(tmp_path), "gone.fo/secret?utm_source=mail#top", "--yes")
    assert [d.url for d in read_documents(tmp_path) if "/gone" in d.url or ".gone" in d.url] == ["http://www.gone.fo/"]


@pytest.mark.parametrize("target", ["fo", "ac.id", "two words", "ftp://a.fo/"])
def test_a_suffix_or_nonsense_is_refused(tmp_path, tldcrawl, target):
    assert "Give one such as" in tldcrawl("forget", small_crawl(tmp_path), target, "--yes", code=1).stderr
    assert not read_takedowns(tmp_path)


def test_a_takedown_that_meets_no_page_says_so(tmp_path, tldcrawl):
    assert "Check the spelling" in tldcrawl("forget", small_crawl(tmp_path), "gone.fo/secrt", "--yes").stdout
    assert "Check the spelling" not in tldcrawl("forget", tmp_path, "gone.fo/secret", "--yes").stdout


def test_a_list_file_is_not_taken_for_an_address(tmp_path, tldcrawl):
    (tmp_path / "takedown.txt").write_text("gone.fo\n")
    assert "is a file" in tldcrawl("forget", small_crawl(tmp_path), tmp_path / "takedown.txt", "--yes", code=1).stderr
    assert not read_takedowns(tmp_path)


def test_a_corpus_that_is_not_built_yet_records_it(tmp_path, tldcrawl):
    (tmp_path / "corpus.json").write_text("{}")
    tldcrawl("forget", tmp_path, "gone.fo", "--yes")
    assert read_takedowns(tmp_path) == GONE


@pytest.mark.parametrize("renames", range(1, 7))
def test_a_crash_at_any_step_loses_nothing_else_and_a_second_run_finishes(tmp_path, monkeypatch, renames):
    small_crawl(tmp_path)
    real, count = Path.replace, iter(range(100))

    def crash(old, new):
        if next(count) == renames:
            old.with_suffix(".0123abcd.tmp").write_bytes(old.read_bytes())
            raise KeyboardInterrupt
        return real(old, new)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", crash)
        forget(tmp_path, GONE)
    assert read_takedowns(tmp_path) == GONE
    assert all(read_capture(tmp_path, d.warc) for d in read_documents(tmp_path) if not GONE.covers(d.url))
    assert verify(tmp_path).faults
    forget(tmp_path, GONE)
    assert_gone(tmp_path)
    assert not list(tmp_path.rglob("*.tmp"))


def test_it_waits_for_a_running_worker_to_close_its_files(tmp_path):
    writer, tail = FolderWriter(tmp_path), LogTail(tmp_path)
    store_page(writer, "http://gone.fo/", "confidential")
    writer.sync()
    assert len(list(tail.read())) == 1
    store_page(writer, "http://a.fo/")
    thread = threading.Thread(target=forget, args=(tmp_path, GONE))
    thread.start()
    while not (tmp_path / TAKEDOWNS_FILE).exists():
        thread.join(0.01)
    writer.close()
    thread.join()
    assert_gone(tmp_path)
    assert [fetch.url for fetch in tail.read()] == ["http://a.fo/"]


def test_a_worker_that_does_not_close_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(forget_module, "WAIT_SECONDS", 0)
    writer = FolderWriter(tmp_path)
    store_page(writer, "http://gone.fo/")
    writer.sync()
    with pytest.raises(UserError, match="Stop the crawl"):
        forget(tmp_path, GONE)


def test_copies_lists_and_feeds_go_and_other_pages_that_quote_it_are_named(tmp_path, tldcrawl):
    post, other, notice = (" ".join(f"{stem}{n}" for n in range(60)) for stem in ("orð", "other", "notice"))
    with closing(FolderWriter(tmp_path)) as writer:
        for url in ("http://a.fo/post", "http://www.a.fo/post?replytocom=7"):
            store_page(writer, url, f"{post} {notice}")
        store_page(writer, "http://a.fo/tag/x", f"Latest: {post[:200]}. {other}")
        store_page(writer, "http://a.fo/other", other)
        store_page(writer, "http://a.fo/tag/y", f"{other} {notice}")
        store_page(writer, "http://a.fo/reply", f"{other} {post[200:]}")
        store_page(writer, "http://a.fo/headlines", post[:60])
        for n in range(101):
            store_page(writer, f"http://a.fo/{n}", notice)
        item = f"<rss><item><description>&lt;p&gt;{post[:300].replace('ð', '&amp;#240;')}</description></item></rss>"
        place = writer.write_capture(capture("http://a.fo/feed", item.encode()))
        writer.write_fetch(Fetch("http://a.fo/feed", Outcome.ANSWERED, 0, 1, "feed", status=200, warc=place))
    said = tldcrawl("forget", tmp_path, "a.fo/post", "-y").stdout
    stored = {document.url for document in read_documents(tmp_path)}
    assert {"http://a.fo/other", "http://a.fo/tag/y", "http://a.fo/reply", "http://a.fo/0"} < stored
    assert not stored & {"http://www.a.fo/post?replytocom=7", "http://a.fo/tag/x"}
    assert {url for url, _ in read_takedowns(tmp_path).captures} == {"http://a.fo/feed", "http://a.fo/tag/x"}
    assert not read_takedowns(tmp_path).covers("http://a.fo/feed") and verify(tmp_path).faults == []
    command = shlex.split(said.partition("them too:")[2].partition("No corpus")[0].replace("\\\n", ""))
    assert command[4:] == ["http://a.fo/reply"]
    assert "them too" not in tldcrawl(*command[1:], "-y").stdout


def test_verify_tells_lost_links_from_those_that_a_takedown_removed(tmp_path, tldcrawl):
    for url, target in (("http://a.fo/", "http://gone.fo/"), ("http://b.fo/", "http://a.fo/")):
        with closing(FolderWriter(tmp_path)) as writer:
            store_page(writer, url, f'<a href="{target}">anchor</a>', [target])
    forget(tmp_path, GONE)
    for path in tmp_path.glob("links/*"):
        path.unlink()
    assert re.findall(r"the links of (\S+)", tldcrawl("verify", tmp_path, code=1).stdout) == ["http://b.fo/"]


def test_a_headline_goes_with_its_links_and_lists_and_an_article_that_has_it_is_named(tmp_path, tldcrawl):
    headline, link = "Jógvan Zqword dømdur", Link("http://a.fo/?p=7", "Jógvan Zqword dømdur")
    with closing(FolderWriter(tmp_path)) as writer:
        store_page(writer, "http://a.fo/post", f"{headline}. The story.")
        writer.write_redirect("http://a.fo/?p=7", "http://a.fo/post")
        store_page(writer, "http://a.fo/", f"News: {headline}.", [link])
        store_page(writer, "http://a.fo/tag/x", "Other news.", [link])
        store_page(writer, "http://a.fo/other", f"Read also: {headline}", [link])
    said = tldcrawl("forget", tmp_path, "a.fo/post", "-y").stdout
    assert [one.url for one in read_documents(tmp_path)] == ["http://a.fo/tag/x", "http://a.fo/other"]
    assert list(read_links(tmp_path)) == []
    assert "stays in the HTML of 2 other pages" in said and "http://a.fo/other" in said.partition("them too:")[2]
