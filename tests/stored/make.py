"""Stores an unfinished run in today's format."""

import shutil
import tarfile
from pathlib import Path

from orchestrator.store.database import FORMAT
from tests.balancers import balance
from tests.site import Site, play, sh

project = Path(f"/tmp/ansible-roll-format-{FORMAT}")
shutil.rmtree(project, ignore_errors=True)
site = Site(project)
site.env |= {"ANSIBLE_ROLL_STATE_DIR": str(project / "state"), "ANSIBLE_ROLL_KEY_FILE": str(project / "key")}
arguments = balance(site, "probe")
site.playbook(
    play({"set_fact": {"release": "2.1"}}, {"group_by": {"key": "made"}}),
    play(
        sh("[ ! -e mended ] && echo -n shared", run_once=True, register="once"),
        sh(
            "[ -e $h ] || { touch $h; echo new; }",
            register="edit",
            changed_when="'new' in edit.stdout",
            notify="restart",
        ),
        sh("[ $h = web1 ] || [ -e mended ] || { echo release is broken; false; }"),
        sh("[ ! -e mended ] || echo $h {{ release }} {{ once.stdout }} >> after"),
        hosts="made",
        handlers=[sh("[ ! -e mended ] || echo restart >> after", name="restart")],
    ),
)
assert site.roll(*arguments, "--play", "2", "--quota", "web=1", "--pause", "0.1s").code == 2


def anonymous(member):
    member.uname = member.gname = ""
    return member


with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.gz"), "w:gz") as archive:
    for path in sorted(project.glob("[!.]*")):
        archive.add(path, path.name, filter=anonymous)
shutil.rmtree(project)
