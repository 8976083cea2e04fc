import pytest
from hypothesis import given
from hypothesis import strategies as st

from tldcrawl.corpus.convert.masking import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Skriva til jón.hansen+1@føroyar.example.fo.", "Skriva til [email]."),
        ("(info [at] example [dot] co [dot] ke)", "([email])"),
        ("Ring +298 31 00 00 ella +298310000.", "Ring [phone] ella [phone]."),
        ("Hon hevur (+298) 310000, hann 00298 310001.", "Hon hevur [phone], hann [phone]."),
        ("Tlf. 310000 og fartelefon: 21 22 23.", "Tlf. [phone] og fartelefon: [phone]."),
        ("Ring á 310000 í dag.", "Ring á [phone] í dag."),
        ("Telefonnummarið er 310000.", "Telefonnummarið er [phone]."),
        ("Vit svara á 31 00 00 í dag.", "Vit svara á [phone] í dag."),
        ("Hubungi kami di 5551234, WA:08123456789.", "Hubungi kami di [phone], WA:[phone]."),
        ("Sími 555 1234.", "Sími [phone]."),
        ("Wasiliana 0712 345 678 au 0712345678 au +254 (0) 712-345-678.", "Wasiliana [phone] au [phone] au [phone]."),
        ("Nomor 0812-3456-7890, (021) 1234567, +62 21 1234 5678.", "Nomor [phone], [phone], [phone]."),
        ("Try (555) 123-4567 or 555-123-4567.", "Try [phone] or [phone]."),
        ("Hann hevur 010190-123, hon 311299-1234.", "Hann hevur [id], hon [id]."),
        ("P-tal: 010190123.", "P-tal: [id]."),
        ("Warga 3174012345670001 dan 01.234.567.8-901.234.", "Warga [id] dan [id]."),
        ("ID No. 12345678, PIN A123456789B.", "ID No. [id], PIN [id]."),
        ("Namba ya kitambulisho chake ni 12345678.", "Namba ya kitambulisho chake ni [id]."),
        ("It is 078-05-1120 and FO62 6460 0001 6316 34.", "It is [id] and [id]."),
    ],
)
def test_personal_data(text, masked):
    assert mask(text) == (masked, masked.count("["))


@pytest.mark.parametrize(
    "text",
    [
        "Í 1990-1995 og 2001–2005 og 1990 1991 1992.",
        "Tann 01-02-2024, 01.02.2024 10.30, 2024-02-01 og 1/2/2024.",
        "Opið 08:00-16:00, 08.00-16.00 og 0800-1600.",
        "Tað kostar 1.000.000.000 kr., 12 345 678 kr. ella 1,250,000.50.",
        "Harganya Rp 1250750125 atau 2000000000 rupiah.",
        "Tey eru 54000 ella 888255 fólk, +5 stig.",
        "Idadi ya watu wa 1250000 na mwaka wa 2019-2020.",
        "ISBN 978-99918-1-234-5 og ISBN 9789991812345.",
        "Pi er 3.14159265358979 og @jon segði 3-2.",
        "Hann er á 62.0079, -6.7900 við 192.168.100.200.",
    ],
)
def test_other_numbers_stay(text):
    assert mask(text) == (text, 0)


@given(st.text("0123456789 +-.()@aé[]", max_size=60))
def test_masks_are_counted(text):
    masked, count = mask(text)
    assert (masked == text) == (count == 0)


@pytest.mark.parametrize("unit", ["1", "1 ", "a", "a.", "a@", "+1", "tel ", "(0"])
def test_a_long_run_does_not_hang(unit):
    assert mask(f"{unit * 50_000} 1234 @")[0].endswith("@")
