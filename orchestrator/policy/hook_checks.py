"""Hooks that would not run, or would strand a host."""

from collections.abc import Sequence

from orchestrator.errors import suggest
from orchestrator.hooks import hook_targets
from orchestrator.messages import Step
from orchestrator.outline import Fleet
from orchestrator.policy.options import Options
from orchestrator.policy.selection import Stage
from orchestrator.scheduler.hook_run import Hooks

_PER_BALANCER = (Step.PROBE, Step.DRAIN, Step.RESTORE)


def stage_hooks(options: Options, fleet: Fleet) -> Hooks:
    return Hooks(frozenset(options.hook_files), fleet.balancers[options.balancers.value] if options.balancers else ())


def rolled_hosts(stages: Sequence[Stage]) -> frozenset[str]:
    """Whatever --limit says: a hook must not take a host that is left out for a bystander."""
    return frozenset().union(*(play.members for stage in stages if stage.rolled for play in stage.plays))


def hosts_without_hook(step: Step, stage: Stage, rolled: frozenset[str], fleet: Fleet) -> list[str]:
    """The hosts for which every play of a hook would be skipped."""
    balancers = stage_hooks(stage.options, fleet).balancers if step in _PER_BALANCER else ()
    plays = fleet.hooks[stage.options.hook_files[step].value].plays

    def has_play(host: str) -> bool:
        return any(
            matched is None or hook_targets(matched, host, balancer, balancers, rolled)
            for matched in plays
            for balancer in balancers or (None,)
        )

    return [host for host in stage.hosts if not has_play(host)]


def check_hooks(past: Sequence[Stage], coming: Sequence[Stage], fleet: Fleet, *, settled: bool) -> None:
    rolled = [stage for stage in (*past, *coming) if stage.rolled]
    to_roll = [stage for stage in coming if stage.rolled]
    for stage in to_roll:
        _fit_together(stage.options, fleet)
        balancers = stage.options.balancers
        if (
            balancers
            and not fleet.balancers[balancers.value]
            and to_roll[0].hosts_known
            and (stage is to_roll[0] or settled)
        ):
            hint = suggest(balancers.value, fleet.groups)
            raise balancers.refuse(f"this matches no host.{hint} Give a group or host pattern of the inventory.")
    if settled:
        _each_runs_somewhere(rolled, fleet)
    _drained_once(rolled)


def _fit_together(options: Options, fleet: Fleet) -> None:
    hooks = options.hook_files
    if Step.DRAIN in hooks and Step.RESTORE not in hooks:
        raise hooks[Step.DRAIN].refuse("nothing would put a drained host back in service. Add --restore FILE.")
    if options.surge and Step.DRAIN not in hooks:
        raise options.surge.refuse("no hook would put a standby in service. Add --drain and --restore, or --hooks.")
    if options.balancers and hooks.keys().isdisjoint(_PER_BALANCER):
        raise options.balancers.refuse("there is no hook to run on them. Add --drain FILE and --restore FILE.")
    for step, hook in hooks.items():
        if fleet.hooks[hook.value].needs_balancer and not (options.balancers and step in _PER_BALANCER):
            way_out = "Name the balancers with --balancers." if step in _PER_BALANCER else "It runs once for a host."
            raise hook.refuse(f"the {step} hook uses roll_balancer, which would not be set. {way_out}")


def _each_runs_somewhere(rolled: Sequence[Stage], fleet: Fleet) -> None:
    everyone = rolled_hosts(rolled)
    uses = [(step, hook, stage) for stage in rolled if stage.hosts for step, hook in stage.options.hook_files.items()]
    runs = {
        (step, hook.value)
        for step, hook, stage in uses
        if len(hosts_without_hook(step, stage, everyone, fleet)) < len(stage.hosts)
    }
    for step, hook, _ in uses:
        if (step, hook.value) not in runs:
            raise hook.refuse(
                "none of its plays would run for any rolled host. "
                "Aim its `hosts:` at the rolled hosts, the balancers or localhost."
            )


def _drained_once(rolled: Sequence[Stage]) -> None:
    seen: dict[str, Stage] = {}
    for stage in rolled:
        if not stage.named and (drain := stage.options.hook_files.get(Step.DRAIN)):
            for host in stage.hosts:
                if (earlier := seen.setdefault(host, stage)) is not stage:
                    raise drain.refuse(
                        f"{host} would be drained twice, for {earlier} and for {stage}. "
                        f"Pass --play {earlier.numbers[0]}-{stage.numbers[-1]} to drain it once for both, "
                        f"or --play {earlier.choice} --play {stage.choice} to drain it for each."
                    )
