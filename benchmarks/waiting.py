"""What hosts cost while their tasks keep the controller waiting."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import Timing, compare, scaled, timed
from benchmarks.peers import Work, race, sides
from benchmarks.processes import cpu_seconds, is_running, megabytes

HOSTS, SECONDS = 200, 5
WAIT = "cd {{ playbook_dir }}; exec <gate; touch out/{{ inventory_hostname }}; read -r _ || true"


def held_at_gate(command: Sequence[str], folder: Path) -> Timing:
    hosts, figures = scaled(HOSTS), {}
    os.mkfifo(folder / "gate")

    def watch(pid: int) -> None:
        with open(folder / "gate", "r+b", buffering=0):
            while is_running(pid) and len(os.listdir(folder / "out")) < hosts:
                time.sleep(0.1)
            time.sleep(1)
            before = cpu_seconds(pid)
            time.sleep(SECONDS)
            figures["% of a core, waiting"] = 100 * (cpu_seconds(pid) - before) / SECONDS
            figures["MB a host"] = megabytes(pid) / hosts

    return replace(timed(command, folder, watch=watch), more=figures)


def run(rounds: int) -> None:
    """200 hosts in flight, each in a task that waits. Memory is the PSS of all processes."""
    work = Work({f"web{n}": {} for n in range(scaled(HOSTS))}, {"tasks": [{"raw": WAIT}]})
    among = sides(scaled(HOSTS), ["serial", "host_pinned, no serial"])
    compare(rounds, lambda: race(work, among, held_at_gate), [])
