"""Runs a shipped hook's module by itself, which is many times quicker than a roll."""

import json
import subprocess
import sys
from pathlib import Path

from tests.site import PATIENCE

PLAYBOOKS = Path(__file__).parent.parent / "playbooks"
# Ansible would pack the hooks' own module_utils in with the module.
LAUNCH = """
import runpy, sys, ansible.module_utils
ansible.module_utils.__path__.append(sys.argv.pop())
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""


def run_module(hooks, name, check=False, **arguments):
    """Its result, with `failed` and with its warnings as one text. A module that was killed has failed."""
    folder = PLAYBOOKS / hooks
    ran = subprocess.run(
        [sys.executable, "-B", "-c", LAUNCH, folder / "library" / f"{name}.py", folder / "module_utils"],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": {**arguments, "_ansible_check_mode": check}}, default=str),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    print(ran.stdout, ran.stderr)
    assert "Traceback" not in ran.stderr
    result = json.loads(ran.stdout) if ran.returncode >= 0 else {}
    return {**result, "failed": ran.returncode != 0, "warnings": str(result.get("warnings", ""))}
