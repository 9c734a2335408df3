"""Keeps count of what has happened to each host, and turns it into a Result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from orchestrator.messages import Failure, JobResult
from orchestrator.result import ExitCode, Result
from orchestrator.store.records import LeftOut


class Tally:
    def __init__(self) -> None:
        self.failed: set[str] = set()
        self.unreachable: set[str] = set()
        self.failed_in_rolls: set[str] = set()
        self.failed_in_hooks: set[str] = set()
        self.unreachable_in_hooks: set[str] = set()
        """Balancers too."""
        self.finished: dict[str, None] = {}
        self.untouched: dict[str, None] = {}
        self.found_out: dict[str, list[str]] = {}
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
        self.lose(result)
        self.count(result.counts)

    def lose(self, result: JobResult) -> None:
        self.failed -= result.revived
        self.failed |= result.failed
        self.unreachable -= result.revived
        self.unreachable |= result.unreachable
        self._ever_unreachable |= result.unreachable

    def count(self, counts: Mapping[str, Mapping[str, int]]) -> None:
        for host, own in counts.items():
            self._recap[host].update(own)

    def leave_untouched(self, hosts: Iterable[str]) -> None:
        self.untouched.update(dict.fromkeys(hosts))

    def end_early(self, code: ExitCode, reason: str) -> None:
        self._early_end = self._early_end or (code, reason)

    def result(self, left_out: Iterable[LeftOut] = ()) -> Result:
        records = sorted(left_out, key=lambda record: record.host)
        out = [record for record in records if record.standing.is_out]
        # clear_host_errors can take a host off Ansible's list, but it does not put it back in service.
        still_out = self.failed_in_rolls.intersection(record.host for record in out)
        failed = self.failed | self.unreachable | self.failed_in_hooks | still_out
        unfinished = failed | self.interrupted
        return Result(
            exit_code=self._exit_code(failed),
            done=[host for host in self.finished if host not in unfinished and host not in self.untouched],
            failed=sorted(failed),
            unreachable=sorted(self.unreachable | self.unreachable_in_hooks),
            untouched=[host for host in self.untouched if host not in unfinished],
            out_of_service=[record.host for record in out],
            drained_on={record.host: record.balancers for record in out if record.balancers},
            found_out=dict(sorted(self.found_out.items())),
            standby_in_service=[record.host for record in records if record.standing.surged_on],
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
        if self.unreachable or self.unreachable_in_hooks:
            return ExitCode.UNREACHABLE
        return ExitCode.FAILED if failed else early
