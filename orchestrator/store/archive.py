"""Reads the journal, and tidies it."""

import json
import shutil
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.errors import RollError
from orchestrator.plain import from_plain
from orchestrator.store import stop_pipe
from orchestrator.store.database import Database
from orchestrator.store.places import run_folder
from orchestrator.store.records import Kind, LeftOut, State, StoredRun

if TYPE_CHECKING:
    from orchestrator.store.seal import Seal

MOST_RUNS = 1000
MOST_DAYS = 90

_RUNS = "SELECT id, lock, state, is_check, command, started, ended, exit_code FROM runs"
_SETTLED = "state IN ('complete', 'superseded') AND id NOT IN (SELECT run FROM left_out)"


class Archive:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        self.database = Database(folder, create=create)

    def close(self) -> None:
        self.database.close()

    @cached_property
    def seal(self) -> "Seal":
        from orchestrator.store.seal import Seal

        in_use = self.database.rows("SELECT 1 FROM runs WHERE sealed IS NOT NULL LIMIT 1")
        return Seal(self.folder, in_use=bool(in_use))

    def run(self, number: int | None = None) -> StoredRun:
        """Without a number, the latest."""
        rows = self.database.rows(f"{_RUNS} WHERE id = coalesce(?, (SELECT max(id) FROM runs))", number)
        if not rows:
            what = "no run" if number is None else f"no run {number}"
            raise RollError(f"There is {what} in {self.folder}. See ansible-roll history, and check --state-dir.")
        return self._stored(rows[0])

    def runs(self, most: int = -1) -> list[StoredRun]:
        """The latest first."""
        return [self._stored(row) for row in self.database.rows(f"{_RUNS} ORDER BY id DESC LIMIT ?", most)]

    def open_runs(self) -> list[StoredRun]:
        """Those that are running or unfinished, the latest first."""
        rows = self.database.rows(f"{_RUNS} WHERE state IN ('running', 'unfinished') ORDER BY id DESC")
        return [self._stored(row) for row in rows]

    def sealed_with(self, run: int) -> Any:
        rows = self.database.rows("SELECT sealed FROM runs WHERE id = ? AND sealed IS NOT NULL", run)
        return self.seal.open(rows[0][0]) if rows else None

    def entries(self, run: int, *kinds: Kind) -> Iterator[tuple[Kind, int, Any]]:
        """Each with its stage, in the order written."""
        query = (
            f"SELECT kind, stage, data, sealed FROM entries WHERE run = ? AND kind IN ({', '.join('?' * len(kinds))})"
        )
        for kind, stage, data, sealed in self.database.rows(f"{query} ORDER BY id", run, *kinds):
            yield Kind(kind), stage, self.seal.open(sealed) if sealed else self._parsed(data)

    def left_out(self, lock: str | None = None) -> list[LeftOut]:
        rows = self.database.rows("SELECT data FROM left_out WHERE lock = coalesce(?, lock) ORDER BY run, host", lock)
        return [from_plain(LeftOut, self._parsed(data)) for (data,) in rows]

    def hook_changes(self, lock: str, host: str) -> Any:
        rows = self.database.rows("SELECT sealed FROM left_out WHERE lock = ? AND host = ?", lock, host)
        return self.seal.open(rows[0][0]) if rows and rows[0][0] else {}

    def handlers(self, lock: str, run: int) -> dict[str, Any]:
        """Those that the run left pending, and those of hosts that any run left out."""
        rows = self.database.rows(
            "SELECT host, data FROM handlers WHERE lock = ? "
            "AND (run = ? OR (lock, host) IN (SELECT lock, host FROM left_out))",
            lock,
            run,
        )
        return {host: self._parsed(data) for host, data in rows}

    def durations(self, lock: str, stage: str) -> dict[str, float]:
        return dict(self.database.rows("SELECT host, seconds FROM durations WHERE lock = ? AND stage = ?", lock, stage))

    def forget(self, hosts: Iterable[LeftOut]) -> None:
        self.database.write(
            *(("DELETE FROM left_out WHERE run = ? AND host = ?", (each.run, each.host)) for each in hosts)
        )
        self.tidy()

    def tidy(self) -> None:
        """Delete secrets that nothing can need any more, and old runs."""
        spent = self.database.rows(f"SELECT id FROM runs WHERE sealed IS NOT NULL AND {_SETTLED}")
        old = self.database.rows(
            f"SELECT id FROM runs WHERE (started < ? OR id <= (SELECT max(id) FROM runs) - ?) AND {_SETTLED}",
            time.time() - MOST_DAYS * 86400,
            MOST_RUNS,
        )
        for (run,) in old:
            shutil.rmtree(run_folder(self.folder, run), ignore_errors=True)
        when_spent = (
            "DELETE FROM entries WHERE run = ? AND sealed IS NOT NULL",
            "DELETE FROM handlers WHERE run = ? AND (lock, host) NOT IN (SELECT lock, host FROM left_out)",
            "UPDATE runs SET sealed = NULL WHERE id = ?",
        )
        when_old = ("DELETE FROM entries WHERE run = ?", "DELETE FROM runs WHERE id = ?")
        self.database.rows("PRAGMA secure_delete = ON")
        self.database.write(
            *((query, run) for run in spent for query in when_spent),
            *((query, run) for run in old for query in when_old),
        )
        if spent:
            self.database.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def _stored(self, row: Any) -> StoredRun:
        number, lock, state, is_check, *rest = row
        if state == State.RUNNING and not stop_pipe.is_open(run_folder(self.folder, number)):
            state = State.INTERRUPTED
        return StoredRun(number, lock, State(state), bool(is_check), *rest)

    def _parsed(self, data: str) -> Any:
        try:
            return json.loads(data)
        except (ValueError, TypeError):
            raise self.database.damaged("an entry cannot be read") from None
