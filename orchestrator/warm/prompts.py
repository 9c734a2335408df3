"""Sends every question that Ansible would put to a terminal to the driver instead."""

import getpass
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleError, AnsiblePromptNoninteractive
from ansible.utils.display import Display

from orchestrator.messages import Prompt, Refusal
from orchestrator.warm.patching import replaced, wrap


class Prompter:
    def __init__(self, ask: Callable[[Prompt], str | Refusal], *, can_prompt: bool) -> None:
        self.ask = ask
        self.host: str | None = None
        self.answers: dict[str, str | None] = {}
        """To the play's vars_prompt, for a resume. A private one is None, and is asked again."""
        self._can_prompt = can_prompt
        self._variable_asked: str | None = None
        self._heard: str | None = None
        getpass.getpass = self._password
        Display.prompt = staticmethod(self._put)
        Display.prompt_until = staticmethod(self._pause)
        wrap(Display, "do_var_prompt", self._variable)

    def _put(self, msg: str, private: bool = False) -> str:
        name = self._variable_asked
        if name and (known := self.answers.get(name)) is not None:
            return known
        answer = self.ask(Prompt(msg, private, self.host))
        if isinstance(answer, Refusal):
            raise AnsibleError(answer.message)
        self._heard = None if private else answer
        return answer

    def _password(self, prompt: str = "Password: ", stream: object = None) -> str:
        return self._put(prompt, private=True)

    def _pause(self, msg: str, private: bool = False, seconds: int | None = None, **_keys: object) -> bytes:
        if seconds is not None:
            # The pause module then sleeps.
            raise AnsiblePromptNoninteractive("a timed pause reads no keys")
        return self._put(f"{msg} ", private).encode()

    def _variable(self, original: Callable[..., Any], display: Any, *args: Any) -> Any:
        name, _private, _prompt, _encrypt, _confirm, _salt_size, _salt, default, *_ = args
        # Without a terminal Ansible takes the default, or else the text "None". Only the first is an answer.
        asks = self._can_prompt or default is None or name in self.answers
        self._heard = self.answers.get(name)
        with replaced(sys, "__stdin__", SimpleNamespace(isatty=lambda: asks)), replaced(self, "_variable_asked", name):
            value = original(display, *args)
        # Kept only now, since `confirm` asks twice.
        if asks:
            self.answers[str(name)] = self._heard
        return value
