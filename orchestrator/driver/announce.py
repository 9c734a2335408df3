"""Says how a stage will run."""

from contextlib import suppress
from dataclasses import replace

from orchestrator.driver.observer import Observer
from orchestrator.errors import RollError, count_of
from orchestrator.events import StageQuota, StageStarted
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import batch_sizes
from orchestrator.scheduler.limits import Limits


def announce(stage: Stage, limits: Limits | None, observer: Observer) -> None:
    if limits:
        started = rolling(stage, limits, f"{stage} rolls {count_of(len(limits.hosts), 'host')}; {limits.describe()}")
        observer.tell(replace(started, usual_seconds=_usual_seconds(stage, limits, observer)))
    else:
        summary = f"{stage} runs natively on {count_of(len(stage.hosts), 'host')}: {stage.reason}"
        observer.tell(StageStarted(stage.numbers, False, stage.hosts, summary, title=str(stage)))
    for spot in stage.hazards:
        observer.notice(f"Hazard{', accepted' if stage.named else ''}: {spot}")
    if stage.rolled and not stage.named:
        for spot in (spot for play in stage.plays for spot in play.findings.unresolved_includes):
            observer.notice(f"Not checked for hazards: {spot}")
    if limits and stage.options.surge and not limits.standby:
        observer.notice(f"{stage.options.surge.source} has no host, so no quota is widened.")


def rolling(stage: Stage, limits: Limits, summary: str) -> StageStarted:
    quotas = (quota for quota in limits.quotas if not quota.in_progress_only)
    return StageStarted(
        stage.numbers,
        True,
        limits.hosts,
        summary,
        slots=max(wave.slots for wave in limits.waves),
        quotas=tuple(StageQuota(quota.label, quota.size, tuple(sorted(quota.hosts))) for quota in quotas),
        out=tuple(sorted({*limits.already_out, *limits.standby})),
        batches=batch_sizes(stage.plays),
        title=str(stage),
        hooks=tuple(stage.options.hook_files),
        play_order=() if stage.hosts == limits.hosts else stage.hosts,
    )


def _usual_seconds(stage: Stage, limits: Limits, observer: Observer) -> float | None:
    earlier = {}
    if journal := observer.journal:
        with suppress(RollError):
            earlier = journal.archive.durations(journal.run.lock, stage.title)
    known = [earlier[host] + limits.pauses.get(host, 0) for host in limits.hosts if host in earlier]
    return sum(known) / len(known) if known else None
