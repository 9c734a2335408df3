"""Takes back the variables that a failed try set on its host. `list: "{{ list + [x] }}"` would otherwise add twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from orchestrator.warm.project import Project

_UNSET = object()


class Tries:
    def __init__(self, project: Project) -> None:
        # Gathered facts stay, as they would in a fact cache.
        self._caches = (project.variables._nonpersistent_fact_cache, project.variables._vars_cache)
        self._replaced: defaultdict[str, dict[tuple[int, str], Any]] = defaultdict(dict)

    def begin_stage(self) -> None:
        self._replaced.clear()

    @contextmanager
    def noting(self, hosts: Iterable[str]) -> Iterator[None]:
        """Only what changes meanwhile is the try's. Hooks and other hosts set variables on a host too."""
        before = {
            (host, index): dict(cache.get(host, {})) for host in hosts for index, cache in enumerate(self._caches)
        }
        yield
        for (host, index), old in before.items():
            for name, value in self._caches[index].get(host, {}).items():
                if old.get(name, _UNSET) is not value:
                    self._replaced[host].setdefault((index, name), old.get(name, _UNSET))

    def forget(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            for (index, name), value in self._replaced.pop(host, {}).items():
                # A new dict, since Ansible may have given the same one to several hosts.
                variables = {**self._caches[index][host], name: value}
                self._caches[index][host] = {key: each for key, each in variables.items() if each is not _UNSET}
