"""Files of labelled text: a label, a source or a language, and a text on each line, with tabs between."""

from __future__ import annotations

from pathlib import Path

from tldcrawl import userfiles
from tldcrawl.errors import UserError


def read_labelled(path: Path) -> list[tuple[str, str, str]]:
    rows = []
    for number, line in enumerate(userfiles.read_lines(path), 1):
        if len(columns := line.strip().split("\t", 2)) == 3:
            rows.append((columns[0], columns[1], columns[2]))
        elif line.strip():
            raise UserError(f"line {number} of {path} does not have three columns with tabs between.")
    if not rows:
        raise UserError(f"{path} is empty.")
    return rows
