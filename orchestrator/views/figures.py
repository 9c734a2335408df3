"""The numbers and shapes of a report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from orchestrator.events import HostFailed
from orchestrator.messages import Failure, Step
from orchestrator.scheduler.forecast import batch_seconds
from orchestrator.views.course import Fate, Gauge, StageCourse, Visit

_MOST_SLOW = 10
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


@dataclass(frozen=True)
class SlowTask:
    task: str
    where: str
    step: Step
    longest: float
    host: str
    median: float
    jobs: int


@dataclass(frozen=True)
class SerialEstimate:
    seconds: float
    rolled_seconds: float
    sizes: tuple[int, ...]
    is_own_serial: bool
    hosts: int


@dataclass(frozen=True)
class OutOverTime:
    gauge: Gauge
    peak: int
    top: float
    path: str
    """In a box of 1000 by 100."""

    def y(self, hosts: int) -> float:
        return round(100 - 100 * hosts / self.top, 2)


@dataclass(frozen=True)
class AlikeFailures:
    first: HostFailed
    failure: Failure
    hosts: list[str]


def by_slot(stage: StageCourse) -> list[list[Visit]]:
    slots: list[list[Visit]] = [[] for _ in range(stage.slots_used)]
    for visit in stage.visits:
        slots[visit.slot].append(visit)
    return slots


def ticks(seconds: float, most: int) -> list[float]:
    step = next((each for each in _TICK_SECONDS if seconds / each <= most), seconds / most)
    return [step * number for number in range(int(seconds * 0.95 / step) + 1)]


def typical_share(stage: StageCourse) -> float:
    """How much of the timeline's width a host takes."""
    return median([visit.seconds for visit in stage.visits] or [0]) / (stage.seconds or 1)


def slowest_hosts(stage: StageCourse) -> list[Visit]:
    return sorted(_worked(stage), key=lambda visit: -visit.seconds_without_pause)[:_MOST_SLOW]


def slowest_tasks(stage: StageCourse) -> list[SlowTask]:
    times = defaultdict(list)
    for done in stage.steps_done:
        for each in done.slowest_tasks:
            times[each.task, each.where, done.step].append((each.seconds, done.host))
    tasks = [SlowTask(*task, *max(own), median(seconds for seconds, _ in own), len(own)) for task, own in times.items()]
    return sorted(tasks, key=lambda task: -task.longest)[:_MOST_SLOW]


def serial_estimate(stage: StageCourse) -> SerialEstimate | None:
    """The same hosts with the same times, in batches that each wait for their slowest."""
    ended = {visit.host: visit for visit in _worked(stage) if visit.fate in (Fate.DONE, Fate.FAILED)}
    if stage.action == "restore" or not ended:
        return None
    started = stage.started
    seconds = [ended[host].seconds for host in started.play_order or started.hosts if host in ended]
    sizes = started.batches or (stage.slots_used,)
    rolled = max(visit.end for visit in ended.values()) - min(visit.start for visit in ended.values())
    return SerialEstimate(batch_seconds(seconds, sizes), rolled, sizes, bool(started.batches), len(seconds))


def out_over_time(stage: StageCourse) -> list[OutOverTime]:
    return [_chart(stage, gauge) for gauge in (stage.all_hosts, *stage.quotas)]


def alike_failures(events: Sequence[HostFailed]) -> list[AlikeFailures]:
    alike: dict[object, AlikeFailures] = {}
    for event in events:
        for failure in event.failures or (Failure(event.host, "Ansible gave no message."),):
            key = (event.step, event.balancer, event.will_retry, failure.told_of(event.host))
            alike.setdefault(key, AlikeFailures(event, failure, [])).hosts.append(event.host)
    return sorted(alike.values(), key=lambda each: each.first.will_retry)


def _worked(stage: StageCourse) -> list[Visit]:
    return [each for each in stage.visits if each.fate is not Fate.PUT_BACK and each.seconds_without_pause > 0]


def _chart(stage: StageCourse, gauge: Gauge) -> OutOverTime:
    peak = max((out for _, out in gauge.changes), default=0)
    top = max(peak, gauge.size or 0, 1) * 1.2
    path = ["M0 100"]
    for index, (moment, out) in enumerate(gauge.changes):
        x = round(1000 * (moment - stage.started.time) / (stage.seconds or 1), 1)
        then = gauge.changes[index + 1] if index + 1 < len(gauge.changes) else None
        # The moment between one host's return and the next one's start is too short to draw.
        if not (then and then[1] > out and (then[0] - moment) * 2000 < stage.seconds):
            path.append(f"H{x:g}V{100 - 100 * out / top:.2f}")
    return OutOverTime(gauge, peak, top, "".join([*path, "H1000V100"]))
