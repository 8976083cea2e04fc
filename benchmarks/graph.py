"""Time and memory of `tldcrawl graph` on a generated crawl, by default of the size of Caminero and Mikami's .id.

    python -m benchmarks.graph [--scale 0.01] [--keep FOLDER]

Sites have sizes by a power law, and one main language each. A page links to its site's menu, to its neighbours, to any
page of its site, to popular pages elsewhere, and to URLs that were not downloaded. Some links pass through redirects.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
from isal import igzip
from pyarrow import compute, csv

from tldcrawl.reports.tables import Table

PAGES, LINKS = 2_800_000, 123_000_000
PAGES_PER_SITE, PAGES_PER_FILE, PAGES_PER_REDIRECT = 100, 25_000, 20
LANGUAGES = "ind eng jav zsm sun min ban mad ace bjn bug nld deu fra jpn zho arb tgl tha kor spa por ita und"
SECTORS = {"co.id": 0.4, "ac.id": 0.22, "go.id": 0.14, "or.id": 0.1, "web.id": 0.06, "sch.id": 0.04, "id": 0.04}
TEXT = "Sebuah kalimat yang mengisi halaman ini, supaya berkasnya sebesar aslinya. " * 27  # 2 kB
COMMANDS = (["languages"], ["components", "--language", "ind"], ["rank", "--language", "jav"], ["export"])


@dataclass(frozen=True)
class Web:
    starts: np.ndarray  # each site's first page, and then the number of pages
    hosts: pa.Array
    languages: np.ndarray

    def site_of(self, pages: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, pages, side="right") - 1

    def urls(self, pages: np.ndarray, section: str | pa.Array = "berita") -> pa.Array:
        parts = "https://", self.hosts.take(self.site_of(pages)), "/", section, "/2006/", pa.array(pages).cast("string")
        return compute.binary_join_element_wise(*parts, "/judul-halaman.html", "")


def make_web(pages: int) -> Web:
    chance, codes = np.random.default_rng(0), LANGUAGES.split()
    sizes = np.minimum(chance.pareto(0.9, max(pages // PAGES_PER_SITE, 2)) + 0.1, 3000)
    starts = np.unique(np.concatenate([[0], np.cumsum(sizes) / sizes.sum() * pages]).round().astype(np.int64))
    sectors = chance.choice(list(SECTORS), len(starts) - 1, p=list(SECTORS.values()))
    hosts = pa.array(f"{['www', 'blog'][n % 2]}.situs{n // 2}.{sector}" for n, sector in enumerate(sectors))
    weights = 1 / np.arange(1, len(codes) + 1) ** 2
    return Web(starts, hosts, chance.choice(codes, len(hosts), p=weights / weights.sum()))


def link_table(web: Web, pages: np.ndarray, count: int, chance: np.random.Generator) -> pa.Table:
    """`count` distinct links."""
    total = int(web.starts[-1])
    sources = chance.choice(pages, int(count * 1.6))
    sites = web.site_of(sources)
    first, size = web.starts[sites], np.diff(web.starts)[sites]
    kinds = chance.choice(6, len(sources), p=[0.25, 0.2, 0.25, 0.08, 0.14, 0.08])
    anywhere = chance.integers(total, size=len(sources))
    popular = (chance.random(len(sources)) ** 4 * total).astype(np.int64) * 7919 % total
    menu, neighbour, own = (
        first + anywhere % 30 % size,
        first + (sources - first + anywhere % 20) % size,
        anywhere % size,
    )
    targets = np.choose(kinds, [menu, neighbour, first + own, popular, sources, popular])
    targets = np.where(sources % 9 == 0, np.where(kinds < 4, np.maximum(targets, sources), targets), targets)
    variants = np.where(kinds == 4, 2 + anywhere % 64, np.where(kinds == 5, 1, 0))  # 0: a page; 1: outside; else absent
    keys = np.unique(((sources * total + targets) * 128 + variants)[(targets != sources) | (variants > 0)])
    keys = np.sort(chance.choice(keys, min(count, len(keys)), replace=False))
    sources, targets, variants = keys // 128 // total, keys // 128 % total, keys % 128
    sections = pa.array(["berita", "", *(f"arsip{n}" for n in range(64)), "lama"])
    moved = (variants == 0) & (targets % PAGES_PER_REDIRECT == 0) & (sources % 2 == 0)
    inside = web.urls(targets, sections.take(np.where(moved, len(sections) - 1, variants)))
    outside_parts = pa.array(targets % 200_000).cast("string"), ".com/", pa.array(targets).cast("string")
    outside = compute.binary_join_element_wise("https://www.example", *outside_parts, "")
    columns = [web.urls(pages).take(sources - pages[0]), compute.if_else(variants == 1, outside, inside)]
    return pa.table([*columns, pa.repeat("Baca selengkapnya", len(keys))], names=["source", "target", "anchor"])


def write_files(folder: Path, web: Web, start: int) -> None:
    pages, chance = np.arange(start, min(start + PAGES_PER_FILE, web.starts[-1])), np.random.default_rng(start)
    languages = web.languages[web.site_of(pages)]
    languages = np.where(chance.random(len(pages)) < 0.1, chance.choice(web.languages, len(pages)), languages)
    rows = zip(
        web.urls(pages).to_pylist(), languages.tolist(), (chance.random(len(pages)) ** 0.1).tolist(), strict=True
    )
    documents = ({"url": url, "language": code, "confidence": sure, "text": url + TEXT} for url, code, sure in rows)
    lines = map(orjson.dumps, documents)
    (folder / "text" / f"{start}.jsonl.gz").write_bytes(igzip.compress(b"\n".join(lines), 1))
    moved = pages[pages % PAGES_PER_REDIRECT == 0]
    tables = {
        "links": link_table(web, pages, -(-len(pages) * LINKS // PAGES), chance),
        "redirects": pa.table({"source": web.urls(moved, "lama"), "target": web.urls(moved)}),
    }
    for part, table in tables.items():
        text = pa.BufferOutputStream()
        csv.write_csv(table, text, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))
        (folder / part / f"{start}.tsv.gz").write_bytes(igzip.compress(text.getvalue(), 1))


def generate(folder: Path, pages: int) -> None:
    for part in ("text", "links", "redirects"):
        (folder / part).mkdir(parents=True)
    web = make_web(pages)
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(write_files, folder, web, start) for start in range(0, pages, PAGES_PER_FILE)]:
            job.result()


def measure(words: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak resident gigabytes of one command."""
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "tldcrawl", "graph", *words]).pid, 0)
    if status:
        raise SystemExit(f"graph {words[0]} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9
    print("{}: {:.0f} s, {:.0f} CPU s, {:.2f} GB\n".format(words[0], *figures), flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="of 2.8M pages and 123M links")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the crawl and the results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        crawl, out = (Path(options.keep or scratch) / name for name in ("crawl", "out"))
        if not crawl.exists():
            generate(crawl, int(PAGES * options.scale))
        rows = [[" ".join(words), *measure([*words, str(crawl), "--out", str(out)])] for words in COMMANDS]
    _, walls, cpus, peaks = zip(*rows, strict=True)
    rows.append(["all", sum(walls), sum(cpus), max(peaks)])
    print(f"\n{Table(['command', 'wall s', 'CPU s', 'peak GB'], rows).as_text()}")
    print("The first command also loads the graph, and the others find it in the cache.")


if __name__ == "__main__":
    main()
