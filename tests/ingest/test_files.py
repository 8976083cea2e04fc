"""Files that someone hands over."""

import io
import shutil

import pypdfium2
import pytest

from tests.ingest.test_ingest import page, stored
from tests.text.pdfs import at, pdf
from tldcrawl.cli.ingest import report
from tldcrawl.engine.executor import InProcess
from tldcrawl.errors import UserError
from tldcrawl.folder.forget import forget
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.lookup import read_capture
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.folder.verify import verify
from tldcrawl.ingest import IngestOptions, ingest
from tldcrawl.ingest.files import sort_inputs
from tldcrawl.warc.reader import Format, read_records

SENTENCE = "The harbour will be closed in winter."
REPORT, RTF = pdf(at(50, 700, SENTENCE, 20)), b"{\\rtf1 Old minutes.}"


def folder_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def run(out, *paths, source=""):
    return ingest(paths, out, IngestOptions(), InProcess(), source=source)


def archived(out):
    records = (found.record for warc in sorted(out.glob("warc/*.gz")) for found in read_records(warc, Format.WARC))
    return [(record.url, record.block) for record in records if record.is_handed_file]


def test_a_folder_is_stored_whole_and_read_and_the_summary_names_the_rest(tmp_path, tldcrawl):
    files = {"2020/Álit #1.PDF": REPORT, "old.rtf": RTF, "README.txt": b"Hello", "empty.pdf": b"", "wrong.pdf": b"\0\1"}
    files |= {"~$lock.docx": b"x", "._old.rtf": b"x", "site.warc.gz": page("http://a.fo/")}
    out, site = tmp_path / "out", "https://ministry-of-health.invalid"
    said = tldcrawl("ingest", folder_of(tmp_path / "Ministry of Health", files), "--out", out, "--workers", 1).stdout
    documents = {document.url: document for document in read_documents(out)}
    read = documents.pop(f"{site}/2020/%C3%81lit%20%231.PDF")
    assert (read.text, list(documents)) == (SENTENCE, ["http://a.fo/"])
    assert read_capture(out, read.warc).body == REPORT
    assert (f"{site}/old.rtf", RTF) in archived(out)
    assert "not read   RTF: 1" in said and "txt: 1, empty or over 200 MiB: 1" in said
    assert "not the kind of file that its name says: 1" in said
    assert verify(out).faults == []


@pytest.mark.parametrize(
    ("named", "source", "address"),
    [
        ("in/a b.pdf", "", "https://in.invalid/a%20b.pdf"),
        ("in/a b.pdf", "Løgtingið 2020", f"https://{'løgtingið-2020'.encode('idna').decode()}.invalid/a%20b.pdf"),
        ("in/a b.pdf", "https://a.fo/get?id=7", "https://a.fo/get?id=7"),
        ("in/a b.pdf", "https://a.fo/files/", "https://a.fo/files/a%20b.pdf"),
        ("in", "a.fo/files", "https://a.fo/files/a%20b.pdf"),
    ],
)
def test_a_file_has_its_address_from_a_url_or_a_name(tmp_path, named, source, address):
    folder_of(tmp_path / "in", {"a b.pdf": REPORT})
    assert [file.url for file in sort_inputs([tmp_path / named], source).files] == [address]


def test_files_of_one_name_stay_apart_and_one_without_an_extension_is_known_by_its_bytes(tmp_path):
    folder = folder_of(tmp_path / "in", {"a/report": REPORT, "b/report": REPORT})
    files = sort_inputs([folder / "a/report", folder / "b/report"]).files
    assert [file.url for file in files] == ["https://a.invalid/report", "https://b.invalid/report"]


def test_an_address_tells_nothing_of_the_folders_above_the_named_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "jon"))
    folder_of(tmp_path, {"jon/a.pdf": REPORT, "mnt/secret/in/b/c.pdf": REPORT})
    files = sort_inputs([tmp_path / "jon/a.pdf", tmp_path / "mnt/secret/in"]).files
    assert [file.url for file in files] == ["https://files.invalid/a.pdf", "https://in.invalid/b/c.pdf"]


