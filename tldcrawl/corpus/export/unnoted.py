"""Exports that are not where a corpus has noted them: moved, renamed, copied, edited, or of an earlier release.

A takedown knows them by the files in them, and looks in those for its pages and for the corpus that they came from.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tldcrawl.corpus.export import huggingface
from tldcrawl.corpus.export.contents import PACKAGE, TAR, content_of, opened, own_files, own_name, tar_of
from tldcrawl.corpus.export.notes import Export, notes_of
from tldcrawl.corpus.folder import stored_pages
from tldcrawl.corpus.options import ExportOptions
from tldcrawl.engine.parquet import read_rows
from tldcrawl.folder.takedowns import Takedowns

_LISTS = {  # the file that tells each format's pages, and a page's URL in a line of it. Plain text has only sentences
    "leipzig": ("-sources.txt", r"\d+\t(?P<url>\S+)"),
    "csv": ("-documents.csv", r'\d+,"?(?P<url>(?<=")[^"]+|[^,]+)'),
    "vertical": (".vert", r'<doc id="\d+" url="(?P<url>[^"]+)'),
    "conllu": (".conllu", r"# url = (?P<url>\S+)"),
    "text": (".txt", r"(?:\d+\t)?(?P<sentence>.+)"),
}
SEARCHED_ENDINGS = (TAR, *(ending for ending, _ in _LISTS.values()))
_URLS_COMPARED = 1000


def recognise_export(folder: Path) -> Export | None:
    """The one export in a folder or its tar file, with the options that its files' names tell.

    None if there is none or several, or if writing the tar file again would lose other files in it.
    """
    if folder.parent.name == "data" and own_files(folder, "huggingface"):
        is_ours = huggingface.is_dataset(out := folder.parents[1]) or (folder / huggingface.ABOUT_FILE).exists()
        return Export(folder, out, ExportOptions("huggingface", (folder.name,)), takedowns="") if is_ours else None
    loose = {path.name for path in folder.glob("*")}
    packed = {name for name, _ in opened(tar_of(folder))} if folder.name else set()
    lists = [
        (format_name, found)
        for name in loose | packed
        for format_name, (ending, _) in _LISTS.items()
        if (found := re.fullmatch(PACKAGE + re.escape(ending), name))
    ]
    if len(lists) != 1:
        return None
    [(format_name, name)] = lists
    if not all(own_name(one, format_name) for one in packed - loose):
        return None
    options = ExportOptions(format_name, (name["language"],))
    return Export(folder, folder.parent, options, takedowns="").with_tar_if_there()


def files_of(export: Export) -> list[Path]:
    return [*own_files(export.folder, export.options.format), export.tar_file]


def origin_of(export: Export, takedowns: Takedowns, corpora: Sequence[Path]) -> tuple[Path, Export] | None:
    """Its corpus, and the export with the options to write it again. None if that might lose a filter or an edit."""
    content = content_of(export.folder, export.options.format)
    package, notes = content.partition(" ")[0], [(one, note) for one in corpora for note in notes_of(one.resolve())]
    for corpus, note in reversed(notes):
        if note.content == content:
            return corpus, replace(note, folder=export.folder, out=export.out).with_tar_if_there()
    is_edited = any(
        note.content.startswith(f"{package} ")
        and (note.options.format, note.options.languages) == (export.options.format, export.options.languages)
        for _, note in notes
    )
    if is_edited or _is_filtered(export.folder, package):
        return None
    return next(((corpus, export) for corpus in corpora if _is_from(corpus, export, takedowns)), None)


def _is_filtered(folder: Path, package: str) -> bool:
    if name := re.fullmatch(PACKAGE, package):
        return bool(name["filters"])
    with suppress(OSError, ValueError):
        return bool(json.loads((folder / huggingface.ABOUT_FILE).read_bytes()).get("filters"))
    return False


def _is_from(corpus: Path, export: Export, takedowns: Takedowns) -> bool:
    """Whether the corpus has most of the export's other pages, or its taken-down sentences."""
    if export.options.format == "text":
        return holds_takedown(lists_of(export), takedowns, taken_down_sentences([corpus], takedowns))
    pages = (entry["url"] for entry in _entries(lists_of(export)) if "url" in entry)
    others = set(islice((url for url in pages if not takedowns.covers_capture(url, None)), _URLS_COMPARED))
    return 2 * len(others.intersection(page["url"] for page in stored_pages(corpus))) >= len(others)


def holds_takedown(files: Iterable[Path], takedowns: Takedowns, sentences: Collection[str]) -> bool:
    """Whether files in an export's format name a taken-down page, or have one of its sentences on a line."""
    return any(
        takedowns.covers_capture(entry["url"], None) if "url" in entry else entry["sentence"] in sentences
        for entry in _entries(files)
    )


def taken_down_pages(files: Iterable[Path], takedowns: Takedowns) -> set[str]:
    pages = (entry["url"] for entry in _entries(files) if "url" in entry)
    return {url for url in pages if takedowns.covers_capture(url, None)}


def taken_down_sentences(corpora: Sequence[Path], takedowns: Takedowns) -> set[str]:
    """Plain text is known only by these, so they must be read while the corpora still have them."""
    found: set[str] = set()
    for part in (part for corpus in corpora for part in corpus.glob("languages/*/documents/part-*.parquet")):
        pages, sentences = read_rows(part, ["id", "url", "page_id"]), part.parents[1] / "sentences" / part.name
        ids = {page["id"] for page in pages if takedowns.covers_capture(page["url"], page.get("page_id"))}
        if ids and sentences.exists():
            found.update(row["text"] for row in read_rows(sentences, ["document", "text"]) if row["document"] in ids)
    return found


def lists_of(export: Export) -> list[Path]:
    """Its files that tell which pages it holds."""
    ending = ".parquet" if export.options.format == "huggingface" else _LISTS[export.options.format][0]
    return [path for path in files_of(export) if path.name.endswith((ending, TAR))]


def _entries(files: Iterable[Path]) -> Iterator[dict[str, str]]:
    """Each has a `url` or a `sentence`."""
    for path in files:
        if path.suffix == ".parquet":
            yield from read_rows(path, ["url"])
            continue
        for name, file in opened(path):
            if pattern := next((re.compile(line) for ending, line in _LISTS.values() if name.endswith(ending)), None):
                lines = (pattern.match(line.decode(errors="replace").rstrip("\r\n")) for line in file)
                yield from (found.groupdict() for found in lines if found)
