"""Lines, the ending, logs and JSON, and what happens when their reader or a task misbehaves."""

import dataclasses
import json
import re
import shlex
import time
import typing
from enum import Enum
from pathlib import Path

import psutil
import pytest
from ansible.plugins.inventory import expand_hostname_range
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Plan, Runs, Status
from orchestrator.events import EVENT_TYPES, SCHEMA, Event, Output, RunEnded
from orchestrator.folding import fold, folded
from orchestrator.views.backlog import Backlog
from tests.site import play, sh, wait_until

MANUAL = (Path(__file__).parents[1] / "docs/output.md").read_text()
FAILS = sh("[ $h != web2 -o -e fixed ] || { echo disk full; exit 1; }", name="Unpack")


@pytest.mark.parametrize(
    ("hosts", "text"),
    [
        ([f"web{n:02}" for n in range(1, 21)], "web[01:20]"),
        (["web10", "web8", "web9", "db1", "db2"], "web[8:10], db1, db2"),
        (["web1", "web02", "web3"], "web1, web02, web3"),
        ([f"n{n}.dc2.example" for n in (1, 2, 3, 5)], "n[1:3].dc2.example, n5.dc2.example"),
        ([f"n{n:02}" for n in range(8, 103)], "n[08:99], n[100:102]"),
    ],
)
def test_hosts_fold_into_ranges(hosts, text):
    assert folded(hosts) == text


@given(st.sets(st.builds("r{}-n{:0{}}".format, st.integers(0, 3), st.integers(7, 12), st.integers(1, 3)), max_size=50))
def test_ansible_reads_a_folded_list_as_the_same_hosts(hosts):
    read = [host for part in fold(hosts) for host in (expand_hostname_range(part) if "[" in part else [part])]
    assert sorted(read) == sorted(hosts) and sum(fold(hosts).values()) == len(hosts)


def test_the_ending_says_what_failed_and_its_commands_work(site, tmp_path):
    site.hosts(web=5, edge=2)
    site.playbook(play(FAILS, serial=1))
    state = tmp_path / "my state"
    ran = site.roll(*site.hooks(), "--balancers", "edge", "--retries", "1", "--state-dir", state)
    log, ending = ran.stdout.split("\n\n")
    assert all(re.match(r"\d\d:\d\d:\d\d \S| {11}", line) for line in log.splitlines()) and "\x1b" not in ran.said
    assert re.search(r"Failed: web2\n  Unpack \(\S+/site.yml:5\): .*\n    disk full\n[A-Z]", ending)
    assert "Untouched: web[3:5]\nOut of service: web2 on edge1, edge2\n" in ending
    commands = dict(re.findall(r"^To (.+): ansible-roll (.+)", ending, re.M))
    assert list(commands) == ["see why", "put web2 back unverified", "continue"]
    assert ending.endswith(site.cli("status", "--state-dir", state).stdout.split("To see why")[1])

    why = site.cli(*shlex.split(commands["see why"])).stdout
    headings = re.findall(r"^=== \S+ \S+ web2: (.*)", why, re.M)
    assert sorted(headings) == ["drain on edge1", "drain on edge2", "plays", "plays, try 2"] and "disk full" in why
    assert site.cli(*shlex.split(commands["put web2 back unverified"])).code == 0
    assert site.log[-2:] == ["restore web2"] * 2
    (site.out / "fixed").touch()
    assert site.cli(*shlex.split(commands["continue"]), "--deadline", "0.001").code == 7
    assert site.cli(*shlex.split(commands["continue"]), "--slots", "4").code == 0


def test_a_failed_restore_is_offered_again_without_force(site):
    site.hosts(web=1)
    site.playbook(play(sh("true"), serial=1))
    ran = site.roll(*site.hooks(restore="false"))
    assert ran.code == 6 and "To put web1 back: ansible-roll restore 1\n" in ran.stdout


def test_json_is_all_that_is_printed_and_verbose_output_stays_together(site):
    site.hosts(web=2)
    site.playbook(play(sh("log $h; await '[ $(logged web) = 2 ]'"), FAILS, serial=2))
    ran = site.roll("--json", "-v")
    events = [Event.from_json(json.loads(line)) for line in ran.stdout.splitlines()]
    assert isinstance(events[-1], RunEnded) and events[-1].result.failed == ["web2"]
    assert [event for event in events if event.stored][:-1] == Runs().events()[:-1]
    shown = [event for event in events if isinstance(event, Output) and event.host]
    assert sorted(event.host for event in shown) == ["web1", "web2"]
    assert all(set(re.findall(r"web\d", event.text)) == {event.host} and "Unpack" in event.text for event in shown)
    assert json.loads(site.cli("restore", "--forget", "--json").stdout) == {"schema": SCHEMA, "forgotten": ["web2"]}


