import random
import subprocess
import sys
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.language.texts import DANISH, ENGLISH, FAROESE, ICELANDIC, INDONESIAN, JAVANESE, SWAHILI, document
from tldcrawl.records import Flag, Paragraph
from tldcrawl.text.codes import language_code
from tldcrawl.text.language.evaluation import evaluate
from tldcrawl.text.language.examples import read_examples

DISHES = """
    Fish and chips, Shepherd's pie, Beef Wellington, Bangers and mash, Toad in the hole, Yorkshire pudding,
    Cornish pasty, Scotch egg, Eton mess, Banoffee pie, Apple crumble, Sunday roast, Full English breakfast,
    Chicken tikka masala, Lancashire hotpot, Bubble and squeak, Steak and kidney pie, Cottage pie, Welsh rarebit,
    Spotted dick, Sticky toffee pudding, Victoria sponge, Bakewell tart, Black pudding, Pork pie, Sausage roll,
    Mushy peas, Jacket potato, Beans on toast, Cauliflower cheese, Kedgeree, Trifle, Crumpets, Mince pie, Haggis,
    Banana bread, Banana pancakes, Mango salsa, Tuna pasta bake, Tuna salad, Pilau rice, Lamb biryani, Macaroni cheese,
    Tomato soup, Potato salad, Salami pizza, Papaya salad, Vanilla custard, Lemon meringue, Marmalade
"""


def languages(labelled):
    return [paragraph.language for paragraph in labelled.paragraphs]


@pytest.mark.parametrize(
    ("text", "language", "script"),
    [
        (FAROESE[0], "fao", "Latn"),
        (FAROESE[1].upper(), "fao", "Latn"),
        (ICELANDIC, "isl", "Latn"),
        (DANISH, "dan", "Latn"),
        (SWAHILI[0], "swh", "Latn"),
        (INDONESIAN, "ind", "Latn"),
        (JAVANESE, "jav", "Latn"),
        ("Город решил построить новую школу в следующем году.", "rus", "Cyrl"),
        ("市政府决定明年在这里建设一所新的学校。", "zho", "Hans"),
        ("市は来年、新しい学校を建てることにしました。", "jpn", "Jpan"),
        ("ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ ᎠᏂᏴᏫ", "und", "Cher"),
        (
            "Kalaallit Nunaat nunarsuarmi qeqertat annersaraat, inuillu amerlanersaat sinerissami najugaqarput.",
            "und",
            "Latn",
        ),
    ],
)
def test_language_and_script(identifier, text, language, script):
    guess = identifier.identify(text)
    assert (guess.language, guess.script) == (language, script)
    assert guess.confidence > 0.9 or language == "und"


@pytest.mark.parametrize(
    "junk",
    [
        "", " ", "x", "OK", "1 234,50 | 17:30", "www.kvf.fo/sjonvarp/dagur-og-vika", "info@kvf.fo", "★★★ 😀", "\ud800",
        "body { margin: 0; color: red; }", "for (int i = 0; i < n; i++) sum += x[i];", "asdf qwer zxcv", "aaaaaaaaaaaa",
        "3f2a9c1e-77ab-4cde-8f01-aa23bc45de67", "Ð¿Ñ€Ð¸Ð²ÐµÑ‚ Ð¼Ð¸Ñ€",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
    ],
    ids=ascii,
)  # fmt: skip
def test_junk_and_doubt_are_undetermined(identifier, junk):
    guess = identifier.identify(junk)
    assert (guess.language, guess.confidence) == ("und", 0)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("كَانَ الْوَلَدُ يَلْعَبُ فِي الْحَدِيقَةِ مَعَ أَصْدِقَائِهِ عِنْدَمَا بَدَأَ الْمَطَرُ.", "arb"),
        ("הַיַּלְדָּה הַקְּטַנָּה הָלְכָה עִם אִמָּא שֶׁלָּהּ לַשּׁוּק וְקָנְתָה בָּנָנוֹת.", "heb"),
    ],
)
def test_vowel_marks_change_no_language(identifier, text, language):
    assert identifier.identify(text).language == language


