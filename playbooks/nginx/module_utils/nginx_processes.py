"""nginx's master and workers, as Linux shows them in /proc."""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    parent: int
    # With the start time, since a process id is used again.
    identity: str
    title: bytes


def process(pid: int | str) -> Process | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
        title = Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return None
    # A process that has ended but is not yet reaped has no title.
    return Process(int(fields[1]), f"{pid}@{int(fields[19])}", title) if title else None


def is_master(pid: str) -> bool:
    found = process(pid) if pid.isdigit() else None
    return found is not None and found.title.startswith(b"nginx: master")


def started_with(master: int) -> str | None:
    """The path after `-c` in the master's title, up to any space. A long title is cut short."""
    found = process(master)
    named = found and re.search(rb" -c ?(/[^ \0]*)", found.title)
    return os.fsdecode(named[1]) if named else None


def is_running(identity: str) -> bool:
    found = process(identity.partition("@")[0])
    return found is not None and found.identity == identity


def workers(master: int) -> dict[str, bool]:
    """Each worker's identity, and whether it still accepts connections."""
    everyone = (process(name) for name in os.listdir("/proc") if name.isdigit())
    return {
        child.identity: b"shutting down" not in child.title
        for child in everyone
        if child and child.parent == master and not child.title.startswith(b"nginx: cache")
    }


def within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def reload(master: int, timeout: float) -> list[str] | None:
    """Returns the workers from before, or None if new ones did not take over. The signal alone proves nothing."""
    before = workers(master)
    os.kill(master, signal.SIGHUP)

    def taken_over() -> bool:
        accepting = {worker for worker, accepts in workers(master).items() if accepts}
        return bool(accepting) and accepting.isdisjoint(before)

    return sorted(before) if within(timeout, taken_over) else None
