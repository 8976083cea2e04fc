"""Masks e-mail addresses, and phone, identity and account numbers. Amounts, dates and barcodes stay.

A number is masked only on evidence: a cue word before it, its country's numbering plan, or its check digits.
"""

from __future__ import annotations

import re
from functools import cache, partial
from itertools import pairwise

import phonenumbers
import stdnum
from stdnum import ean, iban, luhn

from tldcrawl import urls
from tldcrawl.text.language.priors import home_tlds
from tldcrawl.text.tokens import EMAIL, IDENTITY, MASKS, PHONE

_AT = r"(?:[@＠]| ?[\[({](?:at|@|hjá|snabel-?a)[\])}] ?)"
_DOT = r"(?:\.| ?[\[({](?:dot|punktum|titik)[\])}] ?)"
_EMAIL = re.compile(rf"(?<![\w.%+-])\w[\w.%+'-]{{0,63}}{_AT}(?:[\w-]{{1,63}}{_DOT}){{1,8}}[^\W\d_]{{2,24}}", re.I)
# `name @ host`, but not "visit us @ example.com".
_SPACED_EMAIL = re.compile(
    r"(?<![\w.%+-])(?!(?:us|me|more|now|here|online|kami|okkum) )"
    r"\w[\w.%+-]{0,63}(?: @ ?|@ )((?:[\w-]{1,63}\.){1,8}[a-z]{2,24})\b",
    re.I,
)
_MAYBE_EMAIL = re.compile(r"[@＠\[({](?:(?<=[@＠])|(?i:at|hjá|snabel))")  # quick, since it starts with one class
# What Cloudflare and Joomla serve in place of an address, until a script has run. Joomla's is translated.
_PLACEHOLDER = re.compile(
    r"\[e-?mail\sprotected\]|(?:This|Denne|Den här|Diese|Alamat|Þetta|Hesin|Henda|Anwani|Cette|Esta|Este|Questo|Dit)"
    r"[^.!]{0,70}[Ss]pam[^.!]{0,20}[.!][^.!]{0,60}Java[Ss]cript[^.!]{0,60}\."
)
_MAYBE_NUMBER = re.compile(r"\d(?:[ ()./–-]{0,3}\d){5}")

