"""`forget` also clears what was made from a crawl or corpus: packages, graph results, and exports without a note."""

import gzip
import lzma
import re
import shutil
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest
from warcio import ArchiveIterator

from tests.corpus.test_forget import files_with, forget, one_process  # noqa: F401
from tests.corpus.texts import article, build, contents, export, page, prose, write_crawl, write_warc
from tests.folder.crawls import capture, foreign_record
from tests.graph.folders import write_folder
from tldcrawl.cli import main
from tldcrawl.corpus.drops import list_drops
from tldcrawl.corpus.options import FORMATS, Filters
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.writer import FolderWriter

SECRET = f"{prose(30)} Hann sigur, at Zqword kom til Havnar í gjár við manning síni."


def pages(**fields):
    others = [page(f"http://a.fo/{n}", prose(3 * n), genre="article") for n in range(3)]
    return [*others, page("http://b.fo/x,y", SECRET, genre="article", **fields)]


def test_exports_without_a_note_are_written_again_and_those_of_another_corpus_are_named(tmp_path, capsys):
    corpus, _ = build([write_crawl(tmp_path / "crawl", pages())], tmp_path / "corpus")
    for name in FORMATS:
        export(corpus, tmp_path / "exports" / name, name, tar=name == "leipzig")
    export(corpus, tmp_path / "exports/filtered", "conllu", filters=Filters(genres=("article",)))
    shutil.rmtree(next(tmp_path.glob("exports/leipzig/*/")))
    card = tmp_path / "exports/huggingface/README.md"
    card.write_text(card.read_text().replace("license: unknown", "license: other\nlicense_name: ours"))
    (corpus.folder / ".exports.json").unlink()
    foreign = [page(f"http://c.fo/{n}", prose(50 + 3 * n)) for n in range(2)] + pages()[-1:]
    other, _ = build([write_crawl(tmp_path / "other-crawl", foreign)], tmp_path / "other")
    export(other, tmp_path / "exports/foreign", "conllu")

    assert forget(corpus.folder, tmp_path / "exports", "b.fo/x,y") == 1

    assert re.findall(r"exports/(\w+)", capsys.readouterr().err) == ["filtered", "foreign"]
    assert {name.partition("/")[0] for name in files_with("Zqword", tmp_path / "exports")} == {"filtered", "foreign"}
    assert all(files_with(prose(0, 1).split()[0], tmp_path / "exports" / name) for name in FORMATS)
    assert "license: other\nlicense_name: ours\ntask" in card.read_text()


def test_moved_and_renamed_exports_are_written_again_in_place_with_their_options(tmp_path):
    forum = page("http://c.fo/", f"{prose(40)} Hann sigur, at Zqforum kom til Havnar í gjár.", genre="forum")
    corpus, _ = build([write_crawl(tmp_path / "crawl", [*pages(), forum])], tmp_path / "corpus")
    (moved := tmp_path / "moved").mkdir()
    for name in ("vertical", "text", "huggingface"):
        export(corpus, out := tmp_path / name, name, filters=Filters(genres=("article",)), tar=name == "text")
        next(out.glob("*.tar.gz" if name == "text" else "fao*"), out).rename(
            moved / (name + ".tar.gz" * (name == "text"))
        )
        shutil.rmtree(out, ignore_errors=True)
    (moved / "vertical/notes.txt").write_text("mine")
    [registry] = (path for path in moved.glob("vertical/*") if not path.suffix)
    registry.write_text(registry.read_text().replace(str(tmp_path), "/elsewhere"))

    assert forget(corpus.folder, moved, "b.fo") == 0

    assert files_with("Zqword", moved) == files_with("Zqforum", moved) == []
    places = {name.partition("/")[0] for name in files_with(prose(0, 1).split()[0], moved)}
    assert places == {"vertical", "text", "text.tar.gz", "huggingface"}
    assert (moved / "vertical/notes.txt").read_text() == "mine"


