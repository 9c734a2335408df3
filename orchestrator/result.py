"""How a run ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from orchestrator.messages import Failure


class ExitCode(IntEnum):
    OK = 0
    REFUSED = 1
    FAILED = 2
    UNREACHABLE = 4
    RESTORE_FAILED = 6
    STOPPED = 7


@dataclass(frozen=True)
class Result:
    exit_code: ExitCode = ExitCode.OK
    done: list[str] = field(default_factory=list)
    """Hosts that went through all of their rolled plays."""
    failed: list[str] = field(default_factory=list)
    """Hosts that failed in any play or hook, unreachable ones included."""
    unreachable: list[str] = field(default_factory=list)
    untouched: list[str] = field(default_factory=list)
    """Hosts with a rolled play that never started for them."""
    out_of_service: list[str] = field(default_factory=list)
    """Hosts that are still drained; without hooks, those that failed while being rolled."""
    drained_on: Mapping[str, list[str]] = field(default_factory=dict)
    """The balancers on which each of those hosts may be drained."""
    failures: Mapping[str, list[Failure]] = field(default_factory=dict)
    recap: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Ansible's counts for each host: ok, changed, unreachable, failed, skipped, rescued, ignored."""
    reason: str | None = None
    """Why the run ended early, where failed hosts do not explain it."""

    @property
    def ok(self) -> bool:
        return self.exit_code is ExitCode.OK
