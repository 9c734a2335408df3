"""Everything around a run: loading, the lock, the journal, and their undoing in the right order."""

import socket
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestrator.driver.closing import Closing
from orchestrator.driver.intent import Intent
from orchestrator.driver.loaded import LoadedProject
from orchestrator.driver.loop import WARM_DIED, Loop
from orchestrator.driver.planner import Planner
from orchestrator.driver.prompts import refuse_unanswerable
from orchestrator.driver.restoring import Restoring
from orchestrator.driver.resuming import EarlierRun, refuse_hidden_hosts, to_seal
from orchestrator.driver.run import Run
from orchestrator.driver.tally import Tally
from orchestrator.errors import RollError
from orchestrator.events import Notice, RunEnded, RunStarted
from orchestrator.jobs.local import LocalJobs
from orchestrator.jobs.warm_process import WarmProcessDied
from orchestrator.messages import Loaded
from orchestrator.outline import Survey
from orchestrator.policy.options import CLUSTER_TIMEOUT, Options, is_on
from orchestrator.result import ExitCode, Result
from orchestrator.store import stop_pipe
from orchestrator.store.archive import Archive
from orchestrator.store.journal import Journal
from orchestrator.store.lock import Locked, locked
from orchestrator.store.records import State

if TYPE_CHECKING:
    from orchestrator.cluster.cluster import Cluster

_STOPPED = "Stopped before every play had run."


