"""Scores texts for each language label: fastText, re-ranked by naive Bayes over words and 4-grams.

The weight of each of the three depends on the text's length, which calibrates the confidence and helps on texts of a
few words. The weights come from a second model, scored on whole sources held out of its training (NTREX,
NusaTranslation and the treebanks). A user's language is an overlay in the re-ranker, since a quantised classifier
cannot learn more.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import fasttext_pybind
import numpy as np

from tldcrawl.records import UNDETERMINED
from tldcrawl.text.codes import known_code
from tldcrawl.text.language import features
from tldcrawl.text.language.features import Indexes
from tldcrawl.text.language.lexicon import Lexicon, Scores
from tldcrawl.text.language.store import Parts
from tldcrawl.text.language.vocabulary import Vocabulary

JUNK = "und_Zzzz"
LONGEST_TEXT = 3000  # characters; a longer one is sampled

_CANDIDATES = 8
_FASTTEXT_FLOOR = 1e-5  # fastText adds this to every probability
# Each kind of evidence is weighed by `factor * (characters / 60) ** power`, fitted for the least log loss on sources
# held out of training. fastText's probabilities are too sure of short texts, and naive Bayes of long ones.
_FACTORS = np.array([0.30, 0.19, 0.07])  # fastText, words, 4-grams
_POWERS = np.array([0.72, -0.51, -0.57])
_OVERLAY_WEIGHT = 1.5  # makes up for the classifier's share of the evidence
_BATCH_CHARACTERS = 50_000  # bounds the memory of the lexicon's look-ups
_LABEL = re.compile(r"(?:__label__)?(?P<name>.+?)(?:[_-](?P<script>[A-Z][a-z]{3}))?")
_NO_LANGUAGE = frozenset({"zxx", "mul", "mis"})
_WIKIPEDIA_CODES = {"als": "gsw", "bh": "bho", "eml": "egl", "sh": "hbs"}  # where lid.176 departs from ISO 639


@dataclass(frozen=True, slots=True)
class FirstPass:
    """What the word lexicon alone says of each text, before the classifier runs."""

    texts: Sequence[str]
    lines: list[str]  # the part that was read, cleaned
    shares: Scores  # how much of the text that part is
    letters: Indexes  # of that part; 0 for a text that cannot be language
    best: Indexes  # the lexicon's label that the words fit best
    margin: Scores  # its lead over the next, in nats
    density: Scores  # its mean score for a word: about 9 for the commonest words, 3 for rare and 0 for unknown ones
    familiarity: Scores  # the same for the expected language

    def part(self, start: int, end: int) -> FirstPass:
        return FirstPass(*(getattr(self, column)[start:end] for column in self.__slots__))


class Model:
    """Score columns are labels, the classifier's and then the overlay's; a language may have several."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self.is_reranked = parts.is_reranked
        self._vocabularies: dict[str, list[Vocabulary]] = {}
        if parts.is_reranked:
            own = [f"__label__{label}" for label in parts.lexicon.labels]
        else:
            own = [*dict.fromkeys([*parts.classifier.get_labels(on_unicode_error="replace"), f"__label__{JUNK}"])]
        self._column = {label: column for column, label in enumerate(own)}
        if parts.is_reranked:
            self._output_layer = np.array(parts.classifier.f.getOutputMatrix()).T.copy()
            self._output_columns = np.array([self._column[label] for label in parts.classifier.get_labels()])
        self.junk = self._column[f"__label__{JUNK}"]
        labels = [*own, *(parts.overlay.labels if parts.overlay else ())]
        self.languages, self.scripts = zip(*_parse(labels, parts.is_reranked), strict=True)
        # An added language must beat these labels of the lexicon, which may know it though the classifier does not.
        added = {label[:3] for label in labels[len(own) :]}
        self._rivals = np.array([parts.is_reranked or label[:3] not in added for label in parts.lexicon.labels])

    def clean(self, texts: Sequence[str]) -> features.Cleaned:
        return features.clean(texts, self._parts.keeps_vowel_marks)

    def vocabularies(self, language: str) -> list[Vocabulary]:
        if language not in self._vocabularies:
            lexicons = filter(None, (self._parts.lexicon, self._parts.overlay))
            labels = ((one, n) for one in lexicons for n, label in enumerate(one.labels) if label[:3] == language)
            self._vocabularies[language] = [Vocabulary.of(*label) for label in labels]
        return self._vocabularies[language]

    def first_pass(self, texts: Sequence[str], longest: int, expected: Sequence[int] = ()) -> FirstPass:
        """Scores the texts' words. A text of more than `longest` characters is sampled."""
        samples = [text if len(text) <= longest else sample(text, longest) for text in texts]
        lines: list[str] = []
        columns: list[tuple[Indexes, Indexes, Scores, Scores, Scores]] = []
        for batch in _batches(samples):
            cleaned = self.clean(samples[batch])
            lines += cleaned.lines()
            words = features.words(cleaned.codes)
            scores = self._word_scores(words)
            rows, best = np.arange(len(scores)), scores.argmax(1)
            top = scores[rows, best]
            own = scores[:, expected].max(1) if expected else top
            scores[rows, best] = 0
            counts = np.maximum(words.bounds[1:] - words.bounds[:-1], 1)
            columns.append((cleaned.letters, best, top - scores.max(1), top / counts, own / counts))
        shares = np.array([len(part) / len(text) if text else 1 for part, text in zip(samples, texts, strict=True)])
        return FirstPass(texts, lines, shares, *(np.concatenate(column) for column in zip(*columns, strict=True)))

    def evidence(self, texts: Sequence[str], lines: Sequence[str]) -> Scores:
        """Texts by columns: log-likelihoods, each row up to a constant."""
        return np.concatenate([self._evidence(texts[batch], lines[batch]) for batch in _batches(lines)])

    def _word_scores(self, words: features.Features) -> Scores:
        scores = self._parts.lexicon.scores(words)
        return np.hstack((scores, self._parts.overlay.scores(words))) if self._parts.overlay else scores

    def _evidence(self, texts: Sequence[str], lines: Sequence[str]) -> Scores:
        parts = self._parts
        scores = self._classify(lines) if parts.is_reranked else self._classify_unranked(texts)
        if not parts.is_reranked and not parts.overlay:
            return scores
        codes = features.encode("\n".join(lines) + "\n")
        words, grams = features.words(codes), features.grams(codes)
        lengths = np.array([len(line) for line in lines], float)[:, None]
        weights = _FACTORS * (lengths / 60) ** _POWERS

        def weigh(lexicon: Lexicon) -> tuple[Scores, Scores]:
            gram_scores = lexicon.scores(grams)
            return weights[:, 1:2] * lexicon.scores(words) + weights[:, 2:] * gram_scores, gram_scores

        lexical, gram_scores = weigh(parts.lexicon)
        if parts.is_reranked:
            scores = weights[:, :1] * scores + lexical
            rows, best = np.arange(len(lines)), scores.argmax(1)
            misfit = _misfit(gram_scores[rows, best], parts.lexicon.usual[best], lengths[:, 0])
            scores[:, self.junk] = np.maximum(scores[:, self.junk], scores[rows, best] + misfit)
        if not parts.overlay:
            return scores
        # The classifier has no opinion on an added language, so the lexicons alone place it against the best.
        added, gram_scores = weigh(parts.overlay)
        lead = _OVERLAY_WEIGHT * (added - lexical[:, self._rivals].max(1, keepdims=True))
        lead = np.minimum(lead, -_misfit(gram_scores, parts.overlay.usual, lengths))
        return np.hstack((scores, scores.max(1, keepdims=True) + lead))

    def _classify(self, lines: Sequence[str]) -> Scores:
        """The logs of what fastText's `predict` gives. Its output layer, slow for one line, runs here for them all."""
        hidden = np.empty((len(lines), len(self._output_layer)), np.float32)
        vector, embed = fasttext_pybind.Vector(hidden.shape[1]), self._parts.classifier.f.getSentenceVector
        values = np.asarray(vector)  # a view
        for row, line in enumerate(lines):
            embed(vector, f"{line}\n")
            hidden[row] = values
        logits = np.einsum("ij,jk->ik", hidden, self._output_layer)  # BLAS would start threads, and its sums vary
        chances = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -50))
        chances /= chances.sum(1, keepdims=True)
        last = np.sort(chances)[:, -_CANDIDATES:][:, :1]
        chances *= chances >= np.maximum(last, _FASTTEXT_FLOOR / 10)
        scores = np.full((len(lines), len(self._column)), math.log(_FASTTEXT_FLOOR))
        scores[:, self._output_columns] = np.log(chances + _FASTTEXT_FLOOR)
        return scores

    def _classify_unranked(self, texts: Sequence[str]) -> Scores:
        """Another maker's probabilities are taken as they are, so what the candidates leave is doubt."""
        chances = np.full((len(texts), len(self._column)), _FASTTEXT_FLOOR / len(self._column))
        for row, text in zip(chances, texts, strict=True):
            line = " ".join(sample(text, LONGEST_TEXT).encode(errors="replace").decode().split())
            line = features.bare_words(line) if self._parts.reads_bare_words else line
            for chance, label in self._parts.classifier.f.predict(f"{line}\n", _CANDIDATES, 0.0, "replace"):
                row[self._column[label]] = chance
        chances[:, self.junk] += np.maximum(1 - chances.sum(1), 0)
        return np.asarray(np.log(chances))


