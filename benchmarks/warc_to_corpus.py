"""CPU time from WARC files to a corpus, beside datatrove with trafilatura, the same fastText model and MinHash.

    python -m venv /tmp/datatrove
    /tmp/datatrove/bin/pip install datatrove==0.10.1 trafilatura lxml_html_clean warcio faust-cchardet python-magic \\
        fasttext-community fasteners orjson regex xxhash==3.5.0 nltk tokenizers spacy
    python -m benchmarks.warc_to_corpus --rival-python /tmp/datatrove/bin/python INPUT...

An input is a WARC file, such as one of Common Crawl's, or a folder of saved pages (`*.html`, `*.html.gz`), which are
put into one. python-magic needs the system's libmagic. The builds and the rival run at the same time, each with one
worker, so that a machine whose speed drifts treats them alike. It exits 1 if the bar is missed.
"""

from __future__ import annotations

import argparse
import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
from warcio import StatusAndHeaders, WARCWriter

from tldcrawl.corpus import build
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.engine.budget import Resources
from tldcrawl.engine.stages import Job
from tldcrawl.text import language

LEAST_RATIO = 3
RIVAL = Path(__file__).with_name("datatrove_pipeline.py")
CLASSIFIER = Path(language.__file__).with_name("bundled") / "classifier.ftz"
RIVAL_MODES = {"fast": "datatrove, trafilatura's fast mode", "default": "datatrove, its own settings"}


def pack(folder: Path, warc: Path) -> None:
    """Each page gets a site of its own."""
    pages = sorted(path for path in folder.rglob("*") if path.name.endswith((".html", ".html.gz")))
    if not pages:
        raise SystemExit(f"{folder} has no *.html or *.html.gz file")
    with warc.open("wb") as stream:
        writer = WARCWriter(stream)
        for number, path in enumerate(pages):
            body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            record = writer.create_warc_record(
                f"https://{warc.name.partition('.')[0]}-{number}.example/page",
                "response",
                io.BytesIO(body),
                warc_headers_dict={"WARC-Identified-Payload-Type": "text/html"},  # spares the rival libmagic
                http_headers=StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1"),
            )
            writer.write_record(record)


def timed_build(warcs: Path, out: Path) -> None:
    """What `corpus build --workers 1` does. Prints the CPU seconds of each stage."""
    seconds = Counter({"start": time.process_time()})

    def timed(function: Callable[..., Any], name: str = "") -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            before, result = time.process_time(), function(*arguments)
            seconds[name or arguments[1]] += time.process_time() - before
            return result

        return run

    Job.stage, build.convert = timed(Job.stage), timed(build.convert, "convert")
    build.build_corpus([warcs], out, BuildOptions(), Resources(workers=1))
    seconds["start"] += time.process_time() - seconds.total()  # loading the model, for the most part
    print(json.dumps(seconds))


def race(commands: dict[str, list[Any]], scratch: Path) -> dict[str, tuple[float, Any]]:
    """Each command's CPU seconds, with those of its children, and the JSON that it printed."""
    running, results = {}, {}
    for name, command in commands.items():
        with (scratch / f"{name}.log").open("wb") as log:
            running[name] = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
    try:
        for name, process in running.items():
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"{name} failed:\n{(scratch / f'{name}.log').read_text()[-2000:]}")
            results[name] = usage.ru_utime + usage.ru_stime, json.loads(printed)
    finally:
        for process in running.values():
            process.kill()
    return results


def size(files: Path, text: str) -> tuple[int, int]:
    """Documents and words."""
    return (
        duckdb.read_parquet(str(files))
        .aggregate(f"count(*), sum(len(regexp_split_to_array({text}, '\\s')))")
        .fetchall()[0]
    )


def main() -> int:
    if sys.argv[1:2] == ["--build"]:
        timed_build(*map(Path, sys.argv[2:]))
        return 0
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--rival-python", required=True, help="of an environment that has datatrove")
    parser.add_argument("--modes", nargs="+", choices=RIVAL_MODES, default=[*RIVAL_MODES], help="of trafilatura")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (warcs := scratch / "warcs").mkdir()
        for number, path in enumerate(options.inputs):
            if path.is_dir():
                pack(path, warcs / f"pages{number}.warc.gz")
            else:
                (warcs / f"{number}-{path.name}").symlink_to(path.resolve())
        commands = {
            mode: [options.rival_python, RIVAL, warcs, scratch / mode, CLASSIFIER, mode] for mode in options.modes
        }
        results = race({"ours": [sys.executable, __file__, "--build", warcs, scratch / "ours"], **commands}, scratch)
        read = size(scratch / "ours/converted/*/*.parquet", "array_to_string(paragraphs, ' ')")
        kept = size(scratch / "ours/languages/*/documents/*.parquet", "text")

    whole, stages = results.pop("ours")
    same_work = sum(stages[stage] for stage in ("start", "convert", "filter"))
    print(f"converted {read[0]:,} documents of {read[1]:,} words, and kept {kept[0]:,} of {kept[1]:,}")
    print("CPU seconds:", ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items()))
    sifting = sum(stages[stage] for stage in ("filter", "extract", "topics"))
    print(f"filter, extract and topics: {sifting / read[1] * 1e6:.1f} s a million words")
    print(f"tldcrawl: {same_work:.1f} s to the end of stage 2, which is the rival's work; {whole:.1f} s in all")
    for mode, (seconds, (documents, words)) in results.items():
        print(
            f"{RIVAL_MODES[mode]}: {seconds:.1f} s, kept {documents:,} of {words:,}; {seconds / same_work:.2f} times "
            f"stages 1 and 2, {seconds / whole:.2f} times the whole build"
        )
    ratio = min(seconds for seconds, _ in results.values()) / same_work
    print(f"{'ok  ' if ratio >= LEAST_RATIO else 'FAIL'} the same work: {ratio:.2f} (at least {LEAST_RATIO})")
    return 0 if ratio >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
