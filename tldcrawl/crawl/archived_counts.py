"""The counters of pages from Common Crawl. They are apart from the live crawl's, which give its rates and forecast."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from tldcrawl.frontier.control import Control
from tldcrawl.progress import tracked

SAVING = "from Common Crawl"  # among the reasons why a page needed no request
PAGES = f"saved:{SAVING}"
BY_LANGUAGE = "archived language"  # the group of counters that divides the same pages


def count_archived(folder: Path) -> Counter[str]:
    """From the folder's files."""
    from tldcrawl.ingest.commoncrawl.archived import archived_documents  # slow to import, and `status` seldom needs it

    documents = tracked(archived_documents(folder), "Archived pages counted")
    return Counter(name for one in documents for name in (PAGES, f"{BY_LANGUAGE}:{one.language}"))


def recount_archived(folder: Path, control: Control) -> None:
    """Adding would count pages twice: after `forget`, or with another model, they come again in new slices."""
    counts, before = count_archived(folder), control.snapshot().counts
    counts.subtract({name: n for name, n in before.items() if name == PAGES or name.startswith(f"{BY_LANGUAGE}:")})
    control.add_counts(counts)
