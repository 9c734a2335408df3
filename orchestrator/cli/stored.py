"""The subcommands that only read the journal, or ask a run to stop."""

import json
import sys
from collections.abc import Iterable

import click

from orchestrator.cli.options import RUN, with_options

_STATE_DIR = with_options(lambda option: option.flag == "state-dir")
_JSON = with_options(lambda option: option.flag == "json")


def say(lines: Iterable[str]) -> None:
    from orchestrator.views.lines import Lines

    Lines(sys.stdout).write("\n".join(lines))


@click.command()
@RUN
@_STATE_DIR
@_JSON
def status(number: int | None, state_dir: str | None, json: bool | None) -> None:
    """Show where the latest run, or the one named, stands, and every host that is out of service."""
    from orchestrator.runs import Runs
    from orchestrator.views.stored import status_lines

    found = Runs(state_dir).status(number)
    say([_dumps(found.as_json())] if json else status_lines(found))


@click.command()
@_STATE_DIR
@_JSON
def history(state_dir: str | None, json: bool | None) -> None:
    """List the stored runs, the latest first."""
    from orchestrator.events import SCHEMA
    from orchestrator.plain import to_plain
    from orchestrator.runs import Runs
    from orchestrator.views.stored import history_lines

    runs = Runs(state_dir).history()
    say([_dumps({"schema": SCHEMA, "runs": to_plain(runs)})] if json else history_lines(runs))


@click.command()
@RUN
@click.option("--force", is_flag=True, help="End the hosts in progress too. They stay out of service.")
@_STATE_DIR
def stop(number: int | None, force: bool, state_dir: str | None) -> None:
    """Ask a run to start no more hosts. Those in progress finish and are restored."""
    from orchestrator.runs import Runs

    say([f"Run {Runs(state_dir).stop(number, force=force).id} is stopping. Follow it with: ansible-roll status"])


@click.command()
@click.argument("host")
@RUN
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@_STATE_DIR
def logs(host: str, number: int | None, follow: bool, state_dir: str | None) -> None:
    """Show what Ansible printed for a host, hooks and tries included."""
    from orchestrator.runs import Runs
    from orchestrator.views.lines import as_text

    for text in Runs(state_dir).log(host, number, follow=follow):
        click.echo(as_text(text), nl=False)


def _dumps(value: object) -> str:
    return json.dumps(value)


COMMANDS = [status, history, stop, logs]
