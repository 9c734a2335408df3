#!/usr/bin/python
"""Probes, drains or restores one host in every nginx upstream that has it: edit, `nginx -t`, a confirmed reload."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.nginx_config import MARK, Config, Server
from ansible.module_utils.nginx_processes import is_master, reload, started_with


class Refusal(Exception):
    """Something that the operator has to put right."""


def key(server: Server, text: str) -> str:
    """Finds a directive again after others have edited its file."""
    return f"{server.path} {server.upstream} {text}"


class Nginx:
    """One host on one running nginx."""

    def __init__(self, module: AnsibleModule) -> None:
        self.module, self.conf, names = module, os.path.abspath(module.params["conf"]), module.params["server"]
        self.name = ", ".join(names)
        self.config = Config(self.conf)
        self.servers = [server for server in self.config.servers if any(map(server.is_at, names))]
        if not self.servers:
            known = ", ".join(sorted({server.address for server in self.config.servers})[:10]) or "none"
            raise Refusal(
                f"No upstream in {self.conf} or its includes has a server {self.name!r}. Set"
                f" nginx_server on the host to the address on its `server` line. Addresses there include: {known}."
            )
        pid_file = Path(module.params["pid_file"] or self.config.pid_file or "/run/nginx.pid")
        pid = pid_file.read_text().strip() if pid_file.exists() else ""
        if not is_master(pid):
            raise Refusal(f"{pid_file} names no running nginx. Start it, or set nginx_pid_file on this balancer.")
        self.master = int(pid)
        # An edit of a file that nginx does not read would pass the test and the reload, and drain nothing.
        loaded = started_with(self.master)
        if loaded and not self.conf.startswith(loaded) and os.path.realpath(loaded) != os.path.realpath(self.conf):
            raise Refusal(f"nginx (process {pid}) runs on {loaded}, not {self.conf}. Set nginx_conf to that file.")
        # Exists from before an edit until nginx has loaded it, so that a crash between the two is not lost.
        self.reload_owed = Path(f"{pid_file}.reload-owed")

    def apply(self, edits: dict[Server, str]) -> list[str]:
        """Returns the workers that still run the old configuration."""
        if self.module.check_mode:
            return []
        program, *arguments = shlex.split(self.module.params["command"])
        test = [self.module.get_bin_path(program, required=True), *arguments, "-t", "-q", "-c", self.conf]
        # Before the edit, so that a user who may not signal nginx changes nothing.
        os.kill(self.master, 0)
        owed_before = self.reload_owed.exists()
        self.reload_owed.touch()
        self._write(self.config, edits)
        code, _, complaint = self.module.run_command(test)
        if code:
            self._undo(edits)
            if not owed_before:
                self.reload_owed.unlink()
            raise Refusal(f"`nginx -t` rejects {self.conf}, so the edit is undone. Correct this: {complaint.strip()}")
        timeout = self.module.params["reload_timeout"]
        old_workers: list[str] | None = reload(self.master, timeout)
        if old_workers is None:
            # The reload stays owed: a slow master may have read the edit.
            self._undo(edits)
            raise Refusal(
                f"nginx (process {self.master}) did not replace its workers within {timeout:g}s of a reload, so the"
                " edit is undone. Its error log says why; if it is only slow, raise nginx_reload_timeout."
            )
        self.reload_owed.unlink()
        return old_workers

    def _undo(self, edits: dict[Server, str]) -> None:
        # From the files as they are now: a copy from before would also undo what others have written since.
        before = {key(server, text): server.text for server, text in edits.items()}
        config = Config(self.conf)
        found = {server: key(server, server.text) for server in config.servers}
        self._write(config, {server: before[name] for server, name in found.items() if name in before})

    def _write(self, config: Config, edits: dict[Server, str]) -> None:
        for path, content in config.rewritten(edits).items():
            draft = Path(self.module.tmpdir, "draft")
            draft.write_bytes(content)
            self.module.atomic_move(str(draft), path)


def probe(module: AnsibleModule, nginx: Nginx) -> dict[str, Any]:
    # A mark proves no reload, so a host that has one still needs its drain.
    if any(MARK in server.downs for server in nginx.servers):
        module.warn(f"{nginx.name} is still marked {MARK} by an earlier drain. Its next restore removes the mark.")
    return {"in_service": any(set(server.downs) <= {MARK} for server in nginx.servers)}


def drain(module: AnsibleModule, nginx: Nginx) -> dict[str, Any]:
    leaving = [server for server in nginx.servers if not server.downs]
    served = {server.block for server in nginx.config.servers if not server.downs and server not in leaving}
    emptied = {server.upstream for server in leaving if server.block not in served}
    if refused := sorted(emptied - set(module.params["may_empty"])):
        raise Refusal(
            f"{nginx.name} is the last server in service in upstream {', '.join(refused)}, which would answer only with"
            " errors. Bring another back, roll fewer hosts at once, or list the upstream in nginx_may_empty."
        )
    if module.params["standby"]:
        lifted = module.params["lifted"]
        edits = {server: lifted.get(key(server, server.text), server.adding("down")) for server in leaving}
    else:
        edits = {server: server.adding(MARK) for server in leaving}
    # Also with nothing to edit: that the file says down does not show that nginx has read it.
    return {"changed": bool(edits) or not module.check_mode, "old_workers": nginx.apply(edits)}


def restore(module: AnsibleModule, nginx: Nginx) -> dict[str, Any]:
    standby = module.params["standby"]
    if standby:
        edits = {server: server.without(server.downs) for server in nginx.servers if server.downs}
    else:
        edits = {server: server.without([MARK]) for server in nginx.servers if MARK in server.downs}
    changed = bool(edits) or nginx.reload_owed.exists()
    if changed:
        nginx.apply(edits)
    if standby:
        lifted = {key(server, text): server.text for server, text in edits.items()}
        return {"changed": changed, "lifted": {**module.params["lifted"], **lifted}}
    if all(set(server.downs) - {MARK} for server in nginx.servers):
        raise Refusal(
            f"Someone else has marked {nginx.name} down in {nginx.servers[0].path} since the probe, so it stays out."
            " When it may return, remove that `down`, reload nginx and restore it again."
        )
    exposed = [server.path for server in nginx.servers if not server.downs]
    if exposed and module.params["drained"] and not module.check_mode:
        module.warn(
            f"{nginx.name} may have had traffic during its upgrade: its {MARK} was gone from {exposed[0]} already."
            " Another tool rewrote that file, or an earlier restore was cut short."
        )
    return {"changed": changed}


def main() -> None:
    steps = {"probe": probe, "drain": drain, "restore": restore}
    module = AnsibleModule(
        argument_spec={
            "step": {"required": True, "choices": list(steps)},
            "server": {"type": "list", "elements": "str", "required": True},
            "conf": {"type": "path", "default": "/etc/nginx/nginx.conf"},
            "pid_file": {"type": "path"},
            "command": {"default": "nginx"},
            "reload_timeout": {"type": "float", "default": 30},
            "may_empty": {"type": "list", "elements": "str", "default": []},
            "standby": {"type": "bool", "default": False},
            # From a standby host's restore: its directives as they were, for the drain to put back.
            "lifted": {"type": "dict", "default": {}},
            "drained": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(**steps[module.params["step"]](module, Nginx(module)))
    except Refusal as refusal:
        module.fail_json(msg=str(refusal))
    except OSError as error:
        module.fail_json(msg=f"{error}. Check nginx_conf on this balancer, and set ansible_become if it needs root.")


if __name__ == "__main__":
    main()
