"""CPU time and memory of language identification, sentence splitting and tokenizing.

    python -m benchmarks.language FOLDER

FOLDER holds real pages, as .html or .html.gz. Their main text is extracted first, off the clock. The yardstick is the
same fastText classifier called on every paragraph, with no cleaning or re-ranking.
"""

from __future__ import annotations

import argparse
import random
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median

from benchmarks.real_pages import FOLDER_HELP, read_bodies
from tldcrawl.records import Capture, Document, Paragraph
from tldcrawl.text.language import Identifier
from tldcrawl.text.language.store import load_parts
from tldcrawl.text.page import PageOptions, read_page
from tldcrawl.text.sentences import split_sentences
from tldcrawl.text.tokens import tokenize


def seconds(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def read_document(body: bytes) -> Document | None:
    capture = Capture("http://example.fo/", "2026-01-01T00:00:00Z", 200, (("Content-Type", "text/html"),), body)
    return read_page(capture, PageOptions()).document


def megabyte_pages(words: list[str]) -> dict[str, Document]:
    chance = random.Random(0)
    shapes = {"50,000 paragraphs": (50_000, 2), "1,400 paragraphs": (1400, 100), "one paragraph": (1, 140_000)}
    return {
        name: Document("", "", "", "", tuple(Paragraph(" ".join(chance.choices(words, k=size))) for _ in range(count)))
        for name, (count, size) in shapes.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help=FOLDER_HELP)
    folder = parser.parse_args().folder
    start, before = time.thread_time(), peak_megabytes()
    parts = load_parts(None)
    identifier = Identifier(parts)
    identifier.identify("The first call builds a table.")
    print(f"load: {time.thread_time() - start:.2f} s, {peak_megabytes() - before} MB")

    documents = [document for body in read_bodies(folder) if (document := read_document(body))]
    print(f"{len(documents)} pages, of a median of {median(len(one.text) for one in documents):,.0f} characters")
    for name, label in (
        ("tldcrawl", identifier.label),
        ("fastText on every paragraph", lambda one: [parts.classifier.predict(p.text) for p in one.paragraphs]),
    ):
        times = [seconds(partial(label, document)) for document in documents]
        print(f"{name}: median {1000 * median(times):.2f} ms a page, mean {1000 * mean(times):.2f} ms")
    paragraphs = [paragraph.text for document in documents for paragraph in document.paragraphs]
    words = " ".join(paragraphs).split()
    for name, page in megabyte_pages(words).items():
        print(f"1 MB in {name}: {seconds(partial(identifier.label, page)):.2f} s")

    sentences: list[str] = []
    splitting = seconds(lambda: sentences.extend(one for text in paragraphs for one in split_sentences(text, "deu")))
    tokenizing = seconds(lambda: sum(len(tokenize(sentence, "deu")) for sentence in sentences))
    print(f"split: {len(words) / splitting / 1e6:.1f}M words a second; tokenize: {len(words) / tokenizing / 1e6:.1f}M")


if __name__ == "__main__":
    main()
