"""The library's view of stored runs."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from orchestrator.errors import RollError, some_of, suggest
from orchestrator.status import Status, status_of
from orchestrator.store import stop_pipe
from orchestrator.store.archive import Archive
from orchestrator.store.places import run_folder, state_folder
from orchestrator.store.records import Kind, State, StoredRun

if TYPE_CHECKING:
    from orchestrator.events import Event

_FOLLOW_EVERY = 0.25


class Runs:
    """The runs in a state folder. Wherever a run's number may be left out, the latest that fits is meant."""

    def __init__(self, state_dir: str | os.PathLike[str] | None = None) -> None:
        self.folder = state_folder(state_dir)

    def history(self, most: int | None = None) -> list[StoredRun]:
        """The latest first."""
        with self._archive() as archive:
            return archive.runs(-1 if most is None else most)

    def status(self, run: int | None = None) -> Status:
        with self._archive() as archive:
            return status_of(archive, archive.run(run), everywhere=run is None)

    def events(self, run: int | None = None) -> "list[Event]":
        from orchestrator.events import Event

        with self._archive() as archive:
            return [Event.from_json(data) for _, _, data in archive.entries(archive.run(run).id, Kind.EVENT)]

    def report(self, run: int | None = None) -> str:
        """One self-contained HTML page, also of a run that is live or was interrupted."""
        from orchestrator.views.report import report_page

        with self._archive() as archive:
            status = status_of(archive, archive.run(run), everywhere=False)
        return report_page(status, self.events(status.run.id), self.folder)

    def hosts(self, run: int | None = None) -> list[str]:
        """Those of the stages that have begun."""
        with self._archive() as archive:
            stages = [begun for _, _, begun in archive.entries(archive.run(run).id, Kind.STAGE)]
        return list(dict.fromkeys(host for begun in stages for play in begun["plays"] for host in play["hosts"]))

    def stop(self, run: int | None = None, *, force: bool = False) -> StoredRun:
        """Ask a live run to stop, as Ctrl-C would. It does not wait for the end."""
        with self._archive() as archive:
            asked = [archive.run(run)] if run is not None else archive.runs(1) + archive.open_runs()
        live = list({each.id: each for each in asked if stop_pipe.is_open(run_folder(self.folder, each.id))}.values())
        if len(live) > 1:
            raise RollError(f"Runs {some_of(str(each.id) for each in live)} are all running. Say which to stop.")
        if not live or not stop_pipe.ask_to_stop(run_folder(self.folder, live[0].id), force=force):
            raise RollError(
                f"{'No run is' if run is None else f'Run {run} is not'} running, so there is nothing to stop."
            )
        return live[0]

    def forget(self, run: int | None = None, *, limit: str | None = None) -> list[str]:
        """Drop the record of hosts left out, and touch nothing else. `limit` has names or globs, with commas."""
        stored = self.to_restore(run)
        if stored.state is State.RUNNING:
            raise RollError(f"Run {stored.id} is still running. Wait for it, or use ansible-roll stop.")
        patterns = [each.strip() for each in (limit if limit is not None else "*").split(",")]
        with self._archive() as archive:
            out = [record for record in archive.left_out() if record.run == stored.id]
            chosen = [
                each for each in out if any(each.host == name or fnmatchcase(each.host, name) for name in patterns)
            ]
            if not chosen:
                raise RollError(f"--limit {limit}: run {stored.id} left out only {some_of(each.host for each in out)}.")
            archive.forget(chosen)
        return [record.host for record in chosen]

    def log(self, host: str, run: int | None = None, *, follow: bool = False) -> Iterator[str]:
        """What Ansible printed for a host, in pieces. With `follow`, until the run ends."""
        from orchestrator.jobs.output import Printed
        from orchestrator.store.logs import log_path

        with self._archive() as archive:
            number = archive.run(run).id
            folder = run_folder(self.folder, number)
            logs: dict[object, Printed] = {}
            while True:
                is_live = follow and stop_pipe.is_open(folder)
                hosts: set[str] = set()
                for _, stage, begun in archive.entries(number, Kind.STAGE):
                    own = {each for play in begun["plays"] for each in play["hosts"]}
                    hosts |= own
                    path = log_path(folder, stage, host if begun["rolled"] else None)
                    if path not in logs and (begun["rolled"] or host in own) and path.exists():
                        logs[path] = Printed(path)
                for printed in logs.values():
                    yield from printed.chunks()
                if not is_live:
                    break
                time.sleep(_FOLLOW_EVERY)
        if not logs:
            why = (
                "it never started" if host in hosts else f"it has no such host.{suggest(host, hosts)}".removesuffix(".")
            )
            raise RollError(f"Run {number} has no output for {host}: {why}{'' if why.endswith('?') else '.'}")

    def to_resume(self, run: int | None = None) -> StoredRun:
        with self._archive() as archive:
            found = (
                [archive.run(run)] if run is not None else [each for each in archive.open_runs() if not each.is_check]
            )
        # A live run is left for the lock to refuse.
        found = [each for each in found if each.can_resume] or found
        if not found:
            raise RollError(f"There is nothing to resume: no run in {self.folder} is unfinished.")
        if found[0].is_check or found[0].state in (State.COMPLETE, State.SUPERSEDED):
            what = "a --check run" if found[0].is_check else found[0].state
            raise RollError(f"There is nothing to resume: run {found[0].id} is {what}.")
        return found[0]

    def to_restore(self, run: int | None = None) -> StoredRun:
        with self._archive() as archive:
            numbers = {record.run for record in archive.left_out()}
            if not numbers or (run is not None and archive.run(run).id not in numbers):
                which = "no run has" if run is None else f"run {run} has not"
                raise RollError(f"There is nothing to restore: {which} left a host out.")
            return archive.run(max(numbers) if run is None else run)

    def _archive(self) -> "closing[Archive]":
        return closing(Archive(self.folder))
