"""Describes the loaded project to the driver, in plain values."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.inventory.manager import split_host_pattern
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.loader import lookup_loader, strategy_loader
from ansible.utils.display import Display

from orchestrator.errors import RollError
from orchestrator.findings import Findings, Spot
from orchestrator.outline import Play, Survey
from orchestrator.warm import compat, preload
from orchestrator.warm.execution import resolve
from orchestrator.warm.hook_job import enter_hook
from orchestrator.warm.names import Definitions, is_template, names_in
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import LoadedPlay, Project
from orchestrator.warm.reading import Reading
from orchestrator.warm.shortcuts import take_reading_shortcuts

MOST_HOSTS_READ = 100

_HARMLESS_LOOKUPS = frozenset(
    "config dict env file fileglob first_found ini items list nested sequence subelements varnames vars".split()  # noqa: SIM905
)
_LOOKUPS = frozenset({"lookup", "query", "q"})
_CHANGED_BY_PLAYS = _LOOKUPS | {"hostvars", "groups", "ansible_play_hosts", "ansible_play_hosts_all"}


def survey(project: Project) -> Survey:
    """For a fork that is thrown away: it resolves every play with what is known now."""
    run_nothing()
    plays: list[Play] = []
    prompts: dict[int, tuple[Spot, ...]] = {}
    take_reading_shortcuts()
    variables_set: set[str] = set()
    for number, loaded in enumerate(project.plays, 1):
        asked = list(_variables_asked(project, loaded))
        variables_set |= {name for name, _ in asked}
        play, reading = _foresee(project, number, earlier=plays, prompted={name for name, _ in asked})
        variables_set |= reading.variables_set
        pauses = reading.certain_pauses(variables_set) if play.hosts else ()
        prompts[number] = tuple(dict.fromkeys([*(spot for _, spot in asked if spot), *pauses]))
        plays.append(replace(play, variables_set=frozenset(reading.variables_set)))
    if host := next((host for play in plays if not play.on_localhost for host in play.hosts), None):
        prompts[0] = tuple(dict.fromkeys(_hook_prompts(project, host, variables_set)))
    return Survey(tuple(plays), prompts, frozenset(project.watch.files), frozenset(project.watch.folders))


def read_again(project: Project, loaded: LoadedPlay) -> Findings:
    """For a fork that is thrown away."""
    run_nothing()
    return Reading(project, loaded.play, _sample(project, project.host_names(loaded.play.hosts))).findings()


def outline(project: Project, number: int, findings: Findings) -> Play:
    """Of a play that has been resolved."""
    loaded = project.plays[number - 1]
    play = loaded.play
    members = frozenset(project.host_names(play.hosts, ignore_limits=True))
    return replace(
        _bare(loaded, number),
        hosts=tuple(project.host_names(play.hosts, order=play.order)),
        members=members,
        first_host=next(iter(project.host_names(play.hosts)), None),
        serial=tuple(str(size) for size in play.serial or () if size is not None),
        on_localhost=members == {"localhost"} or set(play.hosts) <= set(constants.LOCALHOST),
        findings=findings,
        any_errors_fatal=_any_errors_fatal(project, play),
        max_fail_percentage=float(str(play.max_fail_percentage))
        if isinstance(play.max_fail_percentage, int | float)
        else None,
    )


def _any_errors_fatal(project: Project, play: Any) -> bool:
    value = play.any_errors_fatal
    # A template that needs a host is left to the jobs, which report it with each failure.
    with suppress(AnsibleError):
        if is_template(value):
            value = compat.template(value, project.loader, project.variables.get_vars(play=play))
    return bool(boolean(value, strict=False))


def _bare(loaded: LoadedPlay, number: int) -> Play:
    only, skipped = sorted(set(loaded.play.only_tags) - {"all"}), sorted(loaded.play.skip_tags)
    tags = " ".join([*only, *(f"-{tag}" for tag in skipped)])
    return Play(
        number,
        str(loaded.play.get_name()),
        loaded.play.get_path(),
        loaded.playbook_index,
        title=loaded.title,
        tags=tags,
    )


def _foresee(project: Project, number: int, earlier: Sequence[Play], prompted: set[str]) -> tuple[Play, Reading]:
    loaded = project.plays[number - 1]
    written = loaded.play._ds
    project.loader.set_basedir(loaded.folder)
    scope = project.variables.get_vars(play=loaded.play)
    undecided = prompted | (_CHANGED_BY_PLAYS if earlier else _LOOKUPS)

    def is_open(*keywords: str) -> bool:
        """Whether a prompt, a lookup or an earlier play may yet change what these come to."""
        read = Definitions().follow(names_in([written.get(keyword) for keyword in keywords]), [scope])
        return bool(
            read & undecided or (read and loaded.play.vars_files and (earlier or is_template(written["vars_files"])))
        )

    hosts_open, serial_open = is_open("hosts"), is_open("serial")
    regrouped = any(play.findings.groups_made for play in earlier)
    try:
        resolve(project, loaded)
        play = outline(project, number, Findings())
    except AnsibleError:
        if not (
            regrouped or is_open(*written.keys() - {"tasks", "pre_tasks", "post_tasks", "handlers", "roles", "vars"})
        ):
            raise
        play = _unresolved(project, loaded, number)
    else:
        if not strategy_loader.has_plugin(loaded.play.strategy):
            raise RollError(f"{play.where}: there is no strategy plugin named {loaded.play.strategy}.")
        play = replace(
            play,
            hosts_known=play.on_localhost or not (hosts_open or regrouped),
            serial_known=not serial_open or not {"0", "100%"}.issuperset(play.serial),
        )
    preload.load_variables(project, play.hosts)
    reading = Reading(project, loaded.play, _sample(project, play.hosts))
    findings = reading.findings()
    may_change = (
        not play.hosts_known or loaded.playbook_index > 0 or (findings.may_change and bool(earlier or prompted))
    )
    return replace(play, findings=replace(findings, may_change=may_change)), reading


def _unresolved(project: Project, loaded: LoadedPlay, number: int) -> Play:
    """What can be said of a play with a keyword that cannot be templated yet."""
    play = loaded.play
    serial = play._ds.get("serial")
    plain_serial = not is_template(serial)
    plain_hosts = not is_template(play._ds.get("hosts"))
    play.serial = (serial if isinstance(serial, list) else [serial]) if plain_serial else []
    play.order = None
    play.hosts = list(split_host_pattern(play._ds["hosts"])) if plain_hosts else ["!all"]
    try:
        known = outline(project, number, Findings())
    except AnsibleError:
        play.hosts = ["!all"]
        known = outline(project, number, Findings())
    return replace(known, hosts_known=known.on_localhost, serial_known=plain_serial)


def _sample(project: Project, names: Sequence[str]) -> list[Any]:
    """The hosts whose variables are used to resolve includes: one for each mix of groups, then the first ones."""
    hosts = [project.inventory.get_host(name) for name in names]
    mixes = {frozenset(group.name for group in host.groups): host for host in reversed(hosts)}
    return list(dict.fromkeys([*reversed(mixes.values()), *hosts[:MOST_HOSTS_READ]]))[:MOST_HOSTS_READ]


def _variables_asked(project: Project, loaded: LoadedPlay) -> Iterator[tuple[str, Spot | None]]:
    """Each variable of vars_prompt that -e does not give, with its place if it has no default either."""
    for prompt in loaded.play.vars_prompt or ():
        if (name := prompt["name"]) not in project.variables.extra_vars:
            has_default = prompt.get("default") is not None
            yield name, None if has_default else Spot(loaded.play.get_path(), f"vars_prompt asks for {name}")


def _hook_prompts(project: Project, host: str, variables_set: set[str]) -> Iterator[Spot]:
    enter_hook(project, host, None)
    for loaded in (loaded for hook in project.hooks.values() for loaded in hook):
        yield from (spot for _, spot in _variables_asked(project, loaded) if spot)
        project.loader.set_basedir(loaded.folder)
        reading = Reading(project, loaded.play, [project.inventory.get_host(host)])
        yield from reading.certain_pauses(variables_set | reading.variables_set)


def run_nothing() -> None:
    """A lookup can run a command or reach a server, and must run only when Ansible would run it."""

    def get(original: Callable[..., Any], name: str, *args: object, **kwargs: object) -> Any:
        if name.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.") not in _HARMLESS_LOOKUPS:
            raise AnsibleUndefinedVariable(f"the {name} lookup has not run yet")
        return original(name, *args, **kwargs)

    wrap(lookup_loader, "get_with_context", get)
    Display.do_var_prompt = lambda _display, *arguments: arguments[7]
