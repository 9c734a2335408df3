"""Keeps notified handlers across tries. A second try changes nothing, so it would otherwise restart nothing.

A notification is reported before its task runs, since a crash may come between the change and its result.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.play_iterator import PlayIterator
from ansible.playbook.handler import Handler
from ansible.plugins.callback import CallbackBase
from ansible.plugins.strategy import StrategyBase
from ansible.utils.display import Display

from orchestrator.messages import HandlersPending, PendingHandler
from orchestrator.warm import compat, tasks
from orchestrator.warm.link import Link
from orchestrator.warm.names import is_template, names_in
from orchestrator.warm.patching import wrap


class HandlerMemory(CallbackBase):  # type: ignore[misc]
    _load_name = "ansible_roll_handlers"

    def __init__(self, link: Link, earlier: Mapping[str, Iterable[PendingHandler]]) -> None:
        super().__init__()
        self._link = link
        self._play = ""
        self._iterator: Any = None
        self._strategy: Any = None
        self._owed = defaultdict(set, {host: set(pending) for host, pending in earlier.items()})
        """From earlier tries, and not yet notified in this one."""
        self._notified: defaultdict[str, set[PendingHandler]] = defaultdict(set)
        self._foreseen: dict[str, set[PendingHandler]] = {}
        self._reported = {host: set(pending) for host, pending in self._owed.items()}
        self._task: dict[str, Any] = {}
        self._handler: dict[str, Any] = {}
        wrap(PlayIterator, "__init__", self._begin_batch)
        wrap(PlayIterator, "add_notification", self._add_notification)
        wrap(StrategyBase, "_queue_task", self._queue_task)
        wrap(StrategyBase, "_execute_meta", self._execute_meta)

    def begin_play(self, title: str) -> None:
        self._play = title

    def end_batch(self, passed: Iterable[str]) -> None:
        for host in self._reported.keys() & set(passed):
            if never := sorted({each.handler for each in self._owed[host] if each.play == self._play}):
                Display().warning(
                    f"An earlier try notified {', '.join(never)} on {host}, but this one never reached it."
                )
            self._owed[host] = {each for each in self._owed[host] if each.play != self._play}
            self._notified[host].clear()
            self._foreseen.pop(host, None)
            self._report(host)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._task_ended(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._task_ended(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            self._handler.pop(result._host.name, None)
        self._task_ended(result, counts=not ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        # Nobody knows how far the task got.
        host = result._host.name
        self._handler.pop(host, None)
        self._notified[host] |= self._foreseen.pop(host, set())

    def _task_ended(self, result: Any, counts: bool = True) -> None:
        host = result._host.name
        foreseen = self._foreseen.pop(host, set())
        if foreseen and counts and compat.returned_data(result).get("changed"):
            self._notified[host] |= foreseen
        self._report(host)

    def _begin_batch(self, original: Callable[..., Any], iterator: Any, *args: Any, **kwargs: Any) -> None:
        original(iterator, *args, **kwargs)
        self._iterator = iterator
        self._task.clear()
        self._handler.clear()
        for host in self._owed.keys() & iterator._host_states.keys():
            self._keep_the_flush(host)

    def _queue_task(self, original: Callable[..., Any], strategy: Any, host: Any, task: Any, *rest: Any) -> Any:
        self._strategy = strategy
        self._moved_on(host.name, task)
        self._task[host.name] = task
        if self._owed.get(host.name):
            path = task.get_path()
            self._notify_again(host, lambda pending: pending.task == path)
        if task.notify and not task.check_mode:
            self._foreseen[host.name] = self._pending(host.name, self._notifications(task, rest[0]))
        self._report(host.name)
        return original(strategy, host, task, *rest)

    def _execute_meta(
        self, original: Callable[..., Any], strategy: Any, task: Any, play_context: Any, iterator: Any, host: Any
    ) -> Any:
        self._moved_on(host.name, task)
        flushes = tasks.meta_of(task) == "flush_handlers" and bool(self._owed.get(host.name))
        if flushes and task.implicit:
            # The notifying task was not reached this time, as when it is included only after a change.
            section = iterator.get_state_for_host(host.name).cur_block
            is_last = section == len(iterator._blocks) - 1
            self._notify_again(host, lambda pending: is_last or pending.section <= section)
        results = original(strategy, task, play_context, iterator, host)
        if flushes:
            self._keep_the_flush(host.name)
        return results

    def _add_notification(self, original: Callable[..., Any], iterator: Any, host: str, notification: str) -> None:
        original(iterator, host, notification)
        if host in self._task:
            self._notified[host] |= self._pending(host, [notification])

    def _moved_on(self, host: str, task: Any) -> None:
        """A handler has run when the host has gone past it, and past any tasks that it included."""
        if (handler := self._handler.get(host)) and all(
            each._uuid != handler._uuid for each in tasks.includes_around(task)
        ):
            del self._handler[host]
            self._notified[host] = {each for each in self._notified[host] if each.handler != _name(handler)}
        if isinstance(task, Handler):
            self._handler.setdefault(host, task)

    def _notify_again(self, host: Any, is_due: Callable[[PendingHandler], bool]) -> None:
        due = {each for each in self._owed[host.name] if each.play == self._play and is_due(each)}
        # Of two handlers with one name, Ansible takes the last.
        handlers = (
            {_name(handler): handler for block in self._iterator._play.handlers for handler in block.block}
            if due
            else {}
        )
        for pending in due:
            if handler := handlers.get(pending.handler):
                handler.notify_host(host)
                self._owed[host.name].remove(pending)
                self._notified[host.name].add(pending)

    def _keep_the_flush(self, host: str) -> None:
        if any(each.play == self._play for each in self._owed[host]):
            tasks.keep_flush(self._iterator, host)

    def _notifications(self, task: Any, task_vars: Any) -> list[str]:
        names: list[str] = []
        for name in task.notify if isinstance(task.notify, list) else [task.notify]:
            if not is_template(name):
                names.append(name)
            elif names_in(name).isdisjoint(("lookup", "query", "q")):
                with suppress(AnsibleError):
                    value = compat.template(name, self._strategy._loader, task_vars)
                    names += value if isinstance(value, list) else [value]
        return names

    def _pending(self, host: str, notifications: Iterable[str]) -> set[PendingHandler]:
        section = self._iterator.get_state_for_host(host).cur_block
        return {
            PendingHandler(self._play, _name(handler), self._task[host].get_path(), section)
            for notification in notifications
            for handler in self._strategy.search_handlers_by_notification(notification, self._iterator)
        }

    def _report(self, host: str) -> None:
        pending = {*self._owed.get(host, ()), *self._notified.get(host, ()), *self._foreseen.get(host, ())}
        if pending != self._reported.get(host, set()):
            self._reported[host] = pending
            self._link.ask(HandlersPending(host, tuple(sorted(pending))))


def _name(handler: Any) -> str:
    """As written, since Ansible templates a name only when it first looks for a handler."""
    role = f"{handler._role.get_name()} : " if handler._role else ""
    return role + str(handler._ds.get("name") or handler.get_path())
