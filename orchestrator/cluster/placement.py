"""Where each job of a stage may run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from orchestrator.errors import RollError, listed, some_of
from orchestrator.findings import ControllerUse, Spot
from orchestrator.messages import Job
from orchestrator.policy.selection import Stage

Uses = Mapping[int | str, ControllerUse]
"""By a play's number or a hook's path."""


def controller_spots(parts: Sequence[int | str], stage: Stage, uses: Uses) -> tuple[Spot, ...]:
    """The tasks of some plays, or of a hook, that would mean something else on a worker."""
    hooks = [hook.value for hook in stage.options.hook_files.values()]
    earlier: list[int | str] = [*range(1, stage.numbers[-1] + 1), *hooks]
    is_written = any(uses[part].writes for part in earlier)
    return tuple(spot for part in parts for spot in (*uses[part].acts, *(uses[part].reads if is_written else ())))


class Placement:
    def __init__(
        self, stage: Stage, uses: Uses, patterns: Mapping[str, Sequence[str]], workers: Collection[str]
    ) -> None:
        """`patterns` has roll_worker, for the hosts that set it."""
        self._stage = stage
        self._everywhere = frozenset(workers)
        self._tied = {host: self._matching(host, each) for host, each in patterns.items()}
        self._plays = controller_spots(stage.numbers, stage, uses)
        hooks = stage.options.hook_files.values()
        self._hooks = {hook.value: controller_spots([hook.value], stage, uses) for hook in hooks}
        self._tied_here = [host for host in stage.hosts if host in self._tied]
        if self._plays and self._tied_here and not stage.named:
            raise RollError(
                f"{stage} uses the controller, but roll_worker ties {some_of(self._tied_here)} to workers:\n"
                f"{listed(self._plays)}\nMove those tasks to a play on localhost, "
                f"or accept that they run on the worker with --play {stage.choice}."
            )

    @property
    def is_on_workers(self) -> bool:
        return not self._plays

    def notices(self) -> Iterator[str]:
        if self._plays and self._tied_here:
            yield f"Hazard, accepted: for hosts with roll_worker, the controller is the worker:\n{listed(self._plays)}"
        if self._plays and len(self._tied_here) < len(self._stage.hosts):
            yield f"Hazard: {self._stage} uses the controller, so its jobs stay on the driver:\n{listed(self._plays)}"
        for path, spots in self._hooks.items():
            if spots:
                yield f"Hazard: {path} uses the controller, so it stays on the driver:\n{listed(spots)}"

    def workers_for(self, job: Job) -> frozenset[str] | None:
        """None means the driver."""
        of_host, of_balancer = self._tied.get(job.host or ""), self._tied.get(job.balancer or "")
        if job.host is None or self._hooks.get(job.hook) or (not job.hook and self._plays and not of_host):
            return None
        return (of_host and of_balancer and of_host & of_balancer) or of_balancer or of_host or self._everywhere

    def may_use_the_worker(self, job: Job) -> bool:
        return bool(not job.hook and self._stage.named and job.host in self._tied)

    def _matching(self, host: str, patterns: Sequence[str]) -> frozenset[str]:
        if names := {name for name in self._everywhere for each in patterns if name == each or fnmatchcase(name, each)}:
            return frozenset(names)
        raise RollError(
            f"No worker matches roll_worker: {', '.join(patterns)} of {host}. The workers are "
            f"{some_of(sorted(self._everywhere))}. Start one with `dask worker ADDRESS --name NAME`, or use --limit."
        )
