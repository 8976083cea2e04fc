"""Reading seed URLs from plain lists, spreadsheets, rankings, Common Crawl's files, datasets or a crawl's folder."""

from __future__ import annotations

import csv
import io
import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from tldcrawl import urls, userfiles
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.manifest import is_crawl_folder, require_crawl_folder
from tldcrawl.folder.takedowns import read_takedowns
from tldcrawl.records import Flag

NOT_AN_ADDRESS = "not a URL or a domain"
OTHER_SCHEME = "not http or https"
PRODUCTIVE_CHARACTERS = 200  # of clean text that is no duplicate

_SAMPLE_LINES = 1000  # from which the layout is judged
_CELL_LINES = 20
_SEPARATORS = "\t,;|"
_HEADINGS = ("url", "uri", "seed", "origin", "website", "homepage", "link", "domain", "host", "hostname", "site")
_PARQUET_COLUMNS = (*_HEADINGS, "u", "url_host_name")
_PADDING = " \t\u00a0\u200b\u200e\u200f\ufeff\"'<>“”‘’"
_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"\b(?!https?:)(?:[a-z]+://|mailto:|tel:|javascript:|data:)", re.IGNORECASE)
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+\.?|localhost|\[.+\]")
_BARE = re.compile(r"(?://|\*?\.)?([^\s/@:?#.]+(?:\.[^\s/@:?#.]+)+)\.?((?::\d+)?(?:[/?#].*)?)")
_IPV4 = re.compile(r"\d+\.\d+\.\d+\.\d+")
_HYPERLINK = re.compile(r'=HYPERLINK\("([^"]+)"', re.IGNORECASE)
_JSON_ROW = re.compile(r'(?:\S+\)\S* \d+ )?(\{\s*".*)')
# A spreadsheet may head its first column `#`, or show an error such as `#N/A` in it.
_COMMENT = re.compile(r'#(?!"?[\t,;]"?\w+(?![\w.:])|N/A|[A-Z/0]+[!?])|!|sep=|CDX |// |```')
_OPENS_CELL, _CLOSES_CELL = re.compile(r'(?:^|[\t,;|])"[^"]'), re.compile(r'"(?:$|[\t,;|])')
_REVERSED_HEADING = re.compile(r'(?:^|[\s,;|"])#?host_rev(?:$|[\s,;|"])')  # in Common Crawl's ranks
_NUMBERED_HOST = re.compile(r'(?:"?\d[\d.e+-]*"?[\s,;|]+){1,8}"?([\w-]+)(?:\.[\w-]+)*\.([\w-]+)"?(?:[\s,;|]|$)')
_WHOLE_URL = re.compile(r"https?://[^/\s,;|]+/\S*", re.IGNORECASE)
_SITE = r"(?:https?://)?[\w-]+(?:\.[\w-]+)+/?"
_ONLY_SITES = re.compile(rf"{_SITE}(?:[ ,;]+{_SITE})+", re.IGNORECASE)
_ENDS_URL = re.compile(r'/[,;|]|[,;|](?:$|"|https?://)', re.IGNORECASE)
_NUMBER_AFTER_PATH = re.compile(r"[^?]*\D[,;|]\d+")  # one after a number or in a query is the URL's own

_Split = Callable[[str], list[str]]


def read_seeds(source: Path, rejected: Counter[str]) -> Iterator[str]:
    """Canonical URLs in the list's order, repeats included. Each row that gives none is counted under a reason."""
    if source.is_dir():
        from tldcrawl.ingest.finding import datasets_in  # PyArrow is slow to load

        shards = [] if is_crawl_folder(source) else datasets_in(source)
        for shard in shards:
            yield from read_seeds(shard, rejected)
        yield from () if shards else _productive_sites(source)
        return
    with userfiles.open_unpacked(source) as streams:
        for stream in streams:
            if stream.peek().startswith(b"PAR1"):
                for cell in _parquet_cells(source, stream):
                    yield from _counted(cell, _addresses([cell]), rejected)
            else:
                for row, found in seed_rows(userfiles.decode_lines(stream, source)):
                    yield from _counted(row, found, rejected)


def _productive_sites(folder: Path) -> list[str]:
    """The home pages of a crawl's sites that gave text, the one with the most first. Handed-over files have none."""
    require_crawl_folder(folder)
    takedowns = read_takedowns(folder)
    characters: Counter[str] = Counter()
    for document in read_documents(folder, include_open=True):
        if Flag.DUPLICATE not in document.flags and (url := urls.canonical(document.url)):
            characters[f"{urls.origin(url)}/"] += sum(len(paragraph.text) for paragraph in document.clean_paragraphs)
    productive = (home for home, count in characters.most_common() if count >= PRODUCTIVE_CHARACTERS)
    return [home for home in productive if not takedowns.covers(home) and urls.tld(home) != "invalid"]


