"""Tells the driver what Ansible made of its arguments."""

import os
from collections.abc import Iterable, Iterator

from ansible import constants, context
from ansible.release import __version__
from ansible.utils.display import Display

from orchestrator.messages import Loaded
from orchestrator.warm.project import Project


def describe_load(project: Project) -> Loaded:
    return Loaded(
        verbose=bool(Display().verbosity or context.CLIARGS["diff"] or constants.DIFF_ALWAYS),
        is_check=bool(context.CLIARGS["check"]),
        core=__version__,
        inventories=_real_paths(project.inventory._sources),
        inventory_files=_real_paths(project.inventory._inventory.processed_sources),
        arguments=tuple(_shown_arguments()),
    )


def _real_paths(sources: Iterable[str | None]) -> tuple[str, ...]:
    """A list of hosts is no path, and a pipe's real path is new in every run."""
    names = (str(source) for source in sources if source)
    return tuple(os.path.realpath(name) if os.path.isfile(name) or os.path.isdir(name) else name for name in names)


def _shown_arguments() -> Iterator[str]:
    given = context.CLIARGS
    yield from given["args"]
    for source in given["inventory"] or ():
        yield from ("-i", str(source).removeprefix(os.getcwd() + os.sep))
    chosen = {
        "--limit": [given["subset"] or ""],
        "--tags": set(given["tags"]) - {"all"},
        "--skip-tags": given["skip_tags"],
    }
    for flag, values in chosen.items():
        if text := ",".join(sorted(values)):
            yield from (flag, text)
    if given["check"]:
        yield "--check"
