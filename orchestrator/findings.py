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
class Findings:
    """What a reading of a play's tasks, roles and includes turned up."""

    does_work: bool = True
    overlap_hazards: tuple[Spot, ...] = ()
    """Tasks that may depend on batches not overlapping."""
    barrier_hazards: tuple[Spot, ...] = ()
    """Tasks that depend on every host having got that far."""
    first_host_tasks: tuple[Spot, ...] = ()
    delegated_commands: tuple[Spot, ...] = ()
    """Commands that several jobs may run on one host at the same time, for want of `throttle: 1`."""
    unresolved_includes: tuple[Spot, ...] = ()
    groups_made: tuple[str, ...] = ()
    """Globs for the groups that the play may add hosts to."""
    may_change: bool = False
    """Whether a second reading, after earlier plays, could find something else."""
