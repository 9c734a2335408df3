"""Bad input exits 1 with its cause, before any host is touched."""

import sys

import pytest

from tests.site import BIN, LOCAL, play, sh

HOOKS = ["--drain", "drain.yml", "--restore", "restore.yml"]


@pytest.fixture
def ready(site):
    site.hosts(web=2, db=1)
    site.hooks()
    site.playbook(play(sh("log opened"), hosts="localhost"), play(sh("log $h"), serial=2, name="Upgrade"))
    return site


@pytest.mark.parametrize(
    ("args", "saying"),
    [
        (["-i", "missing.ini"], "missing.ini"),
        (["--limit", ""], "--limit is empty"),
        (["--limit", " , "], "--limit is empty"),
        (["--limit", "@/dev/null"], "/dev/null"),
        (["--limit", "nobody"], "no hosts"),
        (["--limit", "db"], "No host matches"),
        (["--slots", "0"], "--slots 0: a size of 0"),
        (["--slots", "1.0"], "one host or all of them"),
        (["--slots", "lots"], "not a size"),
        (["--slots"], "requires an argument"),
        (["--slot", "2"], "Did you mean --slots?"),
        (["--che"], "unrecognized arguments: --che"),
        (["--quota", "web"], "GROUP=SIZE"),
        (["--quota", "Web=1"], "Did you mean web?"),
        (["--quota", "db=1"], "none of its hosts roll"),
        (["--play", "Upgrde"], "Did you mean Upgrade?"),
        (["--play", "3"], "has 2 plays"),
        (["--play", "1"], "runs on localhost"),
        (["--slots", "2", "--tags", "none"], "no host rolls"),
        (["--drain", "drain.yml"], "--restore"),
        (["--drain", "missing.yml", "--restore", "restore.yml"], "no such file"),
        (["--balancers", "db"], "no hook"),
        ([*HOOKS, "--balancers", "edge"], "matches no host"),
        (["--step"], "--step"),
        (["--start-at-task", "x"], "--start-at-task"),
        (["-e", "@missing.yml"], "missing.yml"),
        (["--ask-become-pass"], "terminal"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_arguments(ready, args, saying):
    ready.refuses(*args, saying=saying)


OPEN = play(sh("log opened"), hosts="localhost")


@pytest.mark.parametrize(
    ("name", "content", "saying"),
    [
        ("site.yml", "- hosts: web\n  tasks:\n - oops\n", "site.yml"),
        ("site.yml", "", "Empty playbook"),
        ("site.yml", [OPEN, play({"no_such_module": None})], "no_such_module"),
        ("site.yml", [OPEN, play(roles=["absent"])], "absent"),
        ("site.yml", [OPEN, play(sh("true"), hosts="wbe")], "No host matches"),
        ("site.yml", [OPEN, play(sh("true"), hosts="{{ target }}")], "target"),
        ("site.yml", [OPEN, play(sh("true"), serial="lots")], "serial: lots"),
        ("site.yml", [OPEN, play(sh("true"), strategy="fast")], "fast"),
        ("site.yml", [OPEN, play(sh("true"), serial=1), OPEN, play(sh("true"), order="odd")], "odd"),
        ("hosts.ini", "[web\nweb1\n", "hosts.ini"),
        ("host_vars/web2.yml", "a: [\n", "web2.yml"),
        ("drain.yml", "- tasks: {\n", "drain.yml"),
        ("drain.yml", [play(sh("true"), hosts="nobody")], "none of its plays"),
        ("ansible.cfg", "[defaults]\nforks = many\n", "Ansible could not start"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files(ready, name, content, saying):
    ready.write(name, content)
    ready.refuses(*HOOKS, saying=saying)


def test_missing_playbook(ready):
    (ready.root / "site.yml").unlink()
    ready.refuses(saying="site.yml could not be found")


def test_an_empty_limit_file(ready):
    ready.write("failed.retry", "\n")
    ready.refuses("--limit", "@failed.retry", saying="--limit is empty")


def test_a_localhost_play_inside_a_range(ready):
    ready.playbook(play(sh("log $h")), OPEN, play(sh("log $h")))
    ready.refuses("--play", "all", saying="play 2 (localhost)")


def test_usage_errors_are_not_exit_2(site):
    assert [site.run([BIN / "ansible-roll", *args]).code for args in (["run"], ["walk"], ["--help"])] == [1, 1, 0]


def test_an_untested_ansible_core(ready):
    ready.write("lib/ansible/__init__.py", "")
    ready.write("lib/ansible/release.py", "__version__ = '2.99.0'\n")
    ready.env["PYTHONPATH"] = str(ready.root / "lib")
    ready.refuses(saying=["2.99.0", "tested with 2.18 to"])


@pytest.mark.oracle
def test_odd_host_names_select_exactly_that_host(site):
    names = ["a", "b", "a b", "!a", "&b", "web", "-x", "a,b", "{{ 6 * 7 }}", "münchen", "@a", "~.*", "$(id)", "a*"]
    site.write("odd.yml", {"web": {"hosts": dict.fromkeys(names)}})
    site.write("hosts.ini", LOCAL)
    site.playbook(play(sh('log "upgrade $h"'), serial=1, hosts="all"))
    args = site.hooks("log drain {{ roll_host | quote }}", "true", hosts="{{ roll_host }}")
    assert site.roll("-i", "odd.yml", *args).code == 0
    assert [line for line in site.log if line.startswith("drain")] == [f"drain {name}" for name in names]
    assert len(site.log) == 2 * len(names)


def test_a_module_in_the_working_folder_is_not_imported(ready):
    ready.write("yaml.py", "raise SystemExit('imported')\n")
    assert ready.run([sys.executable, "-P", "-m", "orchestrator", *ready.command()[1:]]).code == 0
    assert len(ready.log) == 3
