"""What the driver needs of wherever jobs run."""

from typing import Protocol

from orchestrator.jobs.output import Printed
from orchestrator.messages import Job


class Jobs(Protocol):
    """Each job is started once, and reported once, as `Finished`. Meanwhile it may post `Request` and `Withdrawn`."""

    def start(self, job: Job) -> None: ...

    def cancel(self, job: Job) -> None: ...

    def printed(self, job: Job) -> tuple[Printed, Printed]: ...

    def forget(self, job: Job) -> None: ...
