"""A language model in format 1 still identifies, and takes another language.

model_v1/ was written by commit e94a588: `model train` on the made-up languages qaa and qab, then `model add` of qac.
"""

import shutil
from pathlib import Path

from tests.text.language.texts import made_up_lines, made_up_words
from tldcrawl.text.language import load_identifier

MODEL = Path(__file__).with_name("model_v1")
WORDS = {
    "qaa": made_up_words("ptkmn", "aiu"),
    "qab": made_up_words("bdgrs", "eoa"),
    "qac": made_up_words("qxvlz", "yoi"),
    "qad": made_up_words("fhjwc", "uey"),
}


def answers(model, language):
    guesses = load_identifier(str(model)).identify_all(made_up_lines(WORDS[language], 20, seed=9))
    return {guess.language for guess in guesses}


def test_it_knows_its_trained_and_its_added_languages():
    assert [answers(MODEL, language) for language in ("qaa", "qab", "qac")] == [{"qaa"}, {"qab"}, {"qac"}]


def test_its_fingerprint_stays_so_that_finished_work_stays_finished():
    assert load_identifier(str(MODEL)).fingerprint == "4db5c01010ab1125-d01b9f1058a265ea+80d299dc5c403714"


def test_a_language_is_added_beside_the_old_ones(tldcrawl, tmp_path):
    model = shutil.copytree(MODEL, tmp_path / "model")
    tldcrawl("model", "add", "-", "--language", "qad", "--out", model, stdin="\n".join(made_up_lines(WORDS["qad"], 60)))
    assert [answers(model, language) for language in WORDS] == [{language} for language in WORDS]
