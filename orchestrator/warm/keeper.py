"""Stands over one job, and ends all of its processes if the job, its launcher or the driver goes."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from orchestrator.channel import Channel
from orchestrator.messages import Hello, Job, Outcome
from orchestrator.warm.forks import CRASHED, adopt_orphans, end_descendants, fork
from orchestrator.warm.job import JobRun, Setting
from orchestrator.warm.link import Link

_EXIT_CODES = {Outcome.OK: 0, Outcome.FAILED: 2, Outcome.UNREACHABLE: 4}


def keep(setting: Setting, launcher: socket.socket) -> None:
    _, descriptors, _, _ = socket.recv_fds(launcher, 1, 2)
    job_id, *limit = _arguments(launcher)
    for number, descriptor in enumerate(descriptors, 1):
        os.dup2(descriptor, number)
        os.close(descriptor)
    link = Link(setting.folder, int(job_id))
    driver, job = link.open(Hello())
    adopt_orphans()
    lifeline, our_end = os.pipe()

    def work() -> int:
        launcher.close()
        os.close(our_end)
        threading.Thread(target=_end_with_keeper, args=(lifeline,), daemon=True).start()
        return _run(setting, job, limit[1] if limit else None, link, driver)

    code = _watch(fork(work), [launcher, driver])
    if code not in _EXIT_CODES.values():
        end_descendants()
    driver.hang_up()
    with suppress(OSError):
        launcher.send(b"%d\n" % (code % 256))


def _arguments(launcher: socket.socket) -> list[str]:
    message = b""
    while not message.endswith(b"\0\0"):
        if not (more := launcher.recv(1 << 16)):
            raise EOFError
        message += more
    return message.decode().split("\0")[:-2]


def _run(setting: Setting, job: Job, host: str | None, link: Link, driver: Channel) -> int:
    # A native job's output is shown as it comes.
    sys.stdout.reconfigure(line_buffering=host is None)  # type: ignore[union-attr]
    result = JobRun(setting, job, host, link).run()
    if result.error:
        # Tasks may still be running, and must not land after the host's restore.
        end_descendants()
    driver.send(result)
    if result.died:
        return CRASHED
    for worker in multiprocessing.active_children():
        worker.join(1)
    return _EXIT_CODES[result.outcome]


def _watch(job: int, cancellers: Sequence[Any]) -> int:
    """The job's exit code. Anything to read from a canceller, or its going, cancels the job."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    while True:
        # Adopted orphans too: a task that waits for a service to stop would see its zombie for ever.
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == job:
                return os.waitstatus_to_exitcode(ended[1])
        if wait([woken, *cancellers]) != [woken] or signal.SIGTERM in os.read(woken, 4096):
            return CRASHED


def _end_with_keeper(lifeline: int) -> None:
    os.read(lifeline, 1)
    end_descendants()
    os._exit(CRASHED)
