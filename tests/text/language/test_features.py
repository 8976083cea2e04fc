from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.language.texts import ENGLISH, FAROESE
from tldcrawl.text.language import features
from tldcrawl.text.language.lexicon import Lexicon, build_lexicon
from tldcrawl.text.language.model import Model
from tldcrawl.text.language.store import load_parts


def buckets(kind, texts):
    found = kind(features.clean(texts).codes)
    return [found.buckets[start:end].tolist() for start, end in zip(found.bounds, found.bounds[1:], strict=False)]


def test_cleaning_keeps_words_and_drops_addresses():
    texts = ["Ng’ombe 12, 'TVEY'\nsí https://kvf.fo/a?b=1 a@b.fo or\xadð", "", "中文abc"]
    assert features.clean(texts).lines() == [" ng'ombe tvey sí orð ", " ", " 中 文 abc "]


@given(st.lists(st.text("ab ð'.=1\n中") | st.text(), min_size=1, max_size=4))
def test_a_text_is_read_alike_alone_and_among_others(texts):
    for kind in (features.words, features.grams):
        assert buckets(kind, texts) == [buckets(kind, [text])[0] for text in texts]
    assert [len(own) for own in buckets(features.words, texts)] == [
        len(line.split()) for line in features.clean(texts).lines()
    ]


def test_the_lexicon_scores_as_plain_naive_bayes_does():
    lines = {"one": [" aa bb aa ", " cc aa "], "two": [" bb dd "]}
    lexicon = Lexicon.from_bytes(build_lexicon(lines).to_bytes())
    texts = ["aa dd aa", "", "zz bb"]
    counts = [Counter(" ".join(own).split()) for own in lines.values()]
    naive = [
        [sum(round(2 * np.log1p(1e6 * count[word] / count.total())) / 2 for word in text.split()) for count in counts]
        for text in texts
    ]
    assert lexicon.scores(features.words(features.clean(texts).codes)).tolist() == naive


@given(st.lists(st.text(max_size=40) | st.sampled_from([*FAROESE, ENGLISH, "an " * 3000]), min_size=1, max_size=5))
def test_the_fast_scores_are_the_sums_of_the_entries(lexicon, texts):
    codes = features.clean(texts).codes
    for found in (features.words(codes), features.grams(codes)):
        plain = np.zeros((len(texts), len(lexicon.labels)))
        for row, buckets in zip(plain, np.split(found.buckets, found.bounds[1:-1]), strict=True):
            for bucket, count in Counter(buckets.tolist()).items():
                entries = slice(*lexicon.starts[bucket : bucket + 2])
                row[lexicon.columns[entries]] += lexicon.weights[entries] / 2 * count
        assert lexicon.scores(found).tolist() == plain.tolist()


def test_the_classifier_gives_what_fasttext_predicts():
    parts = load_parts(None)
    lines = features.clean([*FAROESE, ENGLISH, "ok", "xq zzv"]).lines()
    for line, scores in zip(lines, Model(parts)._classify(lines), strict=True):
        chances = {label[9:]: chance for chance, label in parts.classifier.f.predict(f"{line}\n", 8, 1e-6, "replace")}
        assert scores == pytest.approx(np.log([chances.get(label, 1e-5) for label in parts.lexicon.labels]), abs=1e-3)
