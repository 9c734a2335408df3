"""The `ansible-roll` command. Each subcommand imports only what it needs, so that `--help` and `status` are quick."""

import gc
import os
import sys
from pathlib import Path
from typing import Any

import click

from orchestrator.cli import completion, stored
from orchestrator.cli.help import Commands, PlaybookCommand
from orchestrator.cli.options import RUN, with_options
from orchestrator.cli.printing import complain, say, say_json
from orchestrator.errors import RollError
from orchestrator.result import ExitCode, Result
from orchestrator.schema import SCHEMA

# No short option of our own: click would find an -h inside Ansible's -ihosts.ini.
_TAKES_ANSIBLE_OPTIONS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_PLAYBOOKS = click.argument(
    "ansible_args", nargs=-1, type=click.UNPROCESSED, metavar="PLAYBOOK...", shell_complete=completion.files
)

_FIRST_STEPS = """
ansible-roll demo
ansible-roll plan site.yml -i hosts.ini --slots 20%
ansible-roll run site.yml -i hosts.ini --slots 20%
ansible-roll run --help
"""
_RUNS = """
# Keep 20% of the hosts in progress, after one that must succeed
ansible-roll run site.yml -i hosts.ini --slots 20% --canary 1
# Never have more than 30% of a group out of service
ansible-roll run site.yml -i hosts.ini --quota 'group_*=30%'
# Take each host off its balancers while it is upgraded
ansible-roll run site.yml -i hosts.ini --slots 5 \\
    --drain drain.yml --restore restore.yml --balancers edge
# From cron: go on where the last night ended
ansible-roll run site.yml -i hosts.ini --resume --deadline 4h --quiet
"""


def _print_versions(context: click.Context, _parameter: click.Parameter, is_asked: bool) -> None:
    if is_asked and not context.resilient_parsing:
        from importlib.metadata import version

        say(
            [
                *(f"{name} {version(name)}" for name in ("ansible-roll", "ansible-core")),
                f"Python {sys.version.split()[0]}",
            ]
        )
        context.exit()


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=stored.COMMANDS,
    epilog=_FIRST_STEPS,
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_versions,
    help="Show the versions of ansible-roll and ansible-core.",
)
def cli() -> None:
    """Run an Ansible playbook, unchanged, as a true rolling upgrade."""


@cli.command(cls=PlaybookCommand, context_settings=_TAKES_ANSIBLE_OPTIONS, epilog=_RUNS)
@_PLAYBOOKS
@with_options(lambda _option: True)
@click.pass_context
def run(context: click.Context, /, ansible_args: tuple[str, ...], **options: Any) -> ExitCode:
    """Roll playbooks through a sliding window of hosts.

    The options of ansible-playbook work here too.
    """
    if "-h" in ansible_args:
        click.echo(context.get_help())
        return ExitCode.OK
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout

    return run_in_terminal(Rollout(ansible_args=ansible_args, **options))


@cli.command(
    cls=PlaybookCommand,
    context_settings=_TAKES_ANSIBLE_OPTIONS,
    epilog="ansible-roll plan site.yml -i hosts.ini --quota 'group_*=30%'",
)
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


@cli.command(epilog="ansible-roll resume\nansible-roll resume 12 --max-failures 2")
@RUN
@with_options(lambda option: option.on_resume)
def resume(number: int | None, **options: Any) -> ExitCode:
    """Continue the latest unfinished run, or the one named. Hosts that are out go first."""
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout

    return run_in_terminal(Rollout.resuming(number, **options))


@cli.command(epilog="ansible-roll restore\nansible-roll restore 12 --limit web03 --force")
@RUN
@click.option("--limit", metavar="PATTERN", help="Only these hosts.")
@click.option("--force", is_flag=True, help="Put hosts back without a passing verify.")
@click.option("--forget", is_flag=True, help="Only drop the record, for hosts that you have put back by hand.")
@with_options(lambda option: option.flag in ("hook-timeout", "cluster", "state-dir", "json", "quiet"))
def restore(number: int | None, limit: str | None, force: bool, forget: bool, **options: Any) -> ExitCode:
    """Verify, then put back, the hosts that a run left out."""
    from orchestrator.cli.terminal import run_in_terminal
    from orchestrator.rollout import Rollout
    from orchestrator.runs import Runs

    if forget:
        hosts = Runs(options["state_dir"]).forget(number, limit=limit)
        if options["json"]:
            say_json({"schema": SCHEMA, "forgotten": hosts})
        else:
            say([f"Forgotten: {', '.join(hosts)}"])
        return ExitCode.OK
    return run_in_terminal(Rollout.restoring(number, limit=limit, force=force, **options))


@cli.command(epilog="ansible-roll demo\nansible-roll demo my-fleet")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path | None) -> ExitCode:
    """Write a small example fleet and roll it.

    Its hosts are folders on this machine. Without DIR, everything is removed afterwards.
    """
    from orchestrator.cli.demo import run_demo

    return run_demo(folder, run)


@cli.command(
    "completion",
    epilog="""
eval "$(ansible-roll completion bash)"    # in ~/.bashrc
eval "$(ansible-roll completion zsh)"     # in ~/.zshrc, after compinit
ansible-roll completion fish | source     # in ~/.config/fish/config.fish
""",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def print_completion(shell: str) -> None:
    """Print the script that makes Tab work in a shell."""
    say([completion.script(shell, cli)])


def _refuse_in_json(reason: str) -> None:
    """A program that reads JSON learns of a refusal there too, even of one that the parser made."""
    if "--json" in sys.argv:
        from orchestrator.events import RunEnded

        ended = RunEnded(Result(ExitCode.REFUSED, reason=reason))
        say_json(
            ended.as_json() if sys.argv[1] in ("run", "resume", "restore") else {"schema": SCHEMA, "error": reason}
        )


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
        _refuse_in_json(error.format_message())
        code = ExitCode.REFUSED
    except click.Abort:
        code = ExitCode.STOPPED
    except RollError as error:
        complain(f"Error: {error}")
        _refuse_in_json(str(error))
        code = ExitCode.REFUSED
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # Python would try again as it exits, and replace the run's exit code with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    # Otherwise Python searches everything for garbage as it exits.
    gc.freeze()
    sys.exit(code)
