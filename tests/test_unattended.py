"""The lock, `stop`, and the options for cron."""

import http.server
import json
import os
import re
import sys
import threading
import time
from pathlib import Path

import pytest

from orchestrator import Runs
from orchestrator.driver import notify
from tests.site import BIN, play, read_until, sh, wait_until

WAITS = sh("log started $h; await '[ -e go ]'")


def running(site, *args):
    site.playbook(play(WAITS, serial=1))
    driver = site.start(site.command(*args))
    wait_until(lambda: site.log)
    return driver


def test_a_second_run_exits_9_touches_nothing_and_says_who_holds_the_lock(site):
    driver = running(site)
    site.write("other.yml", [play(sh("log other"))])
    ran = site.cli("run", "other.yml", "-i", site.root / "hosts.ini", "-i", "extra,", "--state-dir", "elsewhere")
    assert (ran.code, site.log, (site.root / "elsewhere").exists()) == (9, ["started web1"], False)
    assert re.search(rf"process {driver.pid}, since 20\d\d-.* running site.yml -i hosts.ini", ran.stderr)
    assert site.cli("resume").code == 9
    assert site.cli("run", "other.yml", "-i", "hosts.ini", "-e", f"out={site.out}", "--lock", str(site.root)).code == 0
    (site.out / "go").touch()
    assert site.finish(driver).code == 0


AS_NOBODY = """
import os, sys
import psutil
from orchestrator.store.lock import Locked, locked
os.setgid(65534)
os.setuid(65534)
try:
    with locked([sys.argv[1]], "other"):
        pass
except Locked as error:
    print(error)
    sys.exit(9)
"""


def test_the_lock_holds_for_another_user(site):
    if os.geteuid():
        pytest.skip("only root can act as another user")
    # Only the lock is taken as that user, who may not be able to read this Python or the checkout.
    as_nobody = [sys.executable, "-c", AS_NOBODY, str(site.root / "hosts.ini")]
    driver = running(site)
    ran = site.run(as_nobody)
    assert ran.code == 9 and "root, process" in ran.stdout
    (site.out / "go").touch()
    assert site.finish(driver).code == 0
    assert site.run(as_nobody).code == 0


def test_the_lock_lasts_until_the_last_job_of_a_killed_driver_has_gone(site):
    driver = running(site)
    warm = [process for process in site.processes() if "orchestrator.warm" in " ".join(process.info["cmdline"])]
    for process in warm:
        process.suspend()
    try:
        driver.kill()
        driver.wait()
        ran = site.cli("resume")
    finally:
        for process in warm:
            process.resume()
    assert ran.code == 9 and "its jobs have not" in ran.stderr
    site.finish(driver)
    (site.out / "go").touch()
    assert site.cli("resume").code == 0


def test_status_logs_and_stop_work_on_a_live_run(site):
    driver = running(site, *site.hooks(drain="true"))
    follower = site.start([BIN / "ansible-roll", "logs", "web1", "--follow"])
    read_until(follower, "web1: plays")
    status = json.loads(site.cli("status", "--json").stdout)
    assert (status["run"]["state"], status["in_progress"], status["waiting"]) == (
        "running",
        {"web1": "plays"},
        ["web2", "web3", "web4"],
    )
    assert site.cli("stop").code == 0
    read_until(driver, "Stopping")
    (site.out / "go").touch()
    assert site.finish(driver).code == 7
    assert "web1: restore" in follower.stdout.read() and follower.wait() == 0
    assert site.log == ["started web1", "restore web1"]
    assert "nothing to stop" in site.cli("stop").stderr
    assert "never started" in site.cli("logs", "web2").stderr


def test_outside_its_time_a_run_starts_nothing_and_leaves_the_unfinished_one(site):
    site.playbook(play(sh("log opened"), hosts="localhost"), play(sh("false"), serial=1))
    assert site.roll().code == 2
    closed = time.strftime("%a 00:00-24:00 UTC", time.gmtime(time.time() + 3 * 86400))
    assert (site.roll("--during", closed).code, site.cli("resume", "--during", closed).code) == (7, 7)
    assert site.log == ["opened"] and [run.can_resume for run in Runs().history()] == [True]


def test_the_manuals_crontab_line(site):
    page = (Path(__file__).parents[1] / "docs/cron.md").read_text()
    (command,) = re.findall(r"^0 22 \* \* 6 +(.*)$", page, re.M)
    (config,) = re.findall(r"```yaml\n(# roll.yml.*?)```", page, re.S)
    site.write("roll.yml", re.sub(r"during: .*", "during: always", config))
    site.write("tell-ops", "#!/bin/sh\ncat > summary\n").chmod(0o755)
    site.playbook(play(sh("log $h; [ $h != web4 ] || [ -e mended ]"), vars={"out": str(site.out)}))
    command = command.replace("/srv/shop", str(site.root)).replace("/opt/roll/bin", str(BIN))
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(site.root), "PYTHONWARNINGS": "ignore"}
    ran = site.run(["/bin/sh", "-c", command], env=bare)
    assert ran.code == 2 and "web4 failed" in ran.stdout
    assert json.loads((site.root / "summary").read_text())["out_of_service"] == ["web4"]
    (site.out / "mended").touch()
    ran = site.run(["/bin/sh", "-c", command], env=bare)
    assert (ran.code, ran.said, sorted(site.log)) == (0, "", ["web1", "web2", "web3", "web4", "web4"])


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            listening.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if self.path == "/silent":
                over.wait()
            self.send_response(int(self.path[1:4]) if self.path[1].isdigit() else 200)
            self.end_headers()

    over = threading.Event()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.heard, listening.url = [], f"http://127.0.0.1:{listening.server_port}"
        threading.Thread(target=listening.serve_forever).start()
        yield listening
        over.set()
        listening.shutdown()


@pytest.mark.parametrize(
    ("target", "problem"),
    [
        ("{url}/200-token", None),
        ("{url}/500-token", "answered 500"),
        ("{url}/silent", "notify failed"),
        ("exit 3 # token", "exited with 3"),
        ("sleep 600", "took more than"),
    ],
)
def test_notify_never_changes_the_outcome_or_shows_its_target(site, server, monkeypatch, target, problem):
    monkeypatch.setattr(notify, "TIMEOUT", 2)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site.playbook(play(sh("true"), hosts="web1"))
    events = []
    assert site.rollout(notify=target.format(url=server.url)).run(events.append).ok
    said = "\n".join(map(str, events))
    assert "token" not in said and (problem in said if problem else "notify" not in said)
    assert [(summary["ok"], summary["done"]) for summary in server.heard] == [(True, ["web1"])] * ("{url}" in target)
    assert site.processes() == []
