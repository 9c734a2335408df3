"""Puts questions to the operator one at a time, while the run goes on."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from orchestrator.driver.inbox import Inbox
from orchestrator.driver.progress import StageProgress
from orchestrator.errors import RollError, listed
from orchestrator.messages import Prompt, Refusal
from orchestrator.outline import Survey

OnPrompt = Callable[[Prompt], str]
Reply = Callable[[str | Refusal], None]

NO_TERMINAL = "Run from a terminal, or pass on_prompt in the library"


def refuse_unanswerable(survey: Survey, progress: Mapping[int, StageProgress]) -> None:
    begun = {play.number: stage for stage in progress.values() if stage.begun for play in stage.begun.plays}
    prompts = [
        spot
        for number, spots in survey.prompts.items()
        for spot in spots
        # Where a play has begun, the journal may have the answers to its vars_prompt.
        if number not in begun or not (begun[number].is_finished or spot.what.startswith("vars_prompt"))
    ]
    if prompts:
        raise RollError(
            f"The playbook asks questions, and nobody is there to answer:\n{listed(prompts)}\n"
            f"{NO_TERMINAL}. Or answer a variable with -e, and skip a pause with its condition or tags."
        )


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
