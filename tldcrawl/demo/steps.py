"""The demo's five steps. Each is the real one, and goes on from what an earlier run left."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from tldcrawl.corpus.build import build_corpus
from tldcrawl.corpus.folder import open_corpus
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.corpus.parallel.build import build_parallel
from tldcrawl.corpus.parallel.options import ParallelOptions
from tldcrawl.corpus.parallel.report import partners_table
from tldcrawl.corpus.report import languages_table
from tldcrawl.crawl.config.attach import has_frontier
from tldcrawl.crawl.config.options import Arguments
from tldcrawl.crawl.operate.status import State, read_status
from tldcrawl.crawl.operate.steering import resume
from tldcrawl.crawl.supervisor import crawl
from tldcrawl.demo.web import SEEDS, bundled_web, proxy, write_archive
from tldcrawl.durable import exclusive
from tldcrawl.engine.budget import Resources
from tldcrawl.errors import UserError
from tldcrawl.folder.manifest import is_crawl_folder, read_manifest, write_manifest
from tldcrawl.folder.rounds import read_rounds
from tldcrawl.graph.defaults import TOP_LANGUAGES
from tldcrawl.graph.language_report import write_languages
from tldcrawl.graph.loading import load_graph
from tldcrawl.graph.outputs import noting_run
from tldcrawl.progress import timestamp

_ABOUT_FILE = "ABOUT-THIS-DEMO.txt"
_ABOUT = """\
This is the tldcrawl demo. Its sites and their archive are made up, and their text is model-written sample text.
A proxy on this machine serves the sites, so no request leaves it.
"""
_TOUR = """\
Things to try in the browser:
  a site abroad  the dashboard lists example.net, where a Faroese club has its pages
  an update      the dashboard shows round 1, and Faroese has “ravmagnsferjan” under New words
  a PDF          look up “neysti”, which is in the museum's annual report, and follow the line to its source
  translations   search the parallel corpus for “bát*”
"""
_SETTINGS = {"DOWNLOAD_DELAY": "0.1", "CONTACT": "demo@example.org", "REDIS_URL": "", "PROGRESS_SECONDS": "2"}
_SWITCHES = {"ABROAD": "1", "DOCUMENTS": "1", "PARALLEL": "1"}
_MONTH_SECONDS = 30 * 24 * 3600


def run_demo(folder: Path) -> None:
    crawl_folder, corpus_folder, graph_folder = (folder / kind / "fo" for kind in ("crawls", "corpora", "graphs"))
    with _claimed(folder):
        print(f"{_ABOUT}\n== 1 of 5: crawling .fo for Faroese, with its PDFs, its translations and its sites abroad")
        print(f"Requests to a site are {_SETTINGS['DOWNLOAD_DELAY']} s apart.", flush=True)
        if read_rounds(crawl_folder):
            print("An earlier run has done this.")
        else:
            first = Arguments(tld="fo", languages="fao", seeds=",".join(SEEDS), out=str(crawl_folder))
            _crawl(crawl_folder, first, bundled_web())

        print("\n== 2 of 5: updating the crawl, now that three sites have new stories", flush=True)
        if _is_updated(crawl_folder):
            print("An earlier run has done this.")
        else:
            _crawl(crawl_folder, Arguments(update=str(crawl_folder)), bundled_web(is_later=True))
            if not _is_updated(crawl_folder):  # stopped before the round began, so the crawl still looks finished
                raise KeyboardInterrupt

        print("\n== 3 of 5: building a corpus for each language, from the crawl and last month's archive", flush=True)
        inputs = [crawl_folder, _last_month(folder, crawl_folder)]
        build_corpus(inputs, corpus_folder, BuildOptions(), Resources(workers=1))
        print(languages_table(open_corpus(corpus_folder).languages).as_text())

        print("\n== 4 of 5: pairing Faroese sentences with their English translations", flush=True)
        options = ParallelOptions("fao", ("eng",))
        manifest = build_parallel([crawl_folder], folder / "parallel" / "fao-eng", options, Resources(workers=1))
        print(partners_table(manifest).as_text())

        print("\n== 5 of 5: analysing the links", flush=True)
        graph = load_graph(crawl_folder)
        graph_folder.mkdir(parents=True, exist_ok=True)
        with noting_run(["languages"], [crawl_folder], graph_folder):
            analysis = write_languages(graph, graph_folder, TOP_LANGUAGES, between_domains=False, min_confidence=0)
            print(analysis.publish(graph, crawl_folder, graph_folder / "languages.html"), end="\n\n")
        print(_TOUR, flush=True)


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    about = folder / _ABOUT_FILE
    if folder.exists() and not about.is_file() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise UserError(f"{folder} is in use for something else. Name a new or empty folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    about.write_text(_ABOUT, encoding="utf-8")
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(about, wait=False))
        except BlockingIOError:
            raise UserError(f"another demo is at work in {folder}. Wait for it, or give --out.") from None
        yield


def _crawl(folder: Path, arguments: Arguments, web: Mapping[str, bytes]) -> None:
    with proxy(web) as address, _only_through(address):
        if is_crawl_folder(folder) and has_frontier(folder):
            resume(folder)  # it may have been paused from the dashboard
        try:
            crawl(arguments, _SETTINGS | _SWITCHES, workers=1)
        finally:
            _unrecord_settings(folder)
        if read_status(folder).state != State.FINISHED:  # the crawl takes Ctrl-C as a plain end
            raise KeyboardInterrupt


def _is_updated(folder: Path) -> bool:
    return any(one.ended for one in read_rounds(folder))


def _last_month(folder: Path, crawl_folder: Path) -> Path:
    """A made-up archive of the sites before the update. A word is new only against text from an earlier day."""
    if not (archive := folder / "last-month.warc.gz").exists():
        write_archive(archive, bundled_web(), timestamp(read_rounds(crawl_folder)[0].began_at - _MONTH_SECONDS))
    return archive


def _unrecord_settings(folder: Path) -> None:
    """Removes the demo's settings from the manifest, so that no command suggests them for the real web."""
    if manifest := read_manifest(folder):
        kept = {name: value for name, value in manifest.settings.items() if name not in _SETTINGS}
        write_manifest(folder, replace(manifest, settings=kept))


@contextmanager
def _only_through(address: str) -> Iterator[None]:
    """Sends all traffic through this proxy, whatever proxy, exceptions and Redis the user has set."""
    before = os.environ.copy()
    for name in before:
        if name.lower().endswith("_proxy") or name == "REDIS_URL":
            del os.environ[name]
    os.environ.update(http_proxy=address, https_proxy=address)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
