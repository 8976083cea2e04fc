"""How the languages of a crawl link, worked out when it is first asked for and again when the crawl has grown."""

from __future__ import annotations

import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from tldcrawl.archive.folder import all_files
from tldcrawl.archive.takedowns import TAKEDOWNS_FILE
from tldcrawl.engine.checkpoints import file_stamps
from tldcrawl.errors import UserError
from tldcrawl.graph import Intermediary
from tldcrawl.text.codes import language_name
from tldcrawl.web.background import in_background
from tldcrawl.web.safety import not_ready

_WAIT_SECONDS = 15
_REST_FACTOR = 10  # a running crawl's analysis takes at most a tenth of one core


@dataclass(frozen=True)
class LanguageRow:
    code: str
    name: str
    pages: int
    links: list[int]  # to each target
    probabilities: list[float]
    distances: list[float]


@dataclass(frozen=True)
class LinkAnalysis:
    targets: list[str]  # the languages, and then `und`
    languages: list[LanguageRow]
    intermediaries: list[Intermediary]
    svg: str  # empty if Graphviz failed


def analyse(folder: Path) -> LinkAnalysis:
    # SciPy and Matplotlib stay out of the server's own process.
    from tldcrawl.graph.drawings import language_dot, neato_svg
    from tldcrawl.graph.languages import count_links
    from tldcrawl.graph.loading import load_graph

    table = count_links(load_graph(folder)).language_links()
    if not table.languages:
        raise UserError("No page of the crawl has a known language yet.")
    measures = (measure.tolist() for measure in (table.pages, table.links, table.probabilities, table.distances))
    rows = [
        LanguageRow(code, language_name(code), *row) for code, *row in zip(table.languages, *measures, strict=False)
    ]
    try:
        svg = neato_svg(language_dot(table))
    except UserError:
        svg = ""
    return LinkAnalysis(table.targets, rows, table.intermediaries(), svg)


class _Run:
    def __init__(self, folder: Path, earlier: Future[LinkAnalysis] | None) -> None:
        self.stamps, self.earlier = _stamps(folder), earlier
        self._started, self._rests_until = time.monotonic(), float("inf")
        self.result = in_background(analyse, folder)
        self.result.add_done_callback(self._rest)

    @property
    def has_rested(self) -> bool:
        return time.monotonic() >= self._rests_until

    def _rest(self, result: Future[LinkAnalysis]) -> None:
        seconds = 0 if result.exception() else _REST_FACTOR * (time.monotonic() - self._started)
        self._rests_until = time.monotonic() + seconds


class LinkAnalyses:
    """Runs each crawl's link analysis in the background, and caches the result."""

    def __init__(self) -> None:
        self._runs: dict[Path, _Run] = {}
        self._starting = threading.Lock()

    def start(self, folder: Path) -> _Run:
        with self._starting:
            run = self._runs.get(folder)
            if run is None or (run.has_rested and run.stamps != _stamps(folder)):
                run = self._runs[folder] = _Run(folder, run.result if run and not run.result.exception() else None)
            return run

    def of(self, folder: Path) -> LinkAnalysis:
        """The latest finished analysis. Raises a 503 if the first is still running."""
        run = self.start(folder)
        if wait([run.result], 0 if run.earlier else _WAIT_SECONDS).done:
            return run.result.result()
        if run.earlier:
            return run.earlier.result()
        raise not_ready("The links are being counted. A large crawl takes some minutes.")


def _stamps(folder: Path) -> object:
    return file_stamps([folder / TAKEDOWNS_FILE, *all_files(folder, "text"), *all_files(folder, "links")])
