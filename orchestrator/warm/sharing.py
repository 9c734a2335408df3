"""What one host does that Ansible applies to its whole batch: run_once results, and the roles that it includes."""

from collections.abc import Callable, Sequence
from typing import Any

from ansible.playbook.block import Block
from ansible.playbook.role_include import IncludeRole

from orchestrator.gate_messages import Share
from orchestrator.warm.delta import ProjectPickler, Recorder, ledger_of, replay_for, unpack
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project

_OF_A_ROLE = ("_role_name", "_from_files", "public", "allow_duplicates", "rolespec_validate", "collections", "vars")


class Sharing:
    def __init__(self, project: Project, recorder: Recorder, host: str, job: str, leads: Callable[[], bool]) -> None:
        """`leads` says whether the host is now doing a task for all."""
        self.shares: list[Share] = []
        """Those of this play that the host has had, in order."""
        self._project = project
        self._recorder = recorder
        self._host = host
        self._job = job
        self._leads = leads
        self._number = 0
        self._batch: Sequence[str] | None = None
        self._iterator: Any = None
        self._receiving = False
        wrap(IncludeRole, "get_block_list", self._include_role)

    def begin_play(self, number: int, batch: Sequence[str] | None, iterator: Any) -> None:
        self._number, self._batch, self._iterator = number, batch, iterator
        self.shares = []

    def end_play(self) -> None:
        if self._batch is not None:
            ledger_of(self._project).host_finished(self._number, self._host, {share.key for share in self.shares})
        self._batch = None

    def publish(self) -> None:
        """Share what the run_once task that has just ended has set."""
        if calls := self._recorder.take_shared():
            share = Share(self._next_key(), calls)
            self.shares.append(share)
            ledger = ledger_of(self._project)
            ledger.shared(self._number, share.key, calls)
            # Hosts that failed in an earlier play have no job to fetch it.
            absent = set(self._iterator._play._removed_hosts).intersection(self._batch or ())
            replay_for(self._project, calls, sorted(absent - {self._host, *ledger.finished[self._number]}))
            self._show_on_peers(share, self._host)

    def receive(self, shares: Sequence[Share], leader: str | None) -> None:
        had = {share.key for share in self.shares}
        for share in (share for share in shares if share.key not in had):
            self.shares.append(share)
            if share.role:
                self._load_role(unpack(share.role, self._project))
            # An earlier try's own results are replayed as they were, in order with the rest of what it set.
            if leader != self._host:
                replay_for(self._project, share.calls, [self._host])
            self._show_on_peers(share, leader)

    def _show_on_peers(self, share: Share, leader: str | None) -> None:
        """For `hostvars`, in this job alone: each peer's own job records it."""
        others = {self._host, leader, *ledger_of(self._project).finished[self._number]}
        peers = [host for host in self._batch or () if host not in others]
        with self._recorder.paused():
            replay_for(self._project, share.calls, peers, spare_fact_cache=True)

    def _next_key(self) -> str:
        return f"{self._job} {self._number} {len(self.shares)}"

    def _include_role(self, original: Callable[..., Any], include: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = original(include, *args, **kwargs)
        if self._batch is not None and self._leads() and not (self._receiving or include.statically_loaded):
            role = ProjectPickler.pack({name: getattr(include, name) for name in _OF_A_ROLE}, self._project)
            self.shares.append(Share(self._next_key(), role=role))
        return loaded

    def _load_role(self, attributes: dict[str, object]) -> None:
        project, play = self._project, self._iterator._play
        include = IncludeRole(block=Block(play=play))
        include.set_loader(project.loader)
        for name, value in attributes.items():
            setattr(include, name, value)
        self._receiving = True
        try:
            include.get_block_list(play, project.variables, project.loader)
        finally:
            self._receiving = False
        self._iterator.handlers = [handler for block in play.handlers for handler in block.block]
