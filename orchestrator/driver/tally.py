"""Keeps count of what has happened to each host, and turns it into a Result."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from orchestrator.messages import Failure, JobResult
from orchestrator.result import ExitCode, Result


class Tally:
    def __init__(self) -> None:
        self.failed: set[str] = set()
        self.unreachable: set[str] = set()
        self.failed_in_hooks: set[str] = set()
        self.finished: dict[str, None] = {}
        self.untouched: dict[str, None] = {}
        self.out_of_service: dict[str, list[str]] = {}
        self.interrupted: set[str] = set()
        self.restore_failed = False
        self.failures: defaultdict[str, list[Failure]] = defaultdict(list)
        self._ever_unreachable: set[str] = set()
        self._recap: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._early_end: tuple[ExitCode, str] | None = None

    @property
    def lost(self) -> frozenset[str]:
        """The hosts that later plays leave out."""
        return frozenset(self.failed | self._ever_unreachable | self.failed_in_hooks)

    @property
    def ended_early(self) -> bool:
        return self._early_end is not None

    def begin_stage(self) -> None:
        # As in Ansible, clear_host_errors revives an unreachable host only until its play ends.
        self.unreachable |= self._ever_unreachable

    def count_plays(self, result: JobResult) -> None:
        self.failed -= result.revived
        self.failed |= result.failed
        self.unreachable -= result.revived
        self.unreachable |= result.unreachable
        self._ever_unreachable |= result.unreachable
        for host, counts in result.counts.items():
            self._recap[host].update(counts)

    def leave_untouched(self, hosts: Iterable[str]) -> None:
        self.untouched.update(dict.fromkeys(hosts))

    def end_early(self, code: ExitCode, reason: str) -> None:
        self._early_end = self._early_end or (code, reason)

    def result(self) -> Result:
        failed = self.failed | self.unreachable | self.failed_in_hooks
        unfinished = failed | self.interrupted
        return Result(
            exit_code=self._exit_code(failed),
            done=[host for host in self.finished if host not in unfinished and host not in self.untouched],
            failed=sorted(failed),
            unreachable=sorted(self.unreachable),
            untouched=[host for host in self.untouched if host not in unfinished],
            out_of_service=sorted(self.out_of_service),
            drained_on={host: balancers for host, balancers in self.out_of_service.items() if balancers},
            failures={host: failures for host, failures in self.failures.items() if host in failed},
            recap={host: dict(counts) for host, counts in sorted(self._recap.items())},
            reason=self._early_end[1] if self._early_end else None,
        )

    def _exit_code(self, failed: set[str]) -> ExitCode:
        early = self._early_end[0] if self._early_end else ExitCode.OK
        if self.restore_failed:
            return ExitCode.RESTORE_FAILED
        if early is ExitCode.REFUSED:
            return early
        if self.unreachable:
            return ExitCode.UNREACHABLE
        return ExitCode.FAILED if failed else early