class Opening:
    def __init__(self, intent: Intent, project: LoadedProject) -> None:
        self._intent = intent
        self._project = project
        self._inbox = project.inbox
        self._observer = project.observer
        # Putting hosts back is never out of time.
        self._closing = Closing(Options() if intent.restore else intent.options)
        self._tally = Tally()
        self._journal: Journal | None = None
        self._cluster: Cluster | None = None
        self._with_jobs = ExitStack()
        self._lasting = ExitStack()
        """The lock and the journal, which outlast the warm process and every job."""

    def execute(self, loading: ExitStack) -> Result:
        """Closing `loading` ends the warm process."""
        refusal = None
        with self._lasting:
            try:
                with loading:
                    self._load_and_run(self._project)
            except Locked as error:
                return Result(ExitCode.LOCKED, reason=str(error))
            except RollError as error:
                if self._inbox.stop_asked:
                    self._tally.end_early(ExitCode.STOPPED, _STOPPED)
                elif self._journal is None:
                    raise
                else:
                    self._tally.end_early(ExitCode.REFUSED, str(refusal := error))
            result = self._end(self._journal) if self._journal else self._tally.result()
        if refusal:
            refusal.result = result
            raise refusal
        return result

    def _load_and_run(self, project: LoadedProject) -> None:
        intent = self._intent
        try:
            with closing(LocalJobs(project.folder, self._inbox.post)) as jobs, self._with_jobs:
                loaded = project.warm.loaded()
                project.relay_output()
                if loaded.listed_only:
                    return
                locks = locked(intent.locks_to_take(loaded), intent.command(loaded))
                project.warm.hold(self._lasting.enter_context(locks))
                archive = self._lasting.enter_context(intent.archive(create=True))
                if earlier := EarlierRun.find(archive, intent, loaded):
                    earlier.check_core(loaded)
                if earlier and intent.restore:
                    survey = self._survey(project, jobs, loaded, archive)
                    journal = Journal(archive, earlier.run)
                    journal.reopen()
                    loop = self._begin(journal, "restore", project, jobs, loaded)
                    Restoring(intent.restore, survey.plays, intent.options, loop, self._tally).execute(earlier.progress)
                else:
                    self._run(project, jobs, loaded, archive, earlier)
        except WarmProcessDied:
            project.relay_output()
            if self._inbox.stop_asked:
                self._tally.end_early(ExitCode.STOPPED, _STOPPED)
            self._tally.end_early(ExitCode.FAILED if self._journal else ExitCode.REFUSED, WARM_DIED)

    def _run(
        self, project: LoadedProject, jobs: LocalJobs, loaded: Loaded, archive: Archive, earlier: EarlierRun | None
    ) -> None:
        intent, lock = self._intent, self._intent.lock(loaded)
        hosts = project.warm.matching("all")
        if not earlier:
            refuse_hidden_hosts(archive, intent, loaded, hosts)
        else:
            if not is_on(intent.options.accept_changes):
                earlier.check_files()
            for change in earlier.inventory_changes(hosts):
                self._observer.tell(Notice(change, urgent=True))
            project.warm.exclude(joined := set(hosts).difference(earlier.project.hosts))
        survey = self._survey(project, jobs, loaded, archive)
        if earlier and self._cluster:
            self._cluster.jobs.mirror(("exclude", joined))
        progress = earlier.progress if earlier else {}
        if earlier:
            earlier.check_plays(survey.plays)
        planner = Planner(survey, intent.options, project.warm, lambda stage: archive.durations(lock, stage.title))
        planner.plan()
        if self._cluster:
            self._cluster.check(planner.coming, planner.fleet.balancers)
        if not project.sources.can_prompt:
            refuse_unanswerable(survey, progress)
        if reason := self._closing.reason or (self._inbox.stop_asked and "a stop was asked for"):
            self._tally.leave_untouched(
                host for stage in planner.coming if stage.rolled and not earlier for host in stage.hosts
            )
            self._tally.end_early(ExitCode.STOPPED, f"Nothing was started: {reason}.")
            return
        if earlier:
            journal = Journal(archive, earlier.run)
            journal.reopen(to_seal(earlier.call, intent, loaded, survey, earlier.project.hosts))
        else:
            sealed = to_seal(intent.call.with_environment(), intent, loaded, survey, hosts)
            journal = Journal.begin(archive, lock, intent.command(loaded), sealed, is_check=loaded.is_check)
        loop = self._begin(journal, "resume" if earlier else "run", project, jobs, loaded)
        Run(project, planner, loop, self._tally, progress).execute()

    def _survey(self, project: LoadedProject, jobs: LocalJobs, loaded: Loaded, archive: Archive) -> Survey:
        survey = project.warm.survey()
        options, lock = self._intent.options, self._intent.lock(loaded)
        if options.cluster:
            from orchestrator.cluster.cluster import Cluster

            began = time.monotonic()
            patience = options.cluster_timeout.value if options.cluster_timeout else CLUSTER_TIMEOUT
            self._cluster = Cluster(options.cluster, patience, project.folder, project.warm, jobs, self._inbox.post)
            self._with_jobs.callback(self._cluster.close)
            self._cluster.open(
                project.sources,
                project.answers,
                f"{socket.gethostname()} {lock}",
                survey,
                lambda: self._inbox.stop_asked,
            )
            if any(run.lock == lock and run.state is State.INTERRUPTED for run in archive.open_runs()):
                self._observer.notice(
                    "Waiting until any worker that the last driver could not reach has ended its jobs."
                )
                while time.monotonic() < began + patience and not self._inbox.stop_asked:
                    time.sleep(0.1)
        return survey

    def _begin(self, journal: Journal, action: str, project: LoadedProject, jobs: LocalJobs, loaded: Loaded) -> Loop:
        self._journal = self._observer.journal = journal
        try:
            self._lasting.enter_context(stop_pipe.listening(journal.folder, self._inbox.stop))
        except OSError as error:
            raise RollError(
                f"{journal.folder} cannot be written: {error.strerror}. Check the disk and its owner."
            ) from None
        self._observer.tell(RunStarted(journal.run.id, action))
        if not journal.commit():
            raise RollError(journal.fault)
        return Loop(
            project,
            self._cluster.jobs if self._cluster else jobs,
            self._cluster,
            journal,
            self._closing,
            loaded.verbose,
        )

    def _end(self, journal: Journal) -> Result:
        run = journal.run
        result = self._tally.result(journal.left_out.values())
        if self._intent.restore:
            state, exit_code = State.UNFINISHED if run.can_resume else run.state, run.exit_code
        else:
            state, exit_code = State.COMPLETE if result.ok or run.is_check else State.UNFINISHED, result.exit_code
        result = replace(result, run=run.id, can_resume=state is State.UNFINISHED)
        self._observer.store(RunEnded(result))
        self._observer.journal = None
        if not journal.end(state, exit_code):
            self._observer.tell(Notice(f"The end of the run could not be recorded. {journal.fault or ''}", urgent=True))
        return result
