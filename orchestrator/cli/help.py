"""`--help` in groups, and the options of ansible-playbook that it and completion name."""

from collections import defaultdict
from typing import TYPE_CHECKING

import click

from orchestrator.policy.options import OPTIONS, Topic

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_COMMAND_GROUPS = {
    "Roll": ("plan", "run", "stop", "resume", "restore"),
    "Look": ("status", "logs", "report", "history"),
    "Begin": ("demo", "completion"),
}
_OF_ANSIBLE = (
    ("-i, --inventory SOURCE", "The inventory. Repeatable."),
    ("-l, --limit PATTERN", "Only these hosts. A quota's share is still of the whole group."),
    ("-e, --extra-vars VARS", "Variables, which hooks see too."),
    ("-t, --tags, --skip-tags TAGS", "Choose tasks. Hooks are not filtered."),
    ("-b, --become", "Run tasks with become."),
    ("-C, --check", "Change nothing."),
    ("-v, --verbose, -D, --diff", "Show Ansible's output, each host's kept together."),
)
_EXIT_CODES = (
    ("0", "Every host is done."),
    ("1", "Refused, or could not load."),
    ("2, 4", "A host failed; a host was unreachable."),
    ("6", "A restore failed: a healthy host is out of service."),
    ("7", "Stopped early with no failure. Can be resumed."),
    ("9", "Another run holds the lock."),
)


class Command(click.Command):
    """Its epilog is its examples, which are printed as they are."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.epilog:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {line}\n" for line in self.epilog.strip().splitlines()))


class PlaybookCommand(Command):
    """Takes every option, and Ansible's."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                option = OPTIONS.get(parameter.name or "")
                rows[option.topic if option else Topic.OTHER].append(row)
        groups = [(topic.value, rows[topic]) for topic in Topic if rows[topic]]
        for title, own in [*groups, ("From ansible-playbook, among others", list(_OF_ANSIBLE))]:
            with formatter.section(title):
                formatter.write_dl(own, col_max=26)
        with formatter.section("Values"):
            formatter.write_dl([("SIZE", "10, 25% or 0.25"), ("DURATION", "90s, 5m, 1h30m or PT1M30S")])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        flags = ((word.rstrip(","), help) for usage, help in _OF_ANSIBLE for word in usage.split())
        fitting = [(flag, help) for flag, help in flags if incomplete.startswith("-") and flag.startswith(incomplete)]
        return [*super().shell_complete(ctx, incomplete), *(CompletionItem(flag, help=help) for flag, help in fitting)]


class Commands(Command, click.Group):
    command_class = Command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _COMMAND_GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<10}", self.commands[name].get_short_help_str(200)) for name in names])
        click.Command.format_options(self, ctx, formatter)
        with formatter.section("Exit codes"):
            formatter.write_dl(_EXIT_CODES)
