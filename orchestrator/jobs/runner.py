"""One job as ansible-runner runs it."""

import os
import signal
import socket
from pathlib import Path

from ansible_runner import Runner, RunnerConfig

from orchestrator.channel import WARM_SOCKET
from orchestrator.jobs import launcher
from orchestrator.messages import Job


def run_job(job: Job, run_folder: Path, job_folder: Path) -> int:
    """Block this thread until the job has ended, and return its exit code."""
    # The launcher inherits the mask, which covers the moment before it ignores these.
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
    config.command = launcher.command(run_folder / WARM_SOCKET, job.id, config.command[1:-1])
    # The fork has the warm process's environment, which is the user's own. So none of runner's settings reach
    # Ansible (it turns host key checking off, for one), and no secret reaches the file where runner records this.
    config.env = {}
    # Its other mode forks the caller's process, threads and all, and sleeps 0.1 s for every job.
    config.runner_mode = "subprocess"
    with (
        open(job_folder / "stdout", "ab") as config.output_fd,
        open(job_folder / "stderr", "ab") as config.error_fd,
        socket.socket(socket.AF_UNIX) as config.input_fd,
    ):
        launcher.connect(config.input_fd, run_folder / WARM_SOCKET, config.output_fd.fileno(), config.error_fd.fileno())
        _, code = Runner(config).run()
    return int(code)
