"""Run an Ansible playbook, unchanged, as a true rolling upgrade."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.errors import RollError
    from orchestrator.plan import Plan
    from orchestrator.result import ExitCode, Result
    from orchestrator.rollout import Rollout
    from orchestrator.runs import Runs
    from orchestrator.status import Status

__all__ = ["ExitCode", "Plan", "Result", "RollError", "Rollout", "Runs", "Status"]

_HOMES = {
    "ExitCode": "result",
    "Plan": "plan",
    "Result": "result",
    "RollError": "errors",
    "Rollout": "rollout",
    "Runs": "runs",
    "Status": "status",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: the warm process and `--help` need none of the driver.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