@pytest.mark.parametrize(
    "text",
    [
        "Мактабимизда янги кутубхона очилди ва ўқувчилар у ерга ҳар куни китоб ўқиш учун боришади.",
        "Enakku indha padam romba pidichirukku, neenga kandippa theatre la poi paarunga.",
        "Njan innale veettil poyirunnu, amma enikku nalla oru sadya undakki thannu.",
        "Segodnya utrom ya poshel v magazin, no on byl zakryt, poetomu prishlos vernutsya domoy.",
        "هاري اين هرݢ بواه-بواهن دان سايور-سايورن د ڤاسر لبيه موره درڤد ميڠݢو لڤس.",
    ],
    ids=["Uzbek", "Tamil", "Malayalam", "Russian", "Malay"],
)
def test_a_language_in_a_script_that_it_was_not_learnt_in_is_undetermined(identifier, text):
    assert identifier.identify(text).language == "und"


def test_regional_languages_are_known_and_informal_indonesian_stays_indonesian(identifier, shared_data):
    examples = read_examples(
        [shared_data / "language-web" / f"{name}.tsv.gz" for name in ("regional", "informal")], print
    )
    for label, lines in examples.items():
        if label[:3] in ("kln", "dav", "bbc", "nij", "abs", "mkn", "bhp", "aoz", "ind"):
            right = sum(guess.language == label[:3] for guess in identifier.identify_all(lines))
            assert right >= 0.9 * len(lines), label


def test_the_bundled_model_is_small_and_knows_200_languages_by_their_usual_codes(identifier):
    files = list((resources.files("tldcrawl.text.language") / "bundled").iterdir())
    assert sum(len(file.read_bytes()) for file in files) < 20_000_000
    assert "CREDITS.md" in {file.name for file in files}
    assert len(identifier.languages) >= 200
    assert all(language_code(code) == code for code in identifier.languages)


def test_an_english_title_over_swahili_paragraphs(identifier):
    labelled = identifier.label(document(SWAHILI, "Schools to open next week"), "ke")
    assert (labelled.language, labelled.script, labelled.title_language) == ("swh", "Latn", "eng")


@pytest.mark.parametrize(("foreign", "language"), [(ICELANDIC, "isl"), (DANISH, "dan"), (ENGLISH, "eng")])
def test_one_foreign_paragraph_among_many_keeps_its_language(identifier, foreign, language):
    own = [f"{text} {number}" for number in range(20) for text in FAROESE]
    labelled = identifier.label(document([*own[:31], foreign, *own[31:]]), "fo")
    assert labelled.language == "fao"
    assert languages(labelled) == ["fao"] * 31 + [language] + ["fao"] * 29


def test_a_short_paragraph_leans_on_its_page(identifier):
    assert languages(identifier.label(document([*FAROESE, "Um okkum", "Bókasavn", "Í dag", "2026"])))[3:] == [
        "fao", "fao", "fao", "und",
    ]  # fmt: skip
    assert languages(identifier.label(document([ICELANDIC, "Í dag"]))) == ["isl", "isl"]


def test_flagged_paragraphs_are_labelled_but_do_not_vote(identifier):
    spam = [Paragraph(f"{INDONESIAN} {number}", flags=(Flag.SPAM,)) for number in range(9)]
    labelled = identifier.label(document([FAROESE[0], *spam]))
    assert labelled.language == "fao"
    assert (labelled.paragraphs[1].language, labelled.paragraphs[1].flags) == ("ind", (Flag.SPAM,))


def test_an_empty_page_is_undetermined(identifier):
    labelled = identifier.label(document([], ENGLISH), "fo")
    assert (labelled.language, labelled.confidence, labelled.title_language) == ("und", 0, "eng")


