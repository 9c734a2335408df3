"""A play's `serial`, read as Ansible reads it but with exact arithmetic."""

import re
from collections.abc import Sequence

from orchestrator.errors import RollError
from orchestrator.outline import Play
from orchestrator.policy.sizes import EVERY_HOST, Size, parse_size


def serial_steps(play: Play) -> tuple[Size, ...]:
    """The sizes of the play's batches; empty where it takes all of its hosts at once."""
    steps = []
    for value in play.serial:
        try:
            steps.append(_parse(value.strip()))
        except ValueError as error:
            raise RollError(f"{play.where}: serial: {value}: {error}") from None
    return () if not steps or (steps[0].is_share and steps[0].amount == 1) else tuple(steps)


def batch_sizes(plays: Sequence[Play]) -> tuple[int, ...]:
    """Those of the first play that has `serial`. The last repeats."""
    sizes = (tuple(step.of(len(play.hosts)) for step in serial_steps(play)) for play in plays)
    return next(filter(None, sizes), ())


def has_serial(play: Play) -> bool:
    """A `serial` that earlier plays decide counts until it is known."""
    return not play.on_localhost and (not play.serial_known or bool(serial_steps(play)))


def is_one_batch(play: Play) -> bool:
    steps = serial_steps(play)
    # In a range, a play on a group that is yet to be made has no hosts to count.
    return not steps or 0 < len(play.hosts) <= steps[0].of(len(play.hosts))


def _parse(value: str) -> Size:
    # Ansible accepts these, although they are not sizes: 0, -1 and 150% are every host, 0% is one, and 2.0 is two.
    if re.fullmatch(r"0+(\.0*)?|-[0-9.]+%?|[1-9][0-9]{2,}%", value):
        return EVERY_HOST
    if re.fullmatch(r"0+%", value):
        return parse_size(1)
    whole = re.fullmatch(r"([1-9][0-9]*)\.[0-9]*", value)
    return parse_size(whole[1] if whole else value)
