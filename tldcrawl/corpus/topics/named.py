"""Named topics, such as `sports`, by complement naive Bayes over words and their parts."""

from __future__ import annotations

import io
import zipfile
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from tldcrawl.ordering.terms import words

MODEL_FILE = "named.zip"  # holds topics.txt, and for each language CODE.txt with its features and CODE.bin with weights
MAX_CHARACTERS = 5000  # the start of a document tells its topic
_GRAM_LENGTH = 5
_LEAST_WORDS = 8
_LEAST_LEAD = 0.15  # of the best topic over the next, in standard errors


@dataclass(frozen=True, eq=False)
class TopicModel:
    """One language's model."""

    topics: tuple[str, ...]
    rows: dict[str, int]
    weights: NDArray[np.int8]  # a row for each feature, and a column for each topic

    def topic(self, text: str) -> str:
        """Empty where no topic clearly leads."""
        counts = Counter(words(text[:MAX_CHARACTERS]))
        if len(counts) < _LEAST_WORDS:
            return ""
        votes = np.array([_votes(self, word) for word in counts]) * (1 + np.log([*counts.values()]))[:, None]
        second, best = votes.sum(axis=0).argsort()[-2:]
        leads = votes[:, best] - votes[:, second]
        return self.topics[best] if leads.sum() > _LEAST_LEAD * np.linalg.norm(leads) else ""


def features_of(word: str) -> set[str]:
    """The word and its runs of letters, which an inflected form shares with the others."""
    marked = f"<{word[:30]}>"
    return {marked, *(marked[start : start + _GRAM_LENGTH] for start in range(len(marked) - _GRAM_LENGTH + 1))}


@lru_cache(maxsize=1 << 16)
def _votes(model: TopicModel, word: str) -> NDArray[np.float32]:
    rows = [model.rows[feature] for feature in features_of(word) if feature in model.rows]
    votes: NDArray[np.float32] = model.weights[rows].sum(axis=0, dtype=np.float32)
    return votes


def topic_of(language: str, text: str) -> str:
    """Empty also for a language that has no model."""
    return _bundled_model(language).topic(text) if language in bundled_languages() else ""


def read_model(archive: zipfile.ZipFile, language: str) -> TopicModel:
    topics, features = (archive.read(f"{name}.txt").decode().split("\n") for name in ("topics", language))
    weights = np.frombuffer(archive.read(f"{language}.bin"), np.int8).reshape(len(features), len(topics))
    return TopicModel(tuple(topics), {feature: row for row, feature in enumerate(features)}, weights)


@cache
def bundled_topics() -> tuple[str, ...]:
    return tuple(_bundled().read("topics.txt").decode().split("\n"))


@cache
def bundled_languages() -> frozenset[str]:
    return frozenset(name.removesuffix(".bin") for name in _bundled().namelist() if name.endswith(".bin"))


@lru_cache(maxsize=4)
def _bundled_model(language: str) -> TopicModel:
    return read_model(_bundled(), language)


@cache
def _bundled() -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(resources.files(__package__).joinpath(MODEL_FILE).read_bytes()))
