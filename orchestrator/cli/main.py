"""The `ansible-roll` command. Each subcommand imports only what it needs, so that `--help` and `status` are quick."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from orchestrator.cli import stored
from orchestrator.cli.options import RUN, with_options
from orchestrator.errors import RollError
from orchestrator.result import ExitCode

# No short option of our own: click would find an -h inside Ansible's -ihosts.ini.
_TAKES_ANSIBLE_OPTIONS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_PLAYBOOKS = click.argument("ansible_args", nargs=-1, type=click.UNPROCESSED, metavar="PLAYBOOK...")


@click.group(context_settings={"help_option_names": ["-h", "--help"]}, commands=stored.COMMANDS)
@click.version_option(package_name="ansible-roll", message="ansible-roll %(version)s")
def cli() -> None:
    """Run an Ansible playbook, unchanged, as a true rolling upgrade."""


@cli.command(context_settings=_TAKES_ANSIBLE_OPTIONS)
@_PLAYBOOKS
@with_options(lambda _option: True)
@click.pass_context
def run(context: click.Context, /, ansible_args: tuple[str, ...], **options: Any) -> ExitCode:
    """Roll playbooks through a sliding window of hosts.

    Every option of ansible-playbook works here too, such as -i, -e, --limit, --tags, --become, --check and -v.

    \b
    Example:
      ansible-roll run site.yml -i hosts.ini --quota 'group_*=30%' \\
          --drain drain.yml --restore restore.yml --balancers edge
    """
    if "-h" in ansible_args:
        click.echo(context.get_help())
        return ExitCode.OK
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout

    return run_in_terminal(Rollout(ansible_args=ansible_args, **options))


@cli.command(context_settings=_TAKES_ANSIBLE_OPTIONS)
@_PLAYBOOKS
@with_options(lambda _option: True)
@click.pass_context
def plan(context: click.Context, /, ansible_args: tuple[str, ...], **options: Any) -> ExitCode:
    """Show what run would do with the same arguments, and run nothing."""
    if "-h" in ansible_args:
        click.echo(context.get_help())
        return ExitCode.OK
    from orchestrator.cli.terminal import plan_in_terminal
    from orchestrator.rollout import Rollout

    return plan_in_terminal(Rollout(ansible_args=ansible_args, **options))


@cli.command()
@RUN
@with_options(lambda option: option.on_resume)
def resume(number: int | None, **options: Any) -> ExitCode:
    """Continue the latest unfinished run, or the one named. Hosts that are out go first."""
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout

    return run_in_terminal(Rollout.resuming(number, **options))


@cli.command()
@RUN
@click.option("--limit", metavar="PATTERN", help="Only these hosts.")
@click.option("--force", is_flag=True, help="Put hosts back without a passing verify.")
@click.option("--forget", is_flag=True, help="Only drop the record, for hosts that you have put back by hand.")
@with_options(lambda option: option.flag in ("hook-timeout", "state-dir", "json", "quiet"))
def restore(number: int | None, limit: str | None, force: bool, forget: bool, **options: Any) -> ExitCode:
    """Verify, then put back, the hosts that a run left out."""
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout
    from orchestrator.runs import Runs

    if forget:
        stored.say([f"Forgotten: {', '.join(Runs(options['state_dir']).forget(number, limit=limit))}"])
        return ExitCode.OK
    return run_in_terminal(Rollout.restoring(number, limit=limit, force=force, **options))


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
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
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
