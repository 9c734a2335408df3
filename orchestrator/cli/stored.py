"""The subcommands that only read the journal, or ask a run to stop."""

from pathlib import Path

import click

from orchestrator.cli import completion
from orchestrator.cli.help import Command
from orchestrator.cli.options import RUN, with_options
from orchestrator.cli.printing import say, say_json
from orchestrator.errors import RollError
from orchestrator.schema import SCHEMA
from orchestrator.views.text import as_text

_STATE_DIR = with_options(lambda option: option.flag == "state-dir")
_JSON = with_options(lambda option: option.flag == "json")


@click.command(cls=Command, epilog="ansible-roll status\nansible-roll status 12 --json")
@RUN
@_STATE_DIR
@_JSON
def status(number: int | None, state_dir: str | None, json: bool | None) -> None:
    """Show where a run stands, and every host that is out.

    Without RUN, the latest. It may be running in another terminal.
    """
    from orchestrator.runs import Runs
    from orchestrator.views.stored import status_lines

    runs = Runs(state_dir)
    found = runs.status(number)
    if json:
        say_json(found.as_json())
    else:
        say(status_lines(found, runs.folder))


@click.command(cls=Command, epilog="ansible-roll history\nansible-roll history --json")
@_STATE_DIR
@_JSON
def history(state_dir: str | None, json: bool | None) -> None:
    """List the stored runs, the latest first."""
    from orchestrator.plain import to_plain
    from orchestrator.runs import Runs
    from orchestrator.views.stored import history_lines

    runs = Runs(state_dir).history()
    if json:
        say_json({"schema": SCHEMA, "runs": to_plain(runs)})
    else:
        say(history_lines(runs))


@click.command(cls=Command, epilog="ansible-roll stop\nansible-roll stop 12 --force")
@RUN
@click.option("--force", is_flag=True, help="End the hosts in progress too. They stay out of service.")
@_STATE_DIR
def stop(number: int | None, force: bool, state_dir: str | None) -> None:
    """Ask a run to start no more hosts.

    Those in progress finish and are restored.
    """
    from orchestrator.runs import Runs
    from orchestrator.views.ending import command_line

    runs = Runs(state_dir)
    run = runs.stop(number, force=force).id
    say([f"Run {run} is stopping. Follow it with: {command_line(runs.folder, 'status', run)}"])


@click.command(cls=Command, epilog="ansible-roll logs web03 --follow\nansible-roll logs web03 12")
@click.argument("host", shell_complete=completion.hosts)
@RUN
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@_STATE_DIR
def logs(host: str, number: int | None, follow: bool, state_dir: str | None) -> None:
    """Show what Ansible printed for a host, hooks and tries included."""
    from orchestrator.runs import Runs

    for text in Runs(state_dir).log(host, number, follow=follow):
        click.echo(as_text(text), nl=False)


@click.command(cls=Command, epilog="ansible-roll report -o last-night.html\nansible-roll report 12 -o run-12.html")
@RUN
@click.option(
    "-o", "--output", required=True, metavar="FILE.html", help="Where to write it.", shell_complete=completion.files
)
@_STATE_DIR
def report(number: int | None, output: str, state_dir: str | None) -> None:
    """Write a run's timeline and failures as one HTML page.

    The page needs no other file and no network. Without RUN, the latest.
    """
    from orchestrator.runs import Runs

    page, path = Runs(state_dir).report(number), Path(output)
    try:
        # A slip of the Tab key must not cost a playbook.
        if path.is_file() and path.stat().st_size and path.resolve().suffix.lower() not in (".html", ".htm"):
            raise RollError(f"-o {output}: this file exists, and is not an .html file. Name another.")
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise RollError(f"-o {output}: {error.strerror}. Name a file in a folder that you can write to.") from None


COMMANDS = [status, history, stop, logs, report]