def test_after_a_later_build_an_export_without_the_page_stays_and_one_with_it_loses_only_that(tmp_path):
    forum = page("http://c.fo/", f'"{prose(40, 1)[:-1]}" = 3 <b, sigur hann.', prose(41, 6), genre="forum")
    corpus, _ = build([crawl := write_crawl(tmp_path / "crawl", [*pages(), forum])], tmp_path / "corpus")
    for name in FORMATS:
        export(corpus, tmp_path / "all" / name, name, sizes=() if name == "huggingface" else (17,))
    for name in ("text", "conllu"):
        export(corpus, tmp_path / "forum", name, filters=Filters(genres=("forum",)))
    frozen, sample = contents(tmp_path / "forum"), next(tmp_path.glob("all/text/*/*")).read_text().splitlines()
    later = page("http://a.fo/0a", prose(60, 9), genre="forum")
    write_crawl(crawl, [later, *pages()[:-1], forum])  # only the exports still have the page
    build([crawl], corpus.folder)

    assert forget(tmp_path, "b.fo") == 0

    left = [sentence for sentence in sample if sentence not in SECRET]
    assert contents(tmp_path / "forum") == frozen and len(left) < len(sample)
    assert sorted(next(tmp_path.glob("all/text/*/*")).read_text().splitlines()) == sorted(left)
    assert [path.name.partition("2026_")[2][:2] for path in tmp_path.glob("all/*/fao*")] == [str(len(left))] * 5
    assert files_with("Zqword", tmp_path) == files_with("a.fo/0a", tmp_path / "all") == []
    assert files_with("c.fo", tmp_path / "all/huggingface/data") and not list(corpus.folder.glob(".held*"))


def test_an_export_without_the_pages_is_cleared_of_a_keyword_that_they_gave(tmp_path, capsys):
    subjects = [
        "tosk, hýsu, upsa, sild, makrel og laks",
        "skúlar, næmingar, bøkur, royndir, rokning og skriving",
        "kirkjur, sálmar, prædikur, bønir, dóp og jól",
        "vegir, tunlar, brýr, bilar, bussar og ferðslu",
    ]

    def story(host, n, more="", genre="article"):
        text = f"{prose(5 * n, 2)} Tey tosaðu um {subjects[n % 4]}{more}."
        return page(f"http://{host}/{n}", text, genre=genre)

    gone = [story("www.a.fo", n, " hjá Zqword", "forum") for n in range(60, 92, 4)]
    corpus, _ = build([write_crawl(tmp_path, [*(story("a.fo", n) for n in range(60)), *gone])], tmp_path / "corpus")
    for name in FORMATS:
        export(corpus, tmp_path / "exports" / name, name, filters=Filters(genres=("article",)))
    before = files_with("Zqword", tmp_path / "exports")
    assert {name.partition("/")[0] for name in before} == {*FORMATS} - {"text"}
    assert forget(corpus.folder, tmp_path / "exports/conllu", "www.a.fo") == 0
    named = re.findall(r"exports/(\w+)\S* was not named", capsys.readouterr().out)
    assert {*named} == {*FORMATS} - {"text", "conllu"}
    assert files_with("Zqword", tmp_path / "exports/conllu") == [] and files_with("tosk", tmp_path / "exports/conllu")


def test_an_edited_export_and_a_file_taken_out_of_one_stay_and_are_an_error(tmp_path, capsys):
    corpus, _ = build([write_crawl(tmp_path / "crawl", pages())], tmp_path / "corpus")
    edited = export(corpus, tmp_path / "exports", "conllu")[".conllu"]
    edited.write_text(text := f"# checked by me\n{edited.read_text()}")
    shutil.copy(export(corpus, tmp_path / "exports", "text")[".txt"], tmp_path / "exports/train.txt")
    assert forget(tmp_path, "b.fo") == 1
    assert f"in {edited.parent}, {tmp_path / 'exports/train.txt'}, which" in capsys.readouterr().err
    assert edited.read_text() == text and len(files_with("Zqword", tmp_path)) == 2


def test_a_tar_file_whose_folder_was_deleted_is_written_again(tmp_path):
    corpus, _ = build([write_crawl(tmp_path / "crawl", pages())], tmp_path / "corpus")
    export(corpus, tmp_path / "exports", "text", tar=True)
    shutil.rmtree(next(tmp_path.glob("exports/*/")))
    assert forget(tmp_path, "b.fo") == 0
    assert files_with("Zqword", tmp_path) == [] and len(list(tmp_path.glob("exports/*.tar.gz"))) == 1


def test_a_wacz_is_packed_again_a_loose_warc_is_blanked_and_another_archive_is_an_error(tmp_path, capsys):
    with closing(FolderWriter(tmp_path / "crawl")) as writer:
        for one in pages():
            place = writer.write_capture(capture(one.url, article(one.text).encode()))
            writer.write_document(replace(one, id=place.record_id, warc=place))
    assert main(["pack", str(tmp_path / "crawl"), "--out", str(tmp_path / "a.wacz"), "--title", "Savn"]) == 0
    loose = write_warc(tmp_path / "b.warc.gz", [(one.url, {}, article(one.text)) for one in pages()])
    plain = gzip.decompress(loose.read_bytes())
    (tmp_path / "c.warc.gz").write_bytes(gzip.compress(plain))
    (tmp_path / "d.warc.xz").write_bytes(lzma.compress(plain))

    assert forget(tmp_path / "crawl", tmp_path, "b.fo") == 1

    assert f"still in {tmp_path / 'd.warc.xz'}, {tmp_path / 'c.warc.gz'}," in capsys.readouterr().err
    with zipfile.ZipFile(tmp_path / "a.wacz") as package:
        package.extractall(tmp_path / "unpacked")
    assert files_with("Zqword", tmp_path) == ["c.warc.gz"] and files_with("Savn", tmp_path / "unpacked")
    with loose.open("rb") as stream:
        assert sum(record.rec_type == "response" for record in ArchiveIterator(stream)) == 3


