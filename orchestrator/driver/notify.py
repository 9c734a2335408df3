"""Sends the summary of a run. Whatever happens here, the run's outcome stands."""

import json
import os
import signal
import socket
import subprocess
import threading
from contextlib import suppress

from orchestrator.events import SCHEMA
from orchestrator.plain import to_plain
from orchestrator.result import Result

TIMEOUT = 30


def notify(target: str, result: Result, folder: str) -> str | None:
    """Returns what went wrong, without the target, which often holds a token."""
    summary = {"schema": SCHEMA, "text": _text(result), "ok": result.ok, "controller": socket.gethostname()}
    body = json.dumps({**summary, **to_plain(result)}).encode() + b"\n"
    return _post(target, body) if target.lower().startswith(("http://", "https://")) else _run(target, body, folder)


def _text(result: Result) -> str:
    """Chat services show this field."""
    counts = f"{len(result.done)} done, {len(result.failed)} failed, {len(result.untouched)} untouched"
    run = f" run {result.run}" if result.run else ""
    return (
        f"ansible-roll{run} exited with {result.exit_code.value}: {counts}, {len(result.out_of_service)} out of service"
    )


def _run(command: str, body: bytes, folder: str) -> str | None:
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command, shell=True, cwd=folder, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )
    except (OSError, ValueError):
        return "the command could not be started"
    with process:
        try:
            process.communicate(body, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            return f"the command took more than {TIMEOUT}s"
    return f"the command exited with {process.returncode}" if process.returncode else None


def _post(url: str, body: bytes) -> str | None:
    import requests

    problem: list[str | None] = [f"the server took more than {TIMEOUT}s"]

    def post() -> None:
        try:
            # A redirect would turn it into a GET, which succeeds and tells nobody.
            headers = {"Content-Type": "application/json"}
            with requests.post(
                url, body, headers=headers, timeout=TIMEOUT, allow_redirects=False, stream=True
            ) as reply:
                problem[0] = f"the server answered {reply.status_code}" if reply.status_code >= 300 else None
        except (requests.RequestException, ValueError) as error:
            problem[0] = f"the request failed ({type(error).__name__})"

    # The library's timeout is for each read, so a slow server could keep it for ever.
    sender = threading.Thread(target=post, daemon=True)
    sender.start()
    sender.join(TIMEOUT)
    return problem[0]
