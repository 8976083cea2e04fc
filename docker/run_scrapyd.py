"""Runs Scrapyd in a container, and lets its jobs stop cleanly.

On SIGTERM, Scrapyd exits without telling its jobs, and a container's other processes are killed when its main one
exits. So this main process passes the signal on to Scrapyd and the jobs, and exits only when they all have.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress


def main() -> int:
    scrapyd = subprocess.Popen([sys.executable, "-m", "scrapyd", "--pidfile="], process_group=0)  # the jobs inherit it
    is_stopping = False

    def stop(*_: object) -> None:
        nonlocal is_stopping
        if not is_stopping:  # Scrapy takes a second signal as an order to stop uncleanly
            is_stopping = True
            with suppress(ProcessLookupError):
                os.killpg(scrapyd.pid, signal.SIGTERM)

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    code = scrapyd.wait()
    was_asked = is_stopping
    stop()
    with suppress(ProcessLookupError):
        while True:
            os.killpg(scrapyd.pid, 0)
            time.sleep(0.1)
    return 0 if was_asked else code


if __name__ == "__main__":
    sys.exit(main())
