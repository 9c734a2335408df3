"""Compiles a template once for all jobs and workers. Ansible compiles it again at every use."""

import marshal
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from jinja2 import nodes
from jinja2.environment import Environment, TemplateExpression

from orchestrator.warm import compat
from orchestrator.warm.patching import wrap
from orchestrator.warm.shelf import Shelf

_SETTINGS = """autoescape block_end_string block_start_string comment_end_string comment_start_string is_async
    keep_trailing_newline line_comment_prefix line_statement_prefix lstrip_blocks newline_sequence optimized
    trim_blocks variable_end_string variable_start_string""".split()  # noqa: SIM905

_shelf = Shelf()


@dataclass
class _Compilation:
    code: CodeType | None = None
    plugins: list[tuple[str, str]] = field(default_factory=list)
    ran_a_plugin: bool = False
    """Jinja runs `100 | random` as it compiles, and puts the answer in the code."""


_compiling: ContextVar[_Compilation] = ContextVar("compiling")


def compile_once() -> None:
    wrap(Environment, "from_string", _from_string)
    wrap(Environment, "compile_expression", _compile_expression)
    wrap(Environment, "_generate", _note_plugins)
    wrap(Environment, "_compile", _note_code)
    wrap(nodes._FilterTestCommon, "as_const", _note_run)


def _from_string(original: Callable[..., Any], environment: Any, source: object, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or not isinstance(source, str):
        return original(environment, source, *args, **kwargs)
    return _shelved(environment, "template", source, lambda: original(environment, source), lambda template: template)


def _compile_expression(
    original: Callable[..., Any], environment: Any, source: str, undefined_to_none: bool = True
) -> Any:
    return _shelved(
        environment,
        "expression",
        source,
        lambda: original(environment, source, undefined_to_none),
        lambda template: TemplateExpression(template, undefined_to_none),
    )


def _shelved(environment: Any, kind: str, source: str, compile: Callable[[], Any], finish: Callable[[Any], Any]) -> Any:
    if not _is_ansibles(environment):
        return compile()
    settings = [getattr(environment, name) for name in _SETTINGS] + [environment.finalize is None]
    key = ascii((type(environment), kind, settings, list(environment.extensions), compat.lexer_mode(), source)).encode()
    if entry := _shelf.get(key):
        code, plugins, conventions = marshal.loads(entry)
        # A role can bring a filter that takes the place of another.
        if _conventions(environment, plugins) == conventions:
            return finish(environment.template_class.from_code(environment, code, environment.make_globals(None)))
    token = _compiling.set(made := _Compilation())
    try:
        compiled = compile()
    finally:
        _compiling.reset(token)
    if made.code and not made.ran_a_plugin and (conventions := _conventions(environment, made.plugins)) is not None:
        _shelf.put(key, marshal.dumps((made.code, made.plugins, conventions)))
    return compiled


def _is_ansibles(environment: Any) -> bool:
    return type(environment).__module__.startswith("ansible.") and all(
        name.startswith("jinja2.ext.") for name in environment.extensions
    )


def _conventions(environment: Any, plugins: list[tuple[str, str]]) -> list[str] | None:
    """How each filter and test wants to be called, which is all that the code knows of it."""
    with suppress(Exception):
        return [str(getattr(getattr(environment, kind)[name], "jinja_pass_arg", None)) for kind, name in plugins]
    return None


def _note_plugins(original: Callable[..., Any], environment: Any, tree: Any, *args: Any, **kwargs: Any) -> Any:
    if made := _compiling.get(None):
        used = tree.find_all((nodes.Filter, nodes.Test))
        made.plugins = sorted({("tests" if isinstance(n, nodes.Test) else "filters", str(n.name)) for n in used})
    return original(environment, tree, *args, **kwargs)


def _note_code(original: Callable[..., Any], *args: Any) -> Any:
    code = original(*args)
    if made := _compiling.get(None):
        made.code = code
    return code


def _note_run(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    ran = True
    try:
        return original(*args, **kwargs)
    except nodes.Impossible as impossible:
        # An operand such as `facts.os` passes on the Impossible of its name. A plugin's error is of another kind.
        ran = not isinstance(impossible.__cause__, nodes.Impossible | None)
        raise
    finally:
        if ran and (made := _compiling.get(None)):
            made.ran_a_plugin = True
