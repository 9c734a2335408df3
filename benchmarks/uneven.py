"""The window against fixed batches, where some hosts are slow."""

import heapq
import random
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import ROLL, Timing, compare, scaled, timed
from benchmarks.peers import OURS, Work, against_ours, race, sides

HOSTS, SLOTS, TASKS, SECONDS = 100, 20, 3, 2
LONGEST_FIRST = "longest-first"


def sleepers(slower: int) -> Work:
    """Each task takes `slower` times as long on a random tenth of the hosts."""
    count, seconds = scaled(HOSTS), SECONDS * measure.SCALE
    slow = [set(random.sample(range(count), count // 10)) for _ in range(TASKS)]
    hosts = {f"web{n}": {"takes": [seconds * (slower if n in each else 1) for each in slow]} for n in range(count)}
    step = "sleep {{ takes[%d] }}; echo %d >> {{ playbook_dir }}/out/{{ inventory_hostname }}"
    return Work(hosts, {"tasks": [{"raw": step % (task, task)} for task in range(TASKS)]})


def ideal(durations: Iterable[float]) -> Timing:
    """The same order through the same slots, with no cost but the tasks' own."""
    free_at = [0.0] * scaled(SLOTS)
    for duration in durations:
        heapq.heapreplace(free_at, free_at[0] + duration)
    return Timing(max(free_at), 0)


def run(rounds: int) -> None:
    """100 hosts, 20 slots, three tasks of 2 s, each 10x slower on a random tenth of the hosts."""

    def one_round() -> dict[str, Timing]:
        work, again = sleepers(10), {}

        def and_again(command: Sequence[str], folder: Path) -> Timing:
            timing = timed(command, folder)
            if command == ROLL:
                # The first run has left the durations. The second one's files are those that are compared.
                shutil.rmtree(folder / "out")
                (folder / "out").mkdir()
                again[LONGEST_FIRST] = timed([*ROLL, "--order", LONGEST_FIRST], folder)
            return timing

        timings = race(work, sides(scaled(SLOTS)), and_again)
        durations = [sum(host["takes"]) for host in work.hosts.values()]
        ideals = {"ideal": ideal(durations), f"ideal, {LONGEST_FIRST}": ideal(sorted(durations, reverse=True))}
        return {**timings, **again, **ideals}

    ratios = [("serial", LONGEST_FIRST), (OURS, "ideal"), (LONGEST_FIRST, f"ideal, {LONGEST_FIRST}")]
    compare(rounds, one_round, [*against_ours(), *ratios])
