"""Where things are kept."""

import os
from pathlib import Path


def state_folder(given: str | os.PathLike[str] | None = None) -> Path:
    chosen = given or os.environ.get("ANSIBLE_ROLL_STATE_DIR")
    return Path(chosen).expanduser().absolute() if chosen else _xdg("XDG_STATE_HOME", ".local/state")


def key_file() -> Path:
    chosen = os.environ.get("ANSIBLE_ROLL_KEY_FILE")
    return Path(chosen).expanduser().absolute() if chosen else _xdg("XDG_CONFIG_HOME", ".config") / "key"


def run_folder(state: Path, run: int) -> Path:
    return state / "runs" / str(run)


def _xdg(variable: str, default: str) -> Path:
    base = os.environ.get(variable, "")
    return (Path(base) if os.path.isabs(base) else Path.home() / default) / "ansible-roll"
