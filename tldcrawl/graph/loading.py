"""Loads a crawl folder as a PageGraph. DuckDB joins link URLs to page numbers, so that only numbers reach memory."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from glob import escape
from pathlib import Path
from sys import intern

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import parquet
from scipy.sparse import csr_array, load_npz, save_npz

from tldcrawl import urls
from tldcrawl.archive.folder import all_files, read_lines
from tldcrawl.archive.manifest import require_crawl_folder
from tldcrawl.archive.takedowns import TAKEDOWNS_FILE, Takedowns, read_takedowns
from tldcrawl.engine.checkpoints import StepCache, open_cache
from tldcrawl.engine.database import Database, open_database
from tldcrawl.engine.executor import batches
from tldcrawl.engine.parquet import write_table
from tldcrawl.engine.sizes import parse_size
from tldcrawl.errors import UserError
from tldcrawl.graph.defaults import JOIN_MEMORY
from tldcrawl.graph.model import Labels, PageGraph
from tldcrawl.graph.rows import UNREADABLE_LINES, pair_batches, streamed, unfollowed_batches
from tldcrawl.progress import Progress, tracked
from tldcrawl.records import UNDETERMINED

MEMORY_BYTES = parse_size(JOIN_MEMORY)
SHARD_BYTES = 256_000_000  # of gzipped links: what Ctrl-C loses at most
FORGOTTEN = -1
"""The page number of a URL that was taken down."""
PAGES = pa.schema([("url", pa.large_string()), ("language", pa.string()), ("confidence", pa.float64())])
ALIASES = pa.schema([("url", pa.large_string()), ("page", pa.int32()), ("redirect", pa.large_string())])
"""`redirect` is where a URL's redirects end, and `page` is the page there or at the URL itself, if there is one."""
MAX_REDIRECTS = 100

# A target that was not downloaded is kept as its host and a hash, which need only differ among one page's links.
_NUMBERED_LINKS = """
    SELECT sources.page AS source, targets.page AS target,
        CASE WHEN targets.page IS NULL THEN hash(coalesce(targets.redirect, pairs.target)) END AS target_hash,
        CASE WHEN targets.page IS NULL THEN
            CASE WHEN starts_with(coalesce(targets.redirect, pairs.target), 'http')
            THEN split_part(coalesce(targets.redirect, pairs.target), '/', 3) ELSE '' END
        END AS authority
    FROM pairs
    LEFT JOIN (SELECT url, page FROM aliases WHERE redirect IS NULL) AS sources ON sources.url = pairs.source
    LEFT JOIN aliases AS targets ON targets.url = pairs.target
"""
_BETWEEN_PAGES = f"source > {FORGOTTEN} AND target > {FORGOTTEN} AND source != target"
_EXITS = f"""
    SELECT source, host, count(*)::INTEGER FROM (
        SELECT DISTINCT source, host, target_hash FROM links JOIN authorities USING (authority)
        WHERE source > {FORGOTTEN}
    ) GROUP BY ALL
"""
_LEFT_OUT = """
    SELECT count(*) FILTER (source IS NULL) AS "links from what is not a page, such as a sitemap",
        count(*) FILTER (source = target AND source >= 0) AS "links from a page to itself",
        count(*) FILTER (source >= 0 AND authority = '') AS "links to what is not a web address"
    FROM links
"""


def load_graph(folder: Path, cache: Path | None = None, memory_bytes: int = MEMORY_BYTES) -> PageGraph:
    """The crawl's link graph, including files still being written. `memory_bytes` limits DuckDB, not the graph."""
    require_crawl_folder(folder)
    files = {part: all_files(folder, part) for part in ("text", "links", "link-notes", "redirects")}
    with open_cache(cache, [folder / TAKEDOWNS_FILE, *(path for paths in files.values() for path in paths)]) as steps:
        takedowns = read_takedowns(folder)
        pages = steps.result("pages", partial(_save_pages, files, takedowns))
        if not parquet.read_metadata(pages / "pages.parquet").num_rows:
            raise UserError(f"{folder} has no pages in text/, so there is no graph. Crawl or ingest some first.")
        with open_database(memory_bytes, steps.folder, threads=min(4, os.cpu_count() or 1)) as database:
            database.register("aliases", parquet.read_table(pages / "aliases.parquet"))
            shards = _numbered_links(database, steps, files["links"])
            save = partial(_save_matrices, database, pages, shards, files["link-notes"], takedowns)
            matrices = steps.result("matrices", save)
        return _read_graph(pages, matrices, +steps.left_out)


