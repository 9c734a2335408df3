"""What a job hands on can be kept on disk, and replayed by a process that has only loaded the project."""

import pickle
import sys

import pytest

from tests.site import BIN, play

PASSWORD, SECRET = "open-sesame-7319", "plain-text-4482"

# Loads the project as the warm process does, in a process of its own.
LOAD = """
import pickle
from pathlib import Path
from orchestrator.messages import Sources
from orchestrator.warm import compat
from orchestrator.warm.delta import Recorder, replay
from orchestrator.warm.project import load_project

arguments = ("-i", "hosts.ini", "--vault-password-file", "password")
project = load_project(Sources(".", {}, ("site.yml",), arguments, {}, (), ()))
"""
RECORD = """
recorder = Recorder(project)
loaded = project.loader.load_from_file("secrets.yml")
print(str(loaded["token"]))
project.variables.set_host_variable("web1", "token", loaded["token"])
Path("delta").write_bytes(pickle.dumps(recorder.delta(counts=False)))
"""
REPLAY = """
replay(project, pickle.loads(Path("delta").read_bytes()))
print(compat.evaluate("token", project.loader, project.variables.get_vars(host=project.inventory.get_host("web1"))))
"""


@pytest.mark.oracle
def test_a_delta_holds_no_vault_password_and_keeps_a_vaulted_value_encrypted(site):
    site.playbook(play())
    site.write("password", PASSWORD)
    encrypt = [BIN / "ansible-vault", "encrypt_string", "--vault-password-file", "password", "-n", "token", SECRET]
    site.write("secrets.yml", site.run(encrypt).stdout)

    assert site.run([sys.executable, "-c", LOAD + RECORD]).stdout.strip() == SECRET
    stored = (site.root / "delta").read_bytes()
    assert PASSWORD.encode() not in stored
    assert site.run([sys.executable, "-c", LOAD + REPLAY]).stdout.strip() == SECRET
    # From 2.22 a second call follows, with the texts that later jobs must mask.
    assert SECRET.encode() not in pickle.loads(stored)[0]
