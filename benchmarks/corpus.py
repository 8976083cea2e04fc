"""Speed, memory and temporary files of `corpus build`, on made-up text with Zipf's distribution.

    python -m benchmarks.corpus                                5 and 50 million words
    python -m benchmarks.corpus --words 5                      only the comparison with one DuckDB query
    python -m benchmarks.corpus --words 50 500 --memory 4GB    needs 25 GB free in the temporary folder

Each build is the real command from start to exit, with its report. It exits 1 if a bar is missed.
"""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.corpus.folder import open_corpus
from tldcrawl.engine.sizes import format_size, parse_size

MAX_CPU_RATIO, MAX_GROWTH_PER_WORD, MAX_TEMPORARY_RATIO = 3, 1.3, 4
MOST_MILLIONS_IN_ONE_QUERY = 10  # it runs in memory
TYPES, WORDS_AT_ONCE, MEAN_SENTENCE_WORDS = 4_000_000, 1_000_000, 17
SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvð" for vowel in ("a", "i", "u", "e", "ó", "ur", "an")]
GAPS = [" ", ", ", ".\n"]
SUMS = "SELECT count(*), sum(frequency)"

ONE_QUERY = rf"""
    WITH lines AS MATERIALIZED (
        SELECT row_number() OVER () AS s, regexp_extract_all(line, '[\pL\pN]+|\S') AS words
        FROM read_csv($path, columns = {{'line': 'VARCHAR'}}, delim = '\t', quote = '', header = false)
    ), spelled AS MATERIALIZED (SELECT s, unnest(words) AS word, unnest(range(len(words))) AS place FROM lines),
    words AS MATERIALIZED (
        SELECT row_number() OVER ()::INT AS id, word, count(*) AS frequency FROM spelled GROUP BY word
    ), tokens AS MATERIALIZED (SELECT s, place, id FROM spelled JOIN words USING (word)),
    members AS MATERIALIZED (SELECT DISTINCT s, id FROM tokens),
    spread AS MATERIALIZED (SELECT id, count(*) AS frequency FROM members GROUP BY id),
    co_s AS (
        SELECT k, one.frequency AS a, two.frequency AS b, (SELECT count(*) FROM lines) AS n
        FROM (SELECT x.id AS w1, y.id AS w2, count(*) AS k FROM members x JOIN members y ON x.s = y.s AND x.id < y.id
              GROUP BY ALL HAVING k >= 3)
        JOIN spread one ON one.id = w1 JOIN spread two ON two.id = w2
    ), co_n AS (
        SELECT k, one.frequency AS a, two.frequency AS b, (SELECT sum(len(words) - 1)::BIGINT FROM lines) AS n
        FROM (SELECT x.id AS w1, y.id AS w2, count(*) AS k FROM tokens x JOIN tokens y
              ON x.s = y.s AND x.place + 1 = y.place GROUP BY ALL HAVING k >= 3)
        JOIN words one ON one.id = w1 JOIN words two ON two.id = w2
    )
    {SUMS} FROM words
    UNION ALL SELECT 2 * count(*), 2 * sum(k) FROM co_s WHERE k * n > a * b AND significance(k, a, b, n) >= 6.63
    UNION ALL SELECT count(*), sum(k) FROM co_n WHERE significance(k, a, b, n) >= 3.84
"""
MACROS = """
    CREATE MACRO x(v) AS v * ln(greatest(v, 1));
    CREATE MACRO significance(k, a, b, n) AS
        2 * (x(n) + x(k) + x(a - k) + x(b - k) + x(n - a - b + k) - x(a) - x(b) - x(n - a) - x(n - b));
"""


@dataclass
class Run:
    cpu_seconds: float = 0
    wall_seconds: float = 0
    memory_bytes: int = 0
    temporary_bytes: int = 0
    result_bytes: int = 0


def spellings() -> pa.Array:
    """The word of each rank. Rarer words are longer."""
    levels = [pa.array([f"{syllable}x" for syllable in SYLLABLES])]
    while (missing := TYPES - sum(map(len, levels))) > 0:
        stems, endings = np.divmod(np.arange(min(missing, len(levels[-1]) * len(SYLLABLES))), len(SYLLABLES))
        levels.append(pc.binary_join_element_wise(levels[-1].take(stems), pa.array(SYLLABLES).take(endings), ""))
    return pa.concat_arrays(levels)


