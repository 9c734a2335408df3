"""Finds the tasks that use the controller itself. On a worker, they would use the worker."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError

from orchestrator.findings import ControllerUse, Spot
from orchestrator.warm import tasks
from orchestrator.warm.names import is_template, texts_in
from orchestrator.warm.project import LoadedPlay, Project
from orchestrator.warm.survey import run_nothing
from orchestrator.warm.variables import Variables
from orchestrator.warm.walk import Walk

RUNNING_LOOKUPS = frozenset({"lines", "password", "passwordstore", "pipe"})

_READING_LOOKUPS = frozenset({"csvfile", "file", "fileglob", "filetree", "first_found", "ini", "template", "unvault"})
_PATH_TESTS = frozenset({"exists", "is_file", "is_dir", "isfile", "isdir"})
_COPIES = frozenset(
    {"assemble", "copy", "include_vars", "patch", "script", "template", "unarchive", "win_copy", "win_template"}
)
_SAME_ANYWHERE = frozenset(
    {"add_host", "assert", "debug", "fail", "group_by", "meta", "pause", "set_fact", "set_stats"}
)


def acts_on_controller(task: Any, host: str | None = None) -> bool:
    action = tasks.action_of(task)
    if action in ("fetch", "synchronize"):
        return True
    is_local = task.connection == "local" != context.CLIARGS["connection"] and not task.delegate_to
    if action in _SAME_ANYWHERE | tasks.INCLUDES or not (is_local or (task.delegate_to or host) in constants.LOCALHOST):
        return False
    # A look at another machine over the network is best taken from where that machine can be reached.
    elsewhere = not any(name in text for text in texts_in(task.args) for name in constants.LOCALHOST)
    is_a_look = (action == "wait_for" and "host" in task.args) or action == "uri"
    return not (is_a_look and elsewhere and {"path", "src", "dest", "unix_socket"}.isdisjoint(task.args))


def controller_uses(project: Project) -> dict[int | str, ControllerUse]:
    """For a fork that is thrown away."""
    run_nothing()
    parts: dict[int | str, Sequence[LoadedPlay]] = {number: [each] for number, each in enumerate(project.plays, 1)}
    parts.update(project.hooks.items())
    uses = {}
    for name, plays in parts.items():
        found = [each for loaded in plays for each in _read(project, loaded)]
        uses[name] = ControllerUse(
            acts=tuple(dict.fromkeys(spot for kind, spot in found if kind != "reads")),
            reads=tuple(dict.fromkeys(spot for kind, spot in found if kind == "reads")),
            writes=any(kind == "writes" for kind, _ in found),
        )
    return uses


def _read(project: Project, loaded: LoadedPlay) -> Iterator[tuple[str, Spot]]:
    play = loaded.play
    project.loader.set_basedir(loaded.folder)
    try:
        hosts = [] if is_template(play.hosts) else project.inventory.get_hosts(play.hosts, ignore_limits=True)
    except AnsibleError:
        hosts = []
    host = next((each.name for each in hosts if each.name in constants.LOCALHOST), None)
    walk = Walk(project, play, hosts[:3])
    variables = Variables(project, play, hosts[:3], walk)
    if is_template(play.vars_files) or any(map(os.path.isabs, texts_in(play.vars_files))):
        yield "reads", Spot(play.get_path(), "vars_files may name a file that the run writes")
    for task in (visit.task for visit in walk):
        title, names = f'"{task.get_name()}"', variables.read_by(task)
        lookups = {task.loop_with, *(names if names & {"lookup", "query", "q"} else ())}
        delegates = walk.values_of(task, task.delegate_to) if is_template(task.delegate_to) else []
        if acts_on_controller(task, host) or (set(delegates) & set(constants.LOCALHOST) and tasks.can_change(task)):
            yield (
                "writes" if tasks.can_change(task) else "acts",
                Spot(task.get_path(), f"{title} acts on the controller"),
            )
        elif running := lookups & RUNNING_LOOKUPS:
            yield "writes", Spot(task.get_path(), f"{title} runs the {min(running)} lookup on the controller")
        elif lookups & _READING_LOOKUPS or names & _PATH_TESTS or _copies_a_new_file(project, task):
            yield "reads", Spot(task.get_path(), f"{title} reads a file on the controller, where the run writes")


def _copies_a_new_file(project: Project, task: Any) -> bool:
    """A file that is part of the project now has been compared with each worker's."""
    action = tasks.action_of(task)
    if action not in _COPIES or task.args.get("remote_src") or "content" in task.args:
        return False
    source = next(filter(None, map(task.args.get, ("src", "file", "dir", "cmd", "_raw_params"))), None)
    if not isinstance(source, str) or is_template(source) or os.path.isabs(source):
        return True
    folder = {"include_vars": "vars", "template": "templates", "win_template": "templates"}.get(action, "files")
    try:
        project.loader.path_dwim_relative_stack(task.get_search_path(), folder, source.split()[0])
    except AnsibleError:
        return True
    return False
