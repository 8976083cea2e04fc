"""The formats that list sentences in the order of their documents: plain text, CoNLL-U and Sketch Engine's vertical."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from tldcrawl.corpus.export.package import FIELDS, Package
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_rows
from tldcrawl.progress import Progress
from tldcrawl.text.codes import language_name

Columns = dict[str, Any]

_DOCUMENT_ATTRIBUTES = ("id", "url", "date", "title", "site", *FIELDS)
_PARSE_COLUMNS = ("lemmas", "upos", "xpos", "features", "heads", "relations")
_PARSE_ATTRIBUTES = ("lemma", "tag", "xpos", "feats", "head", "deprel", "id")
_TAG_START = re.compile(r"^<(?=[A-Za-z/!?])")


def write_text(package: Package, _: Database) -> None:
    with package.open(".txt") as file:
        for part in package.tables.files("sentences"):
            file.writelines(f"{row['text']}\n" for row in read_rows(part, ["text"]))


def write_conllu(package: Package, _: Database) -> None:
    with package.open(".conllu") as file:
        for document, paragraphs in _documents(package):
            file.write(f"# newdoc id = {document['id']}\n")
            comments = {name: _attribute(document[name]) for name in ("url", "date", *FIELDS)}
            file.writelines(f"# {name} = {value}\n" for name, value in comments.items() if value)
            for paragraph in paragraphs:
                file.write("# newpar\n")
                file.writelines(map(_conllu_sentence, paragraph))


def _conllu_sentence(sentence: Columns) -> str:
    tokens = sentence["tokens"]
    parse = [sentence[column] or "_" * len(tokens) for column in _PARSE_COLUMNS]
    misc = ["SpaceAfter=No" if is_glued else "_" for is_glued in _glue(sentence)]
    rows = zip(range(1, len(tokens) + 1), tokens, *parse, "_" * len(tokens), misc, strict=True)
    lines = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    return f"# sent_id = {sentence['id']}\n# text = {_one_line(sentence['text'])}\n{lines}\n"


def write_vertical(package: Package, _: Database) -> None:
    with package.open(".vert") as file:
        for document, paragraphs in _documents(package):
            values = (_quoted(_attribute(document[name])) for name in _DOCUMENT_ATTRIBUTES)
            attributes = " ".join(map("{}={}".format, _DOCUMENT_ATTRIBUTES, values))
            file.write(f"<doc {attributes}>\n")
            file.writelines(f"<p>\n{''.join(map(_vertical_sentence, paragraph))}</p>\n" for paragraph in paragraphs)
            file.write("</doc>\n")
    with package.open("") as file:
        file.write(_registry(package))


def _quoted(value: str) -> str:
    """Sketch Engine decodes no entities. Its only escapes are these two, in the value of an attribute."""
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _vertical_sentence(sentence: Columns) -> str:
    """Tokens are written as they are, unless one could be read as a tag."""
    lines = sentence["tokens"]
    if sentence["lemmas"]:
        rows = zip(lines, *(sentence[column] for column in _PARSE_COLUMNS), range(1, len(lines) + 1), strict=True)
        lines = ["\t".join(map(str, row)) for row in rows]
    glued = zip(lines, _glue(sentence), strict=True)
    tokens = "".join(_TAG_START.sub("&lt;", line) + ("\n<g/>\n" if is_glued else "\n") for line, is_glued in glued)
    return f"<s>\n{tokens}</s>\n"


def _registry(package: Package) -> str:
    settings = {
        "NAME": package.name,
        "PATH": f"{package.final_folder / 'indexed'}/",
        "VERTICAL": str(package.final_folder / f"{package.name}.vert"),
        "ENCODING": "UTF-8",
        "LANGUAGE": language_name(package.tables.language),
    }
    lines = [
        *(f'{name} "{value}"' for name, value in settings.items()),
        "",
        *(f"ATTRIBUTE {name}" for name in ("word", *(_PARSE_ATTRIBUTES if package.parsed else ()))),
        "",
        "STRUCTURE doc {",
        *(f"    ATTRIBUTE {name}" for name in _DOCUMENT_ATTRIBUTES),
        "}",
        "STRUCTURE p",
        "STRUCTURE s",
        "STRUCTURE g {",
        "    DISPLAYTAG 0",
        '    DISPLAYBEGIN "_EMPTY_"',
        "}",
    ]
    return "\n".join(lines) + "\n"


def _documents(package: Package) -> Iterator[tuple[Columns, list[list[Columns]]]]:
    """Each document that has sentences, and those in their paragraphs, with their tokens."""
    tables, progress = package.tables, Progress("writing documents")
    for part in tables.files("sentences"):
        documents = {row["id"]: row for row in tables.read_documents(part.name, _DOCUMENT_ATTRIBUTES).to_pylist()}
        sentences = map(dict.__or__, read_rows(part), read_rows(tables.folder("tokens") / part.name))
        for document, its_sentences in groupby(sentences, itemgetter("document")):
            yield documents[document], [list(run) for _, run in groupby(its_sentences, itemgetter("paragraph"))]
            progress.advance()


def _glue(sentence: Columns) -> list[bool]:
    """For each token, whether the next follows it with no space between."""
    text, end, glue = sentence["text"].rstrip(), 0, []
    for token in sentence["tokens"]:
        end = text.index(token, end) + len(token)
        glue.append(end < len(text) and not text[end].isspace())
    return glue


def _attribute(value: object) -> str:
    return "yes" if value is True else "" if value is None or value is False else _one_line(str(value))


def _one_line(text: str) -> str:
    return " ".join(text.split())
