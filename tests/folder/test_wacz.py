"""WACZ both ways, against Webrecorder's `wacz` package."""

import gzip
import io
import json
import zipfile
from contextlib import closing

import pytest
from warcio import ArchiveIterator

from tests.crawl.testweb import page, prose
from tests.folder import replay
from tests.folder.crawls import capture, foreign_record, only, small_crawl, store_page
from tldcrawl.cli import main
from tldcrawl.errors import UserError
from tldcrawl.folder import wacz
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.recrawl import EarlierCrawl
from tldcrawl.folder.takedowns import Takedowns, add_takedowns
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.warc.reader import archive_format, read_records

KEPT = ["http://a.fo/", "http://a.fo/2", "http://notgone.fo/"]


def indexed(path):
    """Each URL's payload, found as a replay tool finds it: by the index of blocks, the block, and a range."""
    found = {}
    with zipfile.ZipFile(path) as package:
        for block in package.read("indexes/index.idx").splitlines()[1:]:
            place = json.loads(block.split(b" ", 2)[2])
            lines = gzip.decompress(package.read("indexes/index.cdx.gz")[place["offset"] :][: place["length"]])
            assert lines.split(b" ")[:2] == block.split(b" ")[:2]
            for row in (json.loads(line.split(b" ", 2)[2]) for line in lines.splitlines()):
                name = f"archive/{row['filename']}"
                assert package.getinfo(name).compress_type == zipfile.ZIP_STORED
                member = package.read(name)[int(row["offset"]) :][: int(row["length"])]
                found[row["url"]] = next(ArchiveIterator(io.BytesIO(member))).content_stream().read().decode()
    return found


def listed(package, name):
    return [json.loads(line)["url"] for line in package.read(f"pages/{name}.jsonl").splitlines()[1:]]


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as package:
        for name, data in members.items():
            package.writestr(name, data)
    return stream.getvalue()


def warc(*numbers):
    return b"".join(foreign_record(f"http://a.fo/{n}", page(prose(n)).body) for n in numbers)


def test_a_package_is_valid_and_holds_nothing_on_the_takedown_list(tmp_path, tldcrawl):
    folder, out = small_crawl(tmp_path / "crawl"), tmp_path / "fo.wacz"
    add_takedowns(folder, Takedowns(domains=frozenset({"gone.fo"})))
    said = tldcrawl("pack", folder, "--out", out).stdout
    assert "Packed 3 pages" in said and "Left out 2 records" in said
    assert indexed(out) == {url: f"<p>Text of {url}</p>" for url in KEPT}
    with zipfile.ZipFile(out) as package:
        assert (listed(package, "pages"), listed(package, "extraPages")) == (KEPT[::2], KEPT[1:2])
        for name in package.namelist():
            data = (gzip.decompress if name.endswith(".gz") else bytes)(package.read(name))
            assert b"confidential" not in data and b"secret" not in data
    assert "is valid" in replay.run("wacz", "validate", "-f", out)


def test_a_running_crawl_is_packed_as_far_as_it_is_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(wacz, "_BLOCK_LINES", 2)
    writer = FolderWriter(folder := tmp_path / "crawl")
    pages = [store_page(writer, f"http://a.fo/{n}").url for n in (3, 1, 4, 2, 0)]
    writer.sync()
    assert wacz.pack([folder, folder], tmp_path / "fo.wacz").pages == 5
    assert list(indexed(tmp_path / "fo.wacz")) == sorted(pages)
    writer.close()


def test_what_cannot_be_packed_is_said(tmp_path):
    with pytest.raises(UserError, match=r"ends in \.wacz"):
        wacz.pack([small_crawl(tmp_path / "crawl")], tmp_path / "fo.zip")
    (tmp_path / "ingested/text").mkdir(parents=True)
    with pytest.raises(UserError, match="no WARC files"):
        wacz.pack([tmp_path / "ingested"], tmp_path / "fo.wacz")