def _misfit(gram_scores: Scores, usual: Scores, lengths: Scores) -> Scores:
    """The log-odds that a text is in a language that the model lacks, rather than in a label's.

    Held-out text earns about 0.95 of its label's usual score for a 4-gram, and text of a missing language about 0.5.
    Short texts vary more, and so do scripts of thousands of signs, whose usual score is low.
    """
    roots, is_alphabet = np.sqrt(lengths), usual >= 3.5
    least = np.minimum(0.6, 0.68 - 1.6 / roots) * np.where(is_alphabet, 1, 0.25)
    fit = gram_scores / (np.maximum(lengths - 3, 1) * np.maximum(usual, 1))
    brevity = np.where(is_alphabet, 0.7 * (6 - lengths), -np.inf)  # two or three letters fit any language
    return np.asarray(np.maximum(3 * roots * (least - fit), brevity))


def sample(text: str, characters: int) -> str:
    """About so many characters, in whole words, from four places."""
    if len(text) <= characters:
        return text
    size = characters // 4
    pieces = [text[start : start + size] for start in range(0, len(text) - size + 1, (len(text) - size) // 3)]
    return f" {' '.join([piece.partition(' ')[2].rpartition(' ')[0] or piece for piece in pieces])} "


def _batches(texts: Sequence[str]) -> Iterator[slice]:
    start = size = 0
    for end, text in enumerate(texts):
        if size > _BATCH_CHARACTERS:
            yield slice(start, end)
            start, size = end, 0
        size += len(text) + 16
    yield slice(start, len(texts))


def _parse(labels: Sequence[str], is_own: bool) -> Iterator[tuple[str, str]]:
    """Each label's language and script, from `fao_Latn` as GlotLID writes it or `is` as lid.176 does."""
    renamed = _WIKIPEDIA_CODES if "__label__sq" in labels else {}
    for label in labels:
        parts = _LABEL.fullmatch(label)
        name, script = (parts["name"], parts["script"] or "") if parts else (label, "")
        code = name if is_own else renamed.get(name) or known_code(name) or name
        yield UNDETERMINED if code in _NO_LANGUAGE else code, script
