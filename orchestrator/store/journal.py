"""Writes one run. Entries wait in memory until `commit`, which the driver calls before every action."""

import json
import time
from collections.abc import Iterable

from orchestrator.errors import RollError
from orchestrator.messages import PendingHandler
from orchestrator.plain import from_plain, to_plain
from orchestrator.store.archive import Archive
from orchestrator.store.database import Statement
from orchestrator.store.places import run_folder
from orchestrator.store.records import HookChanges, Kind, LeftOut, State, StoredRun


class Journal:
    def __init__(self, archive: Archive, run: StoredRun) -> None:
        self.archive = archive
        self.run = run
        self.folder = run_folder(archive.folder, run.id)
        self.stage = 0
        self.fault: str | None = None
        """Why a write failed, if one ever has."""
        self.left_out = {each.host: each for each in archive.left_out(run.lock)}
        self.handlers: dict[str, tuple[PendingHandler, ...]] = {
            host: from_plain(tuple[PendingHandler, ...], pending)
            for host, pending in archive.handlers(run.lock, run.id).items()
        }
        self._seal = archive.seal
        self._unwritten: list[Statement] = []

    @classmethod
    def begin(cls, archive: Archive, lock: str, command: str, sealed: object, *, is_check: bool) -> "Journal":
        supersede = (
            "UPDATE runs SET state = 'superseded' "
            "WHERE lock = ? AND state IN ('running', 'unfinished') AND is_check >= ?"
        )
        number = archive.database.write(
            (supersede, (lock, is_check)),
            (
                "INSERT INTO runs (lock, state, is_check, command, started, sealed) VALUES (?, 'running', ?, ?, ?, ?)",
                (lock, is_check, command, time.time(), None if is_check else archive.seal.close(sealed)),
            ),
        )
        return cls(archive, archive.run(number))

    def reopen(self, sealed: object | None = None) -> None:
        self._write(
            "UPDATE runs SET sealed = coalesce(?, sealed) WHERE id = ?",
            sealed and self._seal.close(sealed),
            self.run.id,
        )
        if self.run.can_resume:
            self._write("UPDATE runs SET state = 'running' WHERE id = ?", self.run.id)

    def add(self, kind: Kind, data: object) -> None:
        self._write(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, NULL)", self.run.id, kind, self.stage, json.dumps(data)
        )

    def add_sealed(self, kind: Kind, secret: object) -> None:
        if not self.run.is_check:
            sealed = self._seal.close(secret)
            self._write("INSERT INTO entries VALUES (NULL, ?, ?, ?, NULL, ?)", self.run.id, kind, self.stage, sealed)

    def set_left_out(self, record: LeftOut, hook_changes: HookChanges) -> None:
        if self.run.is_check:
            return
        if record.standing.is_settled:
            if self.left_out.pop(record.host, None):
                self._write("DELETE FROM left_out WHERE lock = ? AND host = ?", self.run.lock, record.host)
            return
        self.left_out[record.host] = record
        sealed = self._seal.close(dict(hook_changes)) if hook_changes else None
        data = json.dumps(to_plain(record))
        self._write(
            "REPLACE INTO left_out VALUES (?, ?, ?, ?, ?)", self.run.lock, record.host, record.run, data, sealed
        )

    def set_handlers(self, host: str, pending: Iterable[PendingHandler]) -> None:
        self.handlers[host] = tuple(pending)
        if self.run.is_check:
            return
        if self.handlers[host]:
            data = json.dumps(to_plain(self.handlers[host]))
            self._write("REPLACE INTO handlers VALUES (?, ?, ?, ?)", self.run.lock, host, self.run.id, data)
        else:
            self._write("DELETE FROM handlers WHERE lock = ? AND host = ?", self.run.lock, host)

    def set_duration(self, stage: str, host: str, seconds: float) -> None:
        if not self.run.is_check:
            self._write("REPLACE INTO durations VALUES (?, ?, ?, ?)", self.run.lock, stage, host, seconds)

    def commit(self) -> bool:
        """Whether everything so far is on disk. What is not is tried again the next time."""
        try:
            if self._unwritten:
                self.archive.database.write(*self._unwritten)
        except RollError as error:
            self.fault = self.fault or str(error)
            return False
        self._unwritten.clear()
        return True

    def end(self, state: State, exit_code: int | None) -> bool:
        self._write(
            "UPDATE runs SET state = ?, ended = ?, exit_code = ? WHERE id = ?",
            state,
            time.time(),
            exit_code,
            self.run.id,
        )
        if not self.commit():
            return False
        try:
            self.archive.tidy()
        except RollError:
            return False
        return True

    def _write(self, query: str, *parameters: object) -> None:
        self._unwritten.append((query, parameters))
