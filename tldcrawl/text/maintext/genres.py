"""A page's genre from its structure: class names, schema.org types, its address, and the shape of its main text.

The model is linear, and reads none of the text's words, so it works alike in every language.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from tldcrawl.records import Genre
from tldcrawl.text.html.blocktree import BLOCK_TAGS, BlockTree
from tldcrawl.text.html.hints import NAMES, words_of_names
from tldcrawl.text.maintext.features import SIZE_ROW, TAG_ROW
from tldcrawl.text.maintext.joined import Numbers

MODEL_FILE = "genres.json"
GENRES = tuple(map(Genre, ("article", "forum", "documentation", "service", "product", "listing", "collection")))
PROFILE_LIMIT = 3  # standard deviations
_MAX_PROFILE_BLOCKS = 40
_MARGIN_BOXES, _MAX_BOXES = 20, 400
_MAX_LINKED_DATA = 10_000
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)')
_NUMBERED = re.compile(r"\d{4}")


@dataclass(frozen=True, slots=True)
class Signs:
    """What the model sees of a page."""

    names: set[str]  # the words in its classes and ids
    labels: set[str]  # what it declares itself to be, and the form of its address
    profile: Numbers  # the mean features of its main text's blocks

    @property
    def name_weight(self) -> float:
        """A page with hundreds of names must not outweigh its other signs."""
        return float(10 / (len(self.names) + 50) ** 0.5)


@dataclass(frozen=True, slots=True)
class GenreModel:
    """Each array has a column for each of GENRES."""

    rows: dict[str, int]  # of `words`, for names and labels
    words: NDArray[np.float32]
    profile: NDArray[np.float32]
    bias: NDArray[np.float32]
    means: NDArray[np.float32]  # of the profile
    deviations: NDArray[np.float32]

    @classmethod
    def from_json(cls, text: str) -> GenreModel:
        stored = json.loads(text)
        arrays = (list(stored["words"].values()), *(stored[key] for key in ("profile", "bias", "means", "deviations")))
        return cls({word: row for row, word in enumerate(stored["words"])}, *(np.array(a, np.float32) for a in arrays))

    def probabilities(self, signs: Signs) -> Numbers:
        rows = self.rows
        names, labels = (
            self.words.take(sorted(map(rows.__getitem__, rows.keys() & words)), axis=0).sum(axis=0)
            for words in (signs.names, signs.labels)
        )
        profile = ((signs.profile - self.means) / self.deviations).clip(-PROFILE_LIMIT, PROFILE_LIMIT)
        scores = names * signs.name_weight + labels + profile @ self.profile + self.bias
        odds: Numbers = np.exp(scores - scores.max())
        odds /= odds.sum()
        return odds


@cache
def bundled_genre_model() -> GenreModel:
    return GenreModel.from_json(resources.files(__package__).joinpath(MODEL_FILE).read_text(encoding="utf-8"))


def signs_of(tree: BlockTree, url: str, features: Numbers, probabilities: Numbers) -> Signs:
    main = (probabilities >= min(0.4, probabilities.max())).nonzero()[0]
    return Signs(
        _names(tree, tree.owners[main[0]], tree.owners[main[-1]]), _labels(tree, url), _profile(features, main)
    )


def _names(tree: BlockTree, first: int, last: int) -> set[str]:
    """Those of the boxes in and round the main text. The rest are the site's, and the same on all its pages."""
    names = set(tree.names[max(first - _MARGIN_BOXES, 0) : min(last + _MARGIN_BOXES, first + _MAX_BOXES)])
    while first := tree.parents[first]:
        names.add(tree.names[first])
    return words_of_names(names)


def _labels(tree: BlockTree, url: str) -> set[str]:
    labels = {f"@{name}" for data in tree.linked_data for name in _SCHEMA_TYPE.findall(data, 0, _MAX_LINKED_DATA)}
    labels.update(f"@{address.rpartition('/')[2]}" for address in set(tree.item_types))
    own = next((link.get("href") for link in tree.head_links if link.get("rel") == "canonical"), None)
    for meta in tree.metas:
        name = meta.get("property") or meta.get("name") or ""
        if name in ("og:type", "generator"):
            labels.add(f"{name}={(meta.get('content') or '')[:8].lower()}")
        elif name == "og:url":
            own = own or meta.get("content")
        elif name.startswith(("article:", "product:", "og:price", "author", "citation_", "docsearch")):
            labels.add(f"<{name}")
    # A home page's address says little: a blog, a shop and a newspaper all have one.
    host, _, path = (own or url)[:300].lower().partition("?")[0].partition("//")[2].partition("/")
    if folders := [folder for folder in path.split("/") if folder]:
        labels.update(f"/{name}" for name in (host.partition(".")[0], *folders))
        labels.add(f"/{min(len(folders), 4)} deep")
        labels.add(f"/{min(folders[-1].count('-'), 5)} hyphens")
        labels.add("/a number" if _NUMBERED.search(path) else "/no number")
    return labels


def _profile(features: Numbers, main: Numbers) -> Numbers:
    table = features[:, main[:: len(main) // _MAX_PROFILE_BLOCKS + 1]]
    weights = np.sqrt(table[SIZE_ROW])
    weights /= weights.sum()
    numbers, hinted = table[: -len(NAMES)], table[-len(NAMES) :] < 255
    numbers = np.copysign(np.log(1 + abs(numbers)), numbers)  # np.log is vectorised, and np.log1p is not
    tags = np.bincount(table[TAG_ROW].astype(np.intp), weights, len(BLOCK_TAGS))
    amounts = np.log1p([len(main), features[SIZE_ROW, main].sum()])
    return np.concatenate([numbers @ weights, hinted @ weights, tags, amounts], dtype=np.float32)
