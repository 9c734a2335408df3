"""Host lists in the form of an inventory's ranges: web[01:20]."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_NUMBER = re.compile(r"([0-9]{1,18})")
_SHORTEST_RANGE = 3


def fold(hosts: Iterable[str]) -> dict[str, int]:
    """Ranges and single names, in the order given, each with the number of hosts that it stands for."""
    places = {host: place for place, host in enumerate(dict.fromkeys(hosts))}
    single = {host: _NUMBER.split(host) for host in places}
    ranges = []
    # Numbers are at the odd places. The last is tried first, so that r1-n1 to r2-n9 is a range for each rack.
    for back in range(2, max(map(len, single.values()), default=0), 2):
        alike = defaultdict(list)
        for parts in (parts for parts in single.values() if len(parts) > back):
            alike["".join(parts[:-back]), "".join(parts[1 - back :])].append(parts[-back])
        for (before, after), numbers in alike.items():
            for run in (run for run in _consecutive(numbers) if len(run) >= _SHORTEST_RANGE):
                names = [before + number + after for number in run]
                ranges.append((min(map(places.__getitem__, names)), f"{before}[{run[0]}:{run[-1]}]{after}", len(run)))
                for name in names:
                    del single[name]
    return {text: size for _, text, size in sorted([*ranges, *((places[host], host, 1) for host in single)])}


def folded(hosts: Iterable[str], most: int = 50) -> str:
    """At most `most` ranges and names, and a count of the other hosts."""
    parts = fold(hosts)
    rest = sum(list(parts.values())[most:])
    return ", ".join(list(parts)[:most]) + (f" and {rest} more" if rest else "")


def _consecutive(numbers: Iterable[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for number in sorted(numbers, key=lambda number: (len(number), number)):
        # Ansible takes [8:10] and [08:10], but not [08:100].
        is_padded = bool(run) and len(run[0]) > 1 and run[0].startswith("0")
        follows = run and number == str(int(run[-1]) + 1).zfill(len(run[-1]))
        if not follows or (is_padded and len(number) != len(run[0])):
            yield run
            run = []
        run.append(number)
    yield run
