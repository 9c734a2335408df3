"""Answers what running jobs ask for: turns, gates and prompts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from orchestrator.driver.prompts import Prompts
from orchestrator.driver.timeouts import Timeouts
from orchestrator.gate_messages import AtGate, PassedGate, Verdict
from orchestrator.jobs.local import Request
from orchestrator.messages import HandlersPending, Job, Prompt, Step, TurnWanted
from orchestrator.plain import from_plain, to_plain
from orchestrator.scheduler.gates import Gates
from orchestrator.scheduler.turns import Turns
from orchestrator.store.journal import Journal
from orchestrator.store.records import Kind


class Requests:
    def __init__(self, prompts: Prompts, timeouts: Timeouts, journal: Journal) -> None:
        self._prompts = prompts
        self._timeouts = timeouts
        self._journal = journal
        self._turns: Turns[Request] = Turns()
        self._turns_of: defaultdict[int, set[Request]] = defaultdict(set)
        self._gates = Gates()
        self._at_gate: dict[str, Request] = {}
        self._unanswered: set[Request] = set()

    def begin_stage(self, earlier: Iterable[Any] = ()) -> None:
        """`earlier` is what the journal has on the stage's gates, so that no task for all hosts runs again."""
        self._gates = Gates()
        hosts: dict[str, None] = {}
        for what, host, detail in earlier:
            hosts[host] = None
            if what == "started":
                self._gates.host_started(host)
            elif what == "left":
                self._gates.host_left(host, failed=detail)
            else:
                self._gates.passed(host, from_plain(PassedGate, detail))
        for host in hosts:
            self._gates.host_left(host, failed=True)

    def host_started(self, host: str) -> None:
        self._journal.add(Kind.GATE, ("started", host, None))
        self._gates.host_started(host)

    def host_left_plays(self, host: str, *, failed: bool) -> None:
        self._journal.add(Kind.GATE, ("left", host, failed))
        self._at_gate.pop(host, None)
        self._deliver(self._gates.host_left(host, failed=failed))

    def handle(self, request: Request) -> None:
        host = request.job.host or ""
        self._unanswered.add(request)
        self._timeouts.hold(request.job)
        match request.message:
            case TurnWanted() as turn:
                self._turns_of[request.job.id].add(request)
                # A restore puts capacity back, so it goes before a drain.
                self._grant(self._turns.ask(request, turn, urgent=request.job.step is Step.RESTORE))
            case AtGate() as at:
                self._at_gate[host] = request
                self._deliver(self._gates.arrive(host, at))
            case PassedGate() as passed:
                self._journal.add_sealed(Kind.GATE, ("passed", host, to_plain(passed)))
                self._journal.commit()
                self._answer(request, None)
                self._deliver(self._gates.passed(host, passed))
            case HandlersPending(notified, handlers):
                self._journal.set_handlers(notified, handlers)
                self._journal.commit()
                self._answer(request, None)
            case Prompt() as prompt:
                self._prompts.ask(prompt, partial(self._answer, request))

    def withdrawn(self, request: Request) -> None:
        self._stop_waiting(request)
        self._turns_of.get(request.job.id, set()).discard(request)
        self._grant(self._turns.leave(request))

    def job_ended(self, job: Job) -> None:
        for request in self._turns_of.pop(job.id, ()):
            self._grant(self._turns.leave(request))

    def _deliver(self, verdicts: Mapping[str, Verdict]) -> None:
        for host, verdict in verdicts.items():
            self._answer(self._at_gate.pop(host), verdict)

    def _grant(self, requests: Iterable[Request]) -> None:
        for request in requests:
            self._answer(request, None)

    def _answer(self, request: Request, reply: object) -> None:
        self._stop_waiting(request)
        request.answer(reply)

    def _stop_waiting(self, request: Request) -> None:
        if request in self._unanswered:
            self._unanswered.remove(request)
            self._timeouts.go_on(request.job)
