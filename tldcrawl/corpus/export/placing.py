"""Putting a finished export in its place, without losing a different export or a file of the user's that is there."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tldcrawl.corpus.export import huggingface
from tldcrawl.corpus.export.contents import content_of, tar_of
from tldcrawl.corpus.export.notes import Export, note_export, notes_of
from tldcrawl.corpus.options import ExportOptions
from tldcrawl.durable import numbered, replacing


def put_in_place(draft: Path, export: Export, corpus: Path, after_takedown: bool) -> Iterator[str]:
    """Moves the draft to the export's folder and notes it in the corpus. Yields a line about what was there."""
    export = replace(export, content=content_of(draft, export.options.format))
    wants_tar = export.options.tar or export.tar_file.exists()  # an older one might hold what has been forgotten since
    if (old := content_of(export.folder, export.options.format)) not in ("", export.content):
        notes = [
            one for one in notes_of(corpus) if one.content == old or (one.folder == export.folder and not one.content)
        ]
        if any(_choice(one.options) == _choice(export.options) for one in notes):
            yield f"replaced the earlier export with these options in {export.folder}"
        else:
            kept = _set_aside(export)
            if notes:
                note_export(corpus, replace(notes[-1], folder=kept.folder, out=kept.out, content=old))
            yield f"{export.folder} held a different export, which is now {kept.folder}"
    export.remove()
    export.folder.parent.mkdir(exist_ok=True)
    if export.folder.exists():
        for path in list(draft.iterdir()):
            path.rename(export.folder / path.name)
    else:
        draft.rename(export.folder)
    if wants_tar:
        with (
            replacing(export.tar_file) as stream,
            tarfile.open(export.tar_file.name, "w:gz", stream, compresslevel=6) as tar,
        ):
            tar.add(export.folder, export.folder.name)
    if after_takedown and export.options.format == "huggingface":
        huggingface.write_card(export.out)  # it names sites and keywords, and the note ends the takedown's work here
    note_export(corpus, export.with_tar_if_there())


def _choice(options: ExportOptions) -> ExportOptions:
    """The options that tell two exports of one name apart."""
    return replace(options, sizes=(), sizes_that_fit=False, tar=False)


def _set_aside(export: Export) -> Export:
    """A subset of a dataset goes into another dataset beside it, so that it is not published with this one."""
    if is_subset := export.options.format == "huggingface":
        outs = (out for out in numbered(export.out) if not out.exists() or huggingface.is_dataset(out))
        places = (replace(export, folder=out / "data" / export.folder.name, out=out) for out in outs)
    else:
        places = (replace(export, folder=folder) for folder in numbered(export.folder))
    kept = next(place for place in places if not place.exists())
    kept.folder.parent.mkdir(parents=True, exist_ok=True)
    for old, new in ((export.folder, kept.folder), (export.tar_file, tar_of(kept.folder))):
        if old.exists():
            old.rename(new)
    if is_subset:
        huggingface.write_card(kept.out)
    return kept