def seed_rows(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row of a list, other than its headings and comments, with the canonical URLs that it gives."""
    lines = iter(lines)
    top = list(islice(lines, 20))
    if top and all(line.startswith('{"') for line in filter(None, top)):  # JSON Lines, whose rows may be whole pages
        for line in filter(str.strip, chain(top, lines)):
            yield (url := _json_url(line)), _addresses([url])
        return
    rows = _rows(chain(top, lines))
    sample = list(islice(rows, _SAMPLE_LINES))
    split = _splitter(sample)
    if header := next(filter(_REVERSED_HEADING.search, top), ""):
        start, column, reverse = int(sample[:1] == [header]), None, True
    else:
        start, column = _heading(sample, split)
        reverse = _has_reversed_hosts(sample[start:])
    for line in chain(sample[start:], rows):
        yield line, _row_addresses(line, split, column, reverse)


def _rows(lines: Iterable[str]) -> Iterator[str]:
    """The lines that are not blank or comments. The lines of a quoted CSV cell are joined, if its quote is closed."""
    held: list[str] = []
    for line in lines:
        if held and line.count('"') % 2 and _CLOSES_CELL.search(line):
            yield " ".join([*held, line])
            held = []
        elif held and len(held) < _CELL_LINES and not line.count('"') % 2:
            held.append(line)
        else:
            yield from filter(_is_row, held)
            held = [line] if line.count('"') % 2 and _OPENS_CELL.search(line) and _is_row(line) else []
            if not held and _is_row(line):
                yield line
    yield from filter(_is_row, held)


def _is_row(line: str) -> bool:
    text = line.strip(_PADDING + _SEPARATORS)
    return bool(text) and not _COMMENT.match(text)


def _counted(row: str, found: list[str], rejected: Counter[str]) -> list[str]:
    if not found:
        rejected[fault_of(row)] += 1
    return found


def fault_of(row: str) -> str:
    """Why a row gives no seed."""
    return OTHER_SCHEME if _OTHER_SCHEME.search(row) else NOT_AN_ADDRESS


def _row_addresses(line: str, split: _Split, column: int | None, reverse: bool) -> list[str]:
    if "{" in line and (row := _JSON_ROW.match(line)):
        return _addresses([_json_url(row[1])])
    if "=" in line and (formula := _HYPERLINK.search(line.replace('""', '"'))):
        return _addresses([formula[1]])
    if column is None and not reverse and _ONLY_SITES.fullmatch(line.strip(_PADDING)):
        return _distinct_sites(re.split(r"[ ,;]+", line.strip(_PADDING)))
    cells = split(line)
    if column is not None and column < len(cells):
        cells = [cells[column]]
    if reverse:
        hosts = (name for cell in cells for word in cell.split() if (name := word.strip(_PADDING))[:1].isalpha())
        return _addresses(".".join(reversed(host.split("."))) for host in hosts)
    return _addresses(cells) or _addresses_among_words(" ".join(cells))


def _distinct_sites(words: list[str]) -> list[str]:
    """The addresses in a row such as `https://a.fo, b.fo`, without a bare domain that only repeats a full URL's."""
    found = [url for word in words if (url := seed_address(word))]
    in_full = {urls.domain(url) for url in found if not isinstance(url, urls.BareSeed)}
    return [url for url in found if not isinstance(url, urls.BareSeed) or urls.domain(url) not in in_full]


def _addresses_among_words(text: str) -> list[str]:
    """The addresses in free text that holds a full URL or starts with a domain. Other text is taken for a title."""
    words = [word for word in re.split(r"[\s,;|]+", text.partition(" #")[0]) if any(map(str.isalpha, word))]
    return _addresses(words) if words and (_SCHEME.search(text) or seed_address(words[0])) else []


def _addresses(cells: Iterable[str]) -> list[str]:
    """The full URLs among a row's cells, or its bare domains if it has no full URL."""
    cells = [cell.strip(_PADDING) for cell in cells]
    full = [url for cell in cells if _SCHEME.match(cell) and (url := seed_address(cell))]
    return full or [url for cell in cells if not cell.isdigit() and (url := seed_address(cell))]


def seed_address(cell: str) -> str | None:
    """The canonical URL of a site or a page, or None. Without a scheme it is a `BareSeed`."""
    cell = cell.strip(_PADDING)
    if _SCHEME.match(cell):
        url = None if " " in cell and _SCHEME.search(cell, 1) else urls.canonical(cell)
        return url if url and _HOST.fullmatch(urls.host(url)) else None
    if not (bare := _BARE.fullmatch(cell)) or not (url := urls.canonical(f"http://{bare[1]}{bare[2]}")):
        return None
    host = urls.host(url)
    return (
        urls.BareSeed(url)
        if _HOST.fullmatch(host) and (_is_tld(host.rpartition(".")[2]) or _IPV4.fullmatch(bare[1]))
        else None
    )


@lru_cache(maxsize=4096)
def _is_tld(label: str) -> bool:
    return (len(label) == 2 and label.isalpha()) or urls.public_suffix(f"a.{label}") is not None


def _json_url(text: str) -> str:
    try:
        row = json.loads(text.rstrip(", "))
        return str(row.get("url") or row.get("u") or "")  # HPLT says `u`
    except (ValueError, RecursionError, AttributeError):
        return ""


def _splitter(sample: list[str]) -> _Split:
    """A function that cuts a line into cells, at the separator that most rows have outside their URLs' paths."""
    rows = [line for line in sample if "." in line] or sample
    clear = [line for line in sample if not _WHOLE_URL.fullmatch(line.strip()) or _ENDS_URL.search(line)]
    if len(rows) > 1 and all(map(_NUMBER_AFTER_PATH.fullmatch, rows)):
        clear = sample
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in clear]
    counts = {mark: sum(mark in line for line in unquoted) for mark in _SEPARATORS}
    separator = max(counts, key=counts.__getitem__)
    if not counts[separator] or 2 * sum(separator in line for line in rows) <= len(rows):
        return _split_plain

    def split(line: str) -> list[str]:
        try:
            return (
                next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if '"' in line
                else line.split(separator)
            )
        except csv.Error:
            return []

    return split


