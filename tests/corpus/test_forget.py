"""One `forget` is enough: a rare word is planted in pages of every kind, and then looked for everywhere."""

import gzip
import json
import random
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.corpus.texts import build, contents, export, page, prose, rows, texts, write_crawl
from tests.folder.crawls import capture
from tests.web.servers import client_of, json_of
from tldcrawl.cli import main
from tldcrawl.corpus.folder import open_corpus
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.verify import verify
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.records import Fetch, Kind, Link, Outcome, Paragraph
from tldcrawl.warc.records import Conversion

BULK = "http://wp.fo/wp-json/wp/v2/posts?orderby=id&order=asc&_fields=id&per_page=100&offset=0"
ENGLISH = "The people of the village know that the boat was called {} when it first came to the harbour."


def files_with(word, folder):
    """Decompressed, and with Parquet and SQLite read as tables."""
    found = []
    for path in filter(Path.is_file, folder.rglob("*")):
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        elif data.startswith(b"PAR1"):
            data = str(pq.ParquetFile(path).read().to_pydict()).encode()
        elif data.startswith(b"SQLite"):
            with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
                names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage").fetchall()
                data += str([database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names]).encode()
        if word.lower().encode() in data.lower():
            found.append(str(path.relative_to(folder)))
    return found


def viewer_pages_with(word, viewer):
    """Each kind of page, as HTML and as JSON. Every route that a link or a default reaches is among them."""
    paths = ["/", "/fao/frequencies?q=*&by=lc", "/fao/concordance?q=.", "/fao/concordance.csv?q=.", "/fao/words.csv"]
    paths += ["/fao/ngrams.csv?n=2", "/fao/collocations?q=hann&min_frequency=1", "/fao/search?q=zq", "/eng/words"]
    kinds, found = set(), []
    for path in paths:
        if (kind := re.sub(r"(?<=/words/)[^?]*|(?<=/domains/).*|=[^&]*", "", path)) in kinds or "/links" in path:
            continue
        kinds.add(kind)
        text = viewer.get(path).text
        found += [path] * (word.lower() in (text + viewer.get(f"/api{path}").text).lower())
        paths += [link.replace("&amp;", "&") for link in re.findall(r'href="(/(?!api|static|docs)[^"]*)"', text)]
    return found


def plant(folder, word, rng):
    """Writes a crawl. Returns the addresses of the pages with the word, as a site's owner would type them."""
    starts = iter(rng.sample(range(0, 300, 4), 60))

    def secret():
        return f"{prose(next(starts), 2)} Hann sigur, at {word} kom til Havnar í gjár við {word} og manning síni."

    def store(url, *paragraphs, kind=Kind.PAGE, source=None, **fields):
        document = page(url, *paragraphs, **fields)
        html = f"<p>{document.text}</p>".encode()
        if source:
            place = writer.write_conversion(Conversion(url, document.date, html, source, (), (), kind)).place
        else:
            place = writer.write_capture(capture(url, html))
        writer.write_document(replace(document, id=place.record_id, warc=place))
        writer.write_fetch(Fetch(url, Outcome.ANSWERED, 0, 1, kind, status=200, warc=place, document=place.record_id))

    def respond(url, body, kind):
        response = replace(capture(url, body.encode(), kind=kind), headers=(("Content-Type", "application/json"),))
        place = writer.write_capture(response)
        writer.write_fetch(Fetch(url, Outcome.ANSWERED, 0, 1, kind, status=200, warc=place))
        return replace(response, place=place)

    with closing(FolderWriter(folder)) as writer:
        for n in range(24):
            store(f"http://{rng.choice(['a', 'wp', 'app'])}.fo/stays-{n}", prose(next(starts), 4))
        store("http://a.fo/f%c3%b8royar/", text := secret(), title=word)
        writer.write_links("http://a.fo/f%c3%b8royar/", [Link("http://b.fo/", word)])
        store("http://a.fo/f%c3%b8royar/?replytocom=7", text)
        store("http://a.fo/tag/skip", text[-rng.randint(90, 120) :], prose(next(starts)))
        respond("http://a.fo/feed", f"<rss><item>{text}</item></rss>", Kind.FEED)
        writer.write_redirect("http://a.fo/?p=7", "https://www.a.fo/moved")
        store("https://www.a.fo/moved", secret())
        store("http://a.fo/dropped", secret(), flags=(rng.choice(["soft-404", "spam", "machine-translated"]),))
        store("http://a.fo/routed", prose(next(starts)), Paragraph(ENGLISH.format(word), "eng", 1.0))
        made_up = [" ".join("".join(rng.choices("ktpmaiu", k=6)) for _ in range(30)) for _ in range(12)]
        store("http://strange.fo/1", *(f"Ki {word} {line}." for line in made_up), language="und")
        post = {"link": "http://wp.fo/post/", "content": {"rendered": (text := secret())}}
        store(post["link"], text, source=respond(BULK, json.dumps([post]), Kind.BULK))
        lines = [f"{line} {word}" for line in secret().split(". ")]
        respond("http://api.fo/poem.json", json.dumps({"lines": lines}), Kind.RESOURCE)
        writer.write_needs("http://app.fo/poem", [("http://api.fo/poem.json", Kind.RESOURCE)])
        store("http://app.fo/poem", *lines, kind=Kind.RENDER, source=respond("http://app.fo/poem", "", Kind.PAGE))
    return ["a.fo/føroyar/", "a.fo/?p=7", "a.fo/dropped", "www.a.fo/routed", "strange.fo", "wp.fo/post", "app.fo/poem"]


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr("tldcrawl.engine.budget.Resources.share", lambda _: (1, 200_000_000))


