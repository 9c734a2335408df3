"""What the views cost: the live view's CPU time, and how long the quick commands take."""

import os
import resource
import time
from pathlib import Path

import pexpect
import psutil

from benchmarks.measure import ROLL, Timing, compare, environment, project, scaled, timed

HOSTS, SLOTS = 1000, 10
DRIVER = "Driver's CPU seconds"


def in_terminal(folder: Path, *options: str) -> Timing:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, before = time.perf_counter(), cpu()
    env = {**environment(folder), "TERM": "xterm"}
    terminal = pexpect.spawn(ROLL[0], [*ROLL[1:], *options], cwd=folder, env=env, dimensions=(24, 80))
    shown, driver = b"", psutil.Process(terminal.pid)
    # Not pexpect's own reading, which would reap the driver before its times are read.
    try:
        while data := os.read(terminal.child_fd, 1 << 16):
            shown += data
    except OSError:
        pass
    own = driver.cpu_times()
    if terminal.wait() or (b" in progress" in shown) == ("--quiet" in options):
        raise SystemExit(f"The roll failed, or showed the wrong view:\n{shown.decode()[-2000:]}")
    return Timing(time.perf_counter() - wall, cpu() - before, more={DRIVER: own.user + own.system})


def run(rounds: int) -> None:
    """1,000 hosts, 10 slots, one `debug` task, in an 80x24 terminal. Then the quick commands, after a roll of 20."""
    plays = [{"hosts": "web", "gather_facts": False, "serial": SLOTS, "tasks": [{"debug": {"msg": "nothing"}}]}]

    def roll(*options: str) -> Timing:
        with project({f"web{n}": {} for n in range(scaled(HOSTS))}, plays) as folder:
            return in_terminal(folder, *options)

    compare(rounds, lambda: {"live view": roll(), "--quiet": roll("--quiet")}, [("live view", "--quiet")])

    native = "ansible-playbook --version"
    commands = ["ansible-roll --help", "ansible-roll run --help", "ansible-roll status"]
    with project({f"web{n}": {} for n in range(20)}, plays) as folder:
        timed(ROLL, folder)
        compare(
            3 * rounds,
            lambda: {command: timed(command.split(), folder) for command in (*commands, native)},
            [(command, native) for command in commands],
        )
