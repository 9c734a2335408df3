"""The run's stages, planned again whenever a play resolves to something new."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace

from orchestrator.jobs.warm_process import WarmProcess
from orchestrator.outline import Fleet, FleetQuestion, Play, Survey
from orchestrator.policy.limits import Known
from orchestrator.policy.options import Options
from orchestrator.policy.selection import Stage
from orchestrator.policy.stages import coming_stages, plan_stages
from orchestrator.store.records import BegunStage


class Planner:
    def __init__(
        self, survey: Survey, options: Options, warm: WarmProcess, durations: Callable[[Stage], Mapping[str, float]]
    ) -> None:
        self.plays = list(survey.plays)
        self.fleet = Fleet({})
        self.past: list[Stage] = []
        self.coming: list[Stage] = []
        self._options = options
        self._warm = warm
        self._durations = durations

    def plan(self, lost: Set[str] = frozenset()) -> None:
        """Raises RollError if what is to come should not run."""
        self.fleet = self._warm.fleet(self._question())
        self.coming = plan_stages(self.plays, self._options, self.fleet, self.past, Known(lost, self._durations))

    def advance(self) -> Stage:
        self.past.append(self.coming.pop(0))
        return self.past[-1]

    def resolved(self, play: Play) -> None:
        self.plays[play.number - 1] = play

    def _question(self) -> FleetQuestion:
        coming = coming_stages(self.plays, self._options, self.past)
        rolled = [stage for stage in coming if stage.rolled]
        balancers = frozenset(each.options.balancers.value for each in (*self.past, *rolled) if each.options.balancers)
        if not rolled:
            return FleetQuestion(balancers=balancers)
        before = self.plays[coming[0].numbers[0] - 1 : rolled[-1].numbers[0] - 1]
        variables = frozenset(name for stage in rolled for name in stage.options.host_variables)
        members = (host for stage in rolled for play in stage.plays for host in play.members)
        return FleetQuestion(
            plays=rolled[0].numbers,
            hosts=frozenset(host for stage in rolled for host in stage.hosts),
            members=frozenset(members if variables else ()),
            variables=variables,
            balancers=balancers,
            plays_run_first=bool(before),
            variables_set_first=frozenset(name for play in before for name in play.variables_set),
        )


def as_they_began(plays: Sequence[Play], stage: BegunStage) -> list[Play]:
    """The plays, with those of a stage resolved as the journal has them."""
    begun = {(each.number, each.title): each for each in stage.plays}
    return [
        replace(play, hosts=each.hosts, serial=each.serial, hosts_known=True, serial_known=True)
        if (each := begun.get((play.number, play.title)))
        else play
        for play in plays
    ]
