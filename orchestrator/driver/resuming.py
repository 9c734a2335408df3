"""Finds the run to take up, and checks that it is still the same work."""

import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.digests import differences, digests
from orchestrator.driver.intent import Intent
from orchestrator.driver.progress import StageProgress, read_progress
from orchestrator.errors import RollError, listed, some_of
from orchestrator.messages import Loaded
from orchestrator.outline import Play, Survey
from orchestrator.plain import from_plain, to_plain
from orchestrator.policy.call import Call
from orchestrator.policy.options import is_on
from orchestrator.store.archive import Archive
from orchestrator.store.records import Project, StoredRun

_MOST_DIFFERENCES_SHOWN = 20


def to_seal(call: Call, intent: Intent, loaded: Loaded, survey: Survey, hosts: Sequence[str]) -> dict[str, Any]:
    files = {*survey.files, *([intent.options.config.value] if intent.options.config else ())}
    project = Project(loaded.core, tuple(hosts), tuple(sorted(survey.folders)), digests(files, survey.folders))
    return {"call": to_plain(call), "project": to_plain(project)}


def refuse_hidden_hosts(archive: Archive, intent: Intent, loaded: Loaded, hosts: Sequence[str]) -> None:
    """One more -i gives a run another record, although it is the same fleet."""
    sources = {str(path) for name in intent.locks_to_take(loaded) for path in (name, *Path(name).parents)}
    known = set(hosts)
    for record in () if intent.options.lock else archive.left_out():
        lock = archive.run(record.run).lock
        if lock != intent.lock(loaded) and record.host in known and any(f" {each} " in f" {lock} " for each in sources):
            raise RollError(
                f"Run {record.run} left {record.host} out of service, and had other inventory sources, so this run "
                f"would not count it. Finish that run first, or share its record with --lock {shlex.quote(lock)}."
            )


class EarlierRun:
    def __init__(self, archive: Archive, run: StoredRun) -> None:
        sealed = archive.sealed_with(run.id)
        if not sealed:
            raise RollError(f"Run {run.id} is {run.state}, so there is nothing to resume.")
        self.run = run
        self.call: Call = from_plain(Call, sealed["call"])
        self.project: Project = from_plain(Project, sealed["project"])
        self._archive = archive

    @classmethod
    def find(cls, archive: Archive, intent: Intent, loaded: Loaded) -> "EarlierRun | None":
        """To be called with the lock held, so that nobody can change what it finds."""
        lock = intent.lock(loaded)
        if intent.run is None:
            wanted = is_on(intent.options.resume) and not loaded.is_check
            unfinished = (
                cls(archive, run) for run in archive.open_runs() if wanted and run.lock == lock and run.can_resume
            )
            return next((each for each in unfinished if each.call.is_same_as(intent.call)), None)
        run = archive.run(intent.run)
        if not (run.can_resume or intent.restore):
            raise RollError(f"Run {run.id} is {run.state}, so there is nothing to resume.")
        if run.lock != lock:
            raise RollError(
                f"Run {run.id} had the inventory {run.lock}, and its arguments now give {lock}. "
                "Put ansible.cfg and the inventory back as they were, or begin a new run."
            )
        return cls(archive, run)

    @cached_property
    def progress(self) -> dict[int, StageProgress]:
        return read_progress(self._archive, self.run.id)

    def check_core(self, loaded: Loaded) -> None:
        """The variables are stored in Ansible's own classes, which change between its releases."""
        release = ".".join(self.project.core.split(".")[:2])
        if not loaded.core.startswith(f"{release}."):
            raise RollError(
                f"Run {self.run.id} stored its variables with ansible-core {self.project.core}, and {loaded.core} "
                f"cannot read them. Finish it with: pip install 'ansible-core=={release}.*'. Or begin a new run."
            )

    def check_files(self) -> None:
        if changed := differences(self.project.digests, self.project.folders):
            raise RollError(
                f"The project has changed since run {self.run.id} began, and the hosts that are done had the old one:\n"
                f"{listed(changed, _MOST_DIFFERENCES_SHOWN)}\n"
                "To go on with the new one, add --accept-changes. To give it to every host, begin a new run."
            )

    def check_plays(self, plays: Sequence[Play]) -> None:
        for begun in (play for stage in self.progress.values() if stage.begun for play in stage.begun.plays):
            if begun.number > len(plays) or plays[begun.number - 1].title != begun.title:
                raise RollError(
                    f"Play {begun.number} was {begun.title!r} when run {self.run.id} began, and is not now, so the "
                    "journal cannot say what is done. Undo that change, or begin a new run."
                )

    def inventory_changes(self, hosts: Sequence[str]) -> Iterator[str]:
        before, now = set(self.project.hosts), set(hosts)
        for verb, changed in (("Joined", now - before), ("Left", before - now)):
            if changed:
                yield f"{verb} the inventory since the run began, and not rolled: {some_of(sorted(changed))}."
