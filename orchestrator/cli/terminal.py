"""Runs a rollout from a terminal or from cron: signals, prompts and the exit code."""

import getpass
import json
import os
import shutil
import signal
import sys
import tempfile
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType
from typing import TextIO, cast

from orchestrator.errors import RollError
from orchestrator.events import Event, Notice
from orchestrator.messages import Prompt
from orchestrator.policy.options import is_on
from orchestrator.result import ExitCode
from orchestrator.rollout import Rollout
from orchestrator.views.lines import Lines, as_text


def run_in_terminal(rollout: Rollout) -> ExitCode:
    quiet, as_json = is_on(rollout.options.quiet), is_on(rollout.options.json)
    with tempfile.SpooledTemporaryFile(1 << 20, "w+", errors="backslashreplace") as kept:
        stream = cast(TextIO, kept) if quiet else sys.stdout
        lines = Lines(stream)
        urgent = []

        def show(event: Event) -> None:
            if isinstance(event, Notice) and event.urgent:
                urgent.append(event)
            lines.write(json.dumps(event.as_json())) if as_json else lines.show(event)

        _stop_on_signals(rollout)
        try:
            with _terminal_kept() as interactive:
                result = rollout.run(show, partial(_ask, lines) if interactive else None)
        except RollError as error:
            if not error.result:
                raise
            result = error.result
        if not as_json:
            lines.recap(result)
        if quiet and (urgent or not result.ok):
            kept.seek(0)
            with suppress(OSError):
                shutil.copyfileobj(kept, sys.stdout)
    if result.reason:
        Lines(sys.stderr).write(result.reason)
    return result.exit_code


def plan_in_terminal(rollout: Rollout) -> ExitCode:
    lines = Lines(sys.stdout)
    with _terminal_kept() as interactive:
        plan = rollout.plan(partial(_ask, lines) if interactive else None)
    lines.write(json.dumps(plan.as_json()) if is_on(rollout.options.json) else str(plan))
    return ExitCode.OK


def _stop_on_signals(rollout: Rollout) -> None:
    seen: list[int] = []

    def stop(number: int, _frame: FrameType | None) -> None:
        rollout.stop(force=bool(seen) and number == signal.SIGINT)
        seen.append(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # nohup ignores SIGHUP so that the run outlives its terminal.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)


@contextmanager
def _terminal_kept() -> Iterator[bool]:
    """Yields whether there is a terminal to prompt on. A run stopped at a password must not leave echo off."""
    try:
        settings = termios.tcgetattr(0) if os.tcgetpgrp(0) == os.getpgrp() else None
    except (OSError, termios.error):
        settings = None
    try:
        yield settings is not None
    finally:
        with suppress(OSError, termios.error):
            if settings and settings != termios.tcgetattr(0) and os.tcgetpgrp(0) == os.getpgrp():
                termios.tcsetattr(0, termios.TCSADRAIN, settings)


def _ask(lines: Lines, prompt: Prompt) -> str:
    text = as_text(f"{prompt.host}: {prompt.text}" if prompt.host else prompt.text)
    with lines.held():
        if prompt.private:
            return getpass.getpass(text)
        # Not input(): the prompt must show when output goes to a file, and a thread left reading sys.stdin
        # would hold its lock while Python exits.
        with open("/dev/tty", "r+b", buffering=0) as terminal:
            if prompt.host:
                # A stray Enter from earlier must not approve a host.
                termios.tcflush(terminal, termios.TCIFLUSH)
            terminal.write(text.encode(errors="replace"))
            line = terminal.readline()
    if not line:
        raise EOFError("the terminal was closed")
    return line.decode(errors="replace").rstrip("\r\n")
