"""Time of `tldcrawl seed` on a long list, and of the commands that then question the queue. No request is sent.

python -m benchmarks.seeding [--seeds 500000]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tldcrawl.crawl.config.attach import start_or_join
from tldcrawl.frontier.control import Control
from tldcrawl.reports.tables import Table

LISTS = {
    "URLs on 2,000 domains": lambda n: f"https://www.sida{n % 2000}.fo/tidindi/2026/{n}/grein-um-okkurt",
    "a ranking of as many domains": lambda n: f"{n + 1},sida{n}.fo",
}


def seconds(*words: object) -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "tldcrawl", *map(str, words)], check=True, capture_output=True)
    return round(time.monotonic() - started, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500_000)
    count, rows = parser.parse_args().seeds, []
    for name, line in LISTS.items():
        with (
            tempfile.TemporaryDirectory() as scratch,
            start_or_join(Path(scratch, "fo"), ("fo",), {}, "") as connection,
        ):
            folder, seeds = Path(scratch, "fo"), Path(scratch, "seeds.txt")
            seeds.write_text("".join(f"{line(n)}\n" for n in range(count)))
            times = [seconds("seed", folder, seeds), seconds("status", folder)]
            times.append(seconds("why", folder, line(count - 1).rpartition(",")[2]))
            rows.append((name, Control(connection).snapshot().queued, *times, connection.memory()[0] // count))
    print(Table(("list", "queued", "seed s", "status s", "why s", "Redis B a seed"), rows).as_text())


if __name__ == "__main__":
    main()
