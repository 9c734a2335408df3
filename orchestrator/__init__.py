"""Run an Ansible playbook, unchanged, as a true rolling upgrade."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.errors import RollError
    from orchestrator.result import ExitCode, Result
    from orchestrator.rollout import Rollout

__all__ = ["ExitCode", "Result", "RollError", "Rollout"]

_HOMES = {"ExitCode": "result", "Result": "result", "RollError": "errors", "Rollout": "rollout"}


def __getattr__(name: str) -> Any:
    # Imported on first use: the warm process and `--help` need none of the driver.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
