"""Has a file read in the child process, and makes finished paragraphs of what it found."""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import orjson

from tldcrawl.records import Flag, Genre, Paragraph
from tldcrawl.text.cleaning import clean
from tldcrawl.text.documents.contents import Contents, Request
from tldcrawl.text.documents.garbled import garbled_paragraphs
from tldcrawl.text.documents.hyphens import joined
from tldcrawl.text.documents.titles import title_of

_MOST_GARBLED = 0.5  # of a file's characters. Up to this, only the paragraphs are flagged


@dataclass(frozen=True, slots=True)
class FileText:
    """The text and metadata of a PDF or an office file."""

    title: str
    paragraphs: list[Paragraph]
    flags: frozenset[Flag]
    created: str  # as the file writes it
    genre: Genre


class ReaderProcess:
    """The child process. It starts with the first file, and again after a file that has ended it."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self.close)

    def read(self, body: bytes, request: Request) -> Contents:
        with self._lock:
            try:
                answer = self._ask(body, request)
            except BaseException:  # after Ctrl-C, the next request would get this one's answer
                self.close()
                raise
        if isinstance(found := orjson.loads(answer), str):
            raise ValueError(f"the file cannot be read: {found}")
        return Contents(**found)

    def kill(self) -> None:
        """Makes a `read` on another thread fail at once."""
        if child := self._child:
            child.kill()

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(BrokenPipeError), child:
                child.kill()
            child.wait()

    def _ask(self, body: bytes, request: Request) -> bytes:
        if self._child is None or self._child.poll() is not None:
            self.close()
            self._child = _start()
        child = self._child
        assert child.stdin
        assert child.stdout
        with suppress(BrokenPipeError):
            child.stdin.writelines([orjson.dumps([len(body), request]), b"\n", body])
            child.stdin.flush()
        if not (answer := child.stdout.readline()).endswith(b"\n"):
            raise ValueError(f"the reader crashed or passed a limit, and ended with status {child.wait()}")
        return bytes(answer)


def reader_process() -> ReaderProcess:
    """This process's own, also after a fork."""
    return _reader_of(os.getpid())


@cache
def _reader_of(_process: int) -> ReaderProcess:
    return ReaderProcess()


def _start() -> subprocess.Popen[bytes]:
    one_thread = {"OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}  # for NumPy and Tesseract
    spare_heap = {"MALLOC_TOP_PAD_": str(16 << 20)}  # or glibc returns each page's memory, and asks for it again
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}  # Scrapyd runs us from an egg
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | one_thread | spare_heap | path,
        start_new_session=True,  # Ctrl-C lets a worker finish its pages, so it must not end the child
    )


def read_document(body: bytes, request: Request) -> FileText:
    """Raises ValueError for a file that is damaged, locked or past a limit."""
    contents = reader_process().read(body, request)
    texts = [*dict.fromkeys(joined(contents.paragraphs))]
    garbled = garbled_paragraphs(texts) if request.format == "PDF" else set()
    flags = set(map(Flag, contents.flags))
    if sum(map(len, garbled)) > _MOST_GARBLED * sum(map(len, texts)):
        if request.ocr and not request.distrusts_fonts:
            return read_document(body, replace(request, distrusts_fonts=True))
        flags.add(Flag.GARBLED)
    cleaned = {clean(text): (Flag.GARBLED,) * (text in garbled) for text in texts}
    return FileText(
        title_of(contents.title, "" if Flag.GARBLED in flags else contents.heading),
        [Paragraph(text, flags=own) for text, own in cleaned.items() if text],
        frozenset(flags),
        contents.created,
        Genre.SLIDES if contents.is_slides else Genre.DOCUMENT,
    )
