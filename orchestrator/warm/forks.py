"""Forks that never return into the warm process's code, and never leave processes behind."""

import ctypes
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

import psutil

CRASHED = 250

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def fork(work: Callable[[], int | None]) -> int:
    """Run `work` in a child, which exits with the code that it returns."""
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        return pid
    code: int | None = CRASHED
    try:
        code = work()
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        # Not sys.exit: Ansible's exit handlers would remove the temporary folder that all jobs share.
        os._exit(code or 0)


def adopt_orphans() -> None:
    """Ansible's workers have sessions of their own, so only ancestry ties them, and what they start, to a job."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    # Stopped first, so that none starts another or reacts to its child's death.
    stopped: set[psutil.Process] = set()
    while found := set(filter(_is_ours, psutil.Process().children(recursive=True))) - stopped:
        stopped |= found
        for process in found:
            with suppress(psutil.Error):
                process.suspend()
    killed = []
    for process in stopped:
        with suppress(psutil.Error):
            process.kill()
            killed.append(process)
    psutil.wait_procs([process for process in killed if _is_child(process)], timeout=5)


def _is_ours(process: psutil.Process) -> bool:
    """An SSH master may be carrying another job's task. It expires by itself, as it does after ansible-playbook."""
    try:
        title = " ".join(process.cmdline())
    except psutil.Error:
        return True
    return not (title.startswith("ssh: ") and "[mux]" in title)


def _is_child(process: psutil.Process) -> bool:
    try:
        return _prctl is not None or process.ppid() == os.getpid()
    except psutil.Error:
        return False
