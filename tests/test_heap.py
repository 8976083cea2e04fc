import re
import subprocess
import sys
from pathlib import Path

import pytest

SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")
PROGRAM = """
from tldcrawl.heap import use_huge_pages
words = [str(number) for number in range(1_000_000)]
use_huge_pages()
assert sum(map(int, words)) == 499_999_500_000
print(open("/proc/self/smaps_rollup").read())
"""


def test_a_heap_of_small_objects_moves_to_huge_pages_and_keeps_its_contents():
    if not SETTING.exists() or "[madvise]" not in SETTING.read_text():
        pytest.skip("this system gives no huge pages on request")
    if tuple(map(int, re.findall(r"\d+", Path("/proc/sys/kernel/osrelease").read_text())[:2])) < (6, 1):
        pytest.skip("needs Linux 6.1")
    memory = subprocess.run([sys.executable, "-c", PROGRAM], check=True, capture_output=True, text=True).stdout
    assert int(re.search(r"AnonHugePages:\s*(\d+)", memory)[1]) > 0
