"""F1 of sentence splitting on treebanks, beside sentencex if it is installed.

    python -m benchmarks.sentences fo=fo_oft-ud-test.conllu de=de_gsd-ud-test.conllu

A file is CoNLL-U, or has a sentence on each line. Its sentences that end in `.`, `?` or `!` are joined five to a
paragraph and split again. A sentence is right only if it comes back whole. sentencex takes only two-letter codes.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from tldcrawl.reports.tables import Table
from tldcrawl.text.codes import language_code
from tldcrawl.text.sentences import split_sentences

JOINED, TEXT_COMMENT = 5, "# text = "

Splitter = Callable[[str, str], Iterable[str]]  # of a language and a paragraph


def read_sentences(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    texts = [line.removeprefix(TEXT_COMMENT) for line in lines if line.startswith(TEXT_COMMENT)] or lines
    return [text for text in texts if text.endswith((".", "?", "!"))]


def f1(split: Splitter, language: str, gold: list[str]) -> float:
    paragraphs = (" ".join(gold[start : start + JOINED]) for start in range(0, len(gold), JOINED))
    found = Counter(sentence.strip() for paragraph in paragraphs for sentence in split(language, paragraph))
    return 2 * (found & Counter(gold)).total() / (found.total() + len(gold))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebanks", nargs="+", metavar="LANGUAGE=FILE")
    splitters: dict[str, Splitter] = {"tldcrawl": lambda name, text: split_sentences(text, language_code(name))}
    with suppress(ImportError):
        from sentencex import segment

        splitters["sentencex"] = segment
    rows = []
    for language, _, path in (treebank.partition("=") for treebank in parser.parse_args().treebanks):
        gold = read_sentences(Path(path))
        rows.append([language, len(gold), *(f"{f1(split, language, gold):.3f}" for split in splitters.values())])
    print(Table(["language", "sentences", *splitters], rows).as_text())


if __name__ == "__main__":
    main()