def forget(*arguments):
    return main(["forget", "--yes", *map(str, arguments)])


@pytest.mark.parametrize("seed", range(2))
def test_no_file_and_no_page_of_the_viewer_has_the_word(tmp_path, capsys, seed):
    rng = random.Random(seed)
    word = "Zq" + "".join(rng.choices("aeiklmnrstu", k=7))
    typed = plant(crawl := tmp_path / "crawl", word, rng)
    corpus, _ = build([crawl], tmp_path / "corpus", all_counts=not seed, all_sentences=bool(seed))
    export(corpus, tmp_path / "exports", "leipzig", languages=("fao",), tar=True)
    export(corpus, tmp_path / "exports/hf", "huggingface")
    running = client_of(corpus.folder)
    assert word in running.get("/fao/words.csv").text
    places = {name.partition("/")[2].partition("/")[0] for name in files_with(word, tmp_path)}
    assert places >= {"warc", "text", "links", "converted", "dropped", "unknown", "languages", ".viewer", "hf"}
    staying = [row for row in rows(corpus, "documents") if "/stays" in row["url"]]

    forget(*([tmp_path] if seed else [corpus.folder, crawl, tmp_path / "exports"]), *typed, "a.fo/typo", "none.fo")

    assert re.findall(r"Nothing stored matched (\S+)\.", capsys.readouterr().out) == ["http://a.fo/typo", "none.fo"]
    assert files_with(word, tmp_path) == []
    assert viewer_pages_with(word, running if seed else client_of(corpus.folder)) == []
    corpus = open_corpus(corpus.folder)
    assert rows(corpus, "documents") == staying and len(list(read_documents(crawl))) == 24
    assert sum(row["frequency"] for row in rows(corpus, "words")) == corpus.languages["fao"].tokens
    assert json_of(client_of(corpus.folder), "/fao")["sentences"] == len(texts(corpus))
    assert len(list(tmp_path.glob("exports/*.tar.gz"))) == 1 and list(tmp_path.glob("exports/hf/data/fao/*/*"))
    assert verify(crawl).faults == []


def test_after_ctrl_c_at_any_step_the_same_command_finishes_and_a_later_build_is_as_a_fresh_one(tmp_path, monkeypatch):
    pages = [page(f"http://a.fo/{n}", prose(3 * n)) for n in range(3)] + [
        page("http://b.fo/", f"{prose(9)} Zqword kom.")
    ]
    first = tmp_path / "first"
    export(build([write_crawl(first / "crawl", pages)], first / "corpus")[0], first / "exports", "text")
    real, renames = Path.replace, []

    def run(name, stop=-1):
        def rename(old, new):
            if len(renames) == stop:
                raise KeyboardInterrupt
            renames.append(new)
            return real(old, new)

        folder = shutil.copytree(first, tmp_path / name)
        manifest = folder / "corpus/corpus.json"
        manifest.write_text(manifest.read_text().replace(str(first), str(folder)))
        renames.clear()
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", rename)
            forget(folder, "b.fo")
        return folder

    whole, steps = run("whole"), len(renames)
    for stop in sorted({1, *random.Random(0).sample(range(4, 14), 2), steps - 1}):
        forget(folder := run(str(stop), stop), "b.fo")
        assert files_with("Zqword", folder) == files_with("http://b.fo/", folder / "corpus") == [], stop
        assert contents(folder / "exports") == contents(whole / "exports"), stop
        assert contents(folder / "corpus/languages") == contents(whole / "corpus/languages"), stop
    again, fresh = (build([whole / "crawl"], whole / name)[0] for name in ("corpus", "fresh"))
    assert contents(again.folder / "languages") == contents(fresh.folder / "languages")


def test_a_corpus_of_the_first_release_forgets_without_its_inputs(tmp_path, capsys):
    old = shutil.copytree(Path(__file__).parents[1] / "compat/corpus_v1/corpus", tmp_path / "corpus")
    before = texts(open_corpus(old))
    assert files_with("um ferðina hjá okkum", old)
    forget(old, "http://b.fo/")
    assert "http://copy.fo/" in capsys.readouterr().out.partition("them too")[2]  # another site's copy is only named
    forget(old, "http://copy.fo/")
    assert files_with("um ferðina hjá okkum", old) == []
    assert 12 <= len(after := texts(open_corpus(old))) < len(before) and set(after) < set(before)
    assert json_of(client_of(old, include_opt_outs=True), "/fao")["sentences"] == len(after)


def test_a_redirect_to_the_front_page_does_not_take_that_down(tmp_path, capsys):
    with closing(FolderWriter(write_crawl(tmp_path, [page("http://a.fo/", prose(0))]))) as writer:
        writer.write_redirect("http://a.fo/deleted", "http://a.fo/")
    forget(tmp_path, "a.fo/deleted")
    assert "which stays" in capsys.readouterr().out and len(list(read_documents(tmp_path))) == 1
