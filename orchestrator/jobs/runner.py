"""One job as ansible-runner runs it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from ansible_runner import Runner, RunnerConfig

from orchestrator.channel import WARM_SOCKET
from orchestrator.messages import Job

_LAUNCHER = str(Path(__file__).with_name("launcher.py"))


def run_job(job: Job, run_folder: Path, job_folder: Path) -> int:
    """Block this thread until the job has ended, and return its exit code."""
    # The launcher inherits the mask. Ctrl-C reaches the whole process group, but only the driver may act on it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    config = RunnerConfig(
        private_data_dir=str(job_folder),
        ident="runner",
        playbook="loaded",
        limit=job.host and os.fsdecode(job.host.encode()),
        fact_cache_type=None,
        quiet=True,
        settings={"suppress_output_file": True},
    )
    config.prepare()
    config.command = [
        sys.executable,
        "-IS",
        _LAUNCHER,
        str(run_folder / WARM_SOCKET),
        str(job.id),
        *config.command[1:-1],
    ]
    # The fork has the warm process's environment, which is the user's own. So none of runner's settings reach
    # Ansible (it turns host key checking off, for one), and no secret reaches the file where runner records this.
    config.env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    # Its other mode forks the caller's process, threads and all, and sleeps 0.1 s for every job.
    config.runner_mode = "subprocess"
    config.input_fd = subprocess.DEVNULL
    with open(job_folder / "stdout", "ab") as config.output_fd, open(job_folder / "stderr", "ab") as config.error_fd:
        _, code = Runner(config).run()
    return int(code)
