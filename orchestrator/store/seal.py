"""Encrypts what a resume needs. That also authenticates it, which matters since Ansible's state is pickled."""

import pickle
from pathlib import Path
from typing import Any

from orchestrator.errors import RollError
from orchestrator.store.files import new_private_file
from orchestrator.store.places import key_file

_PROTOCOL = 5


class Seal:
    """Takes built-in types only, so the stored form does not depend on this program's classes."""

    def __init__(self, state: Path, *, in_use: bool) -> None:
        """`in_use` says that the state folder holds something sealed, so a new key would be the wrong one."""
        from cryptography.fernet import Fernet

        self._path = key_file()
        self._way_out = f"Put the right key back, or set ANSIBLE_ROLL_KEY_FILE. To begin afresh, move {state} away."
        if self._path.resolve().is_relative_to(state.resolve()):
            raise RollError(
                f"The key {self._path} would be inside the state folder that it protects. "
                "Choose another --state-dir, or set ANSIBLE_ROLL_KEY_FILE."
            )
        try:
            if not in_use and not self._path.exists():
                with new_private_file(self._path) as draft:
                    draft.write_bytes(Fernet.generate_key())
            self._fernet = Fernet(self._path.read_bytes().strip())
        except OSError as error:
            needed = f", and unfinished runs need it. {self._way_out}" if in_use else ". Set ANSIBLE_ROLL_KEY_FILE."
            problem = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be used ({error.strerror})"
            raise RollError(f"The key {self._path} {problem}{needed}") from None
        except ValueError:
            raise RollError(f"The key {self._path} is damaged. {self._way_out}") from None

    def close(self, value: object) -> bytes:
        return self._fernet.encrypt(pickle.dumps(value, _PROTOCOL))

    def open(self, sealed: bytes) -> Any:
        from cryptography.fernet import InvalidToken

        try:
            return pickle.loads(self._fernet.decrypt(sealed))
        except InvalidToken:
            raise RollError(
                f"The key {self._path} does not open what was stored: it is another key, or the journal is damaged. "
                f"{self._way_out}"
            ) from None
