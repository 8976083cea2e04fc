"""Character encoding detection. A declared charset is only evidence: many are a server's default, or out of date."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from functools import cache

from chardetng_py import EncodingDetector
from w3lib.encoding import resolve_encoding

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRAY = re.compile("[\udc80-\udcff]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_CHARSET = re.compile(r"""charset\s{0,9}=[\s"']{0,9}([\w.:-]{1,40})""", re.IGNORECASE)
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,80}?encoding)\s{0,9}=[\s"']{0,9}([\w.:-]{1,40})""", re.IGNORECASE
)
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff](?:[\x00-\x7f]{0,40}[\x80-\xff]){0,2000}[\x00-\x7f]{0,20}")
_DECLARATION_BYTES = 1 << 14
_SAMPLE_BYTES = 1 << 15
_OVERRULING_CHARACTERS = 12  # a label and the detector must differ in this many before the detector is believed
_AMPLE_EVIDENCE = 50  # bytes beyond ASCII

# The detector often reads Hungarian's ő and ű as the Western õ and û, which no language has beside á and ö.
_HUNGARIAN = [re.compile(letters) for letters in (b"[\xf5\xfb]", b"\xe1", b"[\xf6\xfc]")]
_NOT_HUNGARIAN = re.compile(b"[\xe0\xe3\xe6\xe7\xe8\xf0\xf8]")

_WESTERN = "cp1252"
_WESTERN_TLD = "uk"
_LEGACY = {
    **dict.fromkeys(("ascii", "iso8859-1", "cp1252"), _WESTERN),
    **dict.fromkeys(("iso8859-9", "cp1254"), "cp1254"),
    **dict.fromkeys(("iso8859-11", "tis-620", "cp874"), "cp874"),
    **dict.fromkeys(("gb2312", "gbk", "gb18030"), "gb18030"),
    **dict.fromkeys(("big5", "big5hkscs", "cp950"), "big5hkscs"),
    **dict.fromkeys(("shift_jis", "cp932"), "cp932"),
    **dict.fromkeys(("euc_kr", "cp949"), "cp949"),
    **{name: name for name in ("euc_jp", "cp866", "koi8-r", "koi8-u", "mac-roman", "mac-cyrillic", "mac-iceland")},
    **{f"cp{number}": f"cp{number}" for number in (1250, 1251, 1253, 1255, 1256, 1257, 1258)},
    **{f"iso8859-{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16)},
}
"""Python's name for each legacy encoding of the web, and the superset that browsers read it as."""
_UNDETECTABLE = frozenset({"mac-roman", "mac-cyrillic", "mac-iceland", *(f"iso8859-{n}" for n in (3, 10, 14, 15, 16))})
_LATIN = frozenset({_WESTERN, "cp1250", "cp1254", "cp1257", "cp1258", "iso8859-2", "iso8859-4", "iso8859-13"})


def charset_of(content_type: str) -> str:
    """The charset that a Content-Type header names, or the empty string."""
    found = _CHARSET.search(content_type)
    return found[1] if found else ""


def decode(body: bytes, declared_charset: str = "", tld: str = "") -> str:
    """The text of a body, given its header's charset, if any. The TLD helps the guess on a short page."""
    if wide := wide_encoding(body):
        return body.decode(wide, "replace")
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        text, read = codecs.utf_8_decode(body, "strict", False)  # a cut body may end inside a character
    except UnicodeDecodeError:
        return _decode_patched_utf8(body) or _decode_legacy(body, declared_charset, tld)
    if not text.isascii():
        return text
    if "\x1b$B" in text or "\x1b$@" in text:
        return body.decode("iso2022_jp_ext", "replace")
    return text if read == len(body) else _decode_legacy(body, declared_charset, tld)


def decode_to_both(body: bytes, declared_charset: str = "", tld: str = "") -> tuple[str, bytes]:
    """The text, and the text in UTF-8, which is mostly the body itself."""
    if not body.startswith(codecs.BOM_UTF8) and not wide_encoding(body) and b"\x1b" not in body:
        with suppress(UnicodeDecodeError):
            return body.decode(), body
    text = decode(body, declared_charset, tld)
    return text, text.encode("utf-8", "replace")


def legacy_encoding(body: bytes, declared_charset: str = "", tld: str = "") -> str:
    """The legacy encoding that a page is in, or the empty string for Unicode."""
    if wide_encoding(body) or body.startswith(codecs.BOM_UTF8):
        return ""
    if body.isascii():  # its other characters are entities, so only the label tells
        return "" if "utf" in declared_charset.lower() else next(filter(None, _labels(body, declared_charset)), "")
    with suppress(UnicodeDecodeError):
        codecs.utf_8_decode(body, "strict", False)
        return ""
    return "" if _decode_patched_utf8(body) else _chosen_codec(body, declared_charset, tld)


def with_encoded_query(href: str, encoding: str) -> str:
    """A browser sends a link's query in its page's encoding, and the server expects that. The path is always UTF-8."""
    address, mark, fragment = href.partition("#")
    path, question, query = address.partition("?")

    def escaped(found: re.Match[str]) -> str:
        try:
            return "".join(f"%{byte:02X}" if byte > 127 else chr(byte) for byte in found[0].encode(encoding))
        except UnicodeEncodeError:
            return f"%26%23{ord(found[0])}%3B"

    return path + question + _NOT_ASCII.sub(escaped, query) + mark + fragment


def wide_encoding(body: bytes) -> str:
    """The kind of UTF-16 or UTF-32 that a body is in, or the empty string."""
    for mark, encoding in _BOMS:
        if body.startswith(mark):
            return encoding
    start = body[:512]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) // 8 and min(even, odd) * 8 < max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return ""


