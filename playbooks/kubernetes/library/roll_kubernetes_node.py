"""Takes a Kubernetes node out of service and puts it back, through kubectl."""

from __future__ import annotations

import json
import re
import subprocess
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: roll_kubernetes_node
short_description: Probe, drain, verify or restore one Kubernetes node
description: The steps of ansible-roll's kubernetes hooks. docs/kubernetes.md describes each setting.
"""

ARGUMENTS = {
    "step": {"required": True, "choices": ["probe", "drain", "verify", "restore"]},
    "node": {"required": True},
    "surge": {"type": "bool", "default": False},
    "kubectl": {"type": "path", "default": "kubectl"},
    "kubeconfig": {"type": "path"},
    "context": {},
    "drain_timeout": {"type": "int", "default": 600},
    "ready_timeout": {"type": "int", "default": 600},
    "force": {"type": "bool", "default": False},
    "delete_emptydir_data": {"type": "bool", "default": False},
    "disable_eviction": {"type": "bool", "default": False},
}
OPT_INS = ("force", "delete_emptydir_data", "disable_eviction")
# Written in the same request as the cordon, so it is right however the drain ends.
MARK = "ansible-roll/cordoned"
NODE_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
CALL_TIMEOUT = 60
POLL = 1


class NodeError(Exception):
    pass


class Node:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.name: str = settings["node"]
        self._kubectl = [settings["kubectl"]]
        self._kubectl += [f"--{name}={settings[name]}" for name in ("kubeconfig", "context") if settings[name]]

    def read(self) -> Any:
        found = self._run("get", "node", self.name, "--ignore-not-found", "--output=json")
        if not found:
            raise NodeError(
                f"The cluster has no node named {self.name}. "
                "Set kubernetes_node for this host to its name in `kubectl get nodes`, or check kubernetes_context."
            )
        return json.loads(found)

    def heartbeat(self) -> str:
        """When the kubelet last renewed its lease. Empty for a node that has none."""
        lease = ["lease", self.name, "--namespace=kube-node-lease", "--ignore-not-found"]
        return self._run("get", *lease, "--output=jsonpath={.spec.renewTime}")

    def set_cordon(self, cordoned: bool, marked: bool) -> None:
        # `kubectl cordon` and `uncordon` exit 0 when the server refuses them. `patch` does not.
        change = {"metadata": {"annotations": {MARK: "true" if marked else None}}, "spec": {"unschedulable": cordoned}}
        self._run("patch", "node", self.name, "--type=merge", f"--patch={json.dumps(change)}")
        if is_cordoned(self.read()) != cordoned:
            raise NodeError(
                f"Node {self.name} is {'not' if cordoned else 'still'} cordoned, although the cluster accepted the "
                "change. Look for a controller or an admission policy that sets .spec.unschedulable."
            )

    def evict(self, timeout: int, flags: list[str]) -> None:
        try:
            command = ["drain", self.name, "--ignore-daemonsets", f"--timeout={timeout}s", *flags]
            self._run(*command, timeout=timeout + CALL_TIMEOUT)
        except NodeError as error:
            raise NodeError(
                f"{error}\nIf pods were slow to go, look at `kubectl get pdb -A` or raise kubernetes_drain_timeout "
                f"({timeout} s). Where kubectl asks for a flag, set kubernetes_force or "
                "kubernetes_delete_emptydir_data."
            ) from error

    def _run(self, verb: str, *args: str, timeout: int = CALL_TIMEOUT) -> str:
        try:
            done = subprocess.run(
                [*self._kubectl, verb, *args],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=timeout,
            )
        except OSError as error:
            raise NodeError(
                f"Cannot run {self._kubectl[0]}: {error.strerror}. "
                "Install kubectl, or set kubernetes_kubectl or kubernetes_delegate."
            ) from error
        except subprocess.TimeoutExpired as error:
            raise NodeError(
                f"kubectl {verb} for node {self.name} did not end in {timeout} s. Check that the API server answers."
            ) from error
        if done.returncode:
            # A blocked eviction prints the same line every five seconds.
            said = "\n".join(dict.fromkeys(done.stderr.strip().splitlines()))
            raise NodeError(f"kubectl {verb} failed for node {self.name}:\n{said}")
        return done.stdout


def is_cordoned(node: Any) -> bool:
    return bool(node["spec"].get("unschedulable"))


def is_marked(node: Any) -> bool:
    return MARK in node["metadata"].get("annotations", {})


def why_not_ready(node: Any) -> str | None:
    for condition in node["status"].get("conditions", []):
        if condition["type"] == "Ready":
            reason = condition.get("message") or condition.get("reason") or "no reason is given"
            return None if condition["status"] == "True" else f"Ready is {condition['status']}: {reason}"
    return "It has no Ready condition"


def wait_for_ready(node: Node, timeout: int) -> None:
    """A node whose kubelet has died stays Ready for most of a minute, so a new heartbeat is needed too."""
    deadline, first_beat = time.monotonic() + timeout, None
    while True:
        try:
            beat = node.heartbeat()
            first_beat = beat if first_beat is None else first_beat
            obstacle = why_not_ready(node.read())
            if not obstacle and beat and beat == first_beat:
                obstacle = f"It shows Ready, but its kubelet has not renewed its lease since {beat}"
        except NodeError as error:
            # The upgrade may have restarted the API server, or the node may be joining again.
            obstacle = str(error)
        if not obstacle:
            return
        if time.monotonic() >= deadline:
            raise NodeError(
                f"Node {node.name} is not Ready after {timeout} s. {obstacle}\n"
                "Look at its kubelet, or raise kubernetes_ready_timeout."
            )
        time.sleep(POLL)


def probe(module: AnsibleModule, node: Node) -> dict[str, bool]:
    return {"in_service": not is_cordoned(node.read())}


def drain(module: AnsibleModule, node: Node) -> dict[str, bool]:
    settings = module.params
    flags = ["--" + name.replace("_", "-") for name in OPT_INS if settings[name]]
    if module.check_mode:
        flags.append("--dry-run=client")
    elif not is_cordoned(node.read()):
        # A standby is meant to stay cordoned.
        node.set_cordon(True, marked=not settings["surge"])
    node.evict(settings["drain_timeout"], flags)
    return {"changed": True}


def verify(module: AnsibleModule, node: Node) -> dict[str, bool]:
    if not module.check_mode:
        wait_for_ready(node, module.params["ready_timeout"])
    return {}


def restore(module: AnsibleModule, node: Node) -> dict[str, bool]:
    if module.check_mode:
        return {"changed": True}
    if module.params["surge"]:
        # A standby that cannot run pods must not let one more node go out.
        wait_for_ready(node, module.params["ready_timeout"])
    found = node.read()
    if is_marked(found) or (is_cordoned(found) and module.params["surge"]):
        node.set_cordon(False, marked=False)
        return {"changed": True}
    if is_cordoned(found):
        # To succeed would hand its place in the quota to another node.
        raise NodeError(
            f"Node {node.name} stays cordoned: it has no {MARK} annotation, so someone else has cordoned it since the "
            "probe. When they are done, uncordon it and use ansible-roll restore."
        )
    return {}


def check_settings(settings: dict[str, Any]) -> None:
    if not NODE_NAME.fullmatch(settings["node"]):
        raise NodeError(
            f"{settings['node']!r} cannot be a node's name, which has only lower-case letters, digits, dots and inner "
            "hyphens. Set kubernetes_node for this host to its name in `kubectl get nodes`."
        )
    for name in ("drain_timeout", "ready_timeout"):
        # To kubectl, 0 means for ever.
        if settings[name] < 1:
            raise NodeError(f"kubernetes_{name} is {settings[name]}. Give a number of seconds, 1 or more.")


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    step = {"probe": probe, "drain": drain, "verify": verify, "restore": restore}[module.params["step"]]
    try:
        check_settings(module.params)
        module.exit_json(**step(module, Node(module.params)))
    except NodeError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
