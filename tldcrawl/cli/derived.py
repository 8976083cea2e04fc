"""The part of `tldcrawl forget` that clears what was made from crawls and corpora: exports and graph results."""

from __future__ import annotations

import argparse
import io
import shlex
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

from tldcrawl.cli import graph
from tldcrawl.corpus.export import export_again, unnoted
from tldcrawl.corpus.export.contents import DAMAGE
from tldcrawl.corpus.export.notes import Export, exports_of, note_export
from tldcrawl.corpus.export.traces import mark_exports
from tldcrawl.corpus.forget import source_crawls
from tldcrawl.engine.budget import Resources
from tldcrawl.engine.checkpoints import file_stamps
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns, read_takedowns
from tldcrawl.graph.outputs import Run, earlier_reports, runs_of


@dataclass
class FoundExports:
    """The exports that may hold a taken-down page, and are not where a corpus has noted them."""

    renewable: list[tuple[Path, Export]] = field(default_factory=list)  # each with its corpus
    staying: list[Path] = field(default_factory=list)  # folders and single files that cannot be written again

    def adopt(self) -> None:
        """Notes them in their corpora, for `find_traces_in_exports`."""
        for corpus, export in self.renewable:
            note_export(corpus.resolve(), export)


def search_exports(
    exports: Sequence[Export], strays: Sequence[Path], corpora: Sequence[Path], takedowns: Takedowns
) -> FoundExports:
    """It must run while the corpora still hold the text. `strays` are files that may have been part of an export."""
    found = FoundExports()
    sentences = unnoted.taken_down_sentences(corpora if exports or strays else (), takedowns)

    def holds(path: Path, files: list[Path]) -> bool:
        try:
            return unnoted.holds_takedown(files, takedowns, sentences)
        except DAMAGE as error:
            print(f"Not searched: {path} cannot be read ({error}).")
            found.staying.append(path)
            return False

    for export in exports:
        place = export.folder if export.folder.exists() else export.tar_file
        is_held = holds(place, unnoted.lists_of(export))
        origin = None if place in found.staying else unnoted.origin_of(export, takedowns, corpora)
        if origin and (is_held or origin[1].content) and export.out != origin[0].resolve():
            found.renewable.append(origin)
            if is_held:
                doubt = "" if origin[1].content else ", without any --include option that it had"
                print(f"The export {place} holds it. It is renewed from {origin[0]}{doubt}.")
        elif export.options.format == "text" and not sentences:
            print(f"The export {place} has no addresses to search. If it may hold the text, export it again.")
        elif is_held:
            print(f"The export {place} holds it, and stays: it was edited, or its corpus or its filters are not known.")
            found.staying.append(place)
    for path in strays:
        if holds(path, [path]):
            print(f"The file {path} holds it, and stays: it is no part of a whole export.")
            found.staying.append(path)
    return found


def find_traces_in_exports(corpora: Sequence[Path]) -> set[str]:
    """Marks the exports for `renew_exports`, and returns the taken-down URLs in them. The corpora are cleared next."""
    lists = {corpus: read_takedowns(corpus, *source_crawls(corpus)) for corpus in map(Path.resolve, corpora)}
    return {url for corpus, takedowns in lists.items() for url in mark_exports(corpus, takedowns, Resources())}


def renew_exports(corpora: Sequence[Path], is_given: Callable[[Path], bool]) -> None:
    for corpus in map(Path.resolve, corpora):
        for export in (one for one in exports_of(corpus) if one.has_trace or one.is_due):
            if is_given(export.folder):
                print(export_again(corpus, export, Resources()))
            else:
                print(f"The export {export.folder} was not named, and may hold it. Add it to this command's folders.")


def renew_graphs(crawls: Sequence[Path], is_given: Callable[[Path], bool]) -> None:
    """Also when nothing was stored, since a graph has the hosts that are only linked to."""
    runs = {run: files for crawl in crawls for run in runs_of(crawl) if (files := run.files())}
    for out in dict.fromkeys(run.out for run in runs):
        its = {run: files for run, files in runs.items() if run.out == out}
        if is_given(out):
            _run_again(its)
        else:
            names = [f"{graph.CACHE}/"] * (out / graph.CACHE).is_dir() + sorted(
                {f"graph {r.arguments[0]}" for r in its}
            )
            print(
                f"The graph results in {out} ({', '.join(names)}) were not named, and may hold its address. "
                "Add the folder to this command's."
            )
    for report in dict.fromkeys(report for crawl in crawls for report in earlier_reports(crawl)):
        print(f"{report} and its tables are of an earlier release, and may name it. Run `graph {report.stem}` again.")


def _run_again(runs: dict[Run, list[Path]]) -> None:
    """Then deletes the old files that were not written over."""
    stamps = {path: file_stamps([path]) for files in runs.values() for path in files}
    graph.add_arguments(parser := argparse.ArgumentParser())
    for run in runs:
        command = shlex.join(["graph", *run.arguments])
        try:
            with redirect_stdout(io.StringIO()):
                graph.run(parser.parse_args([*run.arguments, *map(str, run.crawls), f"--out={run.out}"]))
            print(f"Wrote the results of `{command}` in {run.out} again.")
        except UserError as error:
            print(f"Removed the results of `{command}` from {run.out}. They cannot be written again: {error}")
    for path, stamp in stamps.items():
        if file_stamps([path]) == stamp:
            path.unlink()
