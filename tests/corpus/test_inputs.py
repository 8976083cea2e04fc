"""What the names on the command line stand for."""

import json

import pytest

from tests.corpus.texts import build, page, prose, rows, write_crawl, write_warc
from tldcrawl.corpus.asis import checked_fingerprint
from tldcrawl.corpus.inputs import Inputs, find_inputs


def test_a_folder_of_crawls_stands_for_each_and_for_the_archives_beside_them(tmp_path):
    crawled, ingested = (write_crawl(tmp_path / name, []) for name in ("fo", "old/ingested"))
    for crawl in (crawled, ingested):
        (crawl / "crawl.json").write_text("{}")
    (crawled / "warc").mkdir()
    for archive in (crawled / "warc/own.warc.gz", tmp_path / "loose.warc.gz"):
        write_warc(archive, [("http://a.fo/", {}, "<p>Hey</p>")])
    assert find_inputs([tmp_path]) == Inputs((crawled, ingested), (tmp_path / "loose.warc.gz",))


@pytest.mark.parametrize(("text", "is_warned"), [("1\tEitt.\n2\tTvey.\n", True), ("1\tEitt.\nTvey.\n", False)])
def test_a_column_of_ids_is_pointed_out(tmp_path, capsys, text, is_warned):
    (tmp_path / "sentences.txt").write_text(text)
    checked_fingerprint(tmp_path / "sentences.txt")
    assert ("column of ids" in capsys.readouterr().err) == is_warned


def test_another_tools_documents_are_identified_if_they_name_no_language(tmp_path):
    bare = json.dumps({"url": "http://a.fo/", "text": prose(0)}).encode() + b"\n"
    crawl = write_crawl(tmp_path / "crawl", [bare, page("http://b.fo/", prose(3), language="und")])
    corpus, _ = build([crawl], tmp_path / "corpus")
    assert [row["url"] for row in rows(corpus, "documents")] == ["http://a.fo/"]
