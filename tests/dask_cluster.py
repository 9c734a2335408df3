"""A real Dask scheduler and workers, started the ordinary way on loopback."""

import os
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.servers import free_port, running
from tests.site import BIN, wait_until


@dataclass
class DaskCluster:
    address: str
    folder: Path
    scheduler: subprocess.Popen
    workers: dict

    @property
    def args(self):
        return ["--cluster", self.address]

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))


@contextmanager
def dask_cluster(folder, names=("east", "west"), settings=None, threads=4, wrap=lambda name: []):
    """Each worker has its name in $WORKER."""
    if not (BIN / "dask").exists():
        pytest.skip("distributed is not installed")
    folder.mkdir(exist_ok=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_") and name != "SITE"}
    env |= {"ANSIBLE_HOME": str(folder / "home"), "PYTHONWARNINGS": "ignore", **(settings or {})}
    # Dask's own sampling would keep the test machine busy.
    env |= {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False", "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms"}
    port, scheme = free_port(), "tls" if settings else "tcp"
    address = f"{scheme}://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--protocol", scheme, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def log(name):
            return stack.enter_context(open(folder / f"{name}.log", "w"))

        command = [BIN / "dask", "scheduler", "--port", str(port), *local]
        scheduler = stack.enter_context(running(command, port, env=env, cwd=folder, stderr=log("scheduler")))
        cluster = DaskCluster(address, folder, scheduler, {})
        for name in names:
            command = [
                *wrap(name),
                BIN / "dask",
                "worker",
                address,
                "--name",
                name,
                "--nthreads",
                str(threads),
                "--no-nanny",
                *local,
            ]
            options = {"env": {**env, "WORKER": name}, "cwd": folder, "stdin": subprocess.DEVNULL, "stderr": log(name)}
            cluster.workers[name] = subprocess.Popen([*command, "--local-directory", folder], **options)
            stack.callback(_end, cluster.workers[name])
        wait_until(lambda: cluster.logs().count("Registered to") == len(names))
        yield cluster


def _end(worker):
    with suppress(psutil.Error):
        for process in [*psutil.Process(worker.pid).children(recursive=True), worker]:
            with suppress(psutil.Error):
                process.kill()
    worker.wait()
