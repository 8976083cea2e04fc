import pytest
from hypothesis import given
from hypothesis import strategies as st

from tldcrawl.corpus.convert.masking import mask


@pytest.mark.parametrize(
    ("tld", "text", "masked"),
    [
        ("", "Skriva til jón.hansen+1@føroyar.example.fo.", "Skriva til [email]."),
        ("", "(info [at] example [dot] co [dot] ke)", "([email])"),
        ("", "Write to [email protected] today.", "Write to [email] today."),
        (
            "",
            "To This email address is being protected from spambots. You need JavaScript enabled to view it. now.",
            "To [email] now.",
        ),
        ("", "Ring +298 31 00 00 ella +298310000.", "Ring [phone] ella [phone]."),
        ("", "Hon hevur (+298) 310000, hann 00298 310001.", "Hon hevur [phone], hann [phone]."),
        ("", "Tlf. 310000 og fartelefon: 21 22 23.", "Tlf. [phone] og fartelefon: [phone]."),
        ("", "Ring á 310000 í dag.", "Ring á [phone] í dag."),
        ("", "Telefonnummarið er 310000.", "Telefonnummarið er [phone]."),
        ("fo", "Vit svara á 31 00 00 í dag.", "Vit svara á [phone] í dag."),
        ("fo", "Ring til skrivstovuna hjá okkum, 351010.", "Ring til skrivstovuna hjá okkum, [phone]."),
        ("fo", "Tlf. 31 12 34, ella ring 211234.", "Tlf. [phone], ella ring [phone]."),
        (
            "fo",
            "Tilmelding til Onnu á 211234 ella 591234 áðrenn jól.",
            "Tilmelding til Onnu á [phone] ella [phone] áðrenn jól.",
        ),
        ("fo", "Jógvan Hansen 21 22 34, Anna (591234)", "Jógvan Hansen [phone], Anna ([phone])"),
        ("fo", "Formaður: Jógvan Hansen, 211234", "Formaður: Jógvan Hansen, [phone]"),
        ("is", "Skráning hjá Önnu: 6912345.", "Skráning hjá Önnu: [phone]."),
        ("dk", "Tilmelding hos Anna på 20345678.", "Tilmelding hos Anna på [phone]."),
        ("dk", "Vi svarer på 33 12 45 78.", "Vi svarer på [phone]."),
        ("", "Hubungi kami di 5551234, WA:08123456789.", "Hubungi kami di [phone], WA:[phone]."),
        ("", "Sími 555 1234.", "Sími [phone]."),
        ("ke", "Kwa 0712 345 678 au 0712345678 au +254 (0) 712-345-678.", "Kwa [phone] au [phone] au [phone]."),
        ("ke", "Kwa 254712345678 au 0712345678 0722345678.", "Kwa [phone] au [phone]."),
        ("ke", "Kwa 0712345678/0722345678.", "Kwa [phone]/[phone]."),
        ("id", "Nomor 0812-3456-7890, (021) 5734567, +62 21 1234 5678.", "Nomor [phone], [phone], [phone]."),
        ("us", "Try (212) 736-5000 or 212-736-3100.", "Try [phone] or [phone]."),
        ("", "Hann hevur 010190-123, hon 311299-1234.", "Hann hevur [id], hon [id]."),
        ("", "P-tal: 010190123.", "P-tal: [id]."),
        ("id", "Warga 3171011708450001 dan 01.234.567.8-901.234.", "Warga [id] dan [id]."),
        ("tz", "Ana 19900101-12345-00001-23 na NIDA: 19900101123450000123.", "Ana [id] na NIDA: [id]."),
        ("tz", "TIN 123-456-789, namba ya mlipakodi ni 123456789.", "TIN [id], namba ya mlipakodi ni [id]."),
        ("tz", "Akaunti ya CRDB namba 01J1234567800 leo.", "Akaunti ya CRDB namba [id] leo."),
        ("id", "No. Rek BCA 123-456-7890, account number: 0150123456.", "No. Rek BCA [id], account number: [id]."),
        ("fo", "Set inn á konto 9181-1234567.", "Set inn á konto [id]."),
        ("", "https://wa.me/255754123456 au", "https://wa.me/[phone] au"),
        ("", "api.whatsapp.com/send?phone=255754123456", "api.whatsapp.com/send?phone=[phone]"),
        ("", "Kwa asha.mfano @ example.co.tz au juma@ example.com.", "Kwa [email] au [email]."),
        (
            "",
            "Visit us @ example.com, sugar @ Ksh.Two, @ 5.30pm.",
            "Visit us @ example.com, sugar @ Ksh.Two, @ 5.30pm.",
        ),
        ("id", "Di rekening Rp 12.345.678, rekening 15.000.000.", "Di rekening Rp 12.345.678, rekening 15.000.000."),
        ("no", "Han har 15108695088.", "Han har [id]."),
        ("", "ID No. 12345678, PIN A123456789B.", "ID No. [id], PIN [id]."),
        ("", "Namba ya kitambulisho chake ni 12345678.", "Namba ya kitambulisho chake ni [id]."),
        ("", "SSN 078-05-1120, FO62 6460 0001 6316 34, 4111 1111 1111 1111.", "SSN [id], [id], [id]."),
    ],
)
def test_personal_data(tld, text, masked):
    assert mask(text, tld) == (masked, masked.count("["))


