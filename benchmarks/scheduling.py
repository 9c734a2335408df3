"""How the scheduler's own work grows with the fleet."""

import gc
import random
import time

from benchmarks.measure import Timing, compare, scaled
from orchestrator.scheduler.forecast import simulate
from orchestrator.scheduler.limits import Limits, Quota, Wave


def _timed(count: int) -> Timing:
    hosts = [f"web{n}" for n in range(count)]
    members: list[list[str]] = [[] for _ in range(count // 100)]
    for host in hosts:
        for group in random.sample(members, min(3, len(members))):
            group.append(host)
    quotas = tuple(Quota(str(n), max(1, len(group) // 20), frozenset(group)) for n, group in enumerate(members))
    limits = Limits(tuple(hosts), (Wave(count // 20),), quotas)
    durations = {host: random.uniform(1, 10) for host in hosts}
    gc.collect()
    began = time.perf_counter()
    assert not simulate(limits, durations).blocked
    return Timing(time.perf_counter() - began, 0)


def run(rounds: int) -> None:
    """A whole stage on an imagined clock. Each host is in three random quotas of 5%, and takes 1 to 10 seconds."""
    small, large = "10,000 hosts, 100 quotas", "100,000 hosts, 1,000 quotas"
    compare(rounds, lambda: {small: _timed(scaled(10_000)), large: _timed(scaled(100_000))}, [(large, small)])
