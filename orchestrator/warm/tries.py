"""Takes back the variables that a failed try set on its host. `list: "{{ list + [x] }}"` would otherwise add twice."""

from collections.abc import Iterable
from typing import Any

from orchestrator.warm.project import Project


class Tries:
    def __init__(self, project: Project) -> None:
        # Gathered facts stay, as they would in a fact cache.
        self._caches = (project.variables._nonpersistent_fact_cache, project.variables._vars_cache)
        self._before: dict[str, list[dict[str, Any]]] = {}

    def begin_stage(self) -> None:
        self._before.clear()

    def remember(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            if host not in self._before:
                self._before[host] = [dict(cache.get(host, {})) for cache in self._caches]

    def forget(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            for cache, variables in zip(self._caches, self._before.get(host, ()), strict=False):
                cache[host] = dict(variables)
