import pytest
from hypothesis import given
from hypothesis import strategies as st

from tldcrawl.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("fao", "Vit keypa t.d. Mjólk og breyð.|Hann kom 1. mai í fjør.|Tað kostar 50 kr. um dagin."),
        ("fao", "Fundurin er 1. Mai kl. 19.|Øll eru vælkomin."),
        ("fao", "Tey selja fisk, kjøt o.s.fr.|Tað gongur væl."),
        ("fao", "1. Set pottin á.|Bíða so."),
        ("fao", "2.1. Skrá: 1. Val av formanni."),
        ("isl", "Hún fæddist 17. júní 1944.|Þar búa u.þ.b. 300 manns, m.a. Jón."),
        ("dan", "Der kom bl.a. Peter og hr. Jensen.|De vandt 3-1.|Bagefter gik de."),
        (
            "deu",
            "Am 3. Oktober kam z. B. Anna zum 50. Geburtstag.|Es war um 400 n. Chr. in Rom.|Er wurde 21.|Das stimmt.",
        ),
        ("eng", "Dr. J. R. Smith left the U.S. Army at 5 p.m. on Monday.|He said no.|See No. 5."),
        ("eng", "See Vol. I, Ch. IV of it.|He said no.|I left."),
        ("swh", "Tazama English Law, Vol. I, Methuen, uk. XII na Vol.No.1 pia."),
        ("eng", '"Is it over?" she asked.|"It is."|Nobody moved... and then they did!|iPhones rang.'),
        ("eng", "It cost $3.50 at example.com.|It was built in 1900.[3]|Really?!|Yes. 😀"),
        ("swh", "Soma shauri la Nixon v. The State.|Lilihusu Sheria Na. 8 ya mwaka 2011."),
        ("swh", "Bw. Otieno ana ng'ombe, mbuzi n.k. shambani.|Dkt. Amina alifika."),
        ("ind", "Ada buku, pena, dll. di Jl. Merdeka No. 5.|Ada kopi, teh, dll.|Mereka senang akan hal.|Budi pergi."),
        ("ind", "aku sudah makan.|kamu belum?|ayo beli roti dll. nanti"),
        ("jav", "Bocah-bocah tuku buku, potlot, lsp. ing pasar.|R.A. Kartini lair ing Jepara."),
        ("zho", "他来了。|“你好吗？”|我很好！"),
        ("jpn", "「行こう。」と言った。|雨だ。"),
        ("hin", "यह घर है।|वह बड़ा है।"),
        ("arb", "كيف حالك؟|أنا بخير."),
        ("amh", "ሰላም ነው።|ደህና ነኝ።"),
        ("kat", "ეს სახლია.|ის დიდია."),
        ("ell", "Πού είσαι;|Είμαι εδώ."),
        ("spa", "Vino la Sra. Ruiz.|¿Quién es?|¡Nadie!"),
        ("amh", "ዝናብ ዘነበ፡፡|ተማሪዎቹ አልሄዱም::|ነገ በ10:30 ይቀጥላል ፡፡"),
        ("hin", "डॉ. ए. पी. जे. कलाम आए थे.|वे खुश हैं.|हम भी गए."),
        ("hin", "यह पं. नेहरू का घर है।|वह बड़ा है।"),
        ("mar", "ते सातारा जि. मधील प्रा. एस. जोशी आहेत.|उद्या तुम्ही या.|आम्ही घरी आहोत."),
        ("guj", "આ ડૉ. પટેલનું ઘર છે.|તે મોટું છે."),
        ("tam", "திரு. மு. கண்ணன் வந்தார்.|அவர் பேசினார்."),
        ("arb", "جاء د. أحمد اليوم.|ثم ذهب."),
        ("tha", "ดร. สมชาย มาเมื่อ พ.ศ. 2560"),
        ("heb", "פרופ. כהן הגיע.|הוא דיבר."),
        ("ind", "Kol. Inf. Budi dirawat di RS. Harapan.|Kirim berkas laporan.PDF itu ke kami."),
        ("kor", "그가 왔어요.|네.|저도 봤어요."),
        ("hye", "Սա տուն է:|Այն մեծ է:"),
        ("ind", "Acara mulai pk. 08.00 di Gd. 4 bersama Pdt. Simon.|Jaraknya 5 kg.|20 orang ikut."),
        ("ind", "Berita itu ada di detik.Com dan di Jl.Merdeka dekat rumah Dr.Budi yang baru."),
        ("eng", "You can call java.lang.String here, or use os.Exit when you call Console.WriteLine in ASP.NET code."),
        ("und", "One thing.|Another thing."),
    ],
)
def test_a_paragraph_comes_apart_at_the_marks(language, marked):
    paragraph = marked.replace("|", "" if language in ("zho", "jpn") else " ")
    assert split_sentences(paragraph, language) == marked.split("|")


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("ind", ["Mereka tiba di Jakarta.", "Presiden datang pada 2020.", "Apakah itu benar?", "Tidak ada yang tahu."]),
        ("swh", ["Mvua ilinyesha jana usiku.", "“Tumefurahi sana,” alisema."]),
        ("ind", ['Ia berkata, "Saya tidak tahu."', "Rapat itu sudah selesai.", "KPK belum bicara.", '"Nanti saja."']),
        ("arb", ["ذهب الولد إلى المدرسة.", "ثم عاد إلى البيت."]),
        ("hin", ["यह घर है।", "वह बड़ा है|", "हम खुश हैं।"]),
        ("zho", ["他来了.", "你好吗?", "我很好。"]),
    ],
)
def test_sentences_with_no_space_between_them(language, sentences):
    assert split_sentences("".join(sentences), language) == sentences


