"""Everything that differs between the supported versions of ansible-core."""

import copyreg
import fcntl
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any

import ansible.template
from ansible import constants
from ansible.release import __version__

VERSION = tuple(int(part) for part in __version__.split(".")[:2])
_TAGS_DATA = VERSION >= (2, 19)

lazy_containers: Any = import_module("ansible._internal._templating._lazy_containers") if _TAGS_DATA else None
yaml_constructor: Any = import_module(
    "ansible._internal._yaml._constructor" if _TAGS_DATA else "ansible.parsing.yaml.constructor"
)

if _TAGS_DATA:
    from ansible._internal._task import TaskContext
    from ansible._internal._templating._jinja_bits import _TemplateCompileContext

try:
    from ansible.module_utils._internal._secrets import _secret_masker
except ImportError:
    _secret_masker = None


def template(value: object, loader: Any, variables: Mapping[str, object]) -> Any:
    return ansible.template.Templar(loader=loader, variables=variables).template(value)


def evaluate(expression: str, loader: Any, variables: Mapping[str, object]) -> Any:
    text = "{{ " + expression + " }}"
    return template(ansible.template.trust_as_template(text) if _TAGS_DATA else text, loader, variables)


def lexer_mode() -> object:
    """What changes how a template is read, besides its environment's settings."""
    if not _TAGS_DATA:
        return None
    compiling = _TemplateCompileContext.current(optional=True)
    return compiling and compiling.escape_backslashes


def as_data(text: str) -> Any:
    """Text that Ansible will never take for a template."""
    if _TAGS_DATA:
        return "".join((text, ""))
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(text)


def tags_of(value: object) -> object:
    """Where it came from, and whether it is trusted or was encrypted."""
    return getattr(value, "_ansible_tags_mapping", None)


def unchanging_types() -> list[Any]:
    """Ansible's kinds of text and number, and their tags."""
    if not _TAGS_DATA:
        return [import_module("ansible.parsing.yaml.objects").AnsibleUnicode]
    from ansible.module_utils._internal import _datatag

    return [
        _datatag._AnsibleTaggedStr,
        _datatag._AnsibleTaggedInt,
        _datatag._AnsibleTaggedFloat,
        _datatag.AnsibleDatatagBase,
    ]


def load_tasks_file(loader: Any, path: str) -> Any:
    return loader.load_from_file(path, trusted_as_template=True) if _TAGS_DATA else loader.load_from_file(path)


def returned_data(callback_result: Any) -> Mapping[str, Any]:
    data: Mapping[str, Any] = callback_result.result if _TAGS_DATA else callback_result._result
    return data


def add_callback(queue: Any, callback: Any) -> None:
    if _TAGS_DATA:
        callback._init_callback_methods()
    queue._callback_plugins.append(callback)


def drop_stdout_callback(queue: Any) -> None:
    (queue._callback_plugins[0] if _TAGS_DATA else queue._stdout_callback).disabled = True


def run_worker_here(worker: Any) -> None:
    """The part of a worker's life after it has left the terminal and taken over signals."""
    if not _TAGS_DATA:
        worker._new_stdin = None
        worker._run()
        return
    if VERSION >= (2, 21):
        context = TaskContext.create(task=worker._task, task_vars=worker._task_vars, host_name=worker._host.name)
    else:
        context = TaskContext(worker._task)
    try:
        with context, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            worker._run()
    finally:
        if _secret_masker:
            context._new_secrets.unregister()


def fact_cache_plugin(variables: Any) -> Any:
    return variables._fact_cache if _TAGS_DATA else getattr(variables._fact_cache, "_plugin", None)


def reduce_vaulted(value: Any) -> Any:
    """For a pickler. From 2.19, a !vault value keeps its plain text once it has been read."""
    if type(value).__name__ != "EncryptedString":
        return NotImplemented
    state = {name: getattr(value, name) for name in ("_ciphertext", "_ansible_tags_mapping")}
    return copyreg.__newobj__, (type(value),), (None, {**state, "_plaintext": None})  # type: ignore[attr-defined]


def displayable(error: BaseException) -> object:
    return error if _TAGS_DATA else str(error)


def load_module_codecs() -> None:
    """From 2.19, every worker that runs a module imports these."""
    for way in ("c2m", "m2c") if _TAGS_DATA else ():
        import_module(f"ansible.module_utils._internal._json._profiles._module_legacy_{way}")


def mask(text: str) -> str:
    return str(_secret_masker.mask_string(text)) if _secret_masker else text


def track_secrets() -> Callable[[], Iterable[str]]:
    """Returns a function that gives the secrets that Ansible has learnt to mask since its last call."""
    return _secret_masker.track_new_secrets().flush if _secret_masker else tuple


def register_secrets(secrets: Iterable[str]) -> None:
    _secret_masker.register_secret_texts(secrets)


def share_module_cache() -> None:
    """2.18 guards its cache of module payloads with locks that each job would make for itself."""
    if _TAGS_DATA:
        return
    from ansible.executor import action_write_locks

    action_write_locks.action_write_locks = _FileLocks()


class _FileLocks:
    def __contains__(self, _module: object) -> bool:
        return True

    def __getitem__(self, module: str | None) -> AbstractContextManager[None]:
        return self._locked(os.path.join(constants.DEFAULT_LOCAL_TMP, f"{os.path.basename(str(module))}.lock"))

    @staticmethod
    @contextmanager
    def _locked(path: str) -> Iterator[None]:
        with open(path, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
