"""Runs the real scheduler on an imagined clock."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from typing import TypeVar

from orchestrator.messages import Outcome
from orchestrator.scheduler.commands import Fact, JobEnded, Pause, PauseOver, Ready, RunJob
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits, Wave
from orchestrator.scheduler.machine import Scheduler
from orchestrator.scheduler.standing import Standing
from orchestrator.scheduler.window import SLOTS

T = TypeVar("T")


@dataclass(frozen=True)
class Simulation:
    seconds: float
    peak: int
    blocked: Mapping[str, list[str]]


def simulate(limits: Limits, durations: Mapping[str, float]) -> Simulation:
    """A stage in which every host succeeds."""
    standings = {host: Standing(broken=True) for host in limits.already_out & durations.keys()}
    scheduler = Scheduler(limits, Hooks(), standings)
    now, peak = 0.0, 0
    due: list[tuple[float, int, Fact]] = []
    order = itertools.count()

    def feed(fact: Fact) -> bool:
        commands = scheduler.handle(fact)
        for command in commands:
            if isinstance(command, RunJob):
                seconds = durations[command.host] if command.in_cycle else 0
                heappush(due, (now + seconds, next(order), JobEnded(command, Outcome.OK)))
            elif isinstance(command, Pause):
                heappush(due, (now + command.seconds, next(order), PauseOver(command.host)))
        return bool(commands)

    ready = Ready()
    while True:
        while feed(ready):
            pass
        peak = max(peak, len(scheduler.in_progress))
        if scheduler.finished:
            return Simulation(now, peak, scheduler.blocked())
        now, _, fact = heappop(due)
        feed(fact)


def batches(items: Sequence[T], sizes: Sequence[int]) -> Iterator[Sequence[T]]:
    """As `serial` makes them. The last size repeats."""
    start = 0
    for size in itertools.chain(sizes, itertools.repeat(sizes[-1])):
        if start >= len(items):
            return
        yield items[start : start + size]
        start += size


def batch_seconds(durations: Sequence[float], sizes: Sequence[int]) -> float:
    """Each batch is as long as its slowest host."""
    return sum(map(max, batches(durations, sizes)))


def bottleneck(limits: Limits, durations: Mapping[str, float], seconds: float) -> str:
    """The limit that holds the stage up most, given that it takes `seconds`."""

    def work(hosts: Iterable[str]) -> float:
        return sum(durations[host] + limits.pauses.get(host, 0) for host in hosts if host in durations)

    # No limit can be passed in less than its hosts' work over its places: 18 hosts of 60 s through 5 take 216 s.
    floors = {
        quota.label: work(quota.hosts) / max(1, quota.size - len(quota.hosts & limits.already_out - durations.keys()))
        for quota in limits.quotas
    }
    floors[SLOTS] = work(limits.hosts) / limits.waves[-1].slots
    tightest = max(floors, key=floors.__getitem__)
    lifted = {
        "; ".join(rule.label for rule in limits.one_at_a_time): replace(limits, one_at_a_time=()),
        "; ".join(rule.label for rule in limits.after): replace(limits, after=()),
    }
    gains = {label: seconds - simulate(freer, durations).seconds for label, freer in lifted.items() if label}
    if gains:
        wider = replace(
            limits,
            quotas=tuple(quota for quota in limits.quotas if quota.label != tightest),
            waves=(Wave(len(limits.hosts)),) if tightest == SLOTS else limits.waves,
        )
        gains = {tightest: seconds - simulate(wider, durations).seconds, **gains}
    return max(gains, key=gains.__getitem__, default=tightest)
