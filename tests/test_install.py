"""The package works when it is installed outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.site import BIN

CHECKOUT = Path(__file__).parents[1]

FROM_A_THREAD = """
import concurrent.futures, sys
import orchestrator
assert orchestrator.__file__.startswith(sys.prefix)
rollout = orchestrator.Rollout("demo/site.yml", inventory="demo/hosts.ini", limit="web1,api1")
result = concurrent.futures.ThreadPoolExecutor().submit(rollout.run).result()
assert result.ok and sorted(result.done) == ["api1", "web1"], result
"""


def call(*command, **options):
    subprocess.run(command, check=True, **options)


def assert_demo_rolled(folder):
    hosts = [f"web{n}" for n in range(1, 7)] + [f"api{n}" for n in range(1, 4)]
    assert sorted(path.parent.name for path in folder.glob("fleet/*/release.yml")) == sorted(hosts)
    for edge in ("edge1", "edge2"):
        assert (folder / "fleet" / f"{edge}.conf").read_text() == "".join(f"{host} up\n" for host in hosts)


def test_the_demo_and_the_library_run_from_a_wheel_and_from_a_git_url(site, tmp_path):
    copy, pip = tmp_path / "source", tmp_path / "venv/bin/pip"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (
        ["init", "-q"],
        ["add", "."],
        [*author, "commit", "-qm", "Test"],
        ["clone", "-q", "--bare", ".", "../git"],
    ):
        call("git", *words, cwd=copy)
    call(sys.executable, "-m", "build", "-o", tmp_path, copy, stdout=subprocess.DEVNULL)
    shutil.rmtree(copy)
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    for package in (*tmp_path.glob("*.whl"), f"git+file://{tmp_path}/git"):
        call(pip, "install", "-q", package)
        assert site.run([tmp_path / "venv/bin/ansible-roll", "demo", "demo"]).code == 0
        assert_demo_rolled(site.root / "demo")
        assert site.run([tmp_path / "venv/bin/python", "-c", FROM_A_THREAD]).code == 0
        assert list(tmp_path.glob("venv/lib/*/*/orchestrator/playbooks/haproxy/library/*.py"))
        shutil.rmtree(site.root / "demo")
        call(pip, "uninstall", "-qy", "ansible-roll")


def test_the_demo_overwrites_nothing(site):
    site.write("site.yml", "mine\n")
    assert site.run([BIN / "ansible-roll", "demo", "."]).code == 1
    assert (site.root / "site.yml").read_text() == "mine\n"
