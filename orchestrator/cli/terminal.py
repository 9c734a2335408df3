"""Runs a rollout from a terminal or from cron: signals, prompts and the exit code."""

import getpass
import os
import signal
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from types import FrameType

from orchestrator.cli.printing import complain, say, say_json
from orchestrator.errors import RollError
from orchestrator.messages import Prompt
from orchestrator.policy.options import is_on
from orchestrator.result import ExitCode, Result
from orchestrator.rollout import Rollout
from orchestrator.runs import Runs
from orchestrator.status import HostOut
from orchestrator.views.display import Display
from orchestrator.views.ending import ending_lines
from orchestrator.views.text import as_text

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_in_terminal(rollout: Rollout) -> ExitCode:
    options = rollout.options
    display = Display(sys.stdout, as_json=is_on(options.json), quiet=is_on(options.quiet))
    signals = _stop_on_signals(rollout, display)
    try:
        with _terminal_kept() as interactive:
            result = rollout.run(display.show, partial(_ask, display.outlet.giving_way) if interactive else None)
    except RollError as error:
        result = error.result or Result(ExitCode.REFUSED, reason=f"Error: {error}")
    except BaseException:
        display.end((), lambda: True, went_well=False)
        raise
    # The run is over, so a further signal only ends the wait for a reader.
    signals.clear()
    ending = _ending(result, Runs(options.state_dir.value if options.state_dir else None), display)
    if display.end(ending, lambda: bool(signals), went_well=result.ok) and result.reason:
        complain(result.reason)
    for number in _STOPS:
        # Python takes handlers away as it exits, and a late signal would then replace the exit code.
        signal.signal(number, signal.SIG_IGN)
    return result.exit_code


def plan_in_terminal(rollout: Rollout) -> ExitCode:
    with _terminal_kept() as interactive:
        plan = rollout.plan(partial(_ask, nullcontext) if interactive else None)
    if is_on(rollout.options.json):
        say_json(plan.as_json())
    else:
        say([str(plan)])
    return ExitCode.OK


def _ending(result: Result, runs: Runs, display: Display) -> Iterator[str]:
    out: list[HostOut] = []
    if result.run and (result.out_of_service or result.standby_in_service):
        with suppress(RollError):
            out = runs.status(result.run).out_of_service
    yield from ending_lines(result, out, runs.folder, fold_recap=display.is_live)


def _stop_on_signals(rollout: Rollout, display: Display) -> list[int]:
    """Returns the signals seen, as they come."""
    seen: list[int] = []

    def stop(number: int, _frame: FrameType | None) -> None:
        rollout.stop(force=bool(seen) and number == signal.SIGINT)
        display.outlet.drop_prompt()
        seen.append(number)

    for number in _STOPS:
        # nohup ignores SIGHUP so that the run outlives its terminal.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    return seen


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


def _ask(giving_way: Callable[[], AbstractContextManager[None]], prompt: Prompt) -> str:
    text = as_text(f"{prompt.host}: {prompt.text}" if prompt.host else prompt.text)
    with giving_way():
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
