"""Says how a stage will run."""

from orchestrator.driver.observer import Observer
from orchestrator.errors import count_of
from orchestrator.events import StageQuota, StageStarted
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import batch_sizes
from orchestrator.scheduler.limits import Limits


def announce(stage: Stage, limits: Limits | None, observer: Observer) -> None:
    if limits:
        observer.tell(
            rolling(stage, limits, f"{stage} rolls {count_of(len(limits.hosts), 'host')}; {limits.describe()}")
        )
    else:
        summary = f"{stage} runs natively on {count_of(len(stage.hosts), 'host')}: {stage.reason}"
        observer.tell(StageStarted(stage.numbers, False, stage.hosts, summary))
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
    )