def write_text(path: Path, words: int) -> None:
    """Three words in ten are a favourite successor of the one before, so that there are collocations to find."""
    chance = np.random.default_rng(1)
    shares = np.cumsum(1 / (np.arange(TYPES) + 2.7) ** 1.1)
    shares /= shares[-1]

    def drawn(count: int) -> np.ndarray:
        return chance.permutation(shares.searchsorted(np.sort(chance.random(count))))  # sorted, for the CPU's cache

    successors, pieces = drawn(2 * TYPES).reshape(TYPES, 2), pa.concat_arrays([spellings(), pa.array(GAPS)])
    with path.open("wb") as file:
        for _ in range(words // WORDS_AT_ONCE):
            ranks = drawn(WORDS_AT_ONCE)
            bound = np.flatnonzero(chance.random(WORDS_AT_ONCE - 1) < 0.3)
            ranks[bound + 1] = successors[ranks[bound], bound % 2]
            ends = (3 + chance.gamma(3, (MEAN_SENTENCE_WORDS - 2.5) / 3, WORDS_AT_ONCE // 10).astype(int)).cumsum()
            gaps = np.where(chance.random(WORDS_AT_ONCE) < 0.05, GAPS.index(", "), GAPS.index(" "))
            gaps[np.append(ends[ends < WORDS_AT_ONCE - 3], WORDS_AT_ONCE - 1)] = GAPS.index(".\n")
            text = pieces.take(np.column_stack((ranks, TYPES + gaps)).ravel())
            file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(text)], text), "")[0].as_buffer())


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.stat(f"{parent}/{name}").st_size  # noqa: PTH116 (this runs often)
    return total


def tree_bytes(process: psutil.Process) -> int:
    """Resident memory, summed, so shared libraries count once for each process."""
    with suppress(psutil.Error):
        return sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
    return 0


def cpu_seconds(who: int) -> float:
    return sum(resource.getrusage(who)[:2])


def build(text: Path, out: Path, options: argparse.Namespace) -> Run:
    words = ["corpus", "build", text, "--as-is", "fao", "--out", out, "--memory", options.memory]
    run, started, cpu_before = Run(), time.monotonic(), cpu_seconds(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "tldcrawl", *words, "--counts", options.counts]
    next_look = started
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            run.memory_bytes = max(run.memory_bytes, tree_bytes(process))
            if time.monotonic() >= next_look:
                before = time.process_time()
                run.temporary_bytes = max(run.temporary_bytes, folder_bytes(out / "work"))
                next_look = time.monotonic() + 50 * (time.process_time() - before)  # a large shuffle has many files
            time.sleep(0.2 if time.monotonic() - started < 60 else 1)
    if process.returncode:
        raise SystemExit("the build failed")
    run.wall_seconds, run.cpu_seconds = time.monotonic() - started, cpu_seconds(resource.RUSAGE_CHILDREN) - cpu_before
    run.result_bytes = folder_bytes(out)
    return run


def one_query_seconds(text: Path, corpus: Path) -> float:
    """On one thread, where it takes the least CPU. Its counts must be the corpus's."""
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(f"SET enable_progress_bar = false; {MACROS}")
        before = cpu_seconds(resource.RUSAGE_SELF)
        theirs = database.execute(ONE_QUERY, {"path": str(text)}).fetchall()
        seconds = cpu_seconds(resource.RUSAGE_SELF) - before
    with duckdb.connect() as database:
        tables = ("words", "sentence_cooccurrences", "neighbour_cooccurrences")
        open_corpus(corpus).tables("fao").create_views(database, *tables)
        ours = [database.execute(f"{SUMS} FROM {table}").fetchone() for table in tables]
    if sorted(ours) != sorted(theirs):
        raise SystemExit(f"the counts differ: the corpus has {ours}, the query {theirs}")
    return seconds


def holds(what: str, value: float, bar: float) -> bool:
    print(f"{'ok  ' if value <= bar else 'FAIL'} {what}: {value:.2f} (at most {bar:g})", flush=True)
    return value <= bar


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--words", type=int, nargs="+", default=[5, 50], metavar="MILLIONS")
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--counts", choices=("leipzig", "all"), default="leipzig")
    options = parser.parse_args()
    runs: dict[int, Run] = {}
    results = []
    for millions in options.words:
        with tempfile.TemporaryDirectory() as scratch:
            text, out = Path(scratch, "text.txt"), Path(scratch, "corpus")
            write_text(text, millions * WORDS_AT_ONCE)
            runs[millions] = run = build(text, out, options)
            size = text.stat().st_size
            print(
                f"{millions}M words, {format_size(size)}: {run.cpu_seconds:.1f} CPU-s, {run.wall_seconds:.1f} s, "
                f"memory {format_size(run.memory_bytes)}, temporary {format_size(run.temporary_bytes)}, results "
                f"{format_size(run.result_bytes)}"
            )
            results.append(holds("memory over --memory", run.memory_bytes / parse_size(options.memory), 1))
            results.append(holds("temporary files over text", run.temporary_bytes / size, MAX_TEMPORARY_RATIO))
            if millions != (least := options.words[0]):
                bar = MAX_GROWTH_PER_WORD * millions / least
                results.append(holds(f"CPU over that of {least}M", run.cpu_seconds / runs[least].cpu_seconds, bar))
                results.append(holds(f"time over that of {least}M", run.wall_seconds / runs[least].wall_seconds, bar))
            elif options.counts == "leipzig" and millions <= MOST_MILLIONS_IN_ONE_QUERY:
                seconds = one_query_seconds(text, out)
                results.append(holds(f"CPU over one query's {seconds:.1f} s", run.cpu_seconds / seconds, MAX_CPU_RATIO))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
