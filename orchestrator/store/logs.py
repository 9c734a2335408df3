"""What Ansible printed: a file for each host of a rolled stage, and one for a native stage."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path


def log_path(run_folder: Path, stage: int, host: str | None) -> Path:
    if host is None:
        return run_folder / f"{stage}.log"
    digest = hashlib.sha256(host.encode(errors="replace")).hexdigest()[:12]
    return run_folder / f"{stage}-{re.sub(r'[^A-Za-z0-9.-]', '_', host)[:100]}-{digest}.log"


def append_to_log(path: Path, text: str) -> None:
    # A log is not worth stopping for. If the disk is full, the journal says so.
    with suppress(OSError), open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text.encode(errors="replace"))
