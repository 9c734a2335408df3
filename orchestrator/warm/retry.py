"""The .retry file that `retry_files_enabled` asks for: one for the playbook, not one from each job."""

from collections.abc import Sequence
from pathlib import Path

from ansible import constants
from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.utils.display import Display


def write_retry_file(playbook: str, lost: Sequence[str]) -> None:
    if constants.RETRY_FILES_ENABLED and lost:
        folder = Path(constants.RETRY_FILES_SAVE_PATH or Path(playbook).absolute().parent)
        path = str(folder / f"{Path(playbook).stem}.retry")
        if PlaybookExecutor._generate_retry_inventory(None, path, lost):
            Display().display(f"The failed hosts are listed in {path}.")
