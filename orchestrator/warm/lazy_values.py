"""From 2.19, every template first wraps each variable in a frozen holder. This uses the last template's again."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import chain, repeat
from types import SimpleNamespace
from typing import Any

from orchestrator.warm.compat import lazy_containers
from orchestrator.warm.patching import wrap

# With fewer, new holders are quicker.
_MANY = 32
_NO_HOLDER = SimpleNamespace(value=object())


def reuse_holders() -> None:
    if lazy_containers:
        wrap(lazy_containers._AnsibleLazyTemplateDict, "_lazy_values", _lazy_values)


def _lazy_values(original: Callable[..., Any], values: Any, options: object) -> Any:
    unstarted = original(values, options)
    if len(values) < _MANY or type(values) is not dict:
        return unstarted
    hold, holders = lazy_containers._LazyValue, _last_holders(next(iter(values)))
    holders[:] = made = [
        holder if holder.value is value else hold(value)
        for value, holder in zip(values.values(), chain(holders, repeat(_NO_HOLDER)), strict=False)
    ]
    return replace(unstarted, source=zip(values, made, strict=True))


@lru_cache(maxsize=8)
def _last_holders(_first_key: object) -> list[Any]:
    return []
