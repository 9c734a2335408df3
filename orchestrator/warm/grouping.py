"""Notes where one run of Ansible would have put a host in the groups that group_by makes."""

from collections.abc import Callable
from typing import Any

from orchestrator.warm import tasks
from orchestrator.warm.delta import ledger_of
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project


class Grouping:
    def __init__(self, project: Project, host: str) -> None:
        self._project = project
        self._host = host
        self._at_start = dict(project.inventory.get_groups_dict())
        self._number = self._tasks = 0
        self._batch: list[str] | None = None
        self._place: tuple[int, int] | None = None
        self._in_group_by = self._play_is_regrouped = False
        wrap(project.inventory, "add_dynamic_group", self._add_to_group)

    def begin_play(self, number: int, batch: list[str] | None) -> None:
        self._play_is_regrouped = bool(self._number) and self._project.inventory.get_groups_dict() != self._at_start
        self._number, self._batch, self._tasks = number, batch, 0

    def task_queued(self, task: Any) -> None:
        self._in_group_by = tasks.action_of(task) == "group_by"
        self._tasks += self._in_group_by

    def is_partial(self, group: str | None) -> bool:
        """Whether other jobs may be adding hosts to the group, or with None to the play, that this one cannot see."""
        if group is None:
            return self._play_is_regrouped
        return bool(self._project.inventory.get_groups_dict().get(group) != self._at_start.get(group))

    def _add_to_group(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        # A leader's changes and refresh_inventory come through here too.
        if not self._in_group_by or getattr(args[0], "name", args[0]) != self._host:
            return original(*args, **kwargs)
        host = self._project.inventory.get_host(self._host)
        before = set(host.groups)
        returned = original(*args, **kwargs)
        # One batch goes task by task, and several go host by host.
        rank = (self._number, 0 if self._batch is None else self._tasks, *self._place_in_play())
        for group in host.groups:
            if group not in before and host.name in group.host_names:
                ledger_of(self._project).joined(str(group.name), self._host, rank)
        return returned

    def _place_in_play(self) -> tuple[int, int]:
        # A play on a group that is still being made has the order of the play that makes it.
        if not (self._play_is_regrouped and self._place):
            play = self._project.plays[self._number - 1].play
            hosts = self._batch or self._project.host_names(play.hosts, order=play.order, ignore_restrictions=True)
            self._place = (self._number, hosts.index(self._host) if self._host in hosts else len(hosts))
        return self._place
