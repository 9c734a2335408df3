"""The window against fixed batches, where some hosts are slow."""

import heapq
import random
from collections.abc import Iterable

from benchmarks.measure import NATIVE, ROLL, Timing, compare, project, timed

HOSTS, SLOTS, TASKS, SECONDS = 100, 20, 3, 2


def uneven_hosts(count: int) -> dict[str, dict[str, list[int]]]:
    slow = [set(random.sample(range(count), count // 10)) for _ in range(TASKS)]
    return {f"web{n}": {"takes": [SECONDS * (10 if n in each else 1) for each in slow]} for n in range(count)}


def sleeps() -> list[dict[str, str]]:
    step = "sleep {{ takes[%d] }}; echo {{ inventory_hostname }} %d >> {{ playbook_dir }}/log"
    return [{"raw": step % (task, task)} for task in range(TASKS)]


def ideal(durations: Iterable[int]) -> float:
    """The same order through the same slots, with no cost but the tasks' own."""
    free_at = [0] * SLOTS
    for duration in durations:
        heapq.heapreplace(free_at, free_at[0] + duration)
    return max(free_at)


def run(rounds: int) -> None:
    """100 hosts, 20 slots, three tasks of 2 s, each 10x slower on a random tenth of the hosts."""

    def one_round() -> dict[str, Timing]:
        hosts = uneven_hosts(HOSTS)
        timings = {"ideal": Timing(ideal(sum(host["takes"]) for host in hosts.values()), 0)}
        for side, command in {"ansible-roll": ROLL, "serial": [*NATIVE, "--forks", str(SLOTS)]}.items():
            with project(
                hosts, [{"hosts": "web", "gather_facts": False, "serial": SLOTS, "tasks": sleeps()}]
            ) as folder:
                timings[side] = timed(command, folder)
                done = sorted((folder / "log").read_text().splitlines())
                assert done == sorted(f"{host} {task}" for host in hosts for task in range(TASKS))
        return timings

    compare(rounds, one_round, [("serial", "ansible-roll"), ("ansible-roll", "ideal")])
