"""Everything that makes a job quicker than Ansible's own way, with the same result."""

from orchestrator.warm.compiled import compile_once
from orchestrator.warm.in_place import run_tasks_in_place
from orchestrator.warm.keywords import read_keywords_quickly
from orchestrator.warm.lazy_values import reuse_holders
from orchestrator.warm.plugin_search import remember_searches
from orchestrator.warm.waiting import wait_on_events


def take_shortcuts() -> None:
    """For the warm process. A job's turns and gates wrap the same methods later, so those still see every task."""
    remember_searches()
    wait_on_events()
    run_tasks_in_place()
    compile_once()
    read_keywords_quickly()
    reuse_holders()
