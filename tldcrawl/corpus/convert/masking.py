"""Masks e-mail addresses, phone numbers and identity numbers. Years, dates, times and amounts stay."""

from __future__ import annotations

import re

EMAIL, PHONE, IDENTITY = "[email]", "[phone]", "[id]"
MASKS = (EMAIL, PHONE, IDENTITY)

_AT = r"(?:[@＠]| ?[\[({](?:at|@|hjá|snabel-?a)[\])}] ?)"
_DOT = r"(?:\.| ?[\[({](?:dot|punktum|titik)[\])}] ?)"
_EMAIL = re.compile(rf"(?<![\w.%+-])\w[\w.%+'-]{{0,63}}{_AT}(?:[\w-]{{1,63}}{_DOT}){{1,8}}[^\W\d_]{{2,24}}", re.I)
_MAYBE_EMAIL = re.compile(r"[@＠]|[\[({](?:at|hjá|snabel)", re.I)
_MAYBE_NUMBER = re.compile(r"\d(?:[ ()./–-]{0,3}\d){5}")

# A Faroese phone number or a Kenyan identity number is only a few digits. A word before it tells it from an amount.
_IDENTITY_WORDS = (
    r"id|identity(?: card)?|passport|kitambulisho|nik|ktp|nip|npwp|kk|p-?tal\w*|cpr(?:-?n\w+)?|kt|kennitala\w*|ssn"
    r"|personnummer|fødselsnummer"
)
_PHONE_WORDS = (
    r"tel|tlf|telp|(?:far)?tele(?:fon|phone|pon)\w*|phone|mobile?(?:nummer)?|mob|cell|fa(?:x|ks)|gsm|sms|hp|(?-i:WA)"
    r"|whatsapp|(?:far)?sím[ia]\w*|simu|call|ring(?:ið|ja|e)?|hubungi|piga"
)
_LINKING_WORDS = (
    r"no|nr|numm?[abe]+r|namba|nambari|nomor|ya|(?:y|ch)(?:ake|angu|etu)|ni|er|is|på|á|at|on|til|di|ke|us|me|os|okkum"
    r"|okkara|mítt|mær|kami|saya"
)
_LINK = rf"(?:[ .:#]{{1,3}}(?:{_LINKING_WORDS})\b){{0,3}}[ .:#]{{0,4}}"
_START = r"(?<![\w.,/-])(?<!\d:)"  # of a number, not in the middle of one
_END = r"(?!\w|[.,:]\d)"
_DAY, _MONTH = r"(?:[04][1-9]|[1256]\d|[37][01])", r"(?:0[1-9]|1[0-2])"  # some countries add 40 to the day
_YEARS = r"(?:19|20)\d\d-(?:19|20)?\d\d\b"

_RULES = [  # a mask, the words before the number, and the number; the first that matches wins
    ("", r"\b(?i:isbn(?:-1[03])?|issn|doi|rp|kr|ksh|kes|usd|eur|idr|dkk)[.: ]{0,3}", r"\d[\d.,/-]*+"),
    (IDENTITY, rf"\b(?i:(?:{_IDENTITY_WORDS}){_LINK})", r"[A-Z]{0,2}\d{6}(?:[ -]?\d{3,4}|\d{0,12})\b"),
    (PHONE, rf"\b(?i:(?:{_PHONE_WORDS}){_LINK})", rf"(?!{_YEARS})(?:[+(]{{0,2}}\d\)?[ -]?){{5,14}}\d\b"),
    (PHONE, r"(?<![\w+])", r"(?:\(?\+ ?|\(?(?<!\d[ .,:])00)[1-9](?:\)?[ .\-–/]?\(?\d){7,14}(?!\d)"),  # +298 31 00 00
    (IDENTITY, _START, rf"(?:{_DAY}{_MONTH}\d\d|(?:19|20)?\d\d{_MONTH}{_DAY})[-–]\d{{3,4}}(?![\w-])"),  # Nordic
    (IDENTITY, r"\b", r"(?:\d{3}-\d\d-\d{4}|\d\d\.\d{3}\.\d{3}\.\d-\d{3}\.\d{3}|[AP]\d{9}[A-Z])\b"),  # SSN, NPWP, KRA
    (IDENTITY, r"\b", r"(?:[A-Z]{2}\d\d(?: ?\d{4}){3,7}(?: ?\d{1,3})?|[3-6]\d{3}(?:[ -]\d{4}){3})\b"),  # IBAN, card
    (PHONE, _START, rf"(?<!\d )(?:\(0\d{{1,4}}\) ?|0[1-9]\d{{0,3}}[ -])\d{{3,4}}(?:[ -]?\d{{2,4}}){{1,3}}{_END}"),
    (PHONE, _START, r"0[1-9]\d{7,11}\b"),  # 0712345678
    (PHONE, _START, r"(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}\b"),  # (555) 123-4567
    (PHONE, _START, rf"(?<!\d )\d\d(?: \d\d){{2,4}}{_END}(?! \d)"),  # 31 00 00
    (IDENTITY, _START, rf"(?<![=$€£])(?!\d*000\b)\d{{9,18}}{_END}"),  # any long number that is not round
]
_NUMBERS = re.compile("|".join(f"{before}({number})" for _, before, number in _RULES))


def mask(text: str) -> tuple[str, int]:
    """The masked text, and the number of masks. The text has no white space but single spaces."""
    masked = _EMAIL.sub(EMAIL, text) if _MAYBE_EMAIL.search(text) else text
    if _MAYBE_NUMBER.search(masked):
        masked = _NUMBERS.sub(_masked_number, masked)
    return masked, 0 if masked == text else sum(map(masked.count, MASKS)) - sum(map(text.count, MASKS))


def _masked_number(match: re.Match[str]) -> str:
    rule = match.lastindex or 0
    return match[0].removesuffix(match[rule]) + (_RULES[rule - 1][0] or match[rule])
