"""Puts questions to the operator one at a time, while the run goes on."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.driver.inbox import Inbox
from orchestrator.messages import Prompt, Refusal

OnPrompt = Callable[[Prompt], str]
Reply = Callable[[str | Refusal], None]

NO_TERMINAL = "Run from a terminal, or pass on_prompt in the library"


@dataclass(frozen=True)
class Answered:
    answer: str | Refusal


class Prompts:
    def __init__(self, on_prompt: OnPrompt | None, inbox: Inbox) -> None:
        self._on_prompt = on_prompt
        self._inbox = inbox
        self._line: deque[tuple[Prompt, Reply]] = deque()
        self._abandoned = False

    def ask(self, prompt: Prompt, reply: Reply) -> None:
        if self._on_prompt is None:
            reply(Refusal(f"Nobody can answer {prompt.text.strip()!r}. {NO_TERMINAL}, or give the answer another way."))
        elif self._abandoned:
            reply(Refusal("The run was stopped before the prompt was answered."))
        else:
            self._line.append((prompt, reply))
            if len(self._line) == 1:
                self._put_next()

    def answered(self, answered: Answered) -> None:
        if self._line:
            _, reply = self._line.popleft()
            reply(answered.answer)
            self._put_next()

    def abandon(self) -> None:
        """A stop at a prompt is a "no". The thread that waits for the operator cannot be ended, so none follows it."""
        self._abandoned |= bool(self._line)
        while self._line:
            self.ask(*self._line.popleft())

    def _put_next(self) -> None:
        if self._line and self._on_prompt:
            threading.Thread(target=self._put, args=(self._on_prompt, self._line[0][0]), daemon=True).start()

    def _put(self, on_prompt: OnPrompt, prompt: Prompt) -> None:
        answer: str | Refusal
        try:
            answer = on_prompt(prompt)
            if not isinstance(answer, str):
                raise TypeError(f"on_prompt must return text, not {type(answer).__name__}")
        except BaseException as error:
            answer = Refusal(f"{prompt.text.strip()!r} was not answered: {str(error) or type(error).__name__}.")
        self._inbox.post(Answered(answer))