@pytest.mark.parametrize("source", ["", "x", "https://a.fo/files/"])
def test_a_file_keeps_its_address_however_it_is_named_later(tmp_path, source):
    def minutes(*names):
        return {f"{name}.rtf": RTF + name.encode() for name in names}

    folder, out = folder_of(tmp_path / "in", minutes("a/x/1", "a/x/2", "a/x/3", "b/x/1")), tmp_path / "out"
    run(out, folder, source=source)  # the addresses that 0.3.0 gave to `a/x b/x`
    first = [url for url, _ in archived(out)]
    forget(out, Takedowns(frozenset({first[1]})))
    folder_of(folder, {"a/x/3.rtf": RTF})
    run(out, folder / "a/x", folder / "b/x/1.rtf", source=source)
    assert [url for url, _ in archived(out)] == [first[0], first[2], first[3], first[2]]

    run(apart := tmp_path / "apart", folder / "a/x", folder / "b/x", source=source)
    first = dict(archived(apart))
    assert len(first) == 4
    forget(apart, Takedowns(frozenset(list(first)[:1])))
    run(apart, folder, source=source)
    assert archived(apart) == list(first.items())[1:]


def test_namesakes_that_were_moved_are_not_stored_again_and_a_forgotten_one_stays_out(tmp_path):
    folder, out = folder_of(tmp_path / "in", {f"{n}/1.rtf": RTF + n.encode() for n in "abc"}), tmp_path / "out"
    run(out, *sorted(folder.iterdir()), source="x")
    first = [url for url, _ in archived(out)]
    forget(out, Takedowns(frozenset(first[:1])))
    run(out, *sorted(folder_of(folder, {"b/1.rtf": RTF}).iterdir()), source="x")
    run(out, *sorted(folder.rename(tmp_path / "moved").iterdir()), source="x")
    assert sorted(url for url, _ in archived(out)) == sorted([first[1], *first[1:]])


def test_a_source_that_cannot_serve_is_refused(tmp_path):
    folder = folder_of(tmp_path / "in", {"a.pdf": REPORT, "a.warc.gz": page("http://a.fo/")})
    for path, source in ((folder, "ftp://a.fo/"), (folder, "https://a.fo/?id=1"), (folder / "a.warc.gz", "A name")):
        with pytest.raises(UserError, match="--source"):
            run(tmp_path / "out", path, source=source)
    assert not (tmp_path / "out").exists()


def test_only_new_and_changed_files_are_stored_again_and_none_that_was_forgotten(tmp_path):
    folder, out = folder_of(tmp_path / "in", {"a.txt": b"First words.", "b.txt": b"Private words."}), tmp_path / "out"
    run(out, folder, source="x")
    assert run(out, folder, source="x").slices_done_before == 1
    forget(out, Takedowns(frozenset({"https://x.invalid/b.txt"})))
    assert run(out, folder_of(folder, {"a.txt": b"Second words."}), source="x").handover.changed == 1
    assert [content for _, content in archived(out)] == [b"First words.", b"Second words."]
    assert stored(out) == ["https://x.invalid/a.txt"] * 2
    run(tmp_path / "again", out)
    assert {document.text for document in read_documents(tmp_path / "again")} == {"First words.", "Second words."}


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_a_scan_is_named_in_the_summary_and_read_with_ocr(tmp_path, tldcrawl, capsys):
    picture = pypdfium2.PdfDocument(REPORT)[0].render(2).to_pil()
    picture.save(scan := io.BytesIO(), "PDF", resolution=144)
    folder, out = folder_of(tmp_path / "in", {"scan.pdf": scan.getvalue()}), tmp_path / "out"
    report(run(out, folder), out)
    assert "scanned: 1" in capsys.readouterr().out
    tldcrawl("ingest", folder, "--out", out, "--ocr", "English")
    assert [(document.text, document.flags) for document in read_documents(out)] == [(SENTENCE, ("ocr",))]
