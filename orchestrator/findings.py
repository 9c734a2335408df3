"""What a reading of a play turned up, with file and line."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spot:
    """A place in the user's files, and what was found there."""

    where: str
    what: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}"


@dataclass(frozen=True)
class NamedHost:
    """A task whose condition names the first host of a group."""

    spot: Spot
    host: str
    awaited_by: frozenset[str]
    """The hosts for which the condition names it."""


@dataclass(frozen=True)
class Findings:
    """What a reading of a play's tasks, roles and includes turned up."""

    does_work: bool = True
    overlap_hazards: tuple[Spot, ...] = ()
    """Tasks that may depend on batches not overlapping."""
    barrier_hazards: tuple[Spot, ...] = ()
    """Tasks that depend on every host having got that far."""
    batch_differences: tuple[Spot, ...] = ()
    """Tasks that may do something else than in one batch, in a play that rolls all the same."""
    first_host_tasks: tuple[Spot, ...] = ()
    last_host_tasks: tuple[Spot, ...] = ()
    once_tasks: tuple[Spot, ...] = ()
    """Tasks that one batch gives to its first host in the play's order."""
    changes_once: tuple[Spot, ...] = ()
    """run_once tasks that can change something."""
    named_hosts: tuple[NamedHost, ...] = ()
    delegated_commands: tuple[Spot, ...] = ()
    """Commands that several jobs may run on one host at the same time, for want of `throttle: 1`."""
    unresolved_includes: tuple[Spot, ...] = ()
    groups_made: tuple[str, ...] = ()
    """Globs for the groups that the play may add hosts to."""
    may_change: bool = False
    """Whether a second reading, after earlier plays, could find something else."""


@dataclass(frozen=True)
class ControllerUse:
    """What a play or hook does with the machine that runs it."""

    acts: tuple[Spot, ...] = ()
    reads: tuple[Spot, ...] = ()
    """Harmless on a worker, unless the run has written the file."""
    writes: bool = False
