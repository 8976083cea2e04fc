"""The `tldcrawl` command.

Each command is a module here with `add_arguments(parser)` and `run(options)`, which may return an exit code.
An action such as `corpus build` sets its own `run`. Only the chosen module is imported, and it imports heavy
libraries inside `run`, so that `--help` is instant.
"""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import filterfalse
from pathlib import Path

from tldcrawl import __version__
from tldcrawl.errors import UserError, require_utf8
from tldcrawl.heap import collect_seldom

COMMANDS = {
    "demo": "crawl a small bundled web, build its corpora, and show them",
    "commoncrawl": "take a top-level domain's pages from Common Crawl",
    "crawl": "crawl a top-level domain",
    "update": "fetch what is new since the last time, into the same crawl folder",
    "status": "show how a crawl is doing, and why it waits",
    "pause": "stop sending requests",
    "resume": "go on after a pause",
    "block": "send a domain no more requests",
    "unblock": "lift a block",
    "slow": "give a domain a longer delay",
    "retry": "list what failed or was suspended, and queue it again",
    "seed": "add seeds to a crawl",
    "scope": "include or exclude URLs by pattern, and give domains a budget of pages",
    "why": "tell what became of a URL",
    "history": "list every request sent to a domain",
    "verify": "check that a crawl folder is whole, and that no link has gone missing",
    "rebuild": "make a lost frontier anew from the crawl folder",
    "forget": "remove a URL or a domain for good",
    "pack": "pack a crawl as a WACZ file, for replay",
    "ingest": "read archives, datasets and documents into a crawl folder",
    "scans": "list the scanned and garbled files, which need OCR",
    "identify": "name the language of each line",
    "split": "split paragraphs into sentences",
    "align": "pair the sentences of a text and its translation",
    "parallel": "find the translated sentences of bilingual sites",
    "model": "train, extend or evaluate a language model",
    "corpus": "build and export corpora",
    "graph": "analyse how languages and sites link",
    "compare": "replay a crawl under several strategies",
    "serve": "watch crawls and explore corpora in the browser",
}
_STEERING = ("pause", "resume", "block", "unblock", "slow", "retry", "seed")  # these share one module
_SERVING = ("serve", "demo")  # a request may leave large arrays in a cycle


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(prog="tldcrawl", description="From a top-level domain to an archive and corpora.")
    parser.add_argument("--version", action="version", version=f"tldcrawl {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{'steering' if name in _STEERING else name}")
            command.set_defaults(command=name, run=getattr(module, "run", None))
            module.add_arguments(command)
    options = parser.parse_args(words or ["--help"])
    if options.command not in _SERVING:
        collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        with _only_utf8(words):
            code = int(options.run(options) or 0)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except UserError as error:
        return _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}. Check the path, its permissions and the free space.")
    except KeyboardInterrupt:
        return _fail("interrupted. Run the same command to go on.", 130)
    return code


@contextmanager
def _only_utf8(words: list[str]) -> Iterator[None]:
    """The name of a file to read may be any bytes, and is refused only by a command that must record it."""
    for word in filterfalse(os.path.isfile, words):
        require_utf8(word)
    try:
        yield
    except Exception as error:
        if "surrogate" in str(error):
            for word in (*words, str(Path.cwd())):
                require_utf8(word)
        raise


def _fail(message: str, code: int = 1) -> int:
    print(f"tldcrawl: {message}", file=sys.stderr)
    return code