# A Faroese phone number or a Kenyan identity number is only a few digits. A word before it tells it from an amount.
_IDENTITY_WORDS = (
    r"(?<!order )(?<!product )(?<!item )(?<!process )id|identity(?: card)?|passport|paspor|kitambulisho|nik|ktp|nip"
    r"|npwp|kk|p-?tal\w*|cpr(?:-?n\w+)?|kt|kennitala\w*|ssn|social security|personnummer\w*|fødselsnummer\w*|iban"
    r"|kra pin|induk kependudukan|nida|(?-i:NIN|TIN)|mlipa ?kodi|utambulisho"
)
_ACCOUNT_WORDS = (
    r"account|acc?t|a/c|akaunti|rek(?:ening)?|norek|(?:bank[ai]?)?(?:kont[ou]|reikning)(?:nr|n[uú]m+er|ur|i)?"
)
_PHONE_WORDS = (
    r"tel|tlf|telp|(?:far)?tele(?:fon|phone|pon)\w*|phone|mobile?(?:nummer)?|mob|cell|fa(?:x|ks)|gsm|sms|hp|(?-i:WA)"
    r"|whatsapp|(?:far)?sím[ia]\w*|simu|call|ring(?:ið|ja|e)?|(?:meng|di)?hubungi|piga"
)
_LINKING_WORDS = (
    r"no|nr|numm?[abe]+r|namba|nambari|nomor|ya|(?:y|ch)(?:ake|angu|etu)|ni|er|is|var|was|på|á|at|on|til|di|ke|us|me|os"
    r"|okkum|okkara|hansara|hennara|mítt|mær|kami|saya|adalah"
)
_LINK = rf"(?:[ .:#]{{1,3}}(?:{_LINKING_WORDS})\b){{0,3}}[ .:#]{{0,4}}"
_CURRENCIES = r"rp|kr|kshs?|kes|tshs?|shs?|shilingi|usd|eur|idr|dkk"
_ARTICLE_WORDS = r"isbn(?:-1[03])?|issn|doi|ean|upc|gtin|imei|sku|bar ?code"
_UNIT = re.compile(rf" ?(?:[%€$£]|(?:{_CURRENCIES}|krón\w+|kroner|rupiah|shillings|dollars|euros?)\b)", re.I)
_CURRENCY = re.compile(rf"\b(?:{_CURRENCIES}|tzs)\b", re.I)
_NEAR_PHONE_WORD = re.compile(rf"\b(?:{_PHONE_WORDS}|contact|kontak\w*|wasiliana)\b", re.I)
_NEAR_LOTTERY_WORD = re.compile(r"lott[oe]|jackpot|togel|undian|bahati nasibu|vinn?[ad]\w*t[aø]l|winning", re.I)
# Where a phone number stands without a cue word: "Anna 211234.", "til Onnu á 211234 ella ...". An amount is followed by
# what it counts, or comes after a verb or a word such as "um".
_BEFORE_CONTACT = re.compile(r"(?:^|[,:(]|\w,? [A-ZÀ-ÖØ-Þ][a-zß-ÿ]+|(?<!upp )\b(?:á|på|ella|eller|eða)) ?$")
_AFTER_CONTACT = re.compile(
    r"$| ?[.!?;)/]|, | (?:ella|eller|eða|og|áðrenn|inn?[ae]n|f[yø]r(?:ir?)?|seinast|senest|mill?[ui]m?|mellem|um|om)\b"
)
_NEAR_AMOUNT_WORD = re.compile(
    r"\b(?:n[or]\b|prís|pris|verð\b|kost|upphædd|bel[øo]p|beløb|tils?amans|íalt|mál\b|sag\b)", re.I
)
_SHORT_PLANS = frozenset({"FO", "GL", "IS", "DK", "NO"})  # with no leading 0 that would tell a number from an amount
_NEAR = 50  # characters
_START = r"(?<![\w.,=$€£-])(?<!\d:)(?<!/(?!0))"  # of a number, not in the middle of one
_END = r"(?!\w|[.,:]\d)"
_DAY, _MONTH = r"(?:[04][1-9]|[1256]\d|[37][01])", r"(?:0[1-9]|1[0-2])"  # some countries add 40 to the day
_YEARS = r"(?:19|20)\d\d-(?:19|20)?\d\d\b"
_DATE = re.compile(r"\d\d?([./-])\d\d?\1(?:19|20)\d\d\b|(?:19|20)\d\d([./-])\d\d?\2\d\d?\b|\d\d?\.\d\d ?[-–]")
_IP_ADDRESS = re.compile(r"(?!\d\d(?:\.\d\d){3}$)[12]?\d?\d(?:\.[12]?\d?\d){3}")  # four pairs may be a phone number
_REGIONS = {"uk": "GB"}
_IDENTITY_NAMES = {
    "BG": "egn", "BR": "cpf", "CN": "ric", "CZ": "rc", "HR": "oib", "ID": "nik", "IN": "aadhaar", "KR": "rrn",
    "LT": "asmens", "PL": "pesel", "RO": "cnp", "SK": "rc", "TH": "pin", "TR": "tckimlik", "ZA": "idnr",
}  # fmt: skip
"""stdnum's modules, for countries where none is called `personalid`."""
_MOST_REGIONS = 4
_HIGHEST_LOTTERY_NUMBER = 50
_FEWEST_TRUNK_DIGITS, _FEWEST_WHOLE_DIGITS = 9, 12  # of a phone number that starts with 0, and with a country code
_FEWEST_IDENTITY_DIGITS, _MOST_DIGITS = 10, 19

