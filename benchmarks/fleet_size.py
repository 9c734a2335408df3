"""How time and memory grow with the fleet."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import BIN, LOCAL, Timing, compare, project, scaled, timed
from benchmarks.peers import OURS, Work, race, sides
from benchmarks.processes import is_running, megabytes

HOSTS, SLOTS = (300, 3000), 20
READS_FACTS = {"assert": {"that": ["ansible_facts.python is defined", "hostvars.web0.ansible_facts.python is defined"]}}


def facts_module() -> str:
    """Answers with this machine's facts. `setup` itself would spend most of the run on the hosts' side."""
    with project({"web0": {}}, []) as folder:
        timed(
            [str(BIN / "ansible"), "web0", "-i", "hosts.yml", "-m", "setup", "-a", "gather_subset=!all", "-t", "."],
            folder,
        )
        facts = json.loads((folder / "web0").read_text())["ansible_facts"]
    return f"#!/bin/sh\ncat <<'END'\n{json.dumps({'ansible_facts': facts})}\nEND\n"


def work(count: int, module: str) -> Work:
    return Work(
        {f"web{n}": {} for n in range(count)},
        {"tasks": [READS_FACTS]},
        {"library/same_facts": module},
        {**LOCAL, "ansible_facts_modules": ["same_facts"]},
        earlier_plays=[{"hosts": "web", "gather_facts": True}],
    )


def with_peak_memory(command: Sequence[str], folder: Path) -> Timing:
    sizes = [0.0]

    def watch(pid: int) -> None:
        next_look = 0.0
        while is_running(pid):
            if time.monotonic() > next_look:
                sizes.append(megabytes(pid))
                next_look = time.monotonic() + 2
            time.sleep(0.05)

    return replace(timed(command, folder, watch=watch), more={"Peak MB": max(sizes)})


def run(rounds: int) -> None:
    """One play gathers facts. The next has 20 slots, and reads the host's facts and another's."""
    module, (few, many) = facts_module(), map(scaled, HOSTS)

    def one_round() -> dict[str, Timing]:
        return {
            f"{side}, {count} hosts": timing
            for count in (few, many)
            for side, timing in race(work(count, module), sides(SLOTS, ["serial"]), with_peak_memory).items()
        }

    compare(rounds, one_round, [(f"{side}, {many} hosts", f"{side}, {few} hosts") for side in (OURS, "serial")])