def test_under_a_generic_tld_the_language_gives_the_country():
    assert mask("Nomor 0812-3456-7890.", "com", "ind")[0] == "Nomor [phone]."
    assert mask("Nomor 0812-3456-7890.", "com", "fao")[1] == 0


@pytest.mark.parametrize("tld", ["fo", "dk", "ke", "id", "de", "no", "ae", "com"])
@pytest.mark.parametrize(
    "text",
    [
        "Netini 213.244.11.247, 192.168.10.24 og 62.81.234.56.",
        "Í 1990-1995 og 2001–2005 og 1990 1991 1992.",
        "Tann 01-02-2024, 01.02.2024 10.30, 2024-02-01 og 1/2/2024.",
        "Opið 08:00-16:00, 08.00-16.00 og 0800-1600.",
        "Tað kostar 1.000.000.000 kr., 12 345 678 kr. ella 1,250,000.50.",
        "Harganya Rp 1250750125 atau 2000000000 rupiah.",
        "Tey eru 54000 ella 888255 fólk, +5 stig.",
        "Talið vaks til 254321, úr 213456. Ein játtan á 350000, eitt hall upp á 254321 og ein skuld á 254321 kr.",
        "Í Íslandi: 376248 fólk. Prísur: 249995. Mál: 311234. Dagført: 202412, 20241231.",
        "Idadi ya watu wa 1250000 na mwaka wa 2019-2020.",
        "ISBN 978-99918-1-234-5 og ISBN 9789991812345.",
        "Pi er 3.14159265358979 og @jon segði 3-2.",
        "Hann er á 62.0079, -6.7900 við 192.168.100.200.",
        "Vinnaratølini vóru 12 17 23 31, og so 21 27 33 og 22 27 33 41.",
        "The draw gave 03 11 24 35 42 and the lottery 41 22 35 27.",
        "The population reached 273523615, and the debt 48213975521 kroner.",
        "The tins carry 5701234567899 or 4006381333931, and the barcode 036000291452.",
        "Wrong check digits: FO62 6460 0001 6316 35, 4111 1111 1111 1112 and 15108695089.",
        "Our order ID 12345678 rose by +1.250.000 to 2.125.551.234.",
    ],
)
def test_other_numbers_stay(text, tld):
    assert mask(text, tld, "eng") == (text, 0)


@given(st.text("0123456789 +-.()@aé[]", max_size=60))
def test_masks_are_counted(text):
    masked, count = mask(text, "id")
    assert (masked == text) == (count == 0)


@pytest.mark.parametrize("unit", ["1", "1 ", "a", "a.", "a@", "+1", "tel ", "(0"])
def test_a_long_run_does_not_hang(unit):
    assert mask(f"{unit * 50_000} 1234 @", "de")[0].endswith("@")
