"""A real API server on loopback. There is no kubelet and no controller, so the tests write each object's status."""

import json
import subprocess
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import requests

from tests.servers import free_port, program, running
from tests.site import wait_until

NODES = "api/v1/nodes"
PODS = "api/v1/namespaces/default/pods"
BUDGETS = "apis/policy/v1/namespaces/default/poddisruptionbudgets"
LEASES = "apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
DAEMON_SETS = "apis/apps/v1/namespaces/default/daemonsets"
CONTAINERS = [{"name": "app", "image": "app"}]
MERGE = {"Content-Type": "application/merge-patch+json"}


def ready(status):
    return {"conditions": [{"type": "Ready", "status": str(status)}]}


class Cluster:
    def __init__(self, folder, port):
        self.folder = folder
        self._url = f"https://127.0.0.1:{port}"
        self._http = requests.Session()
        self._http.trust_env = False
        self._http.verify = str(folder / "apiserver.crt")
        self._http.headers["Authorization"] = "Bearer admin"

    def kubeconfig(self, user="admin"):
        path = self.folder / f"{user}'s config"
        server = {"server": self._url, "certificate-authority": self._http.verify}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": user, "user": {"token": user}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return str(path)

    def call(self, method, path, body=None):
        headers = MERGE if method == "PATCH" else None
        answer = self._http.request(method, f"{self._url}/{path}", json=body, headers=headers, timeout=30)
        answer.raise_for_status()
        return answer.json()

    def is_up(self):
        with suppress(OSError):
            return self._http.get(f"{self._url}/readyz", timeout=30).ok and self.call(
                "GET", "api/v1/namespaces/default"
            )

    def clear(self):
        for kind in (BUDGETS, PODS, DAEMON_SETS, LEASES, NODES):
            self.call("DELETE", kind)

    def add_node(self, name, cordoned=False):
        self.call("POST", NODES, {"metadata": {"name": name}, "spec": {"unschedulable": cordoned}})
        self.set_ready(name, True)
        self.add_pod(f"app-{name}", name)

    def set_ready(self, name, status):
        self.call("PATCH", f"{NODES}/{name}/status", {"status": ready(status)})

    def add_pod(self, name, node, owner="ReplicaSet", **spec):
        owners = [{"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": name, "controller": True}]
        metadata = {"name": name, "labels": {"app": name}, "ownerReferences": owners if owner else []}
        if owner == "DaemonSet":
            labels = metadata["labels"]
            template = {"metadata": {"labels": labels}, "spec": {"containers": CONTAINERS}}
            daemons = {"selector": {"matchLabels": labels}, "template": template}
            self.call("POST", DAEMON_SETS, {"metadata": {"name": name}, "spec": daemons})
        # With a grace period, a pod would wait for a kubelet to confirm its end.
        spec |= {"nodeName": node, "containers": CONTAINERS, "terminationGracePeriodSeconds": 0}
        self.call("POST", PODS, {"metadata": metadata, "spec": spec})
        self.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Running", **ready(True)}})

    def protect(self, pod):
        spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": pod}}}
        self.call("POST", BUDGETS, {"metadata": {"name": pod}, "spec": spec})
        self.allow_disruptions(pod, 0)

    def allow_disruptions(self, pod, count):
        status = {"observedGeneration": 1, "disruptionsAllowed": count, "currentHealthy": 1, "desiredHealthy": 1}
        self.call("PATCH", f"{BUDGETS}/{pod}/status", {"status": {**status, "expectedPods": 1}})

    def renew_lease(self, node):
        lease = {"metadata": {"name": node}, "spec": {"renewTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"}}
        if self.call("GET", LEASES)["items"]:
            return self.call("PATCH", f"{LEASES}/{node}", lease)
        return self.call("POST", LEASES, lease)

    def let_read(self, user):
        rbac = "apis/rbac.authorization.k8s.io/v1"
        rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
        self.call("POST", f"{rbac}/clusterroles", {"metadata": {"name": user}, "rules": rules})
        binding = {"roleRef": {"kind": "ClusterRole", "name": user}, "subjects": [{"kind": "User", "name": user}]}
        self.call("POST", f"{rbac}/clusterrolebindings", {"metadata": {"name": user}, **binding})

    def versions(self):
        """These differ after any write to a node or a pod."""
        found = [each["metadata"] for kind in (NODES, PODS) for each in self.call("GET", kind)["items"]]
        return {each["name"]: each["resourceVersion"] for each in found}

    @property
    def cordoned(self):
        nodes = self.call("GET", NODES)["items"]
        return [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]

    @property
    def annotated(self):
        nodes = self.call("GET", NODES)["items"]
        return [node["metadata"]["name"] for node in nodes if node["metadata"].get("annotations")]

    @property
    def pods(self):
        return [pod["metadata"]["name"] for pod in self.call("GET", PODS)["items"]]


@contextmanager
def api_server(folder):
    etcd, server, _ = program("etcd"), program("kube-apiserver"), program("kubectl")
    client_port, peer_port, port = free_port(), free_port(), free_port()
    clients, peers, key = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}", folder / "key"
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ecdsa", "-m", "PEM", "-N", "", "-f", key], check=True)
    (folder / "tokens").write_text("admin,admin,1,system:masters\nreader,reader,2\n")
    store = [
        etcd,
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
    ]
    serve = [
        server,
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/tokens",
        "--authorization-mode=RBAC",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=192.0.2.0/24",
        "--disable-admission-plugins=ServiceAccount",
        "--service-account-issuer=test",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
    ]
    with (
        (folder / "log").open("w") as log,
        running(store, client_port, stderr=log),
        running(serve, port, stderr=log),
    ):
        cluster = Cluster(folder, port)
        wait_until(cluster.is_up)
        yield cluster