def test_the_tld_breaks_only_near_ties_and_the_url_nothing(identifier):
    tie = "Mereka akan datang ke sekolah pada hari itu"
    assert [identifier.identify(tie, tld).language for tld in ("ac.id", ".MY")] == ["ind", "zsm"]
    assert identifier.label(document([ICELANDIC], url="http://example.fo/fo/?lang=fo"), "fo").language == "isl"


@pytest.mark.parametrize("context", ["swh", "min"])
def test_english_dish_names_do_not_take_their_pages_language(identifier, context):
    dishes = [" ".join(dish.split()) for dish in DISHES.split(",")]
    assert len(dishes) == 50
    texts = [*dishes, ", ".join(dishes)]
    guesses = identifier.identify_sentences(texts, context)
    assert [text for text, guess in zip(texts, guesses, strict=True) if guess.language == context] == []


def test_sentences_keep_their_context_unless_they_are_foreign(identifier):
    guesses = identifier.identify_sentences(["Hann er her.", "Tað er gott.", FAROESE[1], ICELANDIC, "12."], "fao")
    assert [guess.language for guess in guesses] == ["fao", "fao", "fao", "isl", "und"]
    assert identifier.identify_sentences([], "fao") == []


def test_a_crowd_of_tiny_paragraphs_hides_no_long_one(identifier):
    chance, words = random.Random(1), " ".join(SWAHILI).split()
    tiny = [" ".join(chance.choices(words, k=3)) for _ in range(5000)]
    labelled = identifier.label(document([*tiny, ENGLISH]))
    assert (labelled.language, labelled.paragraphs[-1].language) == ("swh", "eng")


@given(st.lists(st.text(min_size=1) | st.sampled_from([*FAROESE, ENGLISH, "á" * 4000]), max_size=5), st.text())
def test_any_page_is_labelled_and_otherwise_unchanged(identifier, texts, title):
    labelled = identifier.label(document(texts, title))
    assert [paragraph.text for paragraph in labelled.paragraphs] == texts
    for one in (labelled, *labelled.paragraphs):
        assert one.confidence == 0 if one.language == "und" else 0.5 <= one.confidence <= 1


TEXTS = st.text(min_size=1) | st.sampled_from([*FAROESE, *SWAHILI, ICELANDIC, JAVANESE, ENGLISH * 9, "Í dag"])
PAGES = st.tuples(st.lists(TEXTS, max_size=5), TEXTS, st.sampled_from(["fo", "id", ""]))


@given(st.lists(PAGES, min_size=1, max_size=5))
def test_a_page_is_labelled_alike_alone_and_among_others(identifier, pages):
    documents, tlds = [document(texts, title) for texts, title, _ in pages], [tld for *_, tld in pages]
    assert identifier.label_all(documents, tlds) == list(map(identifier.label, documents, tlds))


def test_accuracy_has_a_floor_also_where_the_neighbour_outnumbers(identifier, shared_data):
    wanted = ("fao", "isl", "dan", "swh", "eng", "ind", "jav", "sun", "min")
    examples = read_examples([shared_data / "language"], print)
    evaluation = evaluate(identifier, {label: lines for label, lines in examples.items() if label[:3] in wanted}, 5)
    assert min(score.f1 for score in evaluation.scores()) >= 0.98
    assert evaluation.outnumbered_precision("jav", "ind") >= 0.95
    assert evaluation.outnumbered_precision("fao", "isl") >= 0.95


def test_the_command_answers_each_line(tldcrawl):
    lines = tldcrawl("identify", "--script", stdin=f"{FAROESE[0]}\r\n\n{ENGLISH}\u2028{ENGLISH}").stdout.splitlines()
    assert [line.split("\t")[::2] for line in lines] == [["fao", "Latn"], ["und", "Zzzz"], ["eng", "Latn"]]
    assert [round(float(line.split("\t")[1]), 1) for line in lines] == [1, 0, 1]


def test_the_command_answers_before_its_input_ends():
    words = [sys.executable, "-m", "tldcrawl", "identify"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as command:
        print(SWAHILI[0], file=command.stdin, flush=True)
        assert command.stdout.readline().startswith("swh\t")
