"""The example hooks that edit a text file on each balancer."""

import shutil

from tests.hook_modules import PLAYBOOKS
from tests.site import play, sh

EXAMPLE = PLAYBOOKS / "textfile"
HOOKS = ["--hooks", EXAMPLE, "--balancers", "edge"]
# Without the probe, which edits nothing.
EDITS = ["--drain", EXAMPLE / "drain.yml", "--restore", EXAMPLE / "restore.yml", "--balancers", "edge"]


def pools(site):
    return {path.name: (path.read_text(), path.stat().st_mode) for path in site.out.glob("edge*")}


def fleet(site, web, *files):
    """One balancer for each of `files`. Returns them as they begin."""
    edges = {f"edge{n}": {"pool_file": str(site.out / f"edge{n}")} for n in range(1, len(files) + 1)}
    site.write("fleet.yml", {"web": {"hosts": dict.fromkeys(web)}, "edge": {"hosts": edges}})
    site.hosts()
    for name, text in zip(edges, files, strict=True):
        site.write(f"out/{name}", text).chmod(0o640)
    return pools(site)


def test_the_example_runs_as_its_comment_says(site):
    for folder in ("playbooks", "inventories"):
        shutil.copytree(PLAYBOOKS.parent / folder / "textfile", site.root / folder / "textfile")
    words = (EXAMPLE / "site.yml").read_text().split("#   ansible-roll ")[1].split("\n#\n")[0].split()
    files = {path: (path.read_text(), path.stat().st_mtime_ns) for path in site.root.glob("inventories/*/balancers/*")}
    command = [word for word in words if word not in "\\#"]
    assert site.cli(*command, "--limit", "web8", "-e", "upgrade_seconds=0").code == 0
    assert len(files) == 2
    for path, (text, written) in files.items():
        assert path.read_text() == text and path.stat().st_mtime_ns > written


def test_no_edit_is_lost_with_80_hosts_at_25_percent_on_four_balancers(site):
    web = [f"web{n}" for n in range(1, 81)]
    found = fleet(site, web, *["".join(f"{name} up\n" for name in web)] * 4)
    # A lost drain shows here, and a lost restore at the end.
    site.playbook(play(sh('log $h $(cat edge? | grep -cx "$h down") $(grep -c down edge1)'), serial="25%"))
    assert site.roll("-i", "fleet.yml", *EDITS).code == 0
    seen = [line.split() for line in site.log]
    assert sorted((host, down_on) for host, down_on, _ in seen) == sorted((name, "4") for name in web)
    assert 1 < max(int(down_at_once) for *_, down_at_once in seen) <= 20
    assert pools(site) == found


def test_a_name_stays_text_and_an_operators_down_stays(site):
    name = "w.b;touch${IFS}$SITE/out/ran;'\"\\n"
    others = f"# Ours\n{name.replace('.', 'e')} up\n"
    found = fleet(site, [name], f"{others}{name} up\n", f"{others}{name} down\n")
    site.playbook(play(sh("cat edge? > during"), serial=1))
    assert site.roll("-i", "fleet.yml", *HOOKS).code == 0
    assert site.files()["during"] == f"{others}{name} down\n" * 2
    assert pools(site) == found
    assert "ran" not in site.files()


def test_a_host_that_one_file_lacks_changes_nothing(site):
    found = fleet(site, ["web1"], "web1 up\n", "web10 up\n")
    site.playbook(play(sh("log $h"), serial=1))
    ran = site.roll("-i", "fleet.yml", *HOOKS)
    assert (ran.code, site.log, pools(site)) == (2, [], found)
    assert f'Add a line "web1 up" to {site.out}/edge2' in ran.said.replace('\\"', '"')


def test_a_check_run_changes_nothing(site):
    fleet(site, ["web1"], "web1 up\n")
    written = (site.out / "edge1").stat().st_mtime_ns
    site.playbook(play(sh("log $h", check_mode=False), serial=1))
    assert site.roll("-i", "fleet.yml", *HOOKS, "--check").code == 0
    assert (site.log, (site.out / "edge1").stat().st_mtime_ns) == (["web1"], written)
