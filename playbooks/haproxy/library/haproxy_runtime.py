#!/usr/bin/python
"""Probes, drains or restores one server, in every backend that has it, through HAProxy's runtime socket."""

from __future__ import annotations

import csv
import glob
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ansible.module_utils.basic import AnsibleModule

# Bits of srv_admin_state. DISABLED only records that the configuration says so; it stays set once the server is ready.
MAINT, DISABLED, DRAIN = 0x01, 0x04, 0x08
CHECKS_ENABLED = 0x04
# Values of srv_op_state: in slow start, and running.
UP = ("1", "2")
POLL = 0.1
SOCKET_PATIENCE = 3
FORGOTTEN = "HAProxy was reloaded and forgot the drain, which a `server-state-file` would prevent."


class Refusal(Exception):
    """Something that the operator has to put right."""


class Server(NamedTuple):
    """The server in one backend."""

    backend: str
    name: str
    admin: int
    up: bool
    weight: int
    checked: bool
    sessions: int

    @property
    def enabled(self) -> bool:
        return not self.admin & ~DISABLED and self.weight > 0

    def command(self, setting: str) -> str:
        # Both names are HAProxy's own. What the user wrote is only compared with them, so it cannot add a command.
        return f"set server {self.backend}/{self.name} {setting}"


class Runtime:
    """One server name on one socket."""

    def __init__(self, path: str, name: str) -> None:
        self.path, self.name = path, name

    def ask(self, *commands: str) -> str:
        # The socket turns connections away for a moment during a reload, or when its few places are taken.
        deadline = time.monotonic() + SOCKET_PATIENCE
        while True:
            try:
                return self._exchange(";".join(commands))
            except OSError as error:
                if time.monotonic() > deadline:
                    raise Refusal(
                        f"Cannot use HAProxy's socket {self.path}: {error}. Set haproxy_socket on this balancer to the"
                        " path of its `stats socket`, and ansible_become if only root may open it."
                    ) from error
                time.sleep(POLL)

    def _exchange(self, line: str) -> str:
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(10)
            link.connect(self.path)
            link.sendall(f"{line}\n".encode())
            with link.makefile(encoding="utf-8", errors="replace") as stream:
                reply = stream.read()
        if not reply:
            raise ConnectionError("it closed without an answer")
        return reply

    def order(self, *commands: str) -> None:
        if commands and (complaint := self.ask(*commands).strip()):
            raise Refusal(f"HAProxy at {self.path} answered `{'; '.join(commands)}` with: {complaint}")

    def read(self) -> tuple[int, list[Server]]:
        """The process id and the server's state. One connection, so that a reload cannot come between the two."""
        reply = self.ask("show cli level", "show info", "show servers state", "show stat -1 4 -1")
        level, *sections = reply.strip().split("\n\n")
        if level != "admin":
            raise Refusal(
                f"HAProxy's socket {self.path} cannot change servers: asked for its level, it said {level[:80]!r}."
                " Set haproxy_socket to a `stats socket` that has `level admin`."
            )
        info, states, stats = (section.splitlines() for section in sections)
        pid = next(int(line.split()[1]) for line in info if line.startswith("Pid:"))
        rows = list(csv.DictReader([states[1].lstrip("# "), *states[2:]], delimiter=" "))
        sessions = {
            row["# pxname"]: int(row["scur"]) + int(row["qcur"])
            for row in csv.DictReader(stats)
            if row["svname"] == self.name
        }
        servers = [
            Server(
                backend=row["be_name"],
                name=row["srv_name"],
                admin=int(row["srv_admin_state"]),
                up=row["srv_op_state"] in UP,
                weight=int(row["srv_uweight"]),
                checked=bool(int(row["srv_check_state"]) & CHECKS_ENABLED),
                sessions=sessions[row["be_name"]],
            )
            for row in rows
            if row["srv_name"] == self.name
        ]
        if not servers:
            known = ", ".join(sorted({row["srv_name"] for row in rows})[:10]) or "none"
            raise Refusal(
                f"HAProxy at {self.path} has no server {self.name!r} in any backend. Set haproxy_server on the host to"
                f" the name on its `server` line. Names there include: {known}."
            )
        return pid, servers