def _split_plain(line: str) -> list[str]:
    """Cuts a line of a list without columns. A URL may be followed by a remark or by more URLs."""
    line = line.strip(_PADDING)
    if not _SCHEME.match(line):
        return [line]
    return [word.rstrip(",;") for word in re.split(r"\s+|[,;](?=https?://)", line.partition(" #")[0])]


def _heading(sample: list[str], split: _Split) -> tuple[int, int | None]:
    """The number of title and header lines, and the index of the column of addresses if the header names one."""
    for number, line in enumerate(sample[:20]):
        cells = split(line)
        if any(map(seed_address, cells)):
            break
        names = [re.findall(r"[a-z]+", cell.lower()) for cell in cells]
        below = [split(row) for row in sample[number + 1 : number + 50]]
        # A column that is called just `url` goes before `referring url`.
        named = sorted(
            (len(words) > 1, _HEADINGS.index(word.removesuffix("s")), column)
            for column, words in enumerate(names)
            for word in words
            if word.removesuffix("s") in _HEADINGS
        )
        for *_, column in named:
            if any(seed_address(row[column]) for row in below if column < len(row)) and len(cells) >= min(
                map(len, below)
            ):
                return number + 1, column
        if named and not below and "." not in line:
            return number + 1, None
    return 0, None


def _has_reversed_hosts(sample: list[str]) -> bool:
    """Whether numbered hosts have their TLD first, as Common Crawl's do (`7 fo.kvf.www`), and not last."""
    ends = [row.groups() for line in sample if (row := _NUMBERED_HOST.match(line.strip().lower()))]
    first, last = (sum(_tld_likeness(labels[end]) for labels in ends) for end in (0, 1))
    return 2 * len(ends) > len(sample) and first > last


def _tld_likeness(label: str) -> int:
    return 2 if label in ("com", "net", "org") or (len(label) == 2 and label.isalpha()) else _is_tld(label)


def _parquet_cells(source: Path, stream: io.BufferedReader) -> Iterator[str]:
    """The values in a Parquet file's column of addresses."""
    import pyarrow
    from pyarrow import parquet

    with tempfile.TemporaryFile() as copy:
        if not (isinstance(stream.raw, io.FileIO) and stream.seekable()):  # Parquet is read from its end
            shutil.copyfileobj(stream, copy)
        try:
            table = parquet.ParquetFile(copy if copy.tell() else stream)
            names = {name.lower(): name for name in table.schema_arrow.names}
            if not (column := next((names[name] for name in _PARQUET_COLUMNS if name in names), None)):
                raise UserError(
                    f"{source} has no column called url, origin, domain or host. Rename the one with addresses."
                )
            for batch in table.iter_batches(columns=[column]):
                yield from (str(cell or "") for cell in batch.column(0).to_pylist())
        except (pyarrow.ArrowException, OSError) as error:
            raise UserError(f"{source} is a damaged Parquet file ({error}). Download or copy it again.") from None
