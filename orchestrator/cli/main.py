"""The `ansible-roll` command."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from orchestrator.errors import RollError
from orchestrator.policy.options import OPTIONS, Form
from orchestrator.result import ExitCode


def _run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for keyword, option in reversed(list(OPTIONS.items())):
        repeatable = option.form is not Form.ONE
        help = f"{option.help} Repeatable." if repeatable else option.help
        command = click.option(f"--{option.flag}", keyword, metavar=option.metavar, multiple=repeatable, help=help)(
            command
        )
    return click.argument("ansible_args", nargs=-1, type=click.UNPROCESSED, metavar="PLAYBOOK...")(command)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ansible-roll", message="ansible-roll %(version)s")
def cli() -> None:
    """Run an Ansible playbook, unchanged, as a true rolling upgrade."""


# No short option of our own: click would find an -h inside Ansible's -ihosts.ini.
@cli.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@_run_options
@click.pass_context
def run(context: click.Context, /, ansible_args: tuple[str, ...], **options: Any) -> ExitCode:
    """Roll playbooks through a sliding window of hosts.

    Every option of ansible-playbook works here too, such as -i, -e, --limit, --tags, --become, --check and -v.

    \b
    Example:
      ansible-roll run site.yml -i hosts.ini --quota 'group_*=30%' \\
          --drain drain.yml --restore restore.yml --balancers edge
    """
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout

    if "-h" in ansible_args:
        click.echo(context.get_help())
        return ExitCode.OK
    return run_in_terminal(Rollout(ansible_args=ansible_args, **options))


@cli.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path | None) -> ExitCode:
    """Write a small example fleet and roll it.

    Its hosts are folders on this machine. Without DIR, everything is removed afterwards.
    """
    from orchestrator.cli.demo import run_demo

    return run_demo(folder, run)


def main() -> None:
    # Started with a standard descriptor closed, the first socket would take its place.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout = sys.stdout or open(1, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(2, "w")  # noqa: SIM115
    try:
        code = cli.main(prog_name="ansible-roll", standalone_mode=False)
    except click.ClickException as error:
        # click's own code for a usage error is 2, which here means that a host failed.
        error.show()
        code = ExitCode.REFUSED
    except click.Abort:
        code = ExitCode.STOPPED
    except RollError as error:
        from orchestrator.views.lines import Lines

        Lines(sys.stderr).write(f"Error: {error}")
        code = ExitCode.REFUSED
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again as it exits, and replace the run's exit code with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)
