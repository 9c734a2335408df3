"""Reaches the scheduler, and puts a station on each of its workers."""

import logging
import operator
import pkgutil
import sys
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from orchestrator.cluster.station import Station
from orchestrator.errors import RollError
from orchestrator.policy.given import Given

_CONNECT_SECONDS = 5
_STATION_SECONDS = 20


@dataclass(frozen=True)
class Worker:
    name: str
    threads: int
    station: Any
    """Calls on it return a future."""


@contextmanager
def connected(address: Given[str]) -> Iterator[list[Worker]]:
    client = _client(address)
    try:
        yield _workers(client, address)
    finally:
        with suppress(Exception):
            client.close(timeout=2)


def _client(address: Given[str]) -> Any:
    is_ours = "distributed" not in sys.modules
    try:
        import distributed
    except ImportError:
        raise address.refuse("this needs Dask. Install the extra: pip install 'ansible-roll[cluster]'.") from None
    if is_ours:
        # It logs tracebacks to standard error for what is explained here in a sentence.
        logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", module="distributed")
    try:
        security = distributed.Security(require_encryption=True) if address.value.startswith("tls://") else None
        if security and not security.get_connection_args("client")["ssl_context"]:
            raise ValueError("no certificate is set")
    except Exception as error:
        raise address.refuse(
            f"TLS cannot be set up ({error}). Set distributed.comm.tls.ca-file, client.cert and client.key "
            "in Dask's configuration."
        ) from None
    try:
        return distributed.Client(
            address.value, timeout=_CONNECT_SECONDS, security=security, set_as_default=False, direct_to_workers=False
        )
    except Exception as error:
        raise address.refuse(
            f"the scheduler cannot be reached: {error.__cause__ or error}. Check the address and the TLS settings, "
            "and that `dask scheduler` is running."
        ) from None


def _workers(client: Any, address: Given[str]) -> list[Worker]:
    import distributed

    known = client.sync(client.scheduler.identity, n_workers=-1)["workers"]
    if not known:
        raise address.refuse(f"the cluster has no workers. Start one with: dask worker {address.value}")
    futures = {}
    for place in known:
        pinned = {"workers": [place], "allow_other_workers": False, "retries": 0}
        key = f"ansible-roll-{uuid.uuid4().hex}"
        # By name: the scheduler unpickles what is submitted, and need not have this package.
        kind = client.submit(pkgutil.resolve_name, f"{Station.__module__}:Station", key=f"{key}-0", **pinned)
        futures[place] = kind, client.submit(operator.call, kind, actor=True, key=f"{key}-1", **pinned)
    workers = []
    for place, (_, future) in futures.items():
        name = str(known[place]["name"])
        try:
            if problem := future.exception(timeout=_STATION_SECONDS):
                raise RollError(f"Worker {name} cannot load ansible-roll: {problem}. Install it there, and restart it.")
        except TimeoutError:
            raise RollError(f"Worker {name} does not answer. Check that it is running and has a free thread.") from None
        with client.as_current():
            workers.append(Worker(name, known[place]["nthreads"], distributed.Actor(Station, place, future.key)))
    return sorted(workers, key=lambda worker: worker.name)
