"""The live view, in a real pseudo-terminal and at sizes that only generated events reach."""

import io
import os
import re
import signal
import sys

import pyte
import pytest

from orchestrator import events as e
from orchestrator.messages import Failure, Step
from orchestrator.views.course import Course
from orchestrator.views.live import Live
from orchestrator.views.time_left import seconds_left
from tests import imagined
from tests.screen import Screen
from tests.site import play, sh, wait_until

HOSTILE = "<img src=x>[/bold]\x1b]0;title\x07\x1b[2J\x9b2J\u202e\r\n漢字"


def watch(site, *args, **env):
    return Screen(site.command(*args), site.root, {**site.env, "TERM": "xterm", "NO_COLOR": "", **env})


def frame(events, width=80, height=24, encoding="utf-8"):
    live = Live(io.TextIOWrapper(io.BytesIO(), encoding))
    for event in events:
        live.take(event)
    lines = live.drawn(width, height, events[-1].time)
    screen = pyte.Screen(width, height)
    pyte.Stream(screen).feed("\r\n".join(lines))
    assert len(lines) < height and screen.cursor.y == max(0, len(lines) - 1), "it wrapped, or does not fit"
    assert not screen.title
    return lines, "\n".join(line.rstrip() for line in screen.display)


def test_it_shows_hosts_quotas_waits_and_failures_and_leaves_only_the_log(site):
    site.hosts(web=6)
    site.playbook(
        play(
            sh("await '[ -e go-$h -o -e go ]'; [ $h != web1 ] || { echo disk full; exit 1; }", name="Unpack"), serial=3
        )
    )
    screen = watch(site, "--quota", "web=2", "--max-failures", "1")
    seen = screen.until("0 of 6 done", "web 2/2 out", "for quota web: web[3:6]", "Unpack\n  web2", "Unpack\nQuotas")
    assert re.search(r"web1  plays +\d+s  Unpack", seen)
    (site.out / "go-web1").touch()
    (site.out / "go-web2").touch()
    screen.until("1 of 6 done, 1 failed", "Failed   web1 at Unpack:", "s left", "web3  plays")
    (site.out / "go").touch()
    assert screen.exit_code() == 2
    assert b"\x1b[36m" in screen.raw
    assert "Quotas" not in screen.with_history and "in progress" not in screen.with_history
    assert re.search(r"web\[2:6\] : ok=1 changed=1\n", screen.text)
    assert screen.text.endswith("To continue: ansible-roll resume 1")


def test_it_gives_way_to_a_prompt_and_comes_back(site):
    site.hosts(web=2)
    site.playbook(
        play(
            sh("[ $h = web1 ] || await '[ -e other ]'"),
            {"pause": {"prompt": "Go on"}, "when": "inventory_hostname == 'web1'"},
            sh("[ $h = web2 ] || await '[ -e go ]'", name="Last"),
            serial=2,
        )
    )
    screen = watch(site, NO_COLOR="1")
    screen.until("Go on:")
    screen.process.send("ye")
    (site.out / "other").touch()
    wait_until(lambda: "1 done" in site.cli("status").stdout)
    asked = screen.until("Go on: ye")
    assert asked.endswith("Go on: ye") and "in progress" not in asked and "web2 done" not in asked
    screen.process.sendline("s")
    screen.until("Go on: yes\n", "web2 done", "1 of 2 done", "Last")
    (site.out / "go").touch()
    assert screen.exit_code() == 0
    assert not re.search(rb"\x1b\[[0-9;]*m", screen.raw)


@pytest.mark.parametrize("twice", [False, True])
def test_ctrl_c_stops_and_a_second_ends_the_hosts(site, twice):
    site.playbook(play(sh("await '[ -e go ]'", name="Unpack"), serial=1))
    screen = watch(site, *site.hooks())
    screen.until("Unpack")
    screen.process.sendintr()
    screen.until("Stopping No more hosts start")
    screen.process.sendintr() if twice else (site.out / "go").touch()
    assert screen.exit_code() == 7
    assert site.log == (["drain web1"] if twice else ["drain web1", "restore web1"])
    assert "Untouched: web[2:4]" in screen.text and ("Out of service: web1" in screen.text) == twice
    assert "of 4 done" not in screen.with_history and not screen.emulated.cursor.hidden


def test_after_a_failure_it_says_that_no_more_hosts_start(site):
    site.playbook(play(sh("[ $h != web1 ] && await '[ -e go ]'"), serial=2))
    screen = watch(site)
    assert "Waiting" not in screen.until("1 failed", "Stopping No more hosts start")
    (site.out / "go").touch()
    assert screen.exit_code() == 2


