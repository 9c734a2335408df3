"""A project folder in which a test writes playbooks, runs the real programs, and looks at what they left."""

import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

BIN = Path(sys.executable).parent
PATIENCE = 90
LOCAL = '[all:vars]\nansible_connection=local\nansible_python_interpreter="{{ ansible_playbook_python }}"\n'

# Sourced by the tests' tasks. `await` is a gate: it gives up with its own exit code, so a test never hangs.
STEPS = """
log() { echo "$*" >> log; }
await() { n=0; until eval "$*"; do n=$((n + 1)); [ $n -lt 900 ] || exit 99; sleep 0.1; done; }
logged() { cat log 2>/dev/null | grep -c -- "$1"; }
"""


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def said(self):
        return self.stdout + self.stderr


def sh(script, **keywords):
    """A task that runs in the output folder, with the host's name in $h. `raw` needs no module, so it is quick."""
    return {"raw": "cd {{ out }} && . ../steps.sh && h={{ inventory_hostname | quote }} && " + script, **keywords}


def play(*tasks, hosts="web", **keywords):
    return {"hosts": hosts, "gather_facts": False, **keywords, "tasks": list(tasks)}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def read_until(process, words):
    assert any(words in line for line in process.stdout), f"it never said {words}"


def peak(log, start="start", end="end", among=lambda host: True):
    """The most hosts that were between their two lines at once."""
    inside, most = set(), 0
    for word, host, *_ in (line.split() for line in log if " " in line):
        if word == start and among(host):
            inside.add(host)
        elif word == end:
            inside.discard(host)
        most = max(most, len(inside))
    return most


class Site:
    def __init__(self, root):
        self.root = root
        self.out = root / "out"
        self.out.mkdir(parents=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        # The marker lets a test find every process that a run has started.
        self.env |= {"ANSIBLE_HOME": str(root / ".ansible"), "SITE": str(root), "PYTHONWARNINGS": "ignore"}
        # A host that lacks its connection variable by mistake must not be looked for on the network.
        self.env["ANSIBLE_TRANSPORT"] = "local"
        self.state = root.parent / f"{root.name}-state"
        self.env |= {"ANSIBLE_ROLL_STATE_DIR": str(self.state), "ANSIBLE_ROLL_KEY_FILE": f"{self.state}-key/key"}
        self.write("steps.sh", STEPS)
        self.hosts(web=4)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            textwrap.dedent(content)
            if isinstance(content, str)
            else yaml.safe_dump(content, sort_keys=False, width=999)
        )
        path.write_text(text)
        return path

    def hosts(self, extra="", **groups):
        """`web=3` is web1 to web3."""
        sections = [f"[{group}]\n{group}[1:{size}]\n" for group, size in groups.items()]
        self.write("hosts.ini", "".join(sections) + LOCAL + textwrap.dedent(extra))

    def playbook(self, *plays, name="site.yml"):
        return self.write(name, list(plays))

    def hooks(self, drain="log drain $h", restore="log restore $h", hosts="web"):
        self.playbook(play(sh(drain), hosts=hosts), name="drain.yml")
        self.playbook(play(sh(restore), hosts=hosts), name="restore.yml")
        return ["--drain", "drain.yml", "--restore", "restore.yml"]

    def command(self, *args, verb="run"):
        return [str(BIN / "ansible-roll"), verb, "site.yml", "-i", "hosts.ini", "-e", f"out={self.out}", *args]

    def start(self, command, **options):
        options = {"env": self.env, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        return subprocess.Popen(command, cwd=self.root, stderr=subprocess.PIPE, encoding="utf-8", **options)

    def finish(self, process):
        try:
            stdout, stderr = process.communicate(timeout=2 * PATIENCE)
        finally:
            process.kill()
        ran = Ran(process.returncode, stdout or "", stderr)
        print(ran.said)
        assert "Traceback" not in ran.stderr
        return ran

    def run(self, command, **options):
        return self.finish(self.start(command, **options))

    def roll(self, *args, **options):
        return self.run(self.command(*args), **options)

    def cli(self, *args, **options):
        return self.run([BIN / "ansible-roll", *args], **options)

    def rollout(self, **options):
        from orchestrator import Rollout

        extra_vars = {"out": self.out, **options.pop("extra_vars", {})}
        return Rollout(self.root / "site.yml", inventory=self.root / "hosts.ini", extra_vars=extra_vars, **options)

    @property
    def log(self):
        path = self.out / "log"
        return path.read_text().splitlines() if path.exists() else []

    def files(self):
        return {str(path.relative_to(self.out)): path.read_text() for path in self.out.rglob("*") if path.is_file()}

    def processes(self):
        found = []
        for process in psutil.process_iter(["environ", "cmdline"]):
            marked = (process.info["environ"] or {}).get("SITE") == str(self.root)
            # A launcher has no environment, but names its socket.
            launcher = any(
                word.startswith(self.env.get("TMPDIR", "?") + "/ansible-roll-")
                for word in process.info["cmdline"] or ()
            )
            if (marked or launcher) and process.pid != os.getpid():
                found.append(process)
        return found

    def refuses(self, *args, saying):
        ran = self.roll(*args)
        assert ran.code == 1
        for words in [saying] if isinstance(saying, str) else saying:
            assert words in ran.stderr
        assert self.files() == {}
        return ran

    def raises(self, saying, **options):
        from orchestrator import RollError

        with pytest.raises(RollError, match=saying):
            self.rollout(**options).run()
        assert self.files() == {}
