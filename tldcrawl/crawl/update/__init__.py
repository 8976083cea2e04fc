"""Crawling again: rounds of `update` in one folder, and a recrawl into a new one with `--earlier`.

A round goes: `rounds` begins it; `learning` reads the log's new lines into the schedule; `planning` picks each site's
lists; `worker/kinds/news.py` compares what comes back, and follows a list while it shows news; `planning` picks the
rechecks; `rounds` ends it.
"""
