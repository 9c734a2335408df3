"""Answers what running jobs ask for: turns, gates and prompts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from orchestrator.driver.inbox import Inbox
from orchestrator.driver.prompts import Prompts
from orchestrator.gate_messages import AtGate, PassedGate, Verdict
from orchestrator.jobs.local import Request
from orchestrator.messages import Job, NextBatch, Prompt, Step, TurnWanted
from orchestrator.scheduler.gates import Gates
from orchestrator.scheduler.turns import Turns


class Requests:
    def __init__(self, prompts: Prompts, inbox: Inbox) -> None:
        self.batch_refused = False
        self._prompts = prompts
        self._inbox = inbox
        self._turns: Turns[Request] = Turns()
        self._turns_of: defaultdict[int, set[Request]] = defaultdict(set)
        self._gates = Gates()
        self._at_gate: dict[str, Request] = {}

    def begin_stage(self) -> None:
        self._gates = Gates()

    def host_started(self, host: str) -> None:
        self._gates.host_started(host)

    def host_left_plays(self, host: str, *, failed: bool) -> None:
        self._at_gate.pop(host, None)
        self._deliver(self._gates.host_left(host, failed=failed))

    def handle(self, request: Request) -> None:
        host = request.job.host or ""
        match request.message:
            case TurnWanted() as turn:
                self._turns_of[request.job.id].add(request)
                # A restore puts capacity back, so it goes before a drain.
                _grant(self._turns.ask(request, turn, urgent=request.job.step is Step.RESTORE))
            case AtGate() as at:
                self._at_gate[host] = request
                self._deliver(self._gates.arrive(host, at))
            case PassedGate() as passed:
                request.answer(None)
                self._deliver(self._gates.passed(host, passed))
            case Prompt() as prompt:
                self._prompts.ask(prompt, request.answer)
            case NextBatch():
                self.batch_refused |= self._inbox.stop_asked
                request.answer(not self.batch_refused)

    def withdrawn(self, request: Request) -> None:
        self._turns_of.get(request.job.id, set()).discard(request)
        _grant(self._turns.leave(request))

    def job_ended(self, job: Job) -> None:
        for request in self._turns_of.pop(job.id, ()):
            _grant(self._turns.leave(request))

    def _deliver(self, verdicts: Mapping[str, Verdict]) -> None:
        for host, verdict in verdicts.items():
            self._at_gate.pop(host).answer(verdict)


def _grant(requests: Iterable[Request]) -> None:
    for request in requests:
        request.answer(None)
