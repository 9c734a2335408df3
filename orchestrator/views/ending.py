"""What a run says last, and `status` too: what failed, what is out of service, and what to type next."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from orchestrator.errors import count_of
from orchestrator.folding import fold, folded
from orchestrator.messages import Failure
from orchestrator.result import Result
from orchestrator.status import HostOut
from orchestrator.store.places import state_folder
from orchestrator.views.text import indented

_COUNTS = ("ok", "changed", "unreachable", "failed", "skipped", "rescued", "ignored")
_MOST_FAILURES = 20


def ending_lines(result: Result, out: Sequence[HostOut], folder: Path, *, fold_recap: bool) -> Iterator[str]:
    yield from _recap(result.recap, fold_recap)
    if result.recap or result.done or result.failed or result.untouched:
        yield f"{len(result.done)} done, {len(result.failed)} failed, {len(result.untouched)} untouched"
    yield from failure_lines({host: result.failures.get(host, []) for host in result.failed})
    if result.untouched:
        yield f"Untouched: {folded(result.untouched)}"
    yield from place_lines("Out of service", {host: result.drained_on.get(host, []) for host in result.out_of_service})
    yield from place_lines("Found out of service, and left so", result.found_out)
    if result.standby_in_service:
        yield f"Standby still in service: {folded(result.standby_in_service)}"
    if result.run is not None:
        yield from next_steps(result.run, result.failed, out, folder, can_resume=result.can_resume)


def failure_lines(failures: Mapping[str, Sequence[Failure]]) -> Iterator[str]:
    """Hosts that failed alike are told together."""
    alike = defaultdict(list)
    for host, own in failures.items():
        alike[tuple(dict.fromkeys(each.told_of(host) for each in own))].append(host)
    for said, hosts in list(alike.items())[:_MOST_FAILURES]:
        yield "\n  ".join([f"Failed: {folded(hosts)}", *(indented(each, 4) for each in said)])
    if rest := [host for hosts in list(alike.values())[_MOST_FAILURES:] for host in hosts]:
        yield f"Failed: {folded(rest)}\n  ansible-roll report has the messages of these {count_of(len(rest), 'host')}."


def place_lines(what: str, balancers: Mapping[str, Sequence[str]], after: str = "") -> Iterator[str]:
    """Never cut short: each host here needs somebody's attention."""
    alike = defaultdict(list)
    for host, own in balancers.items():
        alike[tuple(own)].append(host)
    for own, hosts in alike.items():
        where = f" on {', '.join(fold(own))}" if own else ""
        yield from (f"{what}: {part}{where}{after}" for part in fold(hosts))


def next_steps(
    run: int, failed: Iterable[str], out: Sequence[HostOut], folder: Path, *, can_resume: bool
) -> Iterator[str]:
    command = partial(command_line, folder)
    if (host := next(iter(failed), None)) is not None:
        yield f"To see why: {command('logs', host, run)}"
    for number in dict.fromkeys(each.run for each in out):
        own = [each for each in out if each.run == number]
        if sound := [each.host for each in own if not (each.needs_force or each.is_standby)]:
            yield f"To put {folded(sound, 4)} back: {command('restore', number)}"
        if unproven := [each.host for each in own if each.needs_force]:
            yield f"To put {folded(unproven, 4)} back unverified: {command('restore', number, '--force')}"
        if all(each.is_standby for each in own):
            yield f"To take the standby out: {command('restore', number)}"
    if can_resume:
        yield f"To continue: {command('resume', run)}"


def command_line(folder: Path, *words: object) -> str:
    """It works from any folder."""
    place = () if folder == state_folder() else ("--state-dir", folder)
    return shlex.join(map(str, ("ansible-roll", *words, *place)))


def _recap(recap: Mapping[str, Mapping[str, int]], is_folded: bool) -> Iterator[str]:
    rows = {host: " ".join(f"{name}={own.get(name, 0):<3}" for name in _COUNTS) for host, own in recap.items()}
    if is_folded:
        alike = defaultdict(list)
        for host, own in recap.items():
            alike[" ".join(f"{name}={own[name]}" for name in _COUNTS if own.get(name)) or "ok=0"].append(host)
        rows = {folded(hosts, 4): counts for counts, hosts in alike.items()}
    width = min(56, max(map(len, rows), default=0))
    yield from (f"{hosts:<{width}} : {counts}".rstrip() for hosts, counts in rows.items())
