"""Runs one hook for one host and balancer."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from ansible import context
from ansible.inventory.manager import split_host_pattern
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.context_objects import CLIArgs

from orchestrator.hooks import hook_targets
from orchestrator.messages import Job, Rolling
from orchestrator.warm import compat
from orchestrator.warm.execution import execute
from orchestrator.warm.project import Project
from orchestrator.warm.turns import TurnTaker


def enter_hook(project: Project, host: str, balancer: str | None) -> None:
    """Lift --limit and the tag options, and define the hook's variables. For a fork only."""
    project.inventory.subset(None)
    context.CLIARGS = CLIArgs({**context.CLIARGS, "tags": ("all",), "skip_tags": ()})
    for loaded in (loaded for hook in project.hooks.values() for loaded in hook):
        loaded.play.only_tags, loaded.play.skip_tags = {"all"}, set()
    project.variables.extra_vars["roll_host"] = compat.as_data(host)
    if balancer is not None:
        project.variables.extra_vars["roll_balancer"] = compat.as_data(balancer)


def run_hook(project: Project, queue: Any, turns: TurnTaker, job: Job, host: str, rolling: Rolling) -> bool:
    """Returns whether it ran to its end."""
    enter_hook(project, host, job.balancer)

    def batches(lock: ExitStack, play: Any, _native: object) -> list[list[Any]]:
        matched = _matched(project, play, (host, job.balancer))
        targets = hook_targets(matched, host, job.balancer, rolling.balancers, rolling.rolled_hosts)
        if targets and job.balancer is not None and _wants_lock(project, play):
            lock.enter_context(turns.holding(job.balancer))
        return [[project.inventory.get_host(name) for name in sorted(targets)]] if targets else []

    for loaded in project.hooks[job.step]:
        with ExitStack() as lock:
            went_on = execute(project, loaded, queue, partial(batches, lock))
        if not went_on or queue._failed_hosts or queue._unreachable_hosts:
            return False
    return True


def _matched(project: Project, play: Any, names: tuple[str | None, ...]) -> set[str]:
    pattern = ",".join(play.hosts)
    # `hosts: "{{ roll_host }}"` means that host, also where its name would read as a wider pattern.
    if pattern in names and (split_host_pattern(pattern) != [pattern] or pattern[0] in "!&"):
        play.hosts = ["all"]
        return {pattern}
    return set(project.host_names(play.hosts))


def _wants_lock(project: Project, play: Any) -> bool:
    value = play.vars.get("roll_lock", True)
    if not isinstance(value, bool):
        value = boolean(compat.template(value, project.loader, project.variables.get_vars(play=play)))
    return bool(value)
