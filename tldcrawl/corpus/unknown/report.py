"""The report's section on text that is possibly in another language."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from tldcrawl.corpus.unknown.groups import Group
from tldcrawl.records import UNDETERMINED
from tldcrawl.reports.page import Block, Folded, Heading, Note, ShellCommand
from tldcrawl.reports.tables import Table
from tldcrawl.text.codes import language_name

_GROUPS_SHOWN, _POOLS_SHOWN, _WORDS_IN_SUMMARY = 50, 20, 6


def groups_table(groups: Sequence[Group]) -> Table:
    rows = [
        (
            group.name,
            _taken_for(group.pools[0][1]),
            len({pool[0] for pool in group.pools}),
            group.words,
            " ".join(group.telling_words[:_WORDS_IN_SUMMARY]),
        )
        for group in groups
    ]
    return Table(("possibly another language", "taken for", "sites", "words", "telling words"), rows)


def unknown_section(groups: Sequence[Group]) -> Iterator[Block]:
    if not groups:
        return
    yield Heading("Possibly another language")
    yield Note(
        "This text is in no corpus: too few of its words belong to the language that it was taken for, or to any. "
        "Sites with like words are grouped. Show a group to a speaker, and teach the model what they name."
    )
    yield groups_table(groups).head(_GROUPS_SHOWN)
    for group in groups[:_GROUPS_SHOWN]:
        pools = [(host, _taken_for(label), *sizes) for host, label, *sizes in group.pools]
        command = f"tldcrawl model add --corpus CORPUS --group {shlex.quote(group.name)} --language LANG --out my-model"
        blocks: list[Block] = [
            Table(("site", "taken for", "documents", "words"), pools).head(_POOLS_SHOWN),
            Note(f"Telling words: {', '.join(group.telling_words) or 'none'}."),
            Table(("sample", "source"), group.samples),
            Note("With this folder for CORPUS and the language for LANG, run this. Then build with --model my-model."),
            ShellCommand(command),
        ]
        yield Folded(f"{group.name}: sites, telling words and samples", blocks)


def _taken_for(label: str) -> str:
    return "no known language" if label == UNDETERMINED else language_name(label)
