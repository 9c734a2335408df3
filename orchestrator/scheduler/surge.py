"""Standby hosts: in service for the stage, and out again after it.

A standby counts in its quotas like any host, so putting it in makes room and taking it out needs room.
"""

from collections.abc import Mapping

from orchestrator.messages import Step
from orchestrator.scheduler.commands import Command, JobEnded, MoveStandby, Record
from orchestrator.scheduler.hook_run import HookRun, Hooks
from orchestrator.scheduler.standing import Standing
from orchestrator.scheduler.window import Window


class Surge:
    def __init__(
        self, out_on: Mapping[str, frozenset[str]], standings: dict[str, Standing], hooks: Hooks, window: Window
    ) -> None:
        """`out_on` has the places where each standby is out when it is not needed."""
        self._out_on = out_on
        self._standings = standings
        self._hooks = hooks
        self._window = window
        self._to_put_in = list(out_on)
        self._in_service: list[str] = []
        self._unused: list[str] = []
        self._running: dict[str, HookRun] = {}

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def put_in_next(self) -> list[Command]:
        if not self._to_put_in:
            return []
        host = self._to_put_in.pop(0)
        return [self._record(host, surged_on=self._out_on[host]), *self._run(host, Step.RESTORE)]

    def take_out_next(self) -> list[Command]:
        for host in self._in_service:
            if self._window.can_spare(host):
                self._in_service.remove(host)
                self._window.count_out(host)
                return self._run(host, Step.DRAIN)
        return []

    def let_roll(self) -> bool:
        """A standby that the play includes is upgraded last, while it is out. Returns whether there is one."""
        unused, self._unused = self._unused, []
        for host in unused:
            self._window.let_in(host, partly_out=self._out_on[host] != self._hooks.places)
        return bool(unused)

    def job_ended(self, ended: JobEnded) -> list[Command]:
        host = ended.job.host
        if not self._running[host].is_over_with(ended):
            return []
        run = self._running.pop(host)
        if run.step is Step.DRAIN:
            self._unused += [] if run.failed else [host]
            return [] if run.failed else [self._record(host, surged_on=frozenset()), MoveStandby(host, False)]
        if run.failed:
            return self._run(host, Step.DRAIN)
        self._in_service.append(host)
        self._window.count_in(host)
        return [MoveStandby(host, True)]

    def _run(self, host: str, step: Step) -> list[Command]:
        run = self._running[host] = HookRun(host, step, self._out_on[host], in_cycle=False)
        return [*run.jobs]

    def _record(self, host: str, surged_on: frozenset[str]) -> Record:
        self._standings[host] = Standing(found_out=self._out_on[host], surged_on=surged_on)
        return Record(host, self._standings[host])
