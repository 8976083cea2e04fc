"""Writing a dataset's card anew while keeping what the user has changed in it.

A card ends in a comment with a hash of each line as it was generated. That tells the user's edits from the lines that
the next export may change, and holds no text that a takedown would have to remove.
"""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from tldcrawl.durable import numbered, replacing

COMMENT_START = "<!-- tldcrawl tells your edits by these hashes:"
_COMMENT = re.compile(rf"\n?^{COMMENT_START}([ 0-9a-f]*)-->$\n?", re.MULTILINE)
_LICENSE_LINES = re.compile(r"^license\w*:.*\n(?:[ -].*\n)*", re.MULTILINE)


def read_card(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def update_card(path: Path, generated: str) -> None:
    """An empty `generated` removes the card. One whose edits cannot be carried over is kept under another name."""
    old, new = read_card(path), generated.splitlines()
    comment, lines = _COMMENT.search(old), _COMMENT.sub("", old).splitlines()
    base = comment[1].split() if comment else []
    if base and new:
        lines = list(_merged(base, lines, new, path))
    else:
        if _hashes(lines) != base:
            kept = path.rename(next(one for one in numbered(path) if not one.exists()))
            print(
                f"warning: {path} may have had edits, so it is now {kept.name}. Copy them, then delete it.",
                file=sys.stderr,
            )
        licence = "".join(_LICENSE_LINES.findall(old.partition("\n---")[0] + "\n"))
        lines = generated.replace("license: unknown\n", licence or "license: unknown\n", 1).splitlines()
    if not new:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as stream:
        stream.write("\n".join([*lines, "", f"{COMMENT_START} {' '.join(_hashes(new))} -->\n"]).encode())


def _hashes(lines: list[str]) -> list[str]:
    return [f"{zlib.crc32(line.rstrip().encode()):08x}" for line in lines]


def _merged(base: list[str], edited: list[str], new: list[str], path: Path) -> Iterator[str]:
    """A three-way merge, line by line. Where both have changed a line, the user's wins."""
    (user_lines, user_added), (new_lines, new_added) = _changes(base, edited), _changes(base, new)
    for number, original in enumerate([*base, ""]):
        yield from new_added.get(number, ())
        if user_added.get(number) != new_added.get(number):
            yield from user_added.get(number, ())
        users, ours = user_lines.get(number, []), new_lines.get(number, [])
        is_edited = _hashes(users) != [original]
        if is_edited and users and users != ours and _hashes(ours) != [original]:
            print(f"warning: {path} keeps a line of yours that may be out of date: {users[0]}", file=sys.stderr)
        yield from users if is_edited else ours


def _changes(base: list[str], lines: list[str]) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """By the number of a line of `base`: the one line or none that stands in its place, and those added before it."""
    in_place, added = dict[int, list[str]](), dict[int, list[str]]()
    for _, start, end, first, last in SequenceMatcher(None, base, _hashes(lines), autojunk=False).get_opcodes():
        in_place |= {number: [line] for number, line in zip(range(start, end), lines[first:last], strict=False)}
        if further := lines[first + end - start : last]:
            added[end] = further
    return in_place, added
