"""What a Rollout is to do, and the lock and journal that this comes to."""

import shlex
from contextlib import closing
from dataclasses import dataclass

from orchestrator.messages import Loaded, Sources
from orchestrator.policy.call import Call
from orchestrator.policy.options import Options
from orchestrator.store.archive import Archive
from orchestrator.store.places import state_folder


@dataclass(frozen=True)
class RestoreAsked:
    limit: str | None = None
    force: bool = False


@dataclass(frozen=True)
class Intent:
    call: Call
    options: Options
    sources: Sources
    run: int | None = None
    """The stored run to take up."""
    restore: RestoreAsked | None = None

    def lock(self, loaded: Loaded) -> str:
        """The name under which runs, hosts left out and durations are stored."""
        return self.options.lock.value if self.options.lock else " ".join(sorted(set(loaded.inventories)))

    def locks_to_take(self, loaded: Loaded) -> set[str]:
        """Each source has one, so that `-i prod` and `-i prod/hosts -i more` exclude each other."""
        sources = {*loaded.inventories, *loaded.inventory_files}
        return sources if sources and not self.options.lock else {self.lock(loaded)}

    def command(self, loaded: Loaded) -> str:
        """What others may see of it."""
        unshown = ("state-dir", "json", "quiet")
        own = (given.source for option, given in self.options.given() if option.flag not in unshown)
        return " ".join([shlex.join(loaded.arguments), *(source for source in own if source.startswith("--"))])

    def archive(self, *, create: bool) -> "closing[Archive]":
        given = self.options.state_dir
        return closing(Archive(state_folder(given.value if given else None), create=create))