def backends_of(servers: list[Server]) -> str:
    return ", ".join(server.backend for server in servers)


def replaced_processes(current: int, seen: set[int]) -> list[int]:
    """They finish their sessions where the socket cannot show them. Under a master, those of any reload are found."""
    parents = {}
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = Path(path).read_bytes().rpartition(b") ")
            if b"haproxy" in head and not tail.startswith(b"Z"):
                parents[int(head.split()[0])] = int(tail.split()[1])
    master = parents.get(current)
    workers = {pid for pid, parent in parents.items() if parent == master and master in parents}
    return sorted((workers | seen & parents.keys()) - {current})


def probe(module: AnsibleModule, runtime: Runtime) -> dict[str, Any]:
    _, servers = runtime.read()
    # A server that only fails its checks needs a drain too: it could pass one in the middle of its upgrade.
    enabled = [server for server in servers if server.enabled]
    if down := [server for server in enabled if not server.up]:
        module.warn(
            f"{runtime.name} fails its health checks in {backends_of(down)}. It counts against no quota until its turn,"
            " unless you put it in maint."
        )
    ours = servers if module.params["standby"] else enabled
    return {"in_service": bool(enabled), "backends": {server.backend: server.admin for server in ours}}


def drain(module: AnsibleModule, runtime: Runtime) -> dict[str, Any]:
    backends, timeout = module.params["backends"], module.params["timeout"]
    began, pids, changed, closed = time.monotonic(), set(), False, False
    while True:
        # Each round starts from what HAProxy says, so a reload that forgot the drain is put right by the next one.
        pid, everywhere = runtime.read()
        pids.add(pid)
        if new := [server for server in everywhere if server.enabled and server.backend not in backends]:
            raise Refusal(f"{runtime.name} came into service in {backends_of(new)} after the probe. Run it again.")
        servers = [server for server in everywhere if server.backend in backends]
        open_to_traffic = [server for server in servers if not server.admin & MAINT]
        if module.check_mode:
            return {"changed": bool(open_to_traffic)}

        waited = time.monotonic() - began
        busy = [server for server in servers if server.sessions]
        replaced = replaced_processes(pid, pids)
        if not (open_to_traffic or busy or replaced):
            break
        if fresh := [server for server in open_to_traffic if not server.admin & DRAIN]:
            runtime.order(*(server.command("state drain") for server in fresh))
            changed = True
        elif open_to_traffic and (not busy or waited >= timeout / 2):
            # Drain still admits sticky clients, who may never stop. Maint is not the first step, because it
            # cuts sessions short under `on-marked-down shutdown-sessions`.
            runtime.order(*(server.command("state maint") for server in open_to_traffic))
            changed = True
        elif waited >= timeout and busy and module.params["close_sessions"] and not closed:
            runtime.order(*(f"shutdown sessions server {server.backend}/{server.name}" for server in busy))
            module.warn(f"Closed the sessions that {runtime.name} still had in {backends_of(busy)} after {timeout:g}s.")
            changed = closed = True
        elif waited >= timeout + (SOCKET_PATIENCE if closed else 0):
            raise Refusal(why_not_quiet(runtime.name, busy, replaced, timeout))
        time.sleep(POLL)
    if changed and module.params["drained_pid"] and not module.params["standby"]:
        module.warn(f"{runtime.name} was left out earlier, but HAProxy had let it back in. It may have had traffic.")
    if len(pids) > 1:
        module.warn(f"HAProxy was reloaded while {runtime.name} was being drained. The drain was applied again.")
    return {"changed": changed, "pid": pid}


def why_not_quiet(name: str, busy: list[Server], replaced: list[int], timeout: float) -> str:
    if busy:
        return (
            f"{name} still has {sum(server.sessions for server in busy)} session(s) in {backends_of(busy)} after"
            f" {timeout:g}s. Raise haproxy_drain_timeout, or set haproxy_close_sessions to end them."
        )
    return (
        f"HAProxy has been reloaded, and after {timeout:g}s its old process {replaced[0]} may still have"
        f" sessions on {name}. Raise haproxy_drain_timeout, or set `hard-stop-after` in HAProxy."
    )