_ACCOUNT, _IBAN, _PLUS, _OTHER = "account", "IBAN", "plus", "other"
_RULES = [  # a mask or a test, the words before the number, and the number; the first that matches wins
    ("", rf"\b(?i:{_CURRENCIES}|{_ARTICLE_WORDS})[.: ]{{0,3}}", r"\d[\d.,/-]*+"),
    (IDENTITY, _START, r"(?:19|20)\d{6}[ –-]\d{5}[ –-]\d{5}[ –-]\d\d\b"),  # Tanzania's NIDA
    (PHONE, r"\b(?i:wa\.me/|whatsapp\.com/send/?\?phone=|t\.me/(?=\+))", r"(?:\+|%2B)?\d{8,15}\b"),
    (
        _ACCOUNT,  # the bank's name may stand between
        rf"\b(?i:(?:{_ACCOUNT_WORDS})\b{_LINK})(?:\(?[A-Z][A-Za-z]{{1,15}}\b\)?(?i:{_LINK})){{0,2}}",
        rf"(?!{_YEARS})\d\d[A-Z]?(?:[ .-]?\d){{6,20}}{_END}",
    ),
    (
        IDENTITY,
        rf"\b(?i:(?:{_IDENTITY_WORDS}){_LINK})",
        r"(?:\d{20}|\d{3}[ -]\d{3}[ -]\d{3}|[A-Z]{0,2}\d{6}(?:[ -]?\d{3,4}|\d{0,12})|\d{3}-\d\d-\d{4})\b",
    ),
    (PHONE, rf"\b(?i:(?:{_PHONE_WORDS}){_LINK})", rf"(?!{_YEARS})(?:[+(]{{0,2}}\d\)?[ -]?){{5,14}}\d\b"),
    (_PLUS, r"(?<![\w+])", r"(?:\(?\+ ?|\(?(?<!\d[ .,:])00)[1-9](?:\)?[ .\-–/]?\(?\d){7,14}(?!\d)"),
    # These have no check digits, or none that are public, but nothing else is written so: Nordic ids, NPWP, KRA PIN.
    (IDENTITY, _START, rf"(?:{_DAY}{_MONTH}\d\d|(?:19|20)?\d\d{_MONTH}{_DAY})[-–]\d{{3,4}}(?![\w-])"),
    (IDENTITY, r"\b", r"(?:\d\d\.\d{3}\.\d{3}\.\d-\d{3}\.\d{3}|[AP]\d{9}[A-Z])\b"),
    (_IBAN, r"\b", r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?\d{1,3})?\b"),
    (_OTHER, rf"{_START}(?<!\d )", rf"(?:\(\d{{2,5}}\) ?)?\d(?:(?:[ .-]| ?– ?| - )?\d){{5,40}}{_END}"),
]
_NUMBERS = re.compile("|".join(f"{before}({number})" for _, before, number in _RULES))


def mask(text: str, tld: str = "", language: str = "") -> tuple[str, int]:
    """The masked text, and the number of masks. The text has no white space but single spaces.

    Numbers are read as in the TLD's country. Under a generic TLD, they are read as in the language's.
    """
    masked = mask_placeholders(text)[0]
    if _MAYBE_EMAIL.search(masked):
        masked = _EMAIL.sub(EMAIL, masked)
        masked = _SPACED_EMAIL.sub(lambda found: EMAIL if urls.public_suffix(found[1].lower()) else found[0], masked)
    if _MAYBE_NUMBER.search(masked):
        masked = _NUMBERS.sub(partial(_masked_number, _regions(tld, language)), masked)
    return masked, 0 if masked == text else sum(map(masked.count, MASKS)) - sum(map(text.count, MASKS))


def mask_placeholders(text: str) -> tuple[str, int]:
    """Masks only what the site has put in place of an e-mail address."""
    return _PLACEHOLDER.subn(EMAIL, text) if "protected]" in text or "cript" in text else (text, 0)


@cache
def _regions(tld: str, language: str) -> tuple[str, ...]:
    if (region := _REGIONS.get(tld, tld.upper())) in phonenumbers.SUPPORTED_REGIONS:
        return (region,)
    homes = ["us", "uk"] if language == "eng" else home_tlds(language)
    regions = (_REGIONS.get(home, home.upper()) for home in homes)
    return tuple(region for region in regions if region in phonenumbers.SUPPORTED_REGIONS)[:_MOST_REGIONS]


def _masked_number(regions: tuple[str, ...], match: re.Match[str]) -> str:
    rule = match.lastindex or 0
    kind, number = _RULES[rule - 1][0], match[rule]
    if kind == _PLUS:
        kind = PHONE if _is_international(number) else ""
    elif kind == _ACCOUNT:
        is_amount = _UNIT.match(match.string, match.end()) or _CURRENCY.search(match[0]) or number.endswith("000")
        kind = "" if is_amount or _DATE.match(number) else IDENTITY
    elif kind == _IBAN:
        kind = IDENTITY if iban.is_valid(number, check_country=False) else ""
    elif kind == _OTHER:
        before = match.string[max(0, match.start() - _NEAR) : match.start()]
        after = match.string[match.end() : match.end() + _NEAR]
        kind = "" if _UNIT.match(after) else _mask_for(number, before, regions)
        kind = kind or PHONE * _is_bare_contact(number, before, after, regions)
    return match[0].removesuffix(number) + (kind or number)


