"""Prompts, in a real pseudo-terminal and without one."""

import subprocess

import pexpect
import pytest

from tests.site import BIN, PATIENCE, play, sh

pytestmark = pytest.mark.oracle

ASK_RELEASE = [{"name": "release", "prompt": "Which release", "private": False}]
APPROVE = {"pause": {"prompt": "Go on"}, "register": "reply"}


def in_terminal(site, *args):
    program, *arguments = site.command(*args)
    return pexpect.spawn(program, arguments, cwd=site.root, env=site.env, encoding="utf-8", timeout=PATIENCE)


def exit_code(terminal):
    terminal.expect(pexpect.EOF)
    print(terminal.before)
    return terminal.wait()


def test_vars_prompt_is_asked_once_and_a_private_one_is_not_shown(site):
    prompts = [*ASK_RELEASE, {"name": "word", "prompt": "Password"}]
    site.playbook(play(sh("log {{ release }} {{ word }}"), serial=2, vars_prompt=prompts))
    terminal = in_terminal(site)
    terminal.expect("Which release: ")
    terminal.sendline("7")
    terminal.expect("Password: ")
    terminal.sendline("hunter22")
    assert exit_code(terminal) == 0
    assert "hunter22" not in terminal.before
    assert site.log == ["7 hunter22"] * 4


def test_a_pause_is_put_to_the_operator_one_host_at_a_time(site):
    site.hosts(web=3)
    site.playbook(play(APPROVE, sh("log $h {{ reply.user_input }}"), serial=3))
    terminal = in_terminal(site)
    for _ in range(3):
        terminal.expect(r"(web\d): \[pause\]\s+Go on: ")
        terminal.sendline(f"for-{terminal.match[1]}")
    assert exit_code(terminal) == 0
    assert sorted(site.log) == [f"web{n} for-web{n}" for n in (1, 2, 3)]


def test_ctrl_c_at_a_pause_is_not_an_approval(site):
    site.playbook(play(APPROVE, sh("log $h"), serial=1))
    terminal = in_terminal(site)
    terminal.expect("Go on: ")
    terminal.sendintr()
    assert exit_code(terminal) == 2
    assert site.log == []


def test_the_vault_password_is_asked_once(site):
    site.write("password", "opensesame")
    site.write("group_vars/web.yml", "word: hidden\n")
    assert (
        site.run([BIN / "ansible-vault", "encrypt", "--vault-password-file", "password", "group_vars/web.yml"]).code
        == 0
    )
    site.playbook(play(sh("log {{ word }}"), serial=2))
    terminal = in_terminal(site, "--ask-vault-pass")
    terminal.expect("Vault password: ")
    terminal.sendline("opensesame")
    assert exit_code(terminal) == 0
    assert site.log == ["hidden"] * 4


@pytest.mark.parametrize(
    ("asking", "answer"),
    [
        (play(sh("log $h"), serial=1, vars_prompt=ASK_RELEASE), ["-e", "release=7"]),
        (play({**APPROVE, "when": "not sure | default(false) | bool"}, sh("log $h"), serial=1), ["-e", "sure=yes"]),
        (play({**APPROVE, "tags": "ask"}, sh("log $h"), serial=1), ["--skip-tags", "ask"]),
    ],
)
def test_without_a_terminal_a_prompt_is_refused_first_unless_it_is_answered(site, asking, answer):
    site.playbook(play(sh("log opened"), hosts="localhost"), asking)
    site.refuses(saying=["nobody is there to answer", "site.yml:"])
    assert site.roll(*answer).code == 0
    assert len(site.log) == 5


def test_a_pause_that_could_not_be_foreseen_fails_its_host_and_does_not_hang(site):
    site.playbook(play(sh("true", register="check"), {**APPROVE, "when": "check.rc == 0"}, sh("log $h"), serial=1))
    ran = site.roll(stdin=subprocess.PIPE)
    assert ran.code == 2
    assert site.log == []
    assert "Nobody can answer" in ran.stdout
