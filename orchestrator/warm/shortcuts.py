"""Everything that makes a job quicker than Ansible's own way, with the same result."""

from orchestrator.warm.compiled import compile_once
from orchestrator.warm.copies import share_unchanging_values
from orchestrator.warm.in_place import run_tasks_in_place
from orchestrator.warm.keywords import read_keywords_quickly
from orchestrator.warm.lazy_values import reuse_holders
from orchestrator.warm.packed_facts import pack_facts
from orchestrator.warm.parsed import parse_once
from orchestrator.warm.plugin_search import remember_searches
from orchestrator.warm.project import Project
from orchestrator.warm.waiting import wait_on_events


def take_reading_shortcuts() -> None:
    """Once in a process."""
    remember_searches()
    compile_once()
    read_keywords_quickly()
    reuse_holders()
    share_unchanging_values()
    parse_once()


def take_shortcuts(project: Project) -> None:
    """Once, in the warm process. A job's turns and gates wrap the same methods later, so those still see every task."""
    take_reading_shortcuts()
    wait_on_events()
    run_tasks_in_place()
    pack_facts(project.variables)
