"""What kind of task this is. The reading before a stage and the running job use the same answers."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from ansible import constants
from ansible.playbook.task import Task
from ansible.plugins.loader import action_loader

from orchestrator.warm import compat

INCLUDES = frozenset({"include_tasks", "include_role"})
GATHERS_FACTS = frozenset({"setup", "gather_facts"})
COMMANDS = frozenset({"command", "shell", "script", "raw", "expect", "win_command", "win_shell"})

# `changed_when: false` is not taken as proof: it is also how people quieten a command that does change things.
_CHANGES_NOTHING = (
    INCLUDES
    | GATHERS_FACTS
    | frozenset(
        """add_host assert async_status debug fail find getent group_by include_vars meta pause ping set_fact
        set_stats slurp stat validate_argument_spec wait_for wait_for_connection win_find win_ping win_stat
        win_wait_for""".split()  # noqa: SIM905
    )
)
EDITS_A_FILE = frozenset(
    """authorized_key blockinfile cron cronvar htpasswd ini_file interfaces_file known_hosts
    lineinfile mount pam_limits pamd patch replace ssh_config sysctl win_hosts win_lineinfile win_xml xml
    yedit""".split()  # noqa: SIM905
)
WRITES_A_FILE = frozenset({"assemble", "copy", "template", "win_copy", "win_template"})


def action_of(task: Any) -> str:
    """The action's name without its collection."""
    return str(task.action).rpartition(".")[2]


def meta_of(task: Any) -> str | None:
    return task.args.get("_raw_params") if task.action in constants._ACTION_META else None


def can_change(task: Any) -> bool:
    action = action_of(task)
    if action == "uri":
        return str(task.args.get("method", "GET")).upper() not in ("GET", "HEAD") or "dest" in task.args
    return action not in _CHANGES_NOTHING and not action.endswith(("_facts", "_info"))


def is_timed_pause(task: Any) -> bool:
    return action_of(task) == "pause" and any(task.args.get(unit) is not None for unit in ("seconds", "minutes"))


def is_lockstep(strategy: Any) -> bool:
    """Under `free` and `host_pinned`, Ansible runs a run_once task on every host, and no host waits for another."""
    return hasattr(strategy, "_get_next_task_lockstep")


def runs_once(task: Any, strategy: Any, task_vars: Any) -> bool:
    if not task.run_once or is_timed_pause(task) or not is_lockstep(strategy):
        return False
    return bool(compat.template(task.run_once, strategy._loader, task_vars))


def bypasses_host_loop(task: Any) -> bool:
    """Like add_host, it runs once for a batch without being told to. A pause is for each host of a roll."""
    return action_of(task) != "pause" and _bypasses(str(task.action), tuple(task.collections or ()))


def sets_variables(task: Any) -> bool:
    action = action_of(task)
    return bool(task.register) or action in ("set_fact", "include_vars", "setup") or action.endswith("_facts")


def conditions_of(task: Any) -> list[object]:
    return list(task.when) if isinstance(task.when, list) else [task.when]


def ancestors(task: Any) -> Iterator[Any]:
    """The blocks and includes around a task, innermost first."""
    while (task := task._parent) is not None:
        yield task


def includes_around(task: Any) -> Iterator[Any]:
    return (parent for parent in ancestors(task) if isinstance(parent, Task))


def dynamic_includes_around(task: Any) -> Iterator[Any]:
    return (include for include in includes_around(task) if action_of(include) in INCLUDES)


def copy_of(task: Any) -> Any:
    copy = task.copy(exclude_parent=True)
    copy._parent = task._parent
    return copy


@cache
def _bypasses(action: str, collections: tuple[str, ...]) -> bool:
    if "{" in action:
        return False
    try:
        plugin = action_loader.get(action, class_only=True, collection_list=list(collections) or None)
    except KeyError:
        return False
    return bool(getattr(plugin, "BYPASS_HOST_LOOP", False))


def keep_flush(iterator: Any, host: str) -> None:
    """Ansible leaves out the flush at a section's end if nothing is notified. No handler answers to this."""
    if (name := "ansible-roll: keep the flush") not in (
        notified := iterator.get_state_for_host(host).handler_notifications
    ):
        notified.append(name)
