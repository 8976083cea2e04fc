"""`graph export`: writes the graphs in Common Crawl's format, Parquet and GraphML, with a report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
from isal import igzip
from pyarrow import csv, parquet

from tldcrawl.durable import replacing
from tldcrawl.graph import plots
from tldcrawl.graph.levels import Level, host_level, page_level
from tldcrawl.graph.model import PageGraph
from tldcrawl.graph.outside import write_outside_hosts
from tldcrawl.graph.summary import REPORT_ROWS, Analysis, named
from tldcrawl.progress import Progress
from tldcrawl.reports.page import Block, Heading, Note, Picture
from tldcrawl.reports.tables import Table, write_csv

MAX_UNASKED_GRAPHML_EDGES = 2_000_000
_ABOUT = (
    "The page graph has the downloaded pages. The host and domain graphs also have the sites that are only linked to, "
    "and each of their edges carries the number of links that it stands for. Open graph.graphml in Gephi."
)
VERTICES = pa.schema([("id", pa.int32()), ("name", pa.string()), ("language", pa.string()), ("pages", pa.int32())])
EDGES = pa.schema([("source", pa.int32()), ("target", pa.int32()), ("links", pa.int32())])
_BATCH_VERTICES = 20_000
_GRAPHML_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="language" for="node" attr.name="language" attr.type="string"/>
<key id="pages" for="node" attr.name="pages" attr.type="int"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<graph edgedefault="directed">
"""


def write_exports(
    graph: PageGraph,
    levels: Sequence[str],
    formats: Sequence[str] | None,
    language: str | None,
    scope: Sequence[str],
    out: Path,
) -> Analysis:
    """Writes each level in these formats, or in all that suit its size. A `language` keeps only its pages."""
    pages = graph.pages_in(language) if language else np.arange(len(graph.urls))
    rows, notes, pictures = [], [], []
    for name in dict.fromkeys(levels):
        level = page_level(graph, pages) if name == "page" else host_level(graph, pages, by_domain=name == "domain")
        wanted = set(formats or FORMATS)
        if not formats and level.links.nnz > MAX_UNASKED_GRAPHML_EDGES:
            wanted.remove("graphml")
            reason = f"The {name} graph has over {MAX_UNASKED_GRAPHML_EDGES:,} edges, so it was not written as GraphML."
            notes.append(Note(f"{reason} Narrow it with --language, or insist with --format graphml.", warning=True))
        files = _write_level(level, wanted, out / name)
        rows.append([name, len(level.names), level.links.nnz, f"{name}/: {', '.join(files)}"])
        if level.links.nnz:
            pictures.append(_most_linked(level, name).write(out / name / "most-linked.svg"))
    write_csv(out / "graphs.csv", ["graph", "vertices", "edges", "files"], rows)
    table = Table(["Graph", "Vertices", "Edges", "Files"], rows)
    outside_summary, outside_blocks = write_outside_hosts(graph, scope, language, out)
    blocks: list[Block] = [Heading("Graphs"), Note(_ABOUT), table, *notes, *pictures, *outside_blocks]
    title = f"Exported graphs{f' of {named(language)}' if language else ''}"
    return Analysis(title, [table, *notes, *outside_summary], blocks)


def _write_level(level: Level, formats: set[str], folder: Path) -> list[str]:
    folder.mkdir(exist_ok=True)
    written: list[str] = []
    for name, (write, files) in FORMATS.items():
        if name in formats:
            write(level, *(folder / file for file in files))
            written += files
    return written


def _most_linked(level: Level, noun: str) -> Picture:
    counts = (level.links.astype(bool, copy=False)).sum(axis=0)
    best = np.argsort(-counts, kind="stable")[: min(REPORT_ROWS // 2, np.count_nonzero(counts))].tolist()
    chart = plots.bars([level.names[vertex] for vertex in best], counts[best].tolist(), f"{noun}s that link to it")
    return Picture(chart, f"The {noun}s that most others link to.")


def write_common_crawl(level: Level, vertices: Path, edges: Path) -> None:
    with _gzipped(vertices) as stream:
        for start in range(0, len(level.keys), _BATCH_VERTICES):
            keys = enumerate(level.keys[start : start + _BATCH_VERTICES], start)
            stream.write("".join(f"{number}\t{key}\n" for number, key in keys).encode())
    with _gzipped(edges) as stream:
        for batch in _edges(level, edges):
            text = pa.BufferOutputStream()
            csv.write_csv(batch.drop_columns("links"), text, csv.WriteOptions(include_header=False, delimiter="\t"))
            stream.write(text.getvalue())


def write_parquet(level: Level, vertices: Path, edges: Path) -> None:
    table = pa.table([np.arange(len(level.names)), level.names, level.languages, level.pages], schema=VERTICES)
    with replacing(vertices) as stream:
        parquet.write_table(table, stream, compression="zstd")
    with replacing(edges) as stream, parquet.ParquetWriter(stream, EDGES, compression="zstd") as writer:
        for batch in _edges(level, edges):
            writer.write_batch(batch)


def write_graphml(level: Level, path: Path) -> None:
    """With the attribute names that Gephi knows: `label` and `weight`."""
    vertices = enumerate(zip(level.names, level.languages, level.pages.tolist(), strict=True))
    with replacing(path) as stream:
        stream.write(_GRAPHML_HEAD.encode())
        stream.writelines(
            f'<node id="{number}"><data key="label">{_xml(name)}</data><data key="language">{_xml(language)}</data>'
            f'<data key="pages">{pages}</data></node>\n'.encode()
            for number, (name, language, pages) in vertices
        )
        for batch in _edges(level, path):
            stream.writelines(
                b'<edge source="%d" target="%d"><data key="weight">%d</data></edge>\n' % edge
                for edge in zip(*batch.to_pydict().values(), strict=True)
            )
        stream.write(b"</graph>\n</graphml>\n")


FORMATS: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
    "commoncrawl": (write_common_crawl, ("vertices.txt.gz", "edges.txt.gz")),
    "parquet": (write_parquet, ("vertices.parquet", "edges.parquet")),
    "graphml": (write_graphml, ("graph.graphml",)),
}
"""Each writer, with the files that it takes."""


def _edges(level: Level, path: Path) -> Iterator[pa.RecordBatch]:
    """Sorted by source and then by target."""
    progress = Progress(f"Edges written to {path.parent.name}/{path.name}", level.links.nnz)
    for start in range(0, len(level.names), _BATCH_VERTICES):
        edges = level.links[start : start + _BATCH_VERTICES].sorted_indices().tocoo()
        yield pa.record_batch([edges.row + start, edges.col, edges.data.astype(np.int32)], schema=EDGES)
        progress.advance(edges.nnz)


@contextmanager
def _gzipped(path: Path) -> Iterator[BinaryIO]:
    with replacing(path) as stream, igzip.GzipFile("", "wb", fileobj=stream, mtime=0) as packed:  # type: ignore[no-untyped-call]
        yield cast(BinaryIO, packed)


def _xml(text: str) -> str:
    """XML has no way to write most control characters."""
    return escape(text if text.isprintable() else "".join(filter(str.isprintable, text)))