def restore(module: AnsibleModule, runtime: Runtime) -> dict[str, Any]:
    backends, drained_pid = module.params["backends"], module.params["drained_pid"]
    pid, everywhere = runtime.read()
    servers = [server for server in everywhere if server.backend in backends]
    if not module.params["standby"]:
        # A drain that ran to its end left maint, so drain is someone else's; so is a `disabled` that is new.
        held = [
            server
            for server in servers
            if (drained_pid and server.admin & DRAIN)
            or (server.admin & MAINT and server.admin & ~backends[server.backend] & DISABLED)
        ]
        if held:
            raise Refusal(
                f"Someone else has drained or disabled {runtime.name} in {backends_of(held)} since the probe, so it"
                " stays out. When it may return, set it ready there and restore it again."
            )
        if drained_pid and (exposed := [server for server in servers if server.enabled]):
            said = f"{runtime.name} may have had traffic in {backends_of(exposed)} during its upgrade."
            if pid == drained_pid:
                module.warn(f"{said} It was ready already: someone set it so, or an earlier restore was cut short.")
            elif not module.params["fail_on_reload"]:
                module.warn(f"{said} {FORGOTTEN}")
            elif not module.check_mode:
                # A failed restore is reported as a host that is out, so it has to be out.
                runtime.order(*(server.command("state drain") for server in exposed))
                module.fail_json(
                    msg=f"{said} {FORGOTTEN} The host is drained again: put it back with `ansible-roll resume`.",
                    reload_reported=True,
                )
    out = [server for server in servers if server.admin & (MAINT | DRAIN)]
    if not module.check_mode:
        # Servers that track another come last, so that they take over its failing state.
        for server in sorted(out, key=lambda server: not server.checked):
            # Leaving maint counts as healthy before any check. Marked down, it has to pass `rise` checks first.
            unproven = ["state drain", "health down"] if server.checked and server.admin & MAINT else []
            runtime.order(*map(server.command, [*unproven, "state ready"]))
        await_traffic(runtime, backends, module.params["timeout"])
    return {"changed": bool(out)}


def await_traffic(runtime: Runtime, backends: dict[str, int], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while True:
        servers = [server for server in runtime.read()[1] if server.backend in backends]
        idle = [server for server in servers if not (server.enabled and server.up)]
        if not idle:
            return
        if time.monotonic() > deadline:
            # The run will report the host as out, so it must not come back by itself.
            runtime.order(*(server.command("state maint") for server in servers))
            why = "has not passed its health checks" if idle[0].enabled else "has weight 0 or is held in maint or drain"
            raise Refusal(
                f"{runtime.name} {why} in {backends_of(idle)} after {timeout:g}s, and is back in maint. Put that right"
                " or raise haproxy_restore_timeout, and restore it again."
            )
        time.sleep(POLL)


def main() -> None:
    steps = {"probe": probe, "drain": drain, "restore": restore}
    module = AnsibleModule(
        argument_spec={
            "step": {"required": True, "choices": list(steps)},
            "socket": {"type": "path", "required": True},
            "server": {"required": True},
            "standby": {"type": "bool", "default": False},
            # From the probe: the backends to change, each with the admin state that was found.
            "backends": {"type": "dict"},
            # From a drain that ran to its end.
            "drained_pid": {"type": "int", "default": 0},
            "timeout": {"type": "float"},
            "close_sessions": {"type": "bool", "default": False},
            "fail_on_reload": {"type": "bool", "default": True},
        },
        required_if=[("step", step, ("backends", "timeout")) for step in ("drain", "restore")],
        supports_check_mode=True,
    )
    runtime = Runtime(module.params["socket"], module.params["server"])
    try:
        module.exit_json(**steps[module.params["step"]](module, runtime))
    except Refusal as refusal:
        module.fail_json(msg=str(refusal))


if __name__ == "__main__":
    main()
