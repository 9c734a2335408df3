"""Every task that a play may run, through its roles and each include that can be resolved without running it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.helpers import load_list_of_blocks

from orchestrator.findings import Spot
from orchestrator.warm import compat, tasks
from orchestrator.warm.names import is_template
from orchestrator.warm.project import Project

MOST_TASKS = 100_000
DEEPEST_INCLUDE = 50


@dataclass(frozen=True)
class Visit:
    task: Any
    on_trouble: bool = False
    """In a rescue or a handler, so it may well not run."""
    conditions: tuple[object, ...] = ()
    """Those of the dynamic includes around it, which a task does not inherit."""
    inside: tuple[object, ...] = ()
    tags_known: bool = True
    """Otherwise --tags or --skip-tags may yet leave it out."""


class Walk:
    def __init__(self, project: Project, play: Any, hosts: Sequence[Any]) -> None:
        """Loads roles into `play`, so it is for a fork that is thrown away."""
        self.unresolved: list[Spot] = []
        self.depends_on_variables = False
        self._project = project
        self._play = play
        self.hosts = hosts
        self._play_variables = project.variables.get_vars(play=play)
        self._count = 0
        self._given_up: set[int] = set()

    def __iter__(self) -> Iterator[Visit]:
        play = self._play
        yield from self._blocks(self._tagged(play.compile()), Visit(None))
        yield from self._blocks([*play.compile_roles_handlers(), *play.handlers], Visit(None, on_trouble=True))

    def variables_for(self, task: Any) -> Iterator[dict[str, Any]]:
        for host in self.hosts or [None]:
            yield self.variables_on(host, task)

    def variables_on(self, host: Any, task: Any) -> dict[str, Any]:
        variables: dict[str, Any] = self._project.variables.get_vars(play=self._play, host=host, task=task)
        return variables

    @property
    def has_every_host(self) -> bool:
        """Rather than a sample, or none because they are not known yet."""
        return bool(self.hosts) and len(self.hosts) == len(self._project.host_names(self._play.hosts))

    def gave_up_on(self, include: Any) -> bool:
        return id(include) in self._given_up

    def values_of(self, task: Any, text: str, *, every_host: bool = False) -> list[str]:
        """What a template comes to for the first host, or for each, as far as that can be known."""
        values, _ = self._values(task, text, self.hosts if every_host else self.hosts[:1])
        return [value for value in values if isinstance(value, str)]

    def _tagged(self, blocks: Sequence[Any]) -> list[Any]:
        return [block.filter_tagged_tasks(self._play_variables) for block in blocks]

    def _blocks(self, items: Sequence[Any], around: Visit) -> Iterator[Visit]:
        for item in items:
            if isinstance(item, Block):
                yield from self._blocks(item.block, around)
                yield from self._blocks(item.rescue, replace(around, on_trouble=True))
                yield from self._blocks(item.always, around)
            elif not item.implicit:
                self._count += 1
                yield (visit := replace(around, task=item))
                if tasks.action_of(item) in tasks.INCLUDES:
                    yield from self._include(visit)

    def _include(self, visit: Visit) -> Iterator[Visit]:
        task = visit.task
        if self._count > MOST_TASKS or len(visit.inside) >= DEEPEST_INCLUDE:
            self._give_up(task, f"it is past {MOST_TASKS:,} tasks or {DEEPEST_INCLUDE} nested includes")
            return
        is_role = tasks.action_of(task) == "include_role"
        wanted = [task._role_name, dict(task._from_files)] if is_role else [task.args.get("_raw_params"), {}]
        for name, files in self._targets(task, wanted):
            try:
                path = name if is_role else self._find(task, name)
                if (identity := (path, sorted(files.items()))) in visit.inside:
                    continue
                blocks = self._load_role(task, name, files) if is_role else self._load_file(task, path)
            except (AnsibleError, OSError, AssertionError):
                self._give_up(task, f"{name} cannot be loaded yet")
                continue
            conditions = (*visit.conditions, *tasks.conditions_of(task))
            inner = replace(visit, conditions=conditions, inside=(*visit.inside, identity))
            try:
                blocks = blocks if isinstance(task, Handler) else self._tagged(blocks)
            except AnsibleError:
                # Tags can be templates of the include's own variables, such as its loop's item.
                inner = replace(inner, tags_known=False)
            yield from self._blocks(blocks, inner)

    def _targets(self, task: Any, wanted: list[Any]) -> list[list[Any]]:
        if not is_template(wanted):
            return [wanted]
        self.depends_on_variables = True
        targets, complete = self._values(task, wanted, self.hosts)
        if not complete:
            self._give_up(task, f"{wanted[0]} is only known while the play runs")
        return [target for target in targets if isinstance(target[0], str)]

    def _values(self, task: Any, value: object, hosts: Sequence[Any]) -> tuple[list[Any], bool]:
        """What a template comes to for each host and loop item, and whether all of that could be worked out."""
        values: list[Any] = []
        complete = True
        for host in hosts or [None]:
            try:
                variables = self.variables_on(host, task)
                variables["ansible_search_path"] = [*task.get_search_path(), self._project.loader.get_basedir()]
                unknown: list[str] = []
                for item_variables in self._items(task, variables, unknown):
                    if (result := compat.template(value, self._project.loader, item_variables)) not in values:
                        values.append(result)
                complete &= not unknown
            except Exception:
                complete = False
        return values, complete

    def _items(self, task: Any, variables: dict[str, Any], unknown: list[str]) -> list[dict[str, Any]]:
        if task.loop is None:
            return [variables]
        loader = self._project.loader
        if task.loop_with == "first_found":
            items = self._known_part(task.loop, variables, unknown)
        else:
            items = compat.template(task.loop, loader, variables)
        if task.loop_with:
            terms = {"roll_lookup": str(task.loop_with), "roll_terms": items if isinstance(items, list) else [items]}
            items = compat.evaluate("query(roll_lookup, *roll_terms)", loader, {**variables, **terms})
        name = task.loop_control.loop_var if task.loop_control else "item"
        return [{**variables, name: item} for item in items]

    def _known_part(self, value: Any, variables: dict[str, Any], unknown: list[str]) -> Any:
        """first_found passes over a name with an undefined variable, but a fact may yet define it."""
        if isinstance(value, dict):
            return {key: self._known_part(each, variables, unknown) or [] for key, each in value.items()}
        if isinstance(value, list):
            return [known for each in value if (known := self._known_part(each, variables, unknown))]
        try:
            return compat.template(value, self._project.loader, variables)
        except AnsibleError:
            unknown.append(value)
            return None

    def _find(self, task: Any, name: str) -> str:
        folder = "handlers" if isinstance(task, Handler) else "tasks"
        return str(self._project.loader.path_dwim_relative_stack(task.get_search_path(), folder, name))

    def _load_file(self, task: Any, path: str) -> list[Any]:
        project = self._project
        blocks: list[Any] = load_list_of_blocks(
            compat.load_tasks_file(project.loader, path) or [],
            play=self._play,
            parent_block=tasks.copy_of(task).build_parent_block(),
            role=task._role,
            use_handlers=isinstance(task, Handler),
            loader=project.loader,
            variable_manager=project.variables,
        )
        return blocks

    def _load_role(self, task: Any, name: str, files: dict[str, str]) -> list[Any]:
        include = tasks.copy_of(task)
        include._role_name, include._from_files = name, files
        blocks, _handlers = include.get_block_list(self._play, self._project.variables, self._project.loader)
        return list(blocks)

    def _give_up(self, task: Any, why: str) -> None:
        self.depends_on_variables = True
        self._given_up.add(id(task))
        self.unresolved.append(Spot(task.get_path(), f"{tasks.action_of(task)}, because {why}"))
