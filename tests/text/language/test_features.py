from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.text.language.texts import ENGLISH, FAROESE
from tldcrawl.text.language import features
from tldcrawl.text.language.lexicon import Lexicon, build_lexicon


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


@given(st.lists(st.text(max_size=40) | st.sampled_from([*FAROESE, ENGLISH]), min_size=1, max_size=5))
def test_the_fast_scores_of_4_grams_are_the_plain_ones(lexicon, texts):
    grams = features.grams(features.clean(texts).codes)
    assert lexicon.gram_scores(grams).tolist() == lexicon.scores(grams).tolist()