def test_thai_is_split_at_spaces_between_long_runs():
    sentence = "วันนี้อากาศดีมาก เราจึงออกไปเดินเล่นที่สวนสาธารณะใกล้บ้านกับครอบครัวของเรา"
    assert split_sentences(f"{sentence} {sentence}", "tha") == [sentence, sentence]


def test_a_users_abbreviation_ends_no_sentence():
    text = "Spyr løgtm. Hansen um tað."
    assert len(split_sentences(text, "fao")) == 2
    assert split_sentences(text, "fao", frozenset({"Løgtm."})) == [text]


@given(st.text('aB1 .!?"”(。…\nሰ፡:क|') | st.text(), st.sampled_from(["fao", "amh", "hin", "deu", "ell", "tha", "und"]))
def test_nothing_is_lost_or_empty(text, language):
    sentences = split_sentences(text, language)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@pytest.mark.parametrize(("language", "floor"), [("fao", 0.97), ("isl", 0.98), ("dan", 0.97), ("deu", 0.98)])
def test_treebank_sentences_come_apart_again(shared_data, language, floor):
    lines = (shared_data / "segment" / f"{language}.txt").read_text(encoding="utf-8").splitlines()
    gold = [line for line in lines if line.endswith((".", "!", "?"))]
    found = [one for at in range(0, len(gold), 5) for one in split_sentences(" ".join(gold[at : at + 5]), language)]
    assert 2 * len(set(found) & set(gold)) / (len(found) + len(gold)) >= floor


def test_the_command_splits_and_tokenizes(tldcrawl, tmp_path):
    (tmp_path / "short.txt").write_text("# mínar\r\nløgtm.\r\n", encoding="utf-16")
    text = "Spyr løgtm. Hansen.  Hann veit tað!\n\nJa, t.d. hetta.\n"
    words = ("split", "--language", "Faroese", "--abbreviations", tmp_path / "short.txt")
    assert tldcrawl(*words, stdin=text).stdout == "Spyr løgtm. Hansen.\nHann veit tað!\nJa, t.d. hetta.\n"
    assert tldcrawl(*words, "--tokens", stdin=text).stdout.splitlines()[2] == "Ja , t.d. hetta ."
    assert "Did you mean fao" in tldcrawl("split", "--language", "Faroise", code=1).stderr