def _is_international(number: str) -> bool:
    """Its first digits may be a whole number, since a year or a time can follow it."""
    groups = re.findall(r"\d+", number.lstrip("(0"))
    if _is_grouped(groups) and "." in number:  # a rise of +1.250.000
        return False
    starts = (f"+{''.join(groups[:end])}" for end in range(len(groups), 0, -1))
    return any(phonenumbers.is_possible_number_string(start, "ZZ") for start in starts)


def _is_bare_contact(number: str, before: str, after: str, regions: tuple[str, ...]) -> bool:
    """A valid number of a short plan, in one piece or three pairs, that is not round or a date and counts nothing."""
    if not re.fullmatch(r"(?!20[0-3]\d[01])\d{6,8}(?<!00)|\d\d \d\d \d\d", number):
        return False
    is_placed = _BEFORE_CONTACT.search(before) and _AFTER_CONTACT.match(after)
    if not is_placed or _NEAR_AMOUNT_WORD.search(before) or _NEAR_LOTTERY_WORD.search(before):
        return False
    readings = (phonenumbers.parse(number, region) for region in regions if region in _SHORT_PLANS and number[0] != "0")
    return any(map(phonenumbers.is_valid_number, readings))


def _mask_for(number: str, before: str, regions: tuple[str, ...]) -> str:
    """Of a number with no cue word right before it. The empty string if it is nobody's."""
    groups = re.findall(r"\d+", number)
    digits = "".join(groups)
    is_barcode = len(groups) == 1 and len(digits) in (13, 14) and ean.is_valid(digits)
    if is_barcode or _DATE.match(number) or _IP_ADDRESS.fullmatch(number):
        return ""
    if _is_phone(number, groups, before, regions):
        return PHONE
    if len(halves := re.split(" ?– ?| - | (?=0)", number)) == 2 and min(map(len, halves)) >= _FEWEST_TRUNK_DIGITS:
        return PHONE if any(_mask_for(half, before, regions) == PHONE for half in halves) else ""  # two in a row
    if not _FEWEST_IDENTITY_DIGITS <= len(digits) <= _MOST_DIGITS or digits.endswith("000") or _is_grouped(groups):
        return ""
    is_card = len(digits) in (15, 16) and digits[0] in "3456" and len(groups[0]) in (4, len(digits))
    is_national = len(groups) <= 4 and any(_is_identity(number, region) for region in regions)
    return IDENTITY if is_national or (is_card and luhn.is_valid(digits)) else ""


def _is_phone(number: str, groups: list[str], before: str, regions: tuple[str, ...]) -> bool:
    """Most numbers of the right length are valid in some plan, so it must also be written as a phone number."""
    digits, sizes = "".join(groups), list(map(len, groups))
    is_cued = bool(_NEAR_PHONE_WORD.search(before))
    has_trunk = number.startswith(("0", "(")) and len(digits) >= _FEWEST_TRUNK_DIGITS
    may_be_whole = len(groups) == 1 and len(digits) >= _FEWEST_WHOLE_DIGITS  # with a country code, but no plus
    if not is_cued and (_is_lottery(groups, before) or (_is_grouped(groups) and not has_trunk)):
        return False
    for region in regions if is_cued or has_trunk or may_be_whole or len(groups) > 1 else ():
        try:
            parsed = phonenumbers.parse(digits, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(parsed):
            national = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
            is_usual = len(groups) > 1 and (set(sizes) == {2} or groups == re.findall(r"\d+", national))
            is_whole = digits == f"{parsed.country_code}{parsed.national_number}" and not digits.endswith("000")
            if is_cued or has_trunk or is_usual or is_whole:
                return True
    return False


def _is_grouped(groups: list[str]) -> bool:
    """In thousands, as an amount is."""
    return len(groups) > 1 and len(groups[0]) <= 3 and all(len(group) == 3 for group in groups[1:])


def _is_lottery(groups: list[str], before: str) -> bool:
    """A draw is printed in rising order."""
    numbers = list(map(int, groups))
    is_rising = all(a < b for a, b in pairwise(numbers)) and numbers[-1] <= _HIGHEST_LOTTERY_NUMBER
    return is_rising or bool(_NEAR_LOTTERY_WORD.search(before))


def _is_identity(number: str, region: str) -> bool:
    check = stdnum.get_cc_module(region, _IDENTITY_NAMES.get(region, "personalid"))
    return check is not None and check.is_valid(number)
