"""Labelled text, for training and for evaluation."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import mode

import regex

from tldcrawl.errors import UserError
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.codes import known_code
from tldcrawl.text.language.scripts import NO_SCRIPT, script_of
from tldcrawl.userfiles import read_whole

MAX_LABELLED_MEGABYTES = 500

_SUFFIXES = (".tsv", ".csv", ".txt")
_FASTTEXT_PREFIX = "__label__"
_SCRIPT = regex.compile(r"[_-]([A-Za-z]{4})$")
_FIRST_FIELD = regex.compile(r'"?[^,;"]{2,40}"?([,;])')
_LEAST_LABELLED = 0.5  # of a file's lines; a file with fewer is something else


def read_examples(paths: Sequence[Path], warn: Callable[[str], None]) -> dict[str, list[str]]:
    """Texts by labels such as `fao_Latn`, from files and folders of `LANGUAGE TAB [SOURCE TAB] TEXT` lines.

    CSV and fastText's `__label__fao TEXT` are read too. A label without a script gets that of its texts.
    """
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    files = list(_files(paths))
    remedy = "A few thousand lines of each language are enough: give a sample."
    contents = read_whole([path for path, _ in files], MAX_LABELLED_MEGABYTES, remedy)
    for (path, is_named), lines in zip(files, contents, strict=True):
        rows = _rows([_fields(line) for line in lines if line.strip()])
        if rows and not rows[0]:  # a header or a title
            del rows[0]
        labelled = [row for row in rows if row]
        if len(labelled) <= _LEAST_LABELLED * len(rows):
            if is_named:
                raise UserError(f"{path} is not labelled text. Write each line as a language, a tab, and the text.")
            warn(f"Skipped {path}: it is not labelled text.")
            continue
        if skipped := len(rows) - len(labelled):
            warn(f"Skipped {skipped:,} of {len(rows):,} lines of {path}: they lack a known language or a text.")
        for label, text in labelled:
            found[label].append(text)
    if not found:
        raise UserError("no labelled text was found. Give .tsv files whose lines are a language, a tab, and the text.")
    examples: dict[str, list[str]] = defaultdict(list)
    for (code, script), texts in found.items():
        examples[full_label(code, texts, script)] += texts
    return dict(examples)


def full_label(code: str, texts: Sequence[str], script: str = "") -> str:
    if code == UNDETERMINED:
        return f"{code}_{script or NO_SCRIPT}"
    return f"{code}_{script or script_of(' '.join(text[:20] for text in texts[:: len(texts) // 20 + 1]))}"


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    for path in paths:
        if path.is_dir():
            files = (file for file in sorted(path.iterdir()) if not file.name.startswith("."))
            yield from ((file, False) for file in files if file.name.lower().removesuffix(".gz").endswith(_SUFFIXES))
        else:
            yield path, True


def _fields(line: str) -> list[str]:
    if line.startswith(_FASTTEXT_PREFIX):
        return line.removeprefix(_FASTTEXT_PREFIX).split(None, 1)
    first = _FIRST_FIELD.match(line)
    delimiter = "\t" if "\t" in line or not first else first[1]
    if len(line) >= csv.field_size_limit() or (delimiter == "\t" and not line.startswith('"')):
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _rows(table: list[list[str]]) -> list[tuple[tuple[str, str], str] | None]:
    """The labels are in the column with the most languages, and the texts in the longest other one."""
    some = table[:: len(table) // 500 + 1]
    width = mode(map(len, reversed(some))) if some else 0
    if width < 2:
        return [None] * len(table)
    columns = list(zip(*(fields for fields in some if len(fields) >= width), strict=False))
    labels = max(range(width), key=lambda at: sum(1 for name in columns[at] if _label(name[:60])))
    texts = max((at for at in range(width) if at != labels), key=lambda at: sum(map(len, columns[at])))

    def row(fields: list[str]) -> tuple[tuple[str, str], str] | None:
        text = " ".join(fields[texts : None if texts == width - 1 else texts + 1]).strip()
        label = _label(fields[labels][:60]) if text and labels < len(fields) else None
        return (label, text) if label else None

    return [row(fields) for fields in table]


@lru_cache(maxsize=10_000)
def _label(name: str) -> tuple[str, str] | None:
    script = _SCRIPT.search(name.strip())
    return (code, script[1].title() if script else "") if (code := known_code(name)) else None
