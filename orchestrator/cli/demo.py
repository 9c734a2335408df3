"""Writes a small example fleet and rolls it."""

import shlex
import tempfile
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import click

from orchestrator.errors import RollError
from orchestrator.result import ExitCode

_ARGUMENTS = (
    "site.yml -i hosts.ini --quota web=2 --quota api=1 --drain drain.yml --restore restore.yml --balancers edge"
)


def run_demo(folder: Path | None, run: click.Command) -> ExitCode:
    if folder is None:
        with tempfile.TemporaryDirectory(prefix="demo-") as temporary:
            # A fleet that is about to be removed does not belong in the user's history.
            code = _write_and_roll(Path(temporary), run, f"--state-dir={temporary}/state")
        click.echo("\nTo keep the files and look at them, run: ansible-roll demo DIR")
        return code
    if folder.exists() and any(folder.iterdir()):
        raise RollError(f"{folder} is not empty. Name a new folder, or in this one run: ansible-roll run {_ARGUMENTS}")
    return _write_and_roll(folder, run)


def _write_and_roll(folder: Path, run: click.Command, *more_arguments: str) -> ExitCode:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for package in ("orchestrator.playbooks", "orchestrator.inventories"):
            for source in files(package).joinpath("demo").iterdir():
                (folder / source.name).write_bytes(source.read_bytes())
    except OSError as error:
        raise RollError(f"The demo cannot be written to {folder}: {error.strerror}. Name another folder.") from None
    on_two_lines = _ARGUMENTS.replace(" --drain", " \\\n    --drain")
    click.echo(f"$ cd {shlex.quote(str(folder))}\n$ ansible-roll run {on_two_lines}\n")
    with chdir(folder):
        return ExitCode(run.main([*shlex.split(_ARGUMENTS), *more_arguments], standalone_mode=False))
