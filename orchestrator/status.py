"""Where a stored run stands, live or not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.messages import Failure, Step
from orchestrator.plain import from_plain, to_plain
from orchestrator.schema import SCHEMA
from orchestrator.store.archive import Archive
from orchestrator.store.records import Kind, LeftOut, State, StoredRun


@dataclass(frozen=True)
class HostOut:
    """A host that may be out of service, or a standby that may be in it."""

    host: str
    balancers: list[str]
    run: int
    since: float
    why: str
    is_standby: bool = False
    needs_force: bool = False
    """It is not known to be healthy, and its stage has no verify hook with which `restore` could tell."""
    run_is_live: bool = False


@dataclass(frozen=True)
class Status:
    run: StoredRun
    stage: str | None
    """The last that began."""
    done: list[str]
    in_progress: Mapping[str, str]
    """With the step that each is at. For a run that is not live, where it was interrupted."""
    failed: Mapping[str, list[Failure]]
    waiting: list[str]
    out_of_service: list[HostOut]
    found_out: Mapping[str, list[str]]
    reason: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **to_plain(self), "can_resume": self.run.can_resume}


def status_of(archive: Archive, run: StoredRun, *, everywhere: bool) -> Status:
    """`everywhere` adds the hosts that runs under other locks have left out."""
    stage, reason = None, None
    done: dict[str, None] = {}
    waiting: dict[str, None] = {}
    steps: dict[str, str] = {}
    failed: dict[str, list[Any]] = {}
    found_out: dict[str, list[str]] = {}
    restoring = False
    for _, _, event in archive.entries(run.id, Kind.EVENT):
        host = event.get("host")
        match event["type"]:
            case "run_started":
                restoring, steps = event["action"] == "restore", {}
            case "run_ended" if not restoring:
                reason = event["result"]["reason"]
            case "stage_started" if not restoring:
                stage, reason = event["summary"], None
                waiting = dict.fromkeys(event["hosts"] if event["rolled"] else ())
                for each in event["hosts"]:
                    failed.pop(each, None)
                    if event["rolled"]:
                        done.pop(each, None)
            case "step_started":
                waiting.pop(host, None)
                steps[host] = event["step"]
            case "host_failed" if not event["will_retry"]:
                failed.setdefault(host, []).extend(event["failures"])
            case "host_found_out":
                found_out[host] = event["balancers"]
            case "host_put_back":
                steps.pop(host, None)
                waiting[host] = None
            case "host_done" if not restoring:
                failed.pop(host, None)
                waiting.pop(host, None)
                done[host] = None
            case "host_pausing":
                steps[host] = "pause"
            case "host_ended":
                steps.pop(host, None)
                if event["in_service"]:
                    found_out.pop(host, None)
    records = archive.left_out(None if everywhere else run.lock)
    live = {each.id for each in archive.open_runs() if each.state is State.RUNNING} if records else set()
    broken_in = {record.run for record in records if record.standing.broken}
    unverified = {(each, number) for each in broken_in for number in _stages_without_verify(archive, each)}
    out = [
        replace(
            _host_out(record, record.run == run.id and run.id in live and record.host in steps),
            needs_force=record.standing.broken and (record.run, record.stage) in unverified,
            run_is_live=record.run in live,
        )
        for record in records
    ]
    failures = {host: from_plain(list[Failure], each) for host, each in failed.items()}
    return Status(run, stage, list(done), steps, failures, list(waiting), out, found_out, reason)


def _stages_without_verify(archive: Archive, run: int) -> Iterator[int]:
    for _, stage, event in archive.entries(run, Kind.EVENT):
        if event["type"] == "stage_started" and event.get("hooks") is not None and Step.VERIFY not in event["hooks"]:
            yield stage


def _host_out(record: LeftOut, in_progress: bool) -> HostOut:
    standing = record.standing
    if not standing.is_out:
        why = "a standby that was put in service"
    elif in_progress:
        why = "in progress"
    elif standing.broken:
        why = "upgraded, but not verified" if standing.upgraded else "failed, or did not finish its plays"
    else:
        why = "upgraded, but not restored" if standing.upgraded else "drained, but not restored"
    return HostOut(record.host, record.balancers, record.run, record.since, why, is_standby=not standing.is_out)
