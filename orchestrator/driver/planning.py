"""`plan`: loads the project and works out what a run would do. It takes no lock and stores nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from orchestrator.driver.inbox import Inbox
from orchestrator.driver.intent import Intent
from orchestrator.driver.loaded import loaded_project
from orchestrator.driver.loop import WARM_DIED
from orchestrator.driver.observer import Observer
from orchestrator.driver.planner import Planner
from orchestrator.driver.prompts import OnPrompt
from orchestrator.errors import RollError, some_of
from orchestrator.events import Event
from orchestrator.findings import ControllerUse
from orchestrator.jobs.warm_process import WarmProcessDied
from orchestrator.messages import Step
from orchestrator.outline import Fleet, Survey
from orchestrator.plan import Forecast, Plan, PlannedStage, Stated
from orchestrator.policy.hook_checks import stage_hooks
from orchestrator.policy.ordering import estimate
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import batch_sizes
from orchestrator.scheduler.forecast import batch_seconds, bottleneck, simulate
from orchestrator.scheduler.limits import Limits


def make_plan(intent: Intent, on_prompt: OnPrompt | None) -> Plan:
    said: list[Event] = []
    inbox = Inbox()
    with (
        loaded_project(intent.sources, inbox, Observer(said.append), on_prompt) as project,
        intent.archive(create=False) as archive,
    ):
        try:
            loaded = project.warm.loaded()
            project.relay_output()
            if loaded.listed_only:
                return Plan((), notes=tuple(map(str, said)))
            lock = intent.lock(loaded)
            survey = project.warm.survey(plan_only=True)
            planner = Planner(survey, intent.options, project.warm, lambda stage: archive.durations(lock, stage.title))
            planner.plan()
            uses = project.warm.controller_uses() if intent.options.cluster else {}
        except WarmProcessDied:
            raise RollError(WARM_DIED) from None
        out = frozenset(record.host for record in archive.left_out(lock) if record.standing.is_out)
        stages = [
            _planned(stage, survey, planner.fleet, out, archive.durations(lock, stage.title))
            for stage in planner.coming
        ]
    if uses:
        stages = [_on_cluster(*pair, uses) for pair in zip(stages, planner.coming, strict=True)]
    return Plan(tuple(stages), tuple(sorted(out)), tuple(map(str, said)))


def _planned(
    stage: Stage, survey: Survey, fleet: Fleet, out: frozenset[str], measured: Mapping[str, float]
) -> PlannedStage:
    findings = [play.findings for play in stage.plays]
    planned = PlannedStage(
        plays=stage.numbers,
        name=str(stage),
        where=stage.plays[0].where,
        rolled=stage.rolled,
        reason=stage.reason,
        hosts=stage.limits.hosts if stage.limits else stage.hosts,
        hazards=stage.hazards,
        hazards_accepted=stage.named,
        prompts=tuple(spot for number in stage.numbers for spot in survey.prompts[number]),
        unknown=tuple(_unknown(stage, fleet)),
    )
    if not stage.limits:
        return planned
    hooks, may_overlap = stage.options.hook_files, stage.limits.most_at_once > 1
    return replace(
        planned,
        limits=stage.stated,
        hooks={step.value: hooks[step].value for step in Step if step in hooks},
        balancers=stage_hooks(stage.options, fleet).balancers,
        delegated_commands=tuple(spot for each in findings for spot in each.delegated_commands if may_overlap),
        forecast=_forecast(stage, replace(stage.limits, already_out=out), measured) if stage.limits.hosts else None,
    )


def _on_cluster(planned: PlannedStage, stage: Stage, uses: Mapping[int | str, ControllerUse]) -> PlannedStage:
    from orchestrator.cluster.placement import controller_spots

    if not stage.rolled:
        return planned
    parts: dict[str, Sequence[int | str]] = {"the plays": stage.numbers}
    parts |= {f"the {step} hook": [hook.value] for step, hook in stage.options.hook_files.items()}
    kept = [
        Stated("on the driver", name, str(spot))
        for name, part in parts.items()
        for spot in controller_spots(part, stage, uses)
    ]
    unknown = (*planned.unknown, "the cluster's workers, whose threads also bound the hosts in progress")
    return replace(planned, limits=(*planned.limits, *kept), unknown=unknown)


def _unknown(stage: Stage, fleet: Fleet) -> Iterator[str]:
    for play in stage.plays:
        if not play.hosts_known:
            yield f"the hosts of play {play.number}, which an earlier play, a prompt or a lookup may change"
        if not play.serial_known:
            yield f"the serial of play {play.number}, and so whether it rolls"
        if stage.rolled or stage.hazards:
            yield from (f"hazards behind {spot}" for spot in play.findings.unresolved_includes)
    if stage.rolled:
        options = stage.options
        if variables := sorted(options.host_variables & fleet.values_to_come):
            yield f"the limits by {some_of(variables)}, which an earlier play may set"
        if Step.PROBE in options.hook_files:
            yield "which hosts the probe will find out of service"


def _forecast(stage: Stage, limits: Limits, measured: Mapping[str, float]) -> Forecast:
    durations = estimate(limits.hosts, measured)
    rolled = simulate(limits, durations)
    sizes = batch_sizes(stage.plays) or (max(1, rolled.peak),)
    return Forecast(
        seconds=rolled.seconds,
        peak=rolled.peak,
        bottleneck=bottleneck(limits, durations, rolled.seconds),
        serial_seconds=batch_seconds([durations[host] for host in stage.hosts], sizes),
        serial_batches=sizes,
        hosts_timed=sum(host in measured for host in limits.hosts),
        blocked={limit: tuple(hosts) for limit, hosts in rolled.blocked.items()},
    )
