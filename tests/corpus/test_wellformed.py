import pytest

from tldcrawl.corpus.extract.wellformed import form_faults


def fault(sentence, language):
    """Between a line that fails early and a sound one, so that it must keep its place in the batch."""
    first, found, last = form_faults(["Nei.", sentence, "Hetta er ein heilur setningur."], language)
    assert (first, last) == ("too short", None)
    return found


@pytest.mark.parametrize(
    "sentence",
    [
        "«Hvat gert tú her í dag?»",
        "– Eg veit ikki, segði hon …",
        "1. mai er frídagur hjá NATO og ST.",
        "Skriva til [email] ella ring [phone].",
        "[email] er bústaðurin hjá okkum.",
        "Hetta er rætt (sum vit vita).",
        "ეს არის ქართული წინადადება.",
        "यह हिंदी का एक पूरा वाक्य है।",
        "这是一个完整的中文句子，没有任何问题。",
        "นี่คือประโยคภาษาไทยที่สมบูรณ์",
        "هذه جملة عربية كاملة، أليس كذلك؟",
        "어제 MBC 방송에서 새로운 소식을 전했다.",
        "A IRMÃ dele não veio à festa.",
    ],
)
def test_sentences(sentence):
    assert fault(sentence, "und") is None


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Ja, takk.", "too short"),
        ("Orð " * 70 + "enda.", "too long"),
        ("og so fóru tey heim aftur.", "no capital at the start"),
        ("«og so fóru tey heim aftur.»", "no capital at the start"),
        ("Tíðindi úr Føroyum í dag", "no punctuation at the end"),
        ("Heim | Tíðindi | Um okkum.", "list"),
        ("Heim » Tíðindi » Ítróttur » Um okkum.", "list"),
        ("ÁÐUR ÓÐÚ ØLL ÞÆR ÍÐA.", "run of capitals"),
        ("Число ٠١٢٣٤٥٦٧٨٩٠١٢٣٤٥ было очень длинным.", "run of digits"),
        ("Это п р и в е т для тебя.", "spaced-out letters"),
        ("Ein, tveir, " * 6 + "tríggir.", "list"),
        ("HETTA ER STÓRT.", "run of capitals"),
        ("Her stendur KEYP NÚ MEÐAN TAÐ ER BÍLIGT hjá okkum.", "run of capitals"),
        ("Tølini í ár eru hesi her 12 345 678 901 234 567 890.", "run of digits"),
        ("Hetta er v e l k o m i n til tín.", "spaced-out letters"),
        ("Hetta er <b>feitt</b> skrivað.", "markup"),
        ("Hetta er &nbsp; skrivað.", "markup"),
        ("Vit búgva í FÃ¸royum nú.", "mojibake"),
        ("Vit búgva í F\ufffdroyum nú.", "mojibake"),
        ("Keyp tað beinanvegin!!!", "run of punctuation"),
        ("Kl 12:30 (45%) 17+18=35.", "mostly digits or symbols"),
    ],
)
def test_what_is_no_sentence(line, reason):
    assert fault(line, "fao") == reason


@pytest.mark.parametrize(
    ("language", "sentence"), [("amh", "ተማሪዎቹ ወደ ትምህርት ቤት አልሄዱም፡፡"), ("hin", "यह हिंदी का एक पूरा वाक्य है |")]
)
def test_a_typed_stop_ends_a_sentence_well(language, sentence):
    assert fault(sentence, language) is None
