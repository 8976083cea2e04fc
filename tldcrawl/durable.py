"""Writing and locking files so that a crash leaves the old state or the new one."""

from __future__ import annotations

import errno
import fcntl
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from tldcrawl.errors import UserError

TEMPORARY = ".tmp"


def sync_file(descriptor: int) -> None:
    """Returns once the file's bytes would survive a power cut.

    On macOS `fsync` leaves them in the drive's cache, and only F_FULLFSYNC flushes that. Some file systems there, such
    as network ones, do not have it.
    """
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)  # noqa: TID251


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` when the block ends well."""
    while True:
        temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}{TEMPORARY}")
        try:
            with temporary.open("x+b") as stream:
                with suppress(OSError):  # exports may go to a file system without locks
                    fcntl.flock(stream, fcntl.LOCK_EX)
                if not is_still_at(stream, temporary):
                    continue  # `remove_abandoned` took it before we had the lock
                yield stream
                stream.flush()
                sync_file(stream.fileno())
                rename(temporary, path)
                return
        finally:
            temporary.unlink(missing_ok=True)


def remove_abandoned(folder: Path, recursive: bool = False) -> None:
    """Removes the temporary files that processes killed in `replacing` have left. A live process locks its own."""
    for path in folder.glob(f"{'**/' if recursive else ''}.*.{'[0-9a-f]' * 8}{TEMPORARY}"):
        with suppress(OSError), path.open("r+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object whose `version` this release can read."""
    try:
        row = orjson.loads(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise UserError(f"{path} is damaged: {error}. Mend it, or restore it from a copy.") from None
    if not isinstance(row, dict) or not isinstance(version := row.get("version", 1), int):
        raise UserError(f"{path} is damaged: it is not an object with a version number. Restore it from a copy.")
    if version > newest:
        raise UserError(f"{path} has format version {version}, and this tldcrawl reads up to {newest}. Upgrade it.")
    return row


def write_json(path: Path, row: dict[str, Any]) -> None:
    with replacing(path) as stream:
        stream.write(orjson.dumps(row, default=str, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def numbered(path: Path) -> Iterator[Path]:
    """`NAME.1`, `NAME.2` and so on: the names under which to keep what would otherwise be replaced."""
    return (path.with_name(f"{path.name}.{number}") for number in count(1))


def rename(old: Path, new: Path) -> None:
    old.replace(new)
    sync_folder(new.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def exclusive(lock: Path, wait: bool = True) -> Iterator[None]:
    """Holds a lock file. Without `wait`, raises BlockingIOError if another process holds it."""
    with lock.open("ab") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def holding(path: Path, content: bytes = b"") -> Iterator[None]:
    """A new file that is locked from its first moment, and removed when the block ends well.

    If `is_locked` finds it free, its process has died.
    """
    path.parent.mkdir(exist_ok=True)
    with (hidden := path.with_name(f".{path.name}")).open("xb", buffering=0) as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.write(content)
        rename(hidden, path)
        yield
        path.unlink(missing_ok=True)


@contextmanager
def rewriting(folder: Path) -> Iterator[None]:
    """Whoever replaces finished files holds this lock."""
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(folder / ".rewrite.lock", wait=False))
        except BlockingIOError:
            print(f"Waiting for another ingest, forget or repair of {folder} to end.", file=sys.stderr, flush=True)
            stack.enter_context(exclusive(folder / ".rewrite.lock"))
        yield


def is_still_at(stream: BinaryIO, path: Path) -> bool:
    """Whoever held the lock before may have renamed or removed the file."""
    try:
        return os.path.samestat(os.fstat(stream.fileno()), path.stat())
    except FileNotFoundError:
        return False


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False
