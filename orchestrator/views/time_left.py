"""How long a rolled stage may still take."""

from collections import defaultdict
from statistics import fmean

from orchestrator.scheduler.window import SLOTS
from orchestrator.views.course import Fate, StageCourse


def seconds_left(stage: StageCourse, now: float) -> float | None:
    """None while no host has been timed, in this run or an earlier one."""
    timed = [
        (visit.pause_ends or visit.end) - visit.start
        for visit in stage.visits
        if visit.host in stage.done and (visit.fate is Fate.DONE or visit.pause_ends)
    ]
    if stage.started.usual_seconds:
        timed.append(stage.started.usual_seconds)
    if not timed:
        return None
    # Quick hosts end first, so those that have already taken longer count too.
    so_far = fmean(timed)
    spent = (now - visit.start for visit in stage.in_slots.values() if not visit.pause_ends)
    each = fmean([*timed, *(seconds for seconds in spent if seconds > so_far)])
    left = {host: max(0, (visit.pause_ends or visit.start + each) - now) for host, visit in stage.in_slots.items()}
    longest = max(left.values(), default=0)
    if not stage.waiting:
        return longest
    # 18 hosts of 60 s through 5 places take 216 s at least. The tightest limit decides.
    places = max(1, stage.started.slots if stage.reasons.keys() <= {SLOTS} else len(left))
    floors = [each, (len(stage.waiting) * each + sum(left.values())) / places]
    in_progress = defaultdict(list)
    for host, seconds in left.items():
        for gauge in stage.gauges_of(host):
            in_progress[gauge.label].append(seconds)
    for gauge in (gauge for gauge in stage.quotas if gauge.waiting):
        own = in_progress[gauge.label]
        room = (gauge.size or 0) - (gauge.out - len(own))
        floors.append((gauge.waiting * each + sum(own)) / max(1, room))
    # The stage ends with the slowest of the hosts that start last.
    last = min(places, len(stage.waiting))
    tail = sorted(timed)[len(timed) * last // (last + 1)] - each
    return max(longest, max(floors) + max(0, tail))
