"""A peer: a pool of threads that runs a plain ansible-runner job for each host. Its argument is the pool's size."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml


def job(host: str) -> str:
    import ansible_runner

    with tempfile.TemporaryDirectory() as private:
        ran = ansible_runner.run(
            private_data_dir=private,
            project_dir=os.getcwd(),
            playbook="site.yml",
            inventory=os.path.abspath("hosts.yml"),
            limit=host,
            quiet=True,
        )
        assert ran.rc == 0, ran.stdout.read()
        return f"{host} : ok={ran.stats['ok'].get(host, 0)} changed={ran.stats['changed'].get(host, 0)}"


if __name__ == "__main__":
    with ThreadPoolExecutor(int(sys.argv[1])) as pool:
        print(*pool.map(job, yaml.safe_load(Path("hosts.yml").read_text())["web"]["hosts"]), sep="\n")
