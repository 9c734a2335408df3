"""Runs one hook for one host and balancer."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import ansible.vars.manager
from ansible import context
from ansible.errors import AnsibleError
from ansible.inventory.manager import split_host_pattern
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.context_objects import CLIArgs
from ansible.utils.vars import combine_vars

from orchestrator.hooks import hook_targets
from orchestrator.messages import Job, Rolling, Step
from orchestrator.warm import compat
from orchestrator.warm.delta import replay, unpack
from orchestrator.warm.execution import execute
from orchestrator.warm.names import is_template
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project
from orchestrator.warm.turns import TurnTaker


def enter_hook(project: Project, host: str, balancer: str | None, *, surge: bool = False) -> None:
    """Lift --limit and the tag options, and define the hook's variables. For a fork only."""
    project.inventory.subset(None)
    project.excluded.clear()
    context.CLIARGS = CLIArgs({**context.CLIARGS, "tags": ("all",), "skip_tags": ()})
    for loaded in (loaded for hook in project.hooks.values() for loaded in hook):
        loaded.play.only_tags, loaded.play.skip_tags = {"all"}, set()
    project.variables.extra_vars["roll_host"] = compat.as_data(host)
    project.variables.extra_vars["roll_surge"] = surge
    if balancer is not None:
        project.variables.extra_vars["roll_balancer"] = compat.as_data(balancer)


class HookJob:
    def __init__(self, project: Project, job: Job, host: str, rolling: Rolling) -> None:
        """To be made before the job begins to record its changes."""
        self._project = project
        self._job = job
        self._host = host
        self._rolling = rolling
        self._has_run = False
        self._unmatched: str | None = None
        self._in_service: dict[str, object] = {}
        enter_hook(project, host, job.balancer, surge=job.surge)
        self._see_variables_beside(project.plays[job.plays[0] - 1].folder)
        # Jobs for other hosts and balancers may have set the same variables since. The plays' own values stand.
        replay(project, (call for call in job.hook_changes if job.balancer or not self._is_about_host(call)))

    @property
    def found_out(self) -> bool:
        """Whether this job, not an earlier one, has set roll_in_service to false."""
        try:
            return not all(boolean(str(value).strip()) for value in self._in_service.values())
        except TypeError:
            said = ", ".join(repr(str(value)) for value in self._in_service.values())
            raise AnsibleError(f"The probe set roll_in_service to {said}. It must be true or false.") from None

    def run(self, queue: Any, turns: TurnTaker) -> bool:
        """Returns whether it ran to its end."""
        if self._job.step is Step.PROBE:
            for method in ("set_nonpersistent_facts", "set_host_facts"):
                wrap(self._project.variables, method, self._note_finding)
        for loaded in self._project.hooks[self._job.hook]:
            with ExitStack() as lock:
                went_on = execute(self._project, loaded, queue, partial(self._batches, turns, lock))
            if not went_on or queue._failed_hosts or queue._unreachable_hosts:
                return False
        if self._unmatched and not self._has_run:
            raise AnsibleError(f"The {self._job.step} hook ran nowhere: {self._unmatched} matches no host.")
        return True

    def _batches(self, turns: TurnTaker, lock: ExitStack, play: Any, _native: object) -> list[list[Any]]:
        balancer, rolling = self._job.balancer, self._rolling
        # A hook that runs once for the host, such as verify, has no balancer of its own: there, they are bystanders.
        balancers = rolling.balancers if balancer is not None else ()
        matched = self._matched(play)
        targets = hook_targets(matched, self._host, balancer, balancers, rolling.rolled_hosts)
        self._has_run |= bool(targets)
        # Plain patterns have been checked before the stage.
        if not matched and is_template(play._ds.get("hosts")):
            self._unmatched = f"`hosts: {','.join(play.hosts)}` at {play.get_path()}"
        if targets and balancer is not None and self._wants_lock(play):
            lock.enter_context(turns.holding(balancer))
        return [[self._project.inventory.get_host(name) for name in sorted(targets)]] if targets else []

    def _matched(self, play: Any) -> set[str]:
        pattern = ",".join(play.hosts)
        # `hosts: "{{ roll_host }}"` means that host, also where its name would read as a wider pattern.
        if pattern in (self._host, self._job.balancer) and (
            split_host_pattern(pattern) != [pattern] or pattern[0] in "!&"
        ):
            play.hosts = ["all"]
            return {pattern}
        return set(self._project.host_names(play.hosts))

    def _wants_lock(self, play: Any) -> bool:
        value = play.vars.get("roll_lock", True)
        if not isinstance(value, bool):
            value = boolean(compat.template(value, self._project.loader, self._project.variables.get_vars(play=play)))
        return bool(value)

    def _note_finding(self, original: Callable[..., Any], host: str, facts: Mapping[str, object]) -> None:
        if "roll_in_service" in facts:
            self._in_service[host] = facts["roll_in_service"]
        original(host, facts)

    def _is_about_host(self, call: bytes) -> bool:
        target, _method, arguments, *_ = unpack(call, self._project)
        return bool(target == "variables" and arguments[0] == self._host)

    def _see_variables_beside(self, playbook_folder: str) -> None:
        """A shipped hook is far from the group_vars beside the user's playbook, and is configured there."""

        def from_both(original: Callable[..., Any], loader: Any, path: str, *rest: Any) -> Any:
            own = original(loader, path, *rest)
            return own if path == playbook_folder else combine_vars(original(loader, playbook_folder, *rest), own)

        wrap(ansible.vars.manager, "get_vars_from_path", from_both)
