"""Each case leaves the same files and exit code under ansible-roll as under ansible-playbook."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from tests.site import BIN, Site

CASES = Path(__file__).with_name("cases")


def run_case(case, root, program, args):
    site = Site(root)
    shutil.copy(CASES / "inventory.ini", root)
    shutil.copytree(case, root, dirs_exist_ok=True)
    return site, site.run([*program, "-i", "inventory.ini", "-e", f"out={site.out}", "play.yml", *args])


@pytest.mark.oracle
@pytest.mark.parametrize("case", sorted(path.parent for path in CASES.glob("*/about.txt")), ids=lambda case: case.name)
def test_same_as_ansible_playbook(case, tmp_path, request):
    about = dict(re.findall(r"^(exit code|args|roll args|rolls): *(.*)$", (case / "about.txt").read_text(), re.M))
    args, roll_args = shlex.split(about.get("args", "")), shlex.split(about.get("roll args", ""))

    native, by_ansible = run_case(case, tmp_path / "native", [BIN / "ansible-playbook"], args)
    rolled, by_us = run_case(case, tmp_path / "rolled", [BIN / "ansible-roll", "run"], args + roll_args)

    assert by_ansible.code == by_us.code == int(about["exit code"])
    assert rolled.files() == native.files() != {}
    stages = re.findall(r"^\S+ plays? ([\d-]+) \(.*\) (rolls|runs natively)", by_us.stdout, re.M)
    if "rolls" in about:
        expected = about["rolls"].split()
    else:
        plays = yaml.safe_load((case / "play.yml").read_text())
        expected = [number for number, _ in stages if "serial" in plays[int(number) - 1]]
    assert [number for number, how in stages if how == "rolls"] == expected
    if not os.environ.get("ORACLE_WITHOUT_CLUSTER"):
        command = [BIN / "ansible-roll", "run", *request.getfixturevalue("cluster").args]
        spread, on_cluster = run_case(case, tmp_path / "spread", command, args + roll_args)
        assert (on_cluster.code, spread.files()) == (by_ansible.code, native.files())
