"""A build after an update gives the files of a build from scratch, and works only on what has changed."""

import random
from dataclasses import replace

import pytest

from tests.corpus.test_forget import files_with, forget, one_process  # noqa: F401
from tests.corpus.texts import ENGLISH, FAROESE, build, contents, page, prose, rows, texts, write_crawl
from tldcrawl.corpus import annotate, convert
from tldcrawl.corpus.convert import Shard
from tldcrawl.ingest.optouts import SiteFile
from tldcrawl.records import Kind, Paragraph

SECRET = "Hann sigur, at Zqword kom til Havnar í gjár við manning síni."


def results(corpus):
    tables = ("languages", "filtered", "dropped", "unknown")
    return {name: data for name, data in contents(corpus.folder).items() if name.startswith(tables)}


class Web:
    """Sites whose pages are added, copied, listed, edited and opted out."""

    def __init__(self, seed):
        self.chance, self.pages, self.week = random.Random(seed), [], 0
        self.starts = iter(self.chance.sample(range(0, len(FAROESE), 3), 400))
        self.footers = {site: prose(next(self.starts), 2) for site in "abcd"}

    def capture(self, url, *paragraphs, **fields):
        self.pages.append(page(url, *paragraphs, date=f"2026-01-{1 + 7 * self.week:02d}T12:00:00Z", **fields))
        return self.pages[-1]

    def story(self, site, *more):
        own = [prose(next(self.starts)) for _ in range(self.chance.randint(1, 3))]
        return self.capture(f"http://{site}.fo/{len(self.pages)}", *own, *more, self.footers[site])

    def next_week(self):
        self.week, pick, first = self.week + 1, self.chance.choice, len(self.pages)
        copied, near, edited, refusing, broken, *listed = self.chance.sample(self.pages, 8)
        for site in "abdd":  # the footer of d.fo becomes a template on the way
            self.story(site)
        self.story("c", pick(listed).paragraphs[0], Paragraph(" ".join(ENGLISH), "eng", 1.0))
        self.capture(f"http://b.fo/copy-{self.week}", *copied.paragraphs)
        self.capture(f"http://c.fo/near-{self.week}", "Tíðindi", *near.paragraphs)
        self.capture(edited.url, prose(next(self.starts), 1), *edited.paragraphs)
        self.capture(refusing.url, *refusing.paragraphs, flags=("noai",))
        self.capture(broken.url, "Síðan er ikki til.", flags=("soft-404",))
        self.capture(f"http://a.fo/tag/{self.week}", *(one.paragraphs[0] for one in listed))
        return self.pages[first:]


@pytest.mark.parametrize("seed", [1, 2])
def test_each_week_gives_the_files_of_a_build_from_scratch(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(convert, "SHARD_CHARACTERS", 60_000)
    monkeypatch.setattr("tldcrawl.corpus.build.write_build_report", lambda *_: None)  # its charts are slow
    web, crawl, options = Web(seed), tmp_path / "crawl", {"all_sentences": seed == 2}
    stories = [web.story(site) for site in "aaaaaaaabbbbbbbcccdd"]
    write_crawl(crawl, [*stories, page("http://secret.fo/1", f"{prose(0)} {SECRET}")], "m")
    weekly, _ = build([crawl], tmp_path / "weekly", **options)
    for name in "zan":  # a file that sorts first numbers all documents anew
        write_crawl(crawl, web.next_week(), name)
        if name == "a":
            rules = SiteFile("http://b.fo", Kind.ROBOTS, "User-agent: *\nDisallow: /1", 2e9)
            monkeypatch.setattr(convert, "ingested_site_files", lambda _, rules=rules: [rules])
        if name == "n":
            assert any("/memo/" in path for path in files_with("Zqword", weekly.folder))
            assert forget(crawl, weekly.folder, "secret.fo") == 0
            assert files_with("Zqword", tmp_path / "weekly") == []
        weekly, counts = build([crawl], weekly.folder, **options)
        fresh, fresh_counts = build([crawl], tmp_path / f"fresh-{name}", **options)
        assert results(weekly) == results(fresh) and counts == fresh_counts
    assert counts["documents"]["duplicate"] and counts["documents"]["URL stored twice"]
    assert counts["opt_outs"]["disallowed"]
    assert not any(web.footers["d"] in row["text"] for row in rows(weekly, "documents") if row["site"] == "d.fo")


def test_only_new_and_affected_documents_are_read_and_damaged_work_is_made_again(tmp_path, monkeypatch):
    old = [page(f"http://a.fo/{n}", prose(3 * n)) for n in range(10)]
    corpus, _ = build([write_crawl(tmp_path / "crawl", old, "b")], tmp_path / "corpus")
    read, documents = set(), Shard.documents
    monkeypatch.setattr(Shard, "documents", lambda *given: (read.add(one.url) or one for one in documents(*given)))
    edited = replace(page("http://a.fo/3", prose(60)), date="2026-03-01T00:00:00Z")
    inputs = [write_crawl(tmp_path / "crawl", [edited, page("http://a.fo/new", prose(90))], "a")]
    before, tokenised, tokenize = set(texts(corpus)), set(), annotate.tokenize
    monkeypatch.setattr(annotate, "tokenize", lambda text, *rules: tokenised.add(text) or tokenize(text, *rules))
    corpus, _ = build(inputs, corpus.folder)
    assert read == {"http://a.fo/3", "http://a.fo/new"}
    assert tokenised == set(texts(corpus)) - before != set()

    for n, file in enumerate(
        [*corpus.tables("fao").files("tokens"), *sorted(corpus.folder.glob("converted/*/memo/*"))]
    ):
        data = file.read_bytes()
        file.write_bytes([b"", data[:-9], data[:40] + bytes(200) + data[240:]][n % 3])
    write_crawl(inputs[0], [page("http://a.fo/newer", prose(120))], "c")
    corpus, _ = build(inputs, corpus.folder)
    fresh, _ = build(inputs, tmp_path / "fresh")
    assert contents(corpus.folder) == contents(fresh.folder) and len(texts(corpus)) == 36
