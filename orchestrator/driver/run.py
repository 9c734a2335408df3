"""A whole run: its stages in order, with a barrier between them."""

from orchestrator.driver.loop import WARM_DIED, Loop
from orchestrator.driver.native import run_native
from orchestrator.driver.prompts import NO_TERMINAL
from orchestrator.driver.rolled import RolledStage
from orchestrator.driver.tally import Tally
from orchestrator.errors import RollError, count_of, listed, some_of
from orchestrator.events import StageStarted
from orchestrator.findings import Spot
from orchestrator.jobs.warm_process import WarmProcessDied
from orchestrator.messages import Rolling
from orchestrator.outline import Fleet, Play
from orchestrator.policy.options import Options
from orchestrator.policy.refusals import hosts_without_hook, rolled_hosts
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import is_one_batch
from orchestrator.policy.stages import plan_stages
from orchestrator.result import ExitCode, Result
from orchestrator.scheduler.cycle import Hooks
from orchestrator.scheduler.limits import Limits


class Run:
    def __init__(self, options: Options, loop: Loop, *, can_prompt: bool) -> None:
        self._options = options
        self._loop = loop
        self._can_prompt = can_prompt
        self._tally = Tally()
        self._plays: list[Play] = []
        self._fleet = Fleet({})
        self._past: list[Stage] = []
        self._coming: list[Stage] = []
        self._playbook: int | None = None

    def execute(self) -> Result:
        try:
            self._load_and_run()
        except WarmProcessDied:
            self._loop.relay_warm_output()
            if not self._loop.inbox.stop_asked:
                self._tally.end_early(ExitCode.FAILED if self._past else ExitCode.REFUSED, WARM_DIED)
        except RollError as error:
            if not self._loop.inbox.stop_asked:
                self._tally.end_early(ExitCode.REFUSED, str(error))
                error.result = self._result() if self._past else None
                raise
        if self._loop.inbox.stop_asked and (self._coming or not self._past):
            self._tally.end_early(ExitCode.STOPPED, "Stopped before every play had run.")
        return self._result()

    def _load_and_run(self) -> None:
        loaded = self._loop.warm.loaded()
        self._loop.verbose = loaded.verbose
        self._loop.relay_warm_output()
        if loaded.listed_only:
            return
        survey = self._loop.warm.survey()
        self._plays = list(survey.plays)
        self._plan()
        self._check_prompts(survey.prompts)
        try:
            while self._coming and not self._loop.inbox.stop_asked and self._run_next_stage():
                pass
        finally:
            self._end_playbook()

    def _plan(self) -> None:
        self._fleet = self._loop.warm.fleet()
        self._coming = plan_stages(self._plays, self._options, self._fleet, self._past, self._tally.lost)

    def _check_prompts(self, prompts: tuple[Spot, ...]) -> None:
        if prompts and not self._can_prompt:
            raise RollError(
                f"The playbook asks questions, and nobody is there to answer:\n{listed(prompts)}\n"
                f"{NO_TERMINAL}. Or answer a variable with -e, and skip a pause with its condition or tags."
            )

    def _run_next_stage(self) -> bool:
        """Returns whether later plays may run."""
        if not self._enter_playbook(self._coming[0].plays[0].playbook):
            return False
        # What a play resolves to can change the stages, so they are planned again.
        stage = self._coming[0]
        for play in stage.plays:
            may_roll = stage.rolled or bool(stage.hazards)
            self._plays[play.number - 1] = self._loop.warm.begin_play(play, may_roll=may_roll)
        self._plan()
        self._loop.relay_warm_output()
        self._tally.begin_stage()
        stage = self._coming[0]
        self._announce(stage)
        self._past.append(self._coming.pop(0))
        if stage.limits:
            return self._roll(stage, stage.limits)
        return not stage.hosts or run_native(stage, self._loop, self._tally)

    def _roll(self, stage: Stage, limits: Limits) -> bool:
        rolling = Rolling(
            one_batch=frozenset(play.number for play in stage.plays if is_one_batch(play)),
            hazards_accepted=stage.named,
            rolled_hosts=rolled_hosts([*self._past, *self._coming]),
            balancers=self._fleet.balancers,
        )
        for step, hook in self._options.hooks.items():
            if without := hosts_without_hook(step, limits.hosts, rolling.rolled_hosts, self._fleet):
                self._loop.observer.notice(f"{hook.source} has no play for {some_of(without)}.")
        self._loop.warm.begin_stage(rolling)
        hooks = Hooks(frozenset(self._options.hooks), self._fleet.balancers)
        return RolledStage(stage, limits, hooks, self._loop, self._tally).run()

    def _announce(self, stage: Stage) -> None:
        if stage.limits:
            hosts = stage.limits.hosts
            summary = f"{stage} rolls {count_of(len(hosts), 'host')}; {stage.limits.describe()}"
        else:
            hosts = stage.hosts
            summary = f"{stage} runs natively on {count_of(len(hosts), 'host')}: {stage.reason}"
        self._loop.observer.tell(StageStarted(stage.numbers, stage.rolled, hosts, summary))
        for spot in stage.hazards:
            self._loop.observer.notice(f"Hazard{', accepted' if stage.named else ''}: {spot}")
        if stage.rolled and not stage.named:
            for spot in (spot for play in stage.plays for spot in play.findings.unresolved_includes):
                self._loop.observer.notice(f"Not checked for hazards: {spot}")

    def _enter_playbook(self, index: int) -> bool:
        if index != self._playbook:
            self._end_playbook()
            # Ansible does not begin another playbook after one in which a host was lost.
            if self._tally.failed or self._tally.unreachable or self._tally.failed_in_hooks:
                return False
            self._loop.warm.begin_playbook(index)
            self._playbook = index
        return True

    def _end_playbook(self) -> None:
        index, self._playbook = self._playbook, None
        if index is not None and not self._loop.cut_off:
            self._loop.warm.end_playbook(index, sorted(self._tally.lost))
            self._loop.relay_warm_output()

    def _result(self) -> Result:
        self._tally.leave_untouched(host for stage in self._coming if stage.rolled for host in stage.hosts)
        if not any(stage.rolled for stage in (*self._past, *self._coming)):
            self._tally.finished.update(dict.fromkeys(host for stage in self._past for host in stage.hosts))
            self._tally.leave_untouched(host for stage in self._coming for host in stage.hosts)
        return self._tally.result()
