"""At the real 7 s, over 700 sites that take 300 ms to answer: the share reached of what the rule allows, and the gaps.
Pages are small, so that the rule is the limit and not the CPU. It takes about eight minutes.

    python -m benchmarks.crawling.pace
"""

import argparse
import statistics
import time
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from benchmarks.crawling.server import Plan, address_of
from benchmarks.crawling.trial import FETCH_ONLY, OURS, STOCK, trial
from tests.crawl.nameserver import HANGS, NameServer
from tests.crawl.processes import wait_until

DELAY_SECONDS, LATENCY_SECONDS, LIVE_SITES = 7, 0.3, 700
TURN_SECONDS = DELAY_SECONDS + LATENCY_SECONDS
WARM_UP_SECONDS, MEASURED_SECONDS = 2.5 * TURN_SECONDS, 5 * TURN_SECONDS


def lookup(name):
    """Three names in ten are dead: half of those hang, and half do not exist."""
    site = int(name[1:].partition(".")[0])
    return address_of(site) if site % 10 >= 3 else HANGS if site % 20 < 10 else None


def requests_by(moment, hits):
    """The count of requests so far, averaged over the turn that follows. Sites start together and so come in waves,
    and a count at one instant would depend on where it cuts a wave.
    """
    return sum(min(max((moment + TURN_SECONDS - sent) / TURN_SECONDS, 0), 1) for sent, _ in hits)


def measure(crawler, plan, settings):
    with trial(crawler, plan, DELAY_SECONDS, settings=settings) as running:
        wait_until(lambda: running.server.pages, 300)
        start = time.monotonic() + WARM_UP_SECONDS - TURN_SECONDS
        time.sleep(start + MEASURED_SECONDS + TURN_SECONDS - time.monotonic())
    times = defaultdict(list)
    for moment, site in running.hits:
        times[site].append(moment)
    requests = requests_by(start + MEASURED_SECONDS, running.hits) - requests_by(start, running.hits)
    gaps = [b - a for moments in times.values() for a, b in pairwise(moments)]
    return requests / (LIVE_SITES * MEASURED_SECONDS / TURN_SECONDS), statistics.median(gaps), min(gaps)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="the runs whose crawler has this in its name")
    only = parser.parse_args().only
    even = Plan(LIVE_SITES, stays_home=True, latency_seconds=LATENCY_SECONDS)
    skewed, dead = replace(even, large_share=0.3), replace(even, sites=1000, has_addresses=True)
    resolving = {"DNS_SERVERS": NameServer(lookup).address, "ALLOW_PRIVATE_ADDRESSES": True}
    runs = [
        *((crawler, "even", even, {}) for crawler in (FETCH_ONLY, STOCK, OURS)),
        (STOCK, "even, with 1,024 slots", even, {"CONCURRENT_REQUESTS": 1024}),
        *((crawler, "one site has 30% of the queue", skewed, {}) for crawler in (STOCK, OURS)),
        (OURS, "30% of names are dead", dead, resolving),
    ]
    print(f"{'':45}{'of the rule':>12}{'median gap':>12}{'least gap':>11}   (gaps include the 0.3 s of latency)")
    for crawler, case, plan, settings in runs:
        if only in crawler:
            share, median, least = measure(crawler, plan, settings)
            print(f"{crawler:13}{case:32}{share:12.1%}{median:12.2f}{least:11.2f}", flush=True)


if __name__ == "__main__":
    main()
