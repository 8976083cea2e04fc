"""What the files of a crawl folder say of a URL, which for one that was fetched is all there is to tell."""

from __future__ import annotations

from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

from tldcrawl.crawl.operate.url_status import UrlStatus, Verdict
from tldcrawl.folder.crawl_folder import CrawlFolder
from tldcrawl.folder.layout import COMMON_CRAWL
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.progress import counted, timestamp
from tldcrawl.records import Fetch, Kind, Outcome, WarcPlace
from tldcrawl.warc.open_files import OPEN


def answers_in(attempts: list[Fetch]) -> list[Fetch]:
    return [fetch for fetch in attempts if fetch.is_answer and fetch.kind != Kind.RENDER]


class Files:
    """Puts into words what a crawl folder has for a URL."""

    def __init__(self, crawl: CrawlFolder, takedowns: Takedowns) -> None:
        self.folder, self._crawl, self._takedowns = crawl.path, crawl, takedowns
        self.rows = crawl.rows

    def attempts(self, url: str) -> list[Fetch]:
        return [replace(fetch, referrer=self.shown(fetch.referrer)) for fetch in self._crawl.fetches(url)]

    def shown(self, referrer: str) -> str:
        """The empty string for a forgotten page, which the log and the frontier still name."""
        return "" if self._takedowns.covers(referrer) else referrer

    def answered(self, url: str, attempts: list[Fetch]) -> UrlStatus | None:
        if not (answers := answers_in(attempts)):
            return None
        fetch = answers[-1]
        if (newer := self._crawl.unlogged_document(url)) and newer.date > timestamp(fetch.ended):
            return self.ingested(url)
        when, details = timestamp(fetch.started), self._stored(fetch.warc)
        if 300 <= fetch.status < 400 and (target := self._crawl.redirect(url)) and target != url:
            summary = f"Redirected to {target} at {when}, with status {fetch.status}."
            return UrlStatus(url, Verdict.REDIRECTED, summary, details, redirect=target, warc=fetch.warc)
        if rendering := self._rendering(url, fetch, attempts):
            details += rendering
        elif fetch.kind in (Kind.REQUISITE, Kind.RESOURCE):
            source = next((row[0] for row in self.rows("needs", 1, url)), "a page")
            details.append(f"It is a {fetch.kind} that {source} needs, so it has no document.")
        elif fetch.document:
            details.append(
                f"Its text is document {fetch.document} in text/: language {fetch.language}, "
                f"{counted(fetch.new_words, 'word')} that the crawl had not seen, {counted(fetch.links, 'link')}."
            )
        elif fetch.kind == "page":
            details.append(
                "It has no document in text/, which holds only HTML pages with status 200 that no pipeline dropped."
            )
        phrase = next((f" {status.phrase}" for status in HTTPStatus if status == fetch.status), "")
        summary = f"Fetched at {when}: status {fetch.status}{phrase}, {counted(fetch.size_bytes, 'byte')}."
        if fetch.outcome == Outcome.UNSENT:
            how = "its sitemap says that it has not changed" if fetch.status == 304 else "it came in bulk"
            summary = f"Stored at {when} without a request of its own: {how}."
        details += [f"It was found on {fetch.referrer}."] if fetch.referrer else []
        return UrlStatus(url, Verdict.FETCHED, summary, details, warc=fetch.warc)

    def _rendering(self, url: str, fetch: Fetch, attempts: list[Fetch]) -> list[str]:
        """Nothing for a page that has text without its scripts."""
        if done := next((one for one in reversed(attempts) if one.kind == Kind.RENDER and one.warc), None):
            words = f"language {done.language}, {counted(done.new_words, 'word')} that the crawl had not seen"
            return [f"Rendered at {timestamp(done.started)}, as document {done.document} in text/: {words}."]
        if fetch.new_words or not any(row[2] == Kind.RENDER for row in self.rows("needs", 0, url)):
            return []
        return ["It has no text without its scripts, and has not been rendered yet. A crawl with --render does that."]

    def _stored(self, place: WarcPlace | None) -> list[str]:
        if place is None:
            return []
        path = self.folder / "warc" / place.file
        name = next((str(found) for found in (path, Path(f"{path}{OPEN}")) if found.exists()), place.file)
        return [f"Stored in {name} at offset {place.offset}, length {place.length}."]

    def ingested(self, url: str) -> UrlStatus | None:
        """Pages that came from another tool's archive are in no log."""
        if document := self._crawl.unlogged_document(url):
            text = f"Its text is document {document.id} in text/: language {document.language}."
            by = " by Common Crawl" if document.warc and document.warc.file.startswith(COMMON_CRAWL) else ""
            summary = f"Fetched{by} at {document.date}." if document.date else "Fetched."
            return UrlStatus(url, Verdict.FETCHED, summary, [*self._stored(document.warc), text], warc=document.warc)
        if target := self._crawl.redirect(url):
            return UrlStatus(url, Verdict.REDIRECTED, f"Redirected to {target}.", redirect=target)
        return None
