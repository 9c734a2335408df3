"""The private folder that holds a run's sockets and its jobs' files."""

import tempfile
from pathlib import Path

# A socket's whole path must fit in about 100 bytes, and ansible-core puts one of its own in each job's folder.
_LONGEST_PARENT = 40


def make_run_folder() -> Path:
    parent = tempfile.gettempdir()
    return Path(
        tempfile.mkdtemp(prefix="ansible-roll-", dir=parent if len(parent.encode()) <= _LONGEST_PARENT else "/tmp")
    )