def _decode_patched_utf8(body: bytes) -> str:
    """UTF-8 with stray Western bytes, as when a template and a database disagree; empty for anything else."""
    text = body.decode("utf-8", "surrogateescape")
    sound = len(body.decode("utf-8", "ignore"))
    stray, multibyte = len(text) - sound, sound - len(body.decode("ascii", "ignore"))
    # Legacy text of East Asia, Thailand or Russia forms UTF-8 by chance, but never for most of its characters.
    if multibyte > stray:
        return _STRAY.sub(lambda found: found[0].translate(_stray_bytes()), text)
    return ""


@cache
def _stray_bytes() -> dict[int, str]:
    return {0xDC00 + byte: bytes([byte]).decode(_WESTERN, "replace") for byte in range(0x80, 0x100)}


def _decode_legacy(body: bytes, declared_charset: str, tld: str) -> str:
    return body.decode(_chosen_codec(body, declared_charset, tld), "replace")


def _chosen_codec(body: bytes, declared_charset: str, tld: str) -> str:
    sample, labels = _sample(body), _labels(body, declared_charset)
    if (guess := _guess(sample, tld)) in labels:
        return guess
    return next((label for label in labels if label and _is_credible(label, guess, sample)), guess)


def _labels(body: bytes, declared_charset: str) -> list[str]:
    inner = _DECLARATION.search(body, 0, _DECLARATION_BYTES)
    labels = [_legacy_codec(declared_charset), _legacy_codec(inner[1].decode()) if inner else ""]
    # Western is the default of many servers, so the page's own word counts instead.
    return labels[1:] if labels[0] == _WESTERN and labels[1] else labels


def _guess(sample: bytes, tld: str) -> str:
    evidence = len(sample) - len(sample.decode("ascii", "ignore"))
    hint = tld if re.fullmatch(r"[a-z0-9-]+", tld) else _WESTERN_TLD if evidence < 4 else ""
    detector = EncodingDetector()
    detector.feed(sample, last=False)  # the sample may end inside a character
    # The detector holds to a TLD's usual encoding even against a long text in another.
    hinted = hint.encode() if hint and evidence < _AMPLE_EVIDENCE else None
    guess = _legacy_codec(detector.guess(tld=hinted, allow_utf8=False))
    if guess == _WESTERN and all(each.search(sample) for each in _HUNGARIAN) and not _NOT_HUNGARIAN.search(sample):
        return "cp1250"
    return guess or _WESTERN


def _sample(body: bytes) -> bytes:
    """The stretches that have bytes beyond ASCII. The detector is slow, and learns nothing from the rest."""
    sample = bytearray()
    end = 0
    for run in _NON_ASCII_RUN.finditer(body):
        sample += body[max(end, run.start() - 20) : run.end()]
        end = run.end()
        if len(sample) > _SAMPLE_BYTES:
            break
    return bytes(sample)


def _legacy_codec(label: str) -> str:
    try:
        name = resolve_encoding(label) or codecs.lookup(label.lower().removeprefix("x-").replace("windows-", "cp")).name
    except (LookupError, ValueError):
        return ""
    return _LEGACY.get(name, "")


def _is_credible(label: str, guess: str, sample: bytes) -> bool:
    labelled, guessed = sample.decode(label, "replace"), sample.decode(guess, "replace")
    if _faults(labelled) > _faults(guessed) + len(sample) // 2000:
        return False
    if label in _UNDETECTABLE and (label.startswith("mac") or guess in _LATIN):
        return True
    return sum(a != b for a, b in zip(labelled, guessed, strict=False)) < _OVERRULING_CHARACTERS


def _faults(text: str) -> int:
    return len(re.findall("[\x80-\x9f\ufffd]", text))
