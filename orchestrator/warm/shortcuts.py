"""Everything that makes a job quicker than Ansible's own way, with the same result."""

from orchestrator.warm.waiting import wait_on_events


def take_shortcuts() -> None:
    """For a job's fork. Called before turns and gates wrap the same methods, so those still see every task."""
    wait_on_events()