def test_a_lost_terminal_strands_no_host(site):
    site.playbook(play(sh("await '[ -e go ]'", name="Unpack"), serial=1))
    screen = watch(site, *site.hooks())
    screen.until("Unpack")
    screen.process.ptyproc.fileobj.close()
    (site.out / "go").touch()
    assert screen.process.wait() == 7
    assert site.log == ["drain web1", "restore web1"]


def test_a_frozen_terminal_does_not_stall_the_run(site):
    site.hosts(web=2)
    site.playbook(play(sh("await '[ -e go ]'", name="Unpack"), serial=1))
    screen = watch(site)
    screen.until("Unpack")
    screen.process.sendcontrol("s")
    (site.out / "go").touch()
    wait_until(lambda: "is complete" in site.cli("status").stdout)
    assert screen.process.isalive()
    wait_until(lambda: os.kill(screen.process.pid, signal.SIGINT) or not screen.process.isalive())
    assert screen.process.exitstatus == 0


def test_a_fault_in_the_view_does_not_reach_the_run(site):
    site.hosts(web=1)
    site.playbook(play(sh("await '[ -e go ]'; log $h"), serial=1))
    broken = (
        "from orchestrator.views import ending, live; from orchestrator.cli.main import main\n"
        "live.Live.drawn = live.Live.take = ending.ending_lines = lambda *_, **__: 1 / 0; main()"
    )
    screen = Screen([sys.executable, "-c", broken, *site.command()[1:]], site.root, {**site.env, "TERM": "xterm"})
    screen.until("The live view failed")
    (site.out / "go").touch()
    assert (screen.exit_code(), site.log) == (0, ["web1"])
    assert "web1 done" in screen.text and "Traceback" not in screen.with_history


@pytest.fixture(scope="module")
def thousand():
    return list(imagined.roll(1000, 200, groups=20, failing={f"pool2-{n:04}" for n in range(1, 6)}))


def test_200_hosts_in_flight_fit_80_by_24(thousand):
    _, seen = frame(thousand[: len(thousand) * 6 // 10])
    rows = re.findall(r"^  pool\S+ +(?:drain|plays|verify|restore)", seen, re.M)
    assert len(rows) >= 5 and f"and {200 - len(rows)} more: pool" in seen
    for words in ("of 1000 done, 5 failed", "200/200 slots", "left", "pool1 11/11 out", "for quota pool1: pool1-["):
        assert words in seen
    assert "pool2-[0001:0005]" in seen and "No space left on device" in seen


@pytest.mark.parametrize("size", [(1, 1), (12, 3), (40, 10), (250, 70)])
def test_any_size_of_terminal_is_kept_to(thousand, size):
    lines, _ = frame(thousand[:6000], *size, encoding="ascii")
    assert "".join(lines).isascii() and len(lines) >= min(size[1] - 1, 6)


def test_the_time_left_is_near_the_truth(thousand):
    course = Course()
    for event in thousand[: len(thousand) // 2]:
        course.take(event)
    assert seconds_left(course.current, event.time) == pytest.approx(thousand[-1].time - event.time, rel=0.3)


def test_earlier_runs_give_a_time_left_from_the_start():
    started = e.StageStarted((1,), True, ("a", "b", "c", "d"), "", slots=2, usual_seconds=60, time=0)
    assert (
        "about 1m50s left"
        in frame([started, *(e.HostStarted(host, time=0) for host in "ab"), e.Output(None, "", time=10)])[1]
    )


def test_names_and_messages_stay_text():
    quota = e.StageQuota(f"{HOSTILE}: 1", 1, (HOSTILE,))
    lines, seen = frame(
        [
            e.StageStarted((1,), True, (HOSTILE, HOSTILE + "2"), "", 1, (quota,), title=HOSTILE),
            e.HostStarted(HOSTILE),
            e.StepStarted(HOSTILE, Step.PLAYS),
            e.TaskRunning(HOSTILE, HOSTILE),
            e.HostsWaiting({HOSTILE: (HOSTILE + "2",)}),
            e.HostFailed(HOSTILE, Step.PLAYS, (Failure(HOSTILE, HOSTILE * 100, HOSTILE),)),
        ],
        width=200,
    )
    assert seen.count(r"<img src=x>[/bold]\x1b]0;title\x07") >= 8
    assert re.sub(r"\x1b\[[0-9;]*m", "", "".join(lines)).isprintable()
