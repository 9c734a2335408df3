"""Everything that makes a job quicker than Ansible's own way, with the same result."""

from orchestrator.warm.compiled import compile_once
from orchestrator.warm.in_place import run_tasks_in_place
from orchestrator.warm.waiting import wait_on_events


def take_shortcuts() -> None:
    """For a job's fork. Called before turns and gates wrap the same methods, so those still see every task."""
    wait_on_events()
    run_tasks_in_place()
    compile_once()
