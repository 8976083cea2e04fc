"""`tldcrawl split`: paragraphs in, one sentence a line out."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tldcrawl.text.codes import language_code


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="a paragraph a line; default: standard input"
    )
    parser.add_argument("--language", required=True, help="such as fao, fo or Faroese; und for the Unicode default")
    parser.add_argument("--abbreviations", type=Path, metavar="FILE", help="more abbreviations, one a line")
    parser.add_argument("--tokens", action="store_true", help="put a space between tokens")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.text.sentences import split_sentences
    from tldcrawl.text.tokens import read_abbreviations, tokenize
    from tldcrawl.userfiles import read_lines

    language = language_code(options.language)
    abbreviations = read_abbreviations(options.abbreviations) if options.abbreviations else frozenset()
    for path in options.files or [Path("-")]:
        for paragraph in read_lines(path):
            for sentence in split_sentences(" ".join(paragraph.split()), language, abbreviations):
                print(" ".join(tokenize(sentence, language, abbreviations)) if options.tokens else sentence)
            sys.stdout.flush()
