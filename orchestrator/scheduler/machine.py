"""One rolled stage as a state machine: facts go in, commands come out."""

from dataclasses import dataclass

from orchestrator.messages import Outcome
from orchestrator.scheduler.cycle import Cycle, Hooks, RunJob
from orchestrator.scheduler.limits import Limits
from orchestrator.scheduler.window import Window


@dataclass(frozen=True)
class Ready:
    """The driver has carried out every command, and can start a host."""


@dataclass(frozen=True)
class JobEnded:
    job: RunJob
    outcome: Outcome


@dataclass(frozen=True)
class NotNeeded:
    """These hosts have nothing left to run, if they have not started."""

    hosts: tuple[str, ...]


@dataclass(frozen=True)
class StopAsked:
    pass


Fact = Ready | JobEnded | NotNeeded | StopAsked


@dataclass(frozen=True)
class StartHost:
    host: str


@dataclass(frozen=True)
class EndHost:
    cycle: Cycle


Command = StartHost | RunJob | EndHost


class Scheduler:
    def __init__(self, limits: Limits, hooks: Hooks) -> None:
        self.in_progress: dict[str, Cycle] = {}
        self.failed_too_often = False
        self._window = Window(limits)
        self._hooks = hooks
        self._stop_asked = False

    @property
    def finished(self) -> bool:
        return not self.in_progress

    def blocked(self) -> dict[str, list[str]]:
        """The hosts that have not started, by the limit that keeps them waiting."""
        return self._window.blocked()

    def handle(self, fact: Fact) -> list[Command]:
        match fact:
            case Ready():
                return self._start_next()
            case JobEnded(job, outcome):
                return self._job_ended(job, outcome)
            case NotNeeded(hosts):
                for host in hosts:
                    self._window.drop(host)
            case StopAsked():
                self._stop_asked = True
        return []

    def _job_ended(self, job: RunJob, outcome: Outcome) -> list[Command]:
        cycle = self.in_progress[job.host]
        commands: list[Command] = [*cycle.job_ended(job, outcome)]
        if outcome is not Outcome.OK:
            self.failed_too_often = True
        if cycle.over:
            del self.in_progress[job.host]
            self._window.release(job.host, in_service=cycle.in_service)
            commands.append(EndHost(cycle))
        return commands

    def _start_next(self) -> list[Command]:
        if self._stop_asked or self.failed_too_often or (host := self._window.admit()) is None:
            return []
        cycle = self.in_progress[host] = Cycle(host, self._hooks)
        return [StartHost(host), *cycle.begin()]
