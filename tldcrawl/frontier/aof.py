"""Repairing the append-only file of a crawl's own Redis after a power cut.

Redis itself drops a last command that is merely unfinished. It refuses a file in which writes that never reached the
disk have left zeros, and the wheel that we take the server from has no `redis-check-aof`.
"""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path

_COUNT = re.compile(rb"([*$])(\d{1,10})\r\n")


def cut_torn_tail(server_folder: Path) -> bool:
    """Cuts the newest log at its first command that is not whole. False if that changed nothing."""
    logs = [path for path in server_folder.glob("appendonlydir/*.incr.aof") if path.stat().st_size]
    if not logs:
        return False
    with max(logs, key=lambda path: int(path.name.split(".")[-3])).open("r+b") as stream:
        with mmap.mmap(stream.fileno(), 0) as log:
            end = 0
            while (following := _command_end(log, end)) is not None:
                end = following
            if end == len(log):
                return False
        stream.truncate(end)
        os.fsync(stream.fileno())
    return True


def _command_end(log: mmap.mmap, position: int) -> int | None:
    """A command is `*N` and N strings, each `$LENGTH` and its bytes, with CRLF after every part."""
    if not (command := _COUNT.match(log, position)) or command[1] != b"*":
        return None
    position = command.end()
    for _ in range(int(command[2])):
        if not (string := _COUNT.match(log, position)) or string[1] != b"$":
            return None
        position = string.end() + int(string[2]) + 2
        if log[position - 2 : position] != b"\r\n":
            return None
    return position
