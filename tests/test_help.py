"""`--help`, `--version` and shell completion."""

import re
import shlex
import sys
from importlib.metadata import version

import click
import pytest

from orchestrator.cli.main import cli
from orchestrator.policy.options import OPTIONS, Topic
from tests import imagined
from tests.screen import Screen
from tests.site import BIN


def help_of(*words):
    command = cli.commands[words[0]] if words else cli
    return command.get_help(click.Context(command, info_name=" ".join(["ansible-roll", *words]), terminal_width=80))


def test_every_option_is_under_its_topic():
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", help_of("run"), re.M))
    assert [title for title in sections if title in {topic.value for topic in Topic}] == [each.value for each in Topic]
    for option in OPTIONS.values():
        assert re.search(rf"^  --{option.flag} ", sections[option.topic.value], re.M)


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_is_listed_and_has_examples_that_parse(name):
    assert re.search(rf"^  {name} +\w", help_of(), re.M)
    text = help_of(name)
    examples = re.findall(rf"ansible-roll {name}\b([^)|\n]*)", text.split("Examples:")[1].replace("\\\n", ""))
    assert examples and max(map(len, text.splitlines())) <= 80
    for words in examples:
        context = cli.commands[name].make_context(name, shlex.split(words))
        assert not [word for word in context.params.get("ansible_args", ()) if word.startswith("--")]


@pytest.mark.parametrize("words", ["--help", "run --help", "--version", "status"])
def test_quick_commands_import_nothing_slow(site, words):
    imagined.store(imagined.roll(4, 2), site.state)
    ran = site.run([sys.executable, "-X", "importtime", "-m", "orchestrator", *words.split()])
    imported = set(re.findall(r"\| +(\w+)", ran.stderr))
    assert ran.code == 0 and "click" in imported
    assert not imported & {"ansible", "ansible_runner", "cryptography", "jinja2", "networkx", "psutil", "rich", "yaml"}
    assert "orchestrator.events" not in ran.stderr and "orchestrator.driver" not in ran.stderr
    assert words != "--version" or f"ansible-core {version('ansible-core')}\n" in ran.stdout


def test_tab_completes_in_bash(site):
    imagined.store(imagined.roll(1, 1, groups=1), site.state)
    site.write("upgrade.yml", "")
    env = {**site.env, "PATH": f"{BIN}:{site.env['PATH']}", "TERM": "xterm", "HISTFILE": ""}
    screen = Screen(["bash", "--norc"], site.root, env, columns=120)
    screen.process.sendline('eval "$(ansible-roll completion bash)"; PS1=ready:')
    screen.until("\nready:")
    screen.process.send("ansible-roll ru\tupg\t--min\tweb=2 --order lo\t--hooks hap\t--skip\t")
    screen.until(
        "ready:ansible-roll run upgrade.yml --min-available web=2 --order longest-first --hooks haproxy --skip-tags"
    )
    screen.process.send("\x15ansible-roll status \t")
    screen.until("ready:ansible-roll status 1")
    screen.process.close(force=True)
