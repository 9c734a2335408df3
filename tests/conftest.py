import os
import tempfile
from pathlib import Path

import pytest

from tests.dask_cluster import dask_cluster
from tests.site import Site


@pytest.fixture(scope="session", autouse=True)
def quicker_modules(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMPILED_MODULES", str(tmp_path_factory.mktemp("compiled")))
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("hosts_python")), prepend=os.pathsep)
        yield


@pytest.fixture
def site(tmp_path, monkeypatch):
    made = Site(tmp_path / "site")
    # A library call takes its environment and folder from this process.
    for name in set(os.environ) - set(made.env):
        monkeypatch.delenv(name)
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def scratch(site):
    """The run's TMPDIR. pytest's own folders have names too long for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        site.env["TMPDIR"] = folder
        yield Path(folder)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"NO_SKIPS is set, and this test was skipped: {report.longrepr}"
    return report
