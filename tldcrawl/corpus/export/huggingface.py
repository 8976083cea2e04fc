"""A Hugging Face dataset of documents with FineWeb-2's columns: a subset for each language and script, and a card."""

from __future__ import annotations

import json
import re
import shutil
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment, StrictUndefined

from tldcrawl import __version__
from tldcrawl.batches import batches
from tldcrawl.corpus.cards import COMMENT_START, read_card, update_card
from tldcrawl.corpus.export.package import FIELDS, Package
from tldcrawl.corpus.makeup import makeup_tables, measure_makeup
from tldcrawl.corpus.tables import DOCUMENTS
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import parquet_writer, part_name, read_table
from tldcrawl.errors import UserError
from tldcrawl.progress import Progress
from tldcrawl.records import NO_TRAINING, OPT_OUTS
from tldcrawl.reports.tables import readable
from tldcrawl.text.codes import language_name

_CARD, _SIGNATURE = "README.md", "Made with tldcrawl"
ABOUT_FILE = "about.json"  # beside a language's subsets: what the card says of them
_MARKS = ("truncated", "routed", "gaps")  # flags of a document that is not all of its page
_FILE_BYTES = 250_000_000
_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("text", "id", "dump", "url", "date", "file_path", "language")),
        ("language_score", pa.float64()),
        ("language_script", pa.string()),
        ("minhash_cluster_size", pa.int64()),
        ("opt_outs", pa.list_(pa.string())),
        ("title", pa.string()),
        *((name, pa.bool_()) for name in _MARKS),
        *(DOCUMENTS.field(name) if name in DOCUMENTS.names else (name, pa.string()) for name in FIELDS),
    ]
)


def is_dataset(out: Path) -> bool:
    """Whether a folder has a card that tldcrawl wrote."""
    return any(mark in read_card(out / _CARD) for mark in (_SIGNATURE, COMMENT_START))


def check_folder(out: Path) -> None:
    if (card := out / _CARD).exists() and not is_dataset(out):
        raise UserError(f"{card} is not a card that tldcrawl wrote, and would be lost. Name another folder with --out.")


def write_subsets(package: Package, database: Database) -> None:
    language, parts = package.tables.language, package.tables.files("documents")
    for (script,) in database.execute("SELECT DISTINCT script FROM documents ORDER BY 1").fetchall():
        progress = Progress(f"writing {language}_{script}", len(parts))
        number = 0
        for group in batches(parts, lambda part: part.stat().st_size, _FILE_BYTES):
            if any(script in read_table(part, ["script"])["script"].to_pylist() for part in group):
                with parquet_writer(package.folder / script / part_name(number), _SCHEMA) as writer:
                    for part in group:
                        if len(rows := _rows(package.tables.read_documents(part.name), language, script)):
                            writer.write_table(rows)
                number += 1
            progress.advance(len(group))
    [(unjudged,)] = database.execute("SELECT count(*) - count(quality) FROM documents").fetchall()
    about = asdict(package.method) | {"unjudged": unjudged, "makeup": measure_makeup(package.tables, database)}
    (package.folder / ABOUT_FILE).write_text(json.dumps(about, ensure_ascii=False), encoding="utf-8")


def _rows(documents: pa.Table, language: str, script: str) -> pa.Table:
    documents = documents.filter(pc.field("script") == script)
    ids = documents.select(["warc_record_id", "page_id", "id"]).to_pylist()
    flags = documents["flags"].to_pylist()
    columns = {
        "text": documents["text"],
        "id": [row["warc_record_id"] or row["page_id"] or str(row["id"]) for row in ids],
        "dump": documents["input"],
        "url": documents["url"],
        "date": documents["date"],
        "file_path": documents["warc_file"],
        "language": [language] * len(documents),
        "language_score": documents["confidence"],
        "language_script": documents["script"],
        "minhash_cluster_size": documents["copies"],
        "opt_outs": [[flag for flag in its if flag in OPT_OUTS or flag in NO_TRAINING] for its in flags],
        "title": documents["title"].fill_null(""),
        **{mark: [mark in its for its in flags] for mark in _MARKS},
        **{name: documents[name] for name in FIELDS},
    }
    return pa.table(columns, schema=_SCHEMA)


def remove_language(out: Path, language: str) -> bool:
    """Removes a language's subsets from a dataset. False if it has none."""
    if is_there := (out / _CARD).exists() and (out / "data" / language).is_dir():
        shutil.rmtree(out / "data" / language)
        write_card(out)
    return is_there


def write_card(out: Path) -> None:
    """The dataset card lists every subset in the folder, so that languages can be exported one after another."""
    subsets = [_subset(folder) for folder in {path.parent for path in out.glob("data/???/????/part-*.parquet")}]
    if not subsets:
        update_card(out / _CARD, "")
        return
    subsets.sort(key=lambda subset: (-subset["documents"], subset["name"]))
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["cell"] = _cell
    languages = [_language(out / "data" / code) for code in dict.fromkeys(subset["code"] for subset in subsets)]
    template = environment.from_string(files(__package__).joinpath("card.md").read_text(encoding="utf-8"))
    signature = f"{_SIGNATURE} {__version__}"
    update_card(out / _CARD, template.render(subsets=subsets, languages=languages, signature=signature))


def _language(folder: Path) -> dict[str, Any]:
    """A language that an earlier release exported has only its name."""
    about = json.loads((folder / ABOUT_FILE).read_text(encoding="utf-8")) if (folder / ABOUT_FILE).exists() else {}
    return about | {"name": language_name(folder.name), "tables": [*makeup_tables(about.get("makeup", {}))]}


def _cell(value: object) -> str:
    """Sites and keywords come from the web, and must not become Markdown or HTML."""
    return re.sub(r"[\\`*_<>\[\]|&!]", r"\\\g<0>", " ".join(readable(value).split()))


def _subset(folder: Path) -> dict[str, Any]:
    language, script = folder.parent.name, folder.name
    table = pa.concat_tables(read_table(path, ["date", "opt_outs"]) for path in folder.glob("part-*.parquet"))
    dates = pc.min_max(table["date"].filter(pc.not_equal(table["date"], ""))).as_py()
    return {
        "name": f"{language}_{script}",
        "code": language,
        "language": language_name(language),
        "path": f"data/{language}/{script}/*.parquet",
        "documents": len(table),
        "opted_out": int((pc.list_value_length(table["opt_outs"]).to_numpy() > 0).sum()),
        "dates": f"{dates['min'][:10]} to {dates['max'][:10]}" if dates["min"] else "unknown",
    }
