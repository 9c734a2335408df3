"""The journal's file and format."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from orchestrator.errors import RollError

FORMAT = 1

_SCHEMA = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lock TEXT NOT NULL,
    state TEXT NOT NULL,     -- running, unfinished, complete or superseded
    is_check INTEGER NOT NULL,
    command TEXT NOT NULL,   -- without -e values and the target to notify
    started REAL NOT NULL,
    ended REAL,
    exit_code INTEGER,
    sealed BLOB              -- the call, and the project as it was; NULL once nothing can need them
);
CREATE INDEX runs_kept ON runs (id) WHERE sealed IS NOT NULL;
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    kind TEXT NOT NULL,
    stage INTEGER NOT NULL,  -- the number of its first play
    data TEXT,
    sealed BLOB
);
CREATE INDEX entries_of_run ON entries (run);
CREATE TABLE left_out (
    lock TEXT, host TEXT, run INTEGER NOT NULL, data TEXT NOT NULL, sealed BLOB, PRIMARY KEY (lock, host)
) WITHOUT ROWID;
CREATE TABLE handlers (
    lock TEXT, host TEXT, run INTEGER NOT NULL, data TEXT NOT NULL, PRIMARY KEY (lock, host)
) WITHOUT ROWID;
CREATE TABLE durations (
    lock TEXT, stage TEXT, host TEXT, seconds REAL NOT NULL, PRIMARY KEY (lock, stage, host)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
"""

Statement = tuple[str, Sequence[object]]


class Database:
    """Every fault is a RollError that names the file."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        """Without `create`, a folder that has no journal reads as an empty one and is left alone."""
        self.path = folder / "journal.sqlite"
        with self._explained():
            if create:
                self._create(folder)
            if self.path.exists():
                self._connection = sqlite3.connect(self.path, timeout=30)
            else:
                self._connection = sqlite3.connect(":memory:")
                self._connection.executescript(_SCHEMA)
        try:
            self._check_format()
        except RollError:
            self.close()
            raise

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(query, parameters).fetchall()

    def write(self, *statements: Statement) -> int:
        """All or nothing, and on disk when it returns. Gives the id of the last row inserted."""
        row = 0
        with self._explained(), self._connection:
            for query, parameters in statements:
                row = self._connection.execute(query, parameters).lastrowid or row
        return row

    def close(self) -> None:
        self._connection.close()

    def _create(self, folder: Path) -> None:
        from orchestrator.store.files import new_private_file

        if not self.path.exists():
            with new_private_file(self.path) as draft, closing(sqlite3.connect(draft)) as connection:
                connection.executescript(
                    f"PRAGMA synchronous = OFF; BEGIN; {_SCHEMA} COMMIT; PRAGMA journal_mode = WAL"
                )
        # The folder may be one that the user keeps other things in, so only a folder that is all ours is closed.
        if all(each.name.startswith((self.path.name, "runs", ".new-")) for each in folder.iterdir()):
            os.chmod(folder, 0o700)

    def _check_format(self) -> None:
        ((version,),) = self.rows("PRAGMA user_version")
        if version > FORMAT:
            raise RollError(
                f"{self.path} has format {version}, from a newer ansible-roll; this one reads format {FORMAT}. "
                "Upgrade ansible-roll."
            )
        if version < 1:
            raise self.damaged("it is empty, or not a journal")
        self.rows("PRAGMA synchronous = FULL")

    def damaged(self, how: object) -> RollError:
        return RollError(
            f"The journal {self.path} is damaged: {how}. It has been left as it is. Put back a copy; or check "
            f"your balancers for drained hosts, and move {self.path.parent} away to begin afresh."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                raise self.damaged(error) from None
            raise RollError(
                f"The journal {self.path} cannot be used: {getattr(error, 'strerror', None) or error}. "
                "Check the disk's free space and the folder's owner, or choose another --state-dir."
            ) from None
