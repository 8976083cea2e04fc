"""Whole builds: the same files however they are run or stopped, and nothing stale."""

import json
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client

from tests.corpus.texts import FAROESE, SWAHILI, build, contents, page, prose, rows, texts, write_crawl
from tldcrawl.cli import main
from tldcrawl.corpus.folder import locked, open_corpus
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns, add_takedowns


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawl")
    write_crawl(folder, [page(f"http://{n % 7}.fo/{n}", prose(9 * n, 5), prose(9 * n + 5, 5)) for n in range(40)])
    return write_crawl(folder, [page("http://a.ke/", *SWAHILI, language="swh"), page("http://b.fo/", prose(5, 5))], "b")


@pytest.fixture(scope="module")
def expected(crawl, tmp_path_factory):
    corpus, _ = build([crawl], tmp_path_factory.mktemp("one-worker"), all_counts=True)
    return contents(corpus.folder)


def start(*words):
    return psutil.Popen([sys.executable, "-m", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def wait_for(folder, pattern, process):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def test_a_killed_worker_and_a_killed_build_change_nothing(crawl, expected, tmp_path_factory):
    out = tmp_path_factory.mktemp("killed")
    with start("tldcrawl", "corpus", "build", crawl, "--out", out, "--workers", 2, "--memory", "2GB") as process:
        wait_for(out, "stages/extract.json", process)
        next(child for child in process.children() if "spawn_main" in " ".join(child.cmdline())).kill()
        wait_for(out, "stages/neighbour_cooccurrences.json", process)
        process.kill()
        process.stderr.read()  # until its workers have ended too
    with pytest.raises(UserError, match="has not finished"):
        open_corpus(out)
    done = {path: path.stat().st_mtime_ns for path in out.glob("languages/*/words/*")}
    build([crawl], out, all_counts=True)
    assert contents(out) == expected
    assert done == {path: path.stat().st_mtime_ns for path in out.glob("languages/*/words/*")}


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two real workers, on loopback."""
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    shared = ("--scheduler-file", tmp_path / "scheduler.json")
    worker = ("dask", "worker", *local, *shared, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
    commands = [("dask", "scheduler", *local, *shared, "--port", 0), worker, worker]
    processes = [subprocess.Popen([sys.executable, "-m", *map(str, c)], stderr=subprocess.DEVNULL) for c in commands]
    try:
        with Client(scheduler_file=str(shared[1]), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_files_with_a_worker_killed(crawl, expected, cluster, tmp_path_factory):
    out, pids = tmp_path_factory.mktemp("dask"), cluster.run(os.getpid)
    with start("tldcrawl", "corpus", "build", crawl, "--out", out, "--scheduler", cluster.scheduler.address) as process:
        wait_for(out, "stages/words.json", process)
        while not (busy := [address for address, tasks in cluster.processing().items() if tasks]):
            assert process.poll() is None
        psutil.Process(pids[busy[0]]).kill()
        assert process.wait() == 0, process.stderr.read()
    assert len(cluster.nthreads()) == 1
    assert contents(out) == expected


def test_changed_inputs_and_options_leave_nothing_stale(tmp_path):
    crawl, out = tmp_path / "crawl", tmp_path / "corpus"
    write_crawl(crawl, [page("http://a.fo/", prose(0)), page("http://a.ke/", *SWAHILI, language="swh")])
    write_crawl(crawl, [page("http://b.fo/", prose(10))], "b")
    write_crawl(crawl, [page("http://c.fo/", prose(20))], "c")
    build([crawl], out, all_counts=True)
    converted = {path: path.stat().st_mtime_ns for path in out.glob("converted/*/*.parquet")}

    before = (crawl / "text/b.jsonl.gz").stat()
    write_crawl(crawl, [page("http://b.fo/", prose(15))], "b")
    os.utime(crawl / "text/b.jsonl.gz", ns=(before.st_atime_ns, before.st_mtime_ns))
    add_takedowns(crawl, Takedowns(urls=frozenset({"http://c.fo/"})))
    corpus, _ = build([crawl], out, languages=frozenset({"fao"}))
    assert texts(corpus) == FAROESE[:3] + FAROESE[15:18]
    assert sum(path.exists() and path.stat().st_mtime_ns == stamp for path, stamp in converted.items()) == 1
    assert contents(out) == contents(build([crawl], tmp_path / "fresh", languages=frozenset({"fao"}))[0].folder)


def test_new_abbreviations_change_the_tokens(tmp_path):
    (tmp_path / "a.txt").write_text("Hann er xyz. í dag.\r\n", encoding="utf-16")
    for abbreviations, token in ((frozenset(), "xyz"), (frozenset({"xyz."}), "xyz.")):
        corpus, _ = build([tmp_path / "a.txt"], tmp_path / "corpus", as_is="fao", abbreviations=abbreviations)
        assert token in [row["word"] for row in rows(corpus, "words")]


@pytest.mark.parametrize(("paragraphs", "reason"), [(["Tíðindi úr Føroyum"], "no well-formed"), ([], "no text")])
def test_a_build_that_keeps_nothing_says_why(tmp_path, capsys, paragraphs, reason):
    crawl = write_crawl(tmp_path / "crawl", [page("http://a.fo/", *paragraphs)])
    assert main(["corpus", "build", str(crawl), "--out", str(tmp_path / "corpus"), "--workers", "1"]) == 0
    assert reason in capsys.readouterr().out
    assert "No sentence was kept" in (tmp_path / "corpus/report.html").read_text(encoding="utf-8")


def test_a_build_that_cannot_fit_is_refused_first(crawl, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(UserError, match=r"short of space.*temporary files"):
        build([crawl], tmp_path)
    assert not list(tmp_path.rglob("*.parquet"))


def test_one_build_at_a_time(crawl, tmp_path):
    with locked(tmp_path, writing=False), pytest.raises(UserError, match="another build or export"):
        build([crawl], tmp_path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mistakes")
    for name, text in {"a.txt": FAROESE[0], "blank.txt": "\n \n", "long.txt": "orð " * 6000}.items():
        (folder / name).write_text(text, encoding="utf-8")
    write_crawl(folder / "empty", [])
    (folder / "newer").mkdir()
    (folder / "newer/corpus.json").write_text(json.dumps({"version": 99}))
    build([folder / "a.txt"], folder / "corpus", as_is="fao")
    return folder


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build missing --out corpus", "does not exist"),
        ("build a.txt --out corpus", "add --as-is"),
        ("build empty --out corpus", "there is no page"),
        ("build corpus --out other", "is a corpus"),
        ("build empty --as-is fao --out corpus", "leave out --as-is"),
        ("build blank.txt --as-is fao --out corpus", "has no text"),
        ("build long.txt --as-is fao --out corpus", "line 1, has more than 20,000"),
        ("build a.txt --as-is Faroish --out corpus", "not a language"),
        ("build a.txt --as-is fao --out empty", "did not write"),
        ("build a.txt --as-is fao --out newer", "format version 99"),
        ("build a.txt --as-is fao --out corpus --memory 1MB", "at least"),
        ("build a.txt --as-is fao --out corpus --udpipe a.txt", "--udpipe fao=a.txt"),
        ("build a.txt --as-is fao --out corpus --udpipe fao=a.txt", "not a UDPipe 1 model"),
        ("export empty --format text --out x", "is not a corpus"),
        ("export newer --format text --out x", "format version 99"),
        ("export corpus --language Danish --format text --out x", "no text in dan. It has: fao"),
        ("export corpus --format text --size many --out x", "such as 500, 10K"),
        ("export corpus --format text --size standard --out x", "too little"),
        ("export corpus --format hf --size 1 --out x", "whole documents"),
        ("export corpus --format text --out corpus", "the corpus itself"),
    ],
)
def test_a_mistake_is_named_and_harms_no_corpus(files, command, message, monkeypatch, capsys):
    monkeypatch.chdir(files)
    before = contents(files / "corpus")
    assert main(["corpus", *command.split(), "--workers", "1"]) == 1
    assert message in capsys.readouterr().err
    assert before.items() <= contents(files / "corpus").items()