def _numbered_links(database: Database, steps: StepCache, paths: list[Path]) -> list[Path]:
    def save(shard: list[Path], progress: Progress, out: Path) -> Counter[str]:
        with streamed(database, "pairs", pair_batches(shard, left_out := Counter[str](), progress)):
            database.execute(f"COPY ({_NUMBERED_LINKS}) TO ? (FORMAT parquet)", [str(out / "links.parquet")])
        return left_out

    shards, results = list(batches(paths, _size_bytes, SHARD_BYTES)) or [[]], []
    for number, shard in enumerate(shards, 1):
        progress = Progress(f"Links read in part {number} of {len(shards)}")
        results.append(steps.result(f"links-{number}", partial(save, shard, progress)) / "links.parquet")
    return results


def _size_bytes(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0  # a running crawl may just have renamed an open file


def _save_matrices(
    database: Database, pages: Path, shards: list[Path], note_files: list[Path], takedowns: Takedowns, out: Path
) -> Counter[str]:
    progress = Progress("Steps of building the graph", 3)
    database.read_parquet([escape(str(shard)) for shard in shards]).create_view("links")
    hosts = _number_hosts(database, parquet.read_table(pages / "pages.parquet")["url"].to_pylist(), takedowns)
    parquet.write_table(pa.table({"name": hosts.names}), out / "hosts.parquet")
    np.save(out / "page-hosts.npy", hosts.ids)
    progress.advance()
    count = len(hosts.ids)
    save_npz(out / "exits.npz", _matrix(database, _EXITS, (count, len(hosts.names))), compressed=False)
    progress.advance()
    with streamed(database, "pairs", unfollowed_batches(note_files)):
        database.execute(f"CREATE TABLE unfollowed AS {_NUMBERED_LINKS}")
    for name in ("unfollowed", "links"):
        query = f"SELECT source, target, true FROM {name} WHERE {_BETWEEN_PAGES}"
        save_npz(out / f"{name}.npz", _matrix(database, query, (count, count)), compressed=False)
    progress.advance()
    return Counter(database.sql(_LEFT_OUT).to_arrow_table().to_pylist()[0])


def _number_hosts(database: Database, page_urls: list[str], takedowns: Takedowns) -> Labels:
    """Each page's host. It also makes the table `authorities`, which gives the host of each other link target."""
    found = database.execute(f"SELECT DISTINCT authority FROM links WHERE source > {FORGOTTEN} AND authority != ''")
    names = {authority: _host(f"http://{authority}/") for (authority,) in found.fetchall()}
    names = {authority: name for authority, name in names.items() if name and not takedowns.covers_host(name)}
    hosts = Labels.of(map(_host, page_urls), also=names.values())
    numbers = {name: number for number, name in enumerate(hosts.names)}
    columns = [pa.array(names, pa.string()), pa.array([numbers[name] for name in names.values()], pa.int32())]
    database.register("authorities", pa.table(columns, names=["authority", "host"]))
    return hosts


def _host(url: str) -> str:
    try:
        return urls.host(url).rstrip(".")
    except ValueError:  # another tool's file, with a URL that is not canonical
        return ""


def _matrix(database: Database, query: str, shape: tuple[int, int]) -> csr_array:
    """From rows of row number, column number and value. Equal places are added up, and booleans stay booleans."""
    rows, columns, values = database.execute(query).fetchnumpy().values()
    return csr_array((np.asarray(values), (np.asarray(rows), np.asarray(columns))), shape=shape)


def _read_graph(pages: Path, matrices: Path, left_out: Counter[str]) -> PageGraph:
    table = parquet.read_table(pages / "pages.parquet")
    host_names = parquet.read_table(matrices / "hosts.parquet")["name"].to_pylist()
    return PageGraph(
        urls=table["url"].to_pylist(),
        languages=Labels.of(table["language"].to_pylist(), also=[UNDETERMINED]),
        confidences=table["confidence"].to_numpy(),
        hosts=Labels(host_names, np.load(matrices / "page-hosts.npy")),
        links=load_npz(matrices / "links.npz"),
        exits=load_npz(matrices / "exits.npz"),
        unfollowed=load_npz(matrices / "unfollowed.npz"),
        left_out=left_out,
    )


def _save_pages(files: dict[str, list[Path]], takedowns: Takedowns, out: Path) -> Counter[str]:
    """Writes PAGES, in the order of their URLs, and ALIASES."""
    newest, spellings = _newest_documents(files["text"], takedowns, left_out := Counter[str]())
    numbers = {url: number for number, url in enumerate(sorted(newest))}
    languages, confidences = [newest[url][2] for url in numbers], [newest[url][1] for url in numbers]
    write_table(out / "pages.parquet", pa.table([list(numbers), languages, confidences], schema=PAGES))
    del newest
    numbers |= {spelling: numbers[url] for spelling, url in spellings.items()}
    for url in takedowns.urls:
        numbers |= {f"{scheme}://{url.partition('://')[2]}": FORGOTTEN for scheme in ("http", "https")}
    # A URL that once redirected and once gave a page, as where a cookie is set, is that page.
    redirects = {url: target for url, target in _redirects(files["redirects"], left_out) if url not in numbers}
    ends = {source: end for source in redirects if (end := _end_of_redirects(source, redirects))}
    columns = [
        [*numbers, *ends],
        [*numbers.values(), *map(numbers.get, ends.values())],
        [*[None] * len(numbers), *ends.values()],
    ]
    write_table(out / "aliases.parquet", pa.table(columns, schema=ALIASES))
    return left_out


def _newest_documents(
    paths: Iterable[Path], takedowns: Takedowns, left_out: Counter[str]
) -> tuple[dict[str, tuple[str, float, str]], dict[str, str]]:
    """Date, confidence and language by canonical URL; and the canonical form of URLs that were written otherwise."""
    newest: dict[str, tuple[str, float, str]] = {}
    spellings = {}
    for line in tracked((line for path in paths for line in read_lines(path)), "Pages read"):
        try:
            spelling, url, facts = _page(line)
        except (ValueError, TypeError, KeyError):
            left_out[UNREADABLE_LINES] += 1
            continue
        if not takedowns.covers(url):
            newest[url] = max(facts, newest.get(url, facts))
            if spelling != url:
                spellings[spelling] = url
    return newest, spellings


def _page(line: bytes) -> tuple[str, str, tuple[str, float, str]]:
    """Parses only the fields that the graph needs. A whole Document would take several times as long."""
    row = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
    if not isinstance(row["url"], str) or not (url := urls.canonical(row["url"])):
        raise ValueError("no web address")
    confidence = 1.0 if row.get("confidence") is None else float(row["confidence"])
    return row["url"], url, (str(row.get("date") or ""), confidence, intern(row.get("language") or UNDETERMINED))


def _redirects(paths: Iterable[Path], left_out: Counter[str]) -> Iterable[tuple[str, str]]:
    for batch in pair_batches(paths, left_out, Progress("Redirects read")):
        pairs = zip(batch["source"].to_pylist(), batch["target"].to_pylist(), strict=True)
        yield from ((source, target) for source, target in pairs if source != target)


def _end_of_redirects(url: str, redirects: Mapping[str, str]) -> str | None:
    """Where a chain of redirects ends, or None for a loop."""
    for _ in range(MAX_REDIRECTS + 1):
        if url not in redirects:
            return url
        url = redirects[url]
    return None