@pytest.mark.parametrize("name", ["a.warc", "a.arc", "a.arc.gz"])
def test_other_archives_are_blanked_and_no_record_moves(tmp_path, name):
    def record(url, text):
        if name == "a.warc":
            return foreign_record(url, text, packed=False)
        body = text if url.startswith("filedesc") else b"HTTP/1.1 200 OK\r\n\r\n" + text
        whole = b"%b 192.0.2.1 20260131120000 text/html %d\n%b\n" % (url.encode(), len(body), body)
        return gzip.compress(whole) if name.endswith(".gz") else whole

    def listed():
        with (tmp_path / name).open("rb") as stream:
            records = ArchiveIterator(stream, arc2warc=True)
            return [(b"Zqword" in one.content_stream().read(), records.get_record_offset()) for one in records]

    head = b"1 0 InternetArchive\nURL IP-address Archive-date Content-type Archive-length\n"
    start = record("urn:text:http://b.fo/x,y", b"Zqword") if name == "a.warc" else record("filedesc://a.arc", head)
    (tmp_path / name).write_bytes(start + b"".join(record(one.url, one.text.encode()) for one in reversed(pages())))
    before = listed()
    assert forget(write_crawl(tmp_path / "crawl", pages()), tmp_path, "b.fo/x,y") == 0
    assert before[1][0] and listed() == [(False, offset) for _, offset in before]


def test_graph_results_are_written_again_with_their_options_or_removed(tmp_path, capsys):
    a, b, gone = "http://a.fo/", "http://b.fo/", "http://zqword.dk/"
    crawl = write_folder(tmp_path / "crawl", {a: "fao", b: "fao", gone: "dan"}, [(a, b), (b, gone), (gone, a)])
    out = tmp_path / "graphs"
    for words in ("rank --between-domains", "components --language Danish", "export --level host --format parquet"):
        assert main(["graph", *words.split(), str(crawl), "--out", str(out)]) == 0
    (out / "mine.csv").write_text("mine")
    assert files_with("zqword", out)
    assert forget(crawl, out, "zqword.dk") == 0
    assert "`graph rank --between-domains` in" in capsys.readouterr().out
    assert files_with("zqword", out) == [] and files_with("b.fo", out)
    assert (out / "mine.csv").exists() and not (out / "components.html").exists()


@pytest.mark.parametrize("is_after_the_build", [False, True])
def test_a_pages_later_opt_out_covers_its_earlier_captures(tmp_path, is_after_the_build):
    later = [page("https://b.fo/x,y", SECRET, date="2026-03-01T00:00:00Z", flags=("noai",))]
    inputs = [write_crawl(tmp_path / "crawl", pages())]
    if not is_after_the_build:
        inputs.append(write_crawl(tmp_path / "recrawl", later, "b"))
    corpus, _ = build(inputs, tmp_path / "corpus")
    if is_after_the_build:
        write_crawl(inputs[0], later, "b")
    else:
        assert "Zqword" not in corpus.report.read_text()
    export(corpus, tmp_path / "exports", "text")
    assert files_with("Zqword", tmp_path / "exports") == []
    assert "Zqword" not in str(list(list_drops(corpus, (), "", include_opt_outs=False)))


def test_addresses_on_several_lines_of_one_argument_are_not_run_together(tmp_path):
    forget(write_crawl(tmp_path, pages()), "a.fo/0\ra.fo/1\r\n\nb.fo\n")
    assert [one.url for one in read_documents(tmp_path)] == ["http://a.fo/2"]


def test_a_takedown_that_was_stopped_before_a_datasets_card_writes_it_when_run_again(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    corpus, _ = build([write_crawl(tmp_path / "crawl", pages())], tmp_path / "corpus")
    export(corpus, dataset := tmp_path / "dataset", "huggingface")
    with monkeypatch.context() as patch:
        patch.setattr("tldcrawl.corpus.export.huggingface.write_card", interrupt)
        forget(tmp_path, "b.fo")
    assert files_with("b.fo", dataset) == ["README.md"]

    assert forget(tmp_path, "b.fo") == 0

    assert files_with("b.fo", dataset) == [] and "a.fo" in (dataset / "README.md").read_text()
