"""Looks at a running command and everything that it has started."""

from collections.abc import Callable
from contextlib import suppress

import psutil


def is_running(pid: int) -> bool:
    return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def megabytes(pid: int) -> float:
    """PSS, which divides a shared page among those that share it. Linux only."""
    return _total(pid, lambda process: process.memory_full_info().pss) / 1e6


def cpu_seconds(pid: int) -> float:
    return _total(pid, lambda process: sum(process.cpu_times()[:2]))


def _total(pid: int, figure: Callable[[psutil.Process], float]) -> float:
    root, total = psutil.Process(pid), 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.Error):
            total += figure(process)
    return total
