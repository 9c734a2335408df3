"""The course of a run, built from its events. The live view and the report both read it."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from heapq import heappop, heappush

from orchestrator import events as e
from orchestrator.messages import Step

PAUSE = "pause"


class Fate(StrEnum):
    IN_PROGRESS = "in progress"
    DONE = "done"
    FAILED = "failed"
    PUT_BACK = "put back"
    INTERRUPTED = "interrupted"


@dataclass
class Phase:
    """A step, on all balancers together, or the pause."""

    name: str
    start: float
    end: float
    attempt: int = 1
    failed: bool = False


@dataclass
class Visit:
    """A host's time in a slot."""

    host: str
    slot: int
    start: float
    end: float
    phases: list[Phase] = field(default_factory=list)
    fate: Fate = Fate.IN_PROGRESS
    task: str = ""
    pause_ends: float | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def seconds_without_pause(self) -> float:
        return self.seconds - sum(phase.end - phase.start for phase in self.phases if phase.name == PAUSE)


@dataclass
class Gauge:
    """How many hosts of a quota are out of service."""

    label: str
    size: int | None
    waiting: int = 0
    out: int = 0
    changes: list[tuple[float, int]] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The label without its arithmetic."""
        return self.label.rpartition(": ")[0] or self.label


class StageCourse:
    """A stage, or the part of one that a single `run`, `resume` or `restore` went through."""

    def __init__(self, started: e.StageStarted, action: str) -> None:
        self.started = started
        self.action = action
        self.end = started.time
        self.visits: list[Visit] = []
        self.in_slots: dict[str, Visit] = {}
        self.waiting = dict.fromkeys(started.hosts)
        self.done: set[str] = set()
        self.failed: dict[str, e.HostFailed] = {}
        self.failures: list[e.HostFailed] = []
        """Also those that were tried again."""
        self.steps_done: list[e.StepDone] = []
        self.reasons: dict[str, tuple[str, ...]] = {}
        self.stopping = False
        self.native_task = ""
        self.slots_used = 0
        self.all_hosts = Gauge("all hosts", None)
        self.quotas = [Gauge(quota.label, quota.size) for quota in started.quotas]
        self._gauges: defaultdict[str, list[Gauge]] = defaultdict(lambda: [self.all_hosts])
        self._free_slots: list[int] = []
        self._out: set[str] = set()
        for quota, gauge in zip(started.quotas, self.quotas, strict=True):
            for host in quota.hosts:
                self._gauges[host].append(gauge)
        for host in started.hosts:
            self._count_waiting(host, 1)
        for host in started.out:
            self._set_out(host, True)

    @property
    def seconds(self) -> float:
        return self.end - self.started.time

    def gauges_of(self, host: str) -> list[Gauge]:
        return self._gauges[host]

    def take(self, event: e.Event) -> None:
        # The clock can be set back during a run.
        self.end = max(self.end, event.time)
        match event:
            case e.TaskRunning(None, task):
                self.native_task = task
            case e.TaskRunning(str(host), task) if host in self.in_slots:
                self.in_slots[host].task = task
            case e.HostsWaiting(reasons, stopping):
                self.reasons, self.stopping = dict(reasons), stopping
            case e.HostStarted(host):
                self._enter(host)
            case e.StepStarted(host, step, _, attempt) if host in self.in_slots:
                self._begin_phase(self.in_slots[host], step, attempt)
            case e.StepDone():
                self.steps_done.append(event)
            case e.HostFailed():
                self._fail(event)
            case e.HostFoundOut(host):
                self._set_out(host, True)
            case e.StandbyMoved(host, in_service):
                self._set_out(host, not in_service)
            case e.HostDone(host) if host in self.in_slots:
                self.done.add(host)
                self.failed.pop(host, None)
            case e.HostPausing(host, seconds):
                # A pause that began before a resume has no start in this part.
                visit = self.in_slots.get(host) or self._enter(host)
                self._begin_phase(visit, PAUSE, 1)
                visit.pause_ends = self.end + seconds
            case e.HostPutBack(host) if host in self.in_slots:
                self._leave(host, Fate.PUT_BACK)
                self._set_out(host, False)
                self.waiting[host] = None
                self._count_waiting(host, 1)
            case e.HostEnded(host, in_service) if host in self.in_slots:
                self._leave(host, Fate.FAILED if host in self.failed else Fate.DONE)
                self._set_out(host, not in_service)

    def close(self, fate: Fate, moment: float = 0) -> None:
        """For the hosts that are still in their slots."""
        self.end = max(self.end, moment)
        for host in list(self.in_slots):
            self._leave(host, Fate.DONE if host in self.done else fate)

    def _enter(self, host: str) -> Visit:
        slot = heappop(self._free_slots) if self._free_slots else self.slots_used
        self.slots_used = max(self.slots_used, slot + 1)
        visit = self.in_slots[host] = Visit(host, slot, self.end, self.end)
        self.visits.append(visit)
        if host in self.waiting:
            del self.waiting[host]
            self._count_waiting(host, -1)
        self._set_out(host, True)
        return visit

    def _leave(self, host: str, fate: Fate) -> None:
        visit = self.in_slots.pop(host)
        visit.end, visit.fate = self.end, fate
        if visit.phases:
            visit.phases[-1].end = self.end
        heappush(self._free_slots, visit.slot)

    def _begin_phase(self, visit: Visit, name: str, attempt: int) -> None:
        if visit.phases:
            last = visit.phases[-1]
            if (last.name, last.attempt) == (name, attempt):
                return
            last.end = self.end
        visit.phases.append(Phase(name, self.end, self.end, attempt))
        visit.task = ""

    def _fail(self, event: e.HostFailed) -> None:
        self.failures.append(event)
        visit = self.in_slots.get(event.host)
        if visit and visit.phases:
            visit.phases[-1].failed = True
        if not visit and event.step is Step.PROBE:
            self._set_out(event.host, True)
        elif not event.will_retry:
            self.failed.setdefault(event.host, event)

    def _count_waiting(self, host: str, change: int) -> None:
        for gauge in self._gauges[host]:
            gauge.waiting += change

    def _set_out(self, host: str, is_out: bool) -> None:
        if is_out != (host in self._out):
            (self._out.add if is_out else self._out.remove)(host)
            for gauge in self._gauges[host]:
                gauge.out += 1 if is_out else -1
                gauge.changes.append((self.end, gauge.out))


class Course:
    def __init__(self) -> None:
        self.stages: list[StageCourse] = []
        self.current: StageCourse | None = None
        self.notices: list[e.Notice] = []
        self._action = "run"

    def take(self, event: e.Event) -> None:
        match event:
            case e.RunStarted(_, action):
                # A part that has no end was killed, at some time after its last event.
                self.close(Fate.INTERRUPTED)
                self._action = action
            case e.RunEnded():
                self.close(Fate.INTERRUPTED, event.time)
            case e.StageStarted():
                self.close(Fate.INTERRUPTED, event.time)
                self.current = StageCourse(event, self._action)
                self.stages.append(self.current)
            case e.Notice():
                self.notices.append(event)
            case _ if self.current:
                self.current.take(event)

    def close(self, fate: Fate, moment: float = 0) -> None:
        if self.current:
            self.current.close(fate, moment)
        self.current = None
