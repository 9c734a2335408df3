"""The state folder: its faults, its format, its tidying and its secrets."""

import base64
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from orchestrator import RollError, Rollout, Runs
from orchestrator.events import StepDone
from orchestrator.store import archive
from orchestrator.store.database import FORMAT, Database
from tests.balancers import balance, really_out, steps_of
from tests.site import BIN, play, sh, wait_until

STORED = Path(__file__).with_name("stored")


def sql(site, statement):
    with closing(sqlite3.connect(site.state / "journal.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def unfinished(site):
    site.playbook(play(sh("log $h; [ -e mended ]"), serial=1))
    assert site.rollout().run().exit_code == 2
    return site


def test_a_full_disk_stops_new_drains_and_still_restores(site, monkeypatch):
    balance(site)
    full = []

    def fill(database, *statements, write=Database.write):
        if full:
            # SQLite's own answer to a full disk.
            database.rows("PRAGMA max_page_count = 1")
            statements += (("INSERT INTO entries VALUES (NULL, 0, '', 0, zeroblob(1000000), NULL)", ()),)
        return write(database, *statements)

    monkeypatch.setattr(Database, "write", fill)
    result = site.rollout(hooks="hooks", balancers="edge").run(
        lambda event: isinstance(event, StepDone) and full.append(1)
    )
    assert (result.exit_code, result.done, really_out(site)) == (7, [], {})
    assert "disk is full" in result.reason and steps_of(site, "web2") == []
    assert steps_of(site, "web1") == ["drain", "restore"]
    full.clear()
    assert Rollout.resuming().run().ok


def test_a_host_whose_drain_cannot_be_recorded_is_not_drained(site, monkeypatch):
    balance(site)

    def refuse_web2(database, *statements, write=Database.write):
        if any("left_out" in query and "web2" in values for query, values in statements):
            raise RollError("no space")
        return write(database, *statements)

    monkeypatch.setattr(Database, "write", refuse_web2)
    result = site.rollout(hooks="hooks", balancers="edge").run()
    assert (result.exit_code, result.untouched, result.out_of_service) == (7, ["web2", "web3"], [])
    assert steps_of(site, "web2") == []


def test_a_state_folder_that_cannot_be_made_is_refused(site):
    site.playbook(play(sh("log $h")))
    site.raises("cannot be used.*--state-dir", state_dir="site.yml/state")


@pytest.mark.parametrize("content", [b"", b"not a journal" * 100, "cut"])
def test_a_damaged_journal_is_named_and_left_as_it_is(unfinished, content):
    path = unfinished.state / "journal.sqlite"
    content = path.read_bytes()[:5000] if content == "cut" else content
    path.write_bytes(content)
    for attempt in (Runs().status, Rollout.resuming, unfinished.rollout().run):
        with pytest.raises(RollError, match=r"journal.sqlite is damaged"):
            attempt()
    assert (path.read_bytes(), unfinished.log) == (content, ["web1"])


def test_a_newer_format_is_refused(unfinished):
    sql(unfinished, f"PRAGMA user_version = {FORMAT + 1}")
    ran = unfinished.cli("status")
    assert ran.code == 1 and "from a newer ansible-roll" in ran.stderr


def test_a_missing_or_wrong_key_is_named_and_never_replaced(unfinished):
    key = Path(unfinished.env["ANSIBLE_ROLL_KEY_FILE"])
    right = key.read_bytes()
    key.unlink()
    for attempt in (Rollout.resuming, unfinished.rollout().run):
        with pytest.raises(RollError, match=r"key .* is missing"):
            attempt()
    assert not key.exists() and [out.host for out in Runs().status().out_of_service] == ["web1"]
    for content, saying in ((b"short", "is damaged"), (base64.urlsafe_b64encode(os.urandom(32)), "another key")):
        key.write_bytes(content)
        with pytest.raises(RollError, match=saying):
            Rollout.resuming()
    key.write_bytes(right)
    (unfinished.out / "mended").touch()
    assert Rollout.resuming().run().ok


def test_old_runs_are_pruned_but_never_one_with_a_host_out(unfinished, monkeypatch):
    monkeypatch.setattr(archive, "MOST_RUNS", 1)
    (unfinished.out / "mended").touch()
    for _ in range(2):
        assert unfinished.rollout(limit="web2").run().ok
    assert [run.id for run in Runs().history()] == [3, 1]
    assert sql(unfinished, "SELECT id FROM runs WHERE sealed NOT NULL") == [(1,)]
    assert unfinished.rollout(limit="web1").run().ok
    assert [path.name for path in (unfinished.state / "runs").iterdir()] == ["4"]
    assert (
        sql(unfinished, "SELECT 1 FROM runs WHERE sealed NOT NULL UNION SELECT 1 FROM entries WHERE sealed NOT NULL")
        == []
    )


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_run_stored_in_each_format_resumes(site, version):
    """See stored/README.md."""
    from ansible.release import __version__

    project = Path(f"/tmp/ansible-roll-format-{version}")
    shutil.rmtree(project, ignore_errors=True)
    shutil.unpack_archive(STORED / f"format-{version}.tar.gz", project)
    try:
        site.env |= {"ANSIBLE_ROLL_STATE_DIR": str(project / "state"), "ANSIBLE_ROLL_KEY_FILE": str(project / "key")}
        assert "Out of service: web2 on edge1, edge2" in site.cli("status").stdout
        assert "release is broken" in site.cli("logs", "web2").stdout
        assert {type(event).__name__ for event in Runs(project / "state").events()} > {"HostFailed", "RunEnded"}
        (project / "out" / "mended").touch()
        ran = site.cli("resume")
        if __version__.startswith("2.19."):
            assert ran.code == 0
            assert (project / "out/after").read_text().split() == [
                "web2",
                "2.1",
                "shared",
                "restart",
                "web3",
                "2.1",
                "shared",
                "restart",
            ]
            assert list(project.glob("out/edge*")) == []
        else:
            assert "ansible-core==2.19.*" in ran.stderr
    finally:
        shutil.rmtree(project)


SECRETS = {
    name: f"planted-{name}-7f3a" for name in ("extra", "vault", "password", "environment", "prompt", "result", "token")
}

WITH_SECRETS = """
import os, sys
from orchestrator import Rollout
secrets = dict(line.split() for line in sys.stdin)
Rollout("site.yml", inventory="hosts.ini", vault_password_file="password", drain="drain.yml", restore="restore.yml",
        extra_vars={"out": os.path.abspath("out"), "extra": secrets["extra"]}, notify="true " + secrets["token"],
        ).run(on_prompt=lambda prompt: secrets["prompt"])
"""


@pytest.mark.oracle
def test_no_secret_reaches_a_file_or_a_command_line(site, scratch):
    site.hooks()
    site.write("password", SECRETS["password"])
    site.write("result", SECRETS["result"])
    vaulted = subprocess.check_output(
        [BIN / "ansible-vault", "encrypt_string", "--vault-password-file", "password", "-n", "vault", SECRETS["vault"]],
        text=True,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    site.write("group_vars/all.yml", vaulted)
    site.env["ANSIBLE_PLANTED"] = SECRETS["environment"]
    keep = {"set_fact": {"kept": "{{ [extra, vault, prompt, found.stdout, lookup('env', 'ANSIBLE_PLANTED')] }}"}}
    hidden = sh("cat ../result; false", register="found", no_log=True, ignore_errors=True)
    stuck = sh("log $h {{ kept | length }}; [ $h = web1 ] || await '[ -e never ]'")
    site.playbook(play(hidden, keep, stuck, serial=1, vars_prompt=[{"name": "prompt"}]))
    site.write("call.py", WITH_SECRETS)
    driver = site.start([sys.executable, "call.py"], stdin=subprocess.PIPE)
    driver.stdin.write("".join(f"{name} {secret}\n" for name, secret in SECRETS.items()))
    driver.stdin.close()
    wait_until(lambda: "web2 5" in site.log)

    def leaks():
        folders = (site.state, scratch, site.root / ".ansible")
        texts = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
        texts += [" ".join(process.info["cmdline"] or ()).encode() for process in site.processes()]
        return [name for name, secret in SECRETS.items() if any(secret.encode() in text for text in texts)]

    assert leaks() == []
    tree = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
    for process in tree:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    driver.wait()
    assert leaks() == []
    assert not [secret for secret in SECRETS.values() if secret in site.cli("history").said + site.cli("status").said]
    key = Path(site.env["ANSIBLE_ROLL_KEY_FILE"])
    assert [
        path for path in (site.state, *site.state.rglob("*"), key) if stat.S_IMODE(path.stat().st_mode) & 0o077
    ] == []
