"""Real pages with gold text, the labels that they give each block, and the two public benchmarks' scores."""

from __future__ import annotations

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.text.blocks import H1, BlockTree, segment
from tldcrawl.text.decoding import decode
from tldcrawl.text.maintext.trafilatura import blocks_in, trafilatura_text

GOLD_WEIGHT = 4.0  # of a label that a person gave, against one from trafilatura


@dataclass(frozen=True)
class LabelledPage:
    tree: BlockTree
    labels: list[bool]
    weights: list[float]


@dataclass(frozen=True)
class GoldPage:
    domain: str
    tree: BlockTree
    reference: str  # trafilatura's text
    text: str | None  # the whole main text, or else:
    wanted: list[str]
    unwanted: list[str]


def read_gold(folder: Path) -> list[GoldPage]:
    """`gold.json` maps each name to a `url`, and to `text` or `with` and `without`; pages are `pages/NAME.html.gz`."""
    if not (folder / "gold.json").is_file():
        raise UserError(f"{folder} has no gold.json. docs/text.md describes the folder.")
    pages = []
    for name, gold in json.loads((folder / "gold.json").read_text(encoding="utf-8")).items():
        markup = decode(gzip.decompress((folder / "pages" / f"{name}.html.gz").read_bytes()))
        url = urls.canonical(gold["url"])
        domain = urls.domain(url) if url else name
        snippets = ([" ".join(snippet.split()) for snippet in gold.get(key, ())] for key in ("with", "without"))
        pages.append(GoldPage(domain, segment(markup), trafilatura_text(markup), gold.get("text"), *snippets))
    return pages


def labelled(page: GoldPage) -> LabelledPage:
    tree = page.tree
    if page.text is not None:
        # This gold leaves out the headline, which the other gold and trafilatura keep.
        weights = [0.0 if tree.tags[owner] == H1 else 2.0 for owner in tree.owners]
        return LabelledPage(tree, blocks_in(tree, page.text), weights)
    example = LabelledPage(tree, blocks_in(tree, page.reference), [1.0] * len(tree.texts))
    for snippets, label in ((page.unwanted, False), (page.wanted, True)):
        for snippet in snippets:
            holders = [number for number, text in enumerate(tree.texts) if snippet in text]
            if not label or len(holders) == 1:
                for number in holders:
                    _correct(example, number, label)
    return example


def _correct(example: LabelledPage, number: int, label: bool) -> None:
    """Where trafilatura was wrong about a block, it is not trusted about the block's siblings either."""
    tree = example.tree
    if example.labels[number] != label:
        container = tree.parents[tree.owners[number]]
        for other, owner in enumerate(tree.owners):
            if tree.parents[owner] == container and example.weights[other] == 1 and example.labels[other] != label:
                example.weights[other] = 0.3
    example.labels[number], example.weights[number] = label, GOLD_WEIGHT


def benchmark_scores(pages: Sequence[GoldPage], texts: Sequence[str]) -> tuple[float, float]:
    """F1 over four-word shingles on the pages with whole gold, and F1 over snippets on the others."""
    pairs = [(page, " ".join(text.split())) for page, text in zip(pages, texts, strict=True)]
    found = sum(snippet in text for page, text in pairs for snippet in page.wanted)
    leaked = sum(snippet in text for page, text in pairs for snippet in page.unwanted)
    wanted = sum(len(page.wanted) for page in pages)
    articles = shingle_f1((page.text, text) for page, text in pairs if page.text is not None)
    return articles, _f1(found / max(found + leaked, 1), found / max(wanted, 1))


def shingle_f1(gold_and_got: Iterable[tuple[str, str]]) -> float:
    pairs = [(_shingles(gold), _shingles(got)) for gold, got in gold_and_got]
    precisions = [(gold & got).total() / got.total() for gold, got in pairs if got]
    recalls = [(gold & got).total() / gold.total() for gold, got in pairs if gold]
    return _f1(mean(precisions or [0]), mean(recalls or [0]))


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(1, len(words) - 3)) if words)


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
