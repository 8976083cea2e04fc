import gzip
import io
import subprocess
import sys
import zipfile

import pytest

from tldcrawl import userfiles
from tldcrawl.errors import UserError
from tldcrawl.userfiles import read_lines, read_whole

LINES = ["Tórshavn er høvuðsstaður", "", "í Føroyum"]


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def read(folder, data):
    (folder / "file").write_bytes(data)
    return list(read_lines(folder / "file"))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_endings_and_packings(tmp_path, encoding, ending):
    data = (ending.join(LINES) + ending).encode(encoding)
    for packed in (data, gzip.compress(data), zipped({"__MACOSX/._a": b"\0\5", "a.txt": data})):
        assert read(tmp_path, packed) == LINES
    assert list(*read_whole([tmp_path / "file"], 1, "")) == LINES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("í dag", "cp1252"),
        ("kvf.fo\nføroyar.fo", "cp1252"),
        ("Það er gott veður í dag", "cp1252"),
        ("Rødgrød med fløde på bordet", "cp1252"),
        ("BMKG: “cuaca cerah” – 30°", "cp1252"),
        ("Dzień dobry, proszę usiąść przy stole", "cp1250"),
        ("Москва является столицей России", "cp1251"),
    ],
)
def test_a_windows_code_page_is_read_and_named(tmp_path, capsys, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == text.split("\n")
    assert "is not in UTF-8, and is read as cp125" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["日本語の文章です。\n二行目", "í <meta charset=koi8-r>", "a\u2028b\x0cc\x85d"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode_is_read_without_a_warning(tmp_path, capsys, text, encoding):
    marked = text if encoding == "utf-8" else f"\ufeff{text}"
    assert read(tmp_path, marked.encode(encoding)) == text.split("\n")
    assert not capsys.readouterr().err


def test_a_stray_byte_late_in_a_utf8_file_is_reported_and_spoils_no_other_line(tmp_path, capsys):
    data = "á\n".encode() * 400_000 + b"h\xf8vd\n" * 2 + "ð".encode()
    assert read(tmp_path, data)[-4:] == ["á", "h\ufffdvd", "h\ufffdvd", "ð"]
    assert capsys.readouterr().err.count("has characters that are not utf-8") == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)) * 4, "not a text file"),
        (b"\0" * 64, "not a text file"),
        ("no byte order mark".encode("utf-16-le"), "plain text in UTF-8"),
        (b"%PDF-1.7\n", "not a text file"),
        (gzip.compress(b"words\n" * 99)[:-9], "damaged gzip"),
        (zipped({"[Content_Types].xml": b""}), "Save it as CSV"),
    ],
    ids=["binary", "zeros", "unmarked", "pdf", "torn", "xlsx"],
)
def test_other_files_are_refused(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, data)


def test_a_missing_file_a_folder_and_an_endless_line(tmp_path, monkeypatch):
    for path, message in ((tmp_path / "none", "does not exist"), (tmp_path, "is a folder")):
        with pytest.raises(UserError, match=message):
            read_whole([path], 1, "")
    monkeypatch.setattr(userfiles, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(UserError, match="has a line of 100 characters or more"):
        read(tmp_path, b"a" * 101)


def test_standard_input_is_given_line_by_line():
    script = "from tldcrawl.userfiles import *\nfor line in read_lines(Path('-')): print(len(line), flush=True)"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        for line in ("a", "", "á", "ber"):
            child.stdin.write(f"{line}\n".encode())
            assert int(child.stdout.readline()) == len(line)


def test_a_zip_can_come_through_a_pipe():
    script = "from tldcrawl.userfiles import *\nprint(*read_lines(Path('-')))"
    piped = zipped({"a": b"one\n", "b.gz": gzip.compress(b"two")})
    assert subprocess.run([sys.executable, "-c", script], input=piped, capture_output=True).stdout == b"one two\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a": data[:10], "b": data[10:]})])
def test_the_limit_is_on_the_unpacked_size_of_all_files(tmp_path, pack):
    (path := tmp_path / "file").write_bytes(pack(b"word\n" * 100_000))
    assert [len(list(lines)) for lines in read_whole([path] * 2, 1, "")] == [100_000] * 2
    with pytest.raises(UserError, match=r"with the files before it, holds over 1 MB of text\. Give less"):
        read_whole([path] * 3, 1, "Give less.")


@pytest.mark.parametrize(
    ("words", "megabytes"),
    [
        ("model add FILE --language qaa --out m", 50),
        ("model train FILE --out m", 500),
        ("model evaluate FILE", 500),
        ("split --language fao --abbreviations FILE", 5),
        ("corpus train FILE --out m", 500),
    ],
)
def test_commands_refuse_a_small_gzip_file_of_huge_text(tmp_path, tldcrawl, words, megabytes):
    (tmp_path / "FILE").write_bytes(gzip.compress(b"word\n" * 200_000) * (megabytes + 1))
    assert f"FILE holds over {megabytes} MB of text" in tldcrawl(*words.split(), code=1, cwd=tmp_path).stderr
    assert not (tmp_path / "m").exists()