def test_a_package_that_wacz_made_is_ingested(tmp_path, tldcrawl):
    (tmp_path / "a.warc.gz").write_bytes(warc(0, 1))
    (tmp_path / "b.warc.gz").write_bytes(warc(2))
    replay.run("wacz", "create", "a.warc.gz", "b.warc.gz", "--detect-pages", "-o", "theirs.wacz", cwd=tmp_path)
    tldcrawl("ingest", tmp_path / "theirs.wacz", "--out", tmp_path / "out")
    found = {one.url: (one.text, one.warc.file) for one in read_documents(tmp_path / "out")}
    assert found == {f"http://a.fo/{n}": ("\n".join(prose(n)), f"{'aab'[n]}.warc.gz") for n in range(3)}


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_package_of_packages_is_read_from_any_record_on(tmp_path, compression):
    """Browsertrix's download of a crawl has a WACZ for each of its workers."""
    first = zipped({"archive/a.warc.gz": warc(0, 1), "archive/b.warc": gzip.decompress(warc(2, 3))}, compression)
    members = {"1.wacz": first, "2.wacz": zipped({"archive/c.warc.gz": warc(4)}), "datapackage.json": "{}"}
    (path := tmp_path / "download").write_bytes(zipped(members, compression))
    records = list(read_records(path, kind := archive_format(path)))
    pages = [f"http://a.fo/{n}" for n in range(5)]
    assert [found.record.url for found in records] == pages
    for n, found in enumerate(records):
        assert [one.record.url for one in read_records(path, kind, found.base + found.place.offset)] == pages[n:]


def test_damage_inside_costs_one_record_and_a_torn_package_is_refused(tmp_path):
    first, warnings = warc(0), []
    whole = zipped({"archive/a.warc.gz": first + warc(1), "archive/b.warc.gz": warc(2)})
    (path := tmp_path / "a.wacz").write_bytes(whole.replace(first, first[:99] + bytes(9) + first[108:]))
    assert [found.record.url[-1] for found in read_records(path, archive_format(path), 0, warnings.append)] == [
        "1",
        "2",
    ]
    assert [text.partition(" at ")[0] for text in warnings] == ["a.warc.gz is damaged"]
    path.write_bytes(whole[:-100])
    with pytest.raises(UserError, match="downloaded whole"):
        archive_format(path)


def test_a_package_is_not_taken_for_text_in_some_encoding(tmp_path, capsys):
    latin = foreign_record("http://a.fo/", "<p>Góðan dag, hvussu gongur tað?</p>".encode("cp1252"))
    (tmp_path / "a.wacz").write_bytes(zipped({"archive/a.warc.gz": latin}))
    assert archive_format(tmp_path / "a.wacz") == "wacz"
    assert capsys.readouterr().err == ""


def test_a_recrawl_without_its_earlier_crawl_is_warned_of(tmp_path, tldcrawl):
    old, new, out = small_crawl(tmp_path / "old"), small_crawl(tmp_path / "new"), tmp_path / "fo.wacz"
    with closing(FolderWriter(old)) as writer:
        store_page(writer, "http://b.fo/")
    with closing(EarlierCrawl(old, tmp_path / "scratch")) as earlier, closing(FolderWriter(new)) as writer:
        writer.write_revisit(capture("http://b.fo/", b"", status=304), earlier.lookup("http://b.fo/"))
    assert "1 unchanged response cannot be replayed" in tldcrawl("pack", new, "--out", out).stderr
    assert "warning" not in tldcrawl("pack", new, old, "--out", out).stderr


def test_a_warc_that_was_cut_short_is_not_packed_as_whole(tmp_path):
    path = only(small_crawl(tmp_path / "crawl"), "warc/*.gz")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="shorter than its index"):
        wacz.pack([tmp_path / "crawl"], tmp_path / "fo.wacz")
    assert not list(tmp_path.glob("*wacz*"))


@pytest.mark.parametrize("is_gzip_sound", [False, True])
def test_damage_inside_a_warc_is_reported_and_the_other_records_are_packed(tmp_path, capsys, is_gzip_sound):
    folder, out = small_crawl(tmp_path / "crawl"), tmp_path / "fo.wacz"
    places, path = {one.url: one.warc for one in read_documents(folder)}, only(folder, "warc/*.gz")
    place, data = places.pop("http://a.fo/2"), bytearray(path.read_bytes())
    member = data[place.offset : place.offset + place.length]
    wrong = gzip.compress(gzip.decompress(member).replace(b"Text", b"Test"))
    data[place.offset : place.offset + place.length] = wrong if is_gzip_sound else member[:99] + bytes(9) + member[108:]
    path.write_bytes(data)
    assert main(["pack", str(folder), "--out", str(out)]) == 1
    assert f"1 place, first in {path} at offset {place.offset}." in capsys.readouterr().err
    assert indexed(out).keys() == places.keys()
    warnings = []
    assert len(list(read_records(out, archive_format(out), 0, warnings.append))) == 11 and warnings == []
