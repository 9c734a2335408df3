"""The warm process, from its start to its end, with the prompts that it puts while it loads."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.driver.inbox import Inbox, Stop
from orchestrator.driver.observer import Observer
from orchestrator.driver.prompts import Answered, OnPrompt, Prompts
from orchestrator.errors import RollError
from orchestrator.jobs.folder import make_run_folder
from orchestrator.jobs.warm_process import WarmProcess
from orchestrator.messages import Prompt, Refusal, Sources


@dataclass(frozen=True)
class WarmProcessEnded:
    pass


class LoadedProject:
    def __init__(
        self, folder: Path, sources: Sources, inbox: Inbox, observer: Observer, on_prompt: OnPrompt | None
    ) -> None:
        self.folder = folder
        self.inbox = inbox
        self.observer = observer
        self.sources = sources
        self.answers: dict[str, str] = {}
        """By the prompt's text, for workers, which need the same passwords."""
        self.prompts = Prompts(on_prompt, inbox)
        self.warm = WarmProcess(folder, sources, self._ask_and_wait)
        threading.Thread(target=self._watch, daemon=True).start()

    def relay_output(self) -> None:
        self.observer.output(self.warm.stdout)
        self.observer.warnings(self.warm.stderr)

    def _ask_and_wait(self, prompt: Prompt) -> str | Refusal:
        """No job runs meanwhile: the warm process prompts only while it loads and between stages."""
        answers: list[str | Refusal] = []
        for_later = []
        self.prompts.ask(prompt, answers.append)
        while not answers:
            item = self.inbox.take()
            if isinstance(item, Answered):
                self.prompts.answered(item)
            elif isinstance(item, Stop | WarmProcessEnded):
                self.prompts.abandon()
                for_later.append(item)
        for item in for_later:
            self.inbox.post(item)
        if isinstance(answers[0], str):
            self.answers[prompt.text] = answers[0]
        return answers[0]

    def _watch(self) -> None:
        with suppress(OSError):
            self.warm.wait()
        self.inbox.post(WarmProcessEnded())


@contextmanager
def loaded_project(
    sources: Sources, inbox: Inbox, observer: Observer, on_prompt: OnPrompt | None
) -> Iterator[LoadedProject]:
    with ExitStack() as stack:
        try:
            folder = make_run_folder()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            project = LoadedProject(
                folder, replace(sources, can_prompt=on_prompt is not None), inbox, observer, on_prompt
            )
        except OSError as error:
            raise RollError(f"Ansible could not be started: {error}. Check the project's folder and TMPDIR.") from None
        stack.callback(project.warm.close)
        yield project