@pytest.mark.parametrize("words", ["run missing.yml", "run site.yml --slots 0", "resume", "resume x", "status 7"])
def test_a_refusal_is_json_too(site, words):
    ran = site.cli(*words.split(), "--json")
    last = [json.loads(line) for line in ran.stdout.splitlines()][-1]
    reason = last["error"] if words.startswith("status") else Event.from_json(last).result.reason
    assert ran.code == 1 and reason and f"Error: {reason}" in ran.stderr


def test_100_mb_and_a_reader_that_waits_neither_stall_the_run_nor_fill_its_memory(site):
    site.hosts(web=1)
    site.write("ansible.cfg", "[defaults]\nstdout_callback = flood\ncallback_plugins = .\n")
    site.write(
        "flood.py",
        """
        import os
        from ansible.plugins.callback import CallbackBase

        class CallbackModule(CallbackBase):
            CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "flood"

            def v2_runner_on_ok(self, result):
                if result.task_name == "Flood":
                    os.write(1, bytes(range(256)) * 400)
                    for _ in range(100):
                        os.write(1, b"~" * 1_000_000)
        """,
    )
    site.playbook(play(sh("true", name="Flood"), serial=1))
    process = site.start(site.command(*site.hooks(), "-v"))
    driver, sizes = psutil.Process(process.pid), []
    wait_until(lambda: sizes.append(driver.memory_info().rss) or "restore web1" in site.log)
    assert max(sizes) < 100_000_000
    tildes, tail = 0, ""
    while piece := process.stdout.read(1 << 20):
        assert "\x1b" not in piece and "\x00" not in piece
        tildes, tail = tildes + piece.count("~"), tail[-100:] + piece
    assert process.wait() == 0 and tildes == 100_000_400 and tail.endswith("1 done, 0 failed, 0 untouched\n")
    for log in site.state.rglob("*.log"):
        log.unlink()


def test_a_backlog_keeps_its_order_in_memory_and_on_disk():
    backlog, written, read = Backlog(), b"", b""
    for number in range(60):
        written += (piece := b"%d," % number * 40_000)
        backlog.add(piece)
        read += b"".join(iter(backlog.take, b"")) if number in (1, 30, 59) else backlog.take()
    assert read == written
    backlog.close()


def test_stored_events_without_the_newer_fields_still_read():
    data = {"type": "stage_started", "time": time.time(), "plays": [1], "rolled": True, "hosts": [], "summary": ""}
    assert Event.from_json(data).hooks is None


def described(kind, found):
    """A type as the manual writes it. The records and choices that it mentions are added to `found`."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if type(None) in arguments:
        return f"{described(arguments[0], found)}?"
    if origin in (list, tuple):
        return f"[{described(arguments[0], found)}]"
    if origin:
        return f"{{{described(arguments[1], found)}}}"
    if dataclasses.is_dataclass(kind):
        found[kind.__name__] = fields_of(kind, found)
    elif issubclass(kind, Enum):
        found[kind.__name__] = ", ".join(f"`{each.value}`" for each in kind)
    return {str: "text", int: "integer", float: "number", bool: "boolean"}.get(kind, kind.__name__)


def fields_of(kind, found):
    hints = typing.get_type_hints(kind)
    names = [each.name for each in dataclasses.fields(kind) if not (each.name == "time" and issubclass(kind, Event))]
    return ", ".join(f"`{name}` {described(hints[name], found)}" for name in names)


def schema():
    found = {}
    for name, kind in EVENT_TYPES.items():
        found[name] = fields_of(kind, found)
    described(Status, found)
    described(Plan, found)
    return found


def test_the_manual_has_the_schema_that_the_code_has():
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", MANUAL[MANUAL.index("### Events") :], re.M)
    assert dict(rows) == schema()
    assert f"`schema` is {SCHEMA}." in MANUAL and Plan(()).as_json()["schema"] == SCHEMA
