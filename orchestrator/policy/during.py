"""The weekly time in which hosts may start, such as `Sat 22:00-04:00 Europe/Paris`."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from orchestrator.errors import suggest

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"([0-9]{1,2}):([0-9]{2})"
_DURING = re.compile(rf"([A-Za-z,\s-]*?)\s*{_CLOCK}\s*[-\u2013]\s*{_CLOCK}(?:\s+(\S+))?")
_FORM = "Write days, times and a zone, as in 'Sat 22:00-04:00 Europe/Paris' or 'Mon-Fri 09:00-17:00'."
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class During:
    days: frozenset[int]
    """Those on which it opens. It may close on the next."""
    opens: timedelta
    closes: timedelta
    zone: tzinfo | None

    def closes_at(self, now: float) -> float | None:
        """When the time that `now` lies in ends; None if it lies in none."""
        today = datetime.fromtimestamp(now, self.zone).date()
        end = None
        # Days that are open from midnight to midnight run into each other.
        for day in (today + offset * _DAY for offset in range(-1, 366)):
            opens, closes = self._moment(day, self.opens), self._moment(day, self.closes)
            if opens > (end or now):
                break
            if day.weekday() in self.days and (end or now) < closes:
                end = closes
        return end

    def _moment(self, day: date, since_midnight: timedelta) -> float:
        # Added on the wall clock, so 04:00 is 04:00 on the night that the clocks change too.
        return (datetime.combine(day, time(), self.zone) + since_midnight).timestamp()


def parse_during(value: object) -> During:
    """Raises ValueError with the reason and the way out."""
    text = str(value).strip()
    match = _DURING.fullmatch("00:00-24:00" if text.lower() == "always" else text[:200])
    if not match:
        raise ValueError(f"this is not a time of the week. {_FORM}")
    opens, closes = _clock(match[2], match[3]), _clock(match[4], match[5])
    if opens in (closes, _DAY):
        raise ValueError("this could mean no time or all day. For a whole day, write 00:00-24:00.")
    return During(_days(match[1]), opens, closes + _DAY * (closes < opens), _zone(match[6]) if match[6] else None)


def _clock(hours: str, minutes: str) -> timedelta:
    since_midnight = timedelta(hours=int(hours), minutes=int(minutes))
    if int(minutes) > 59 or since_midnight > _DAY:
        raise ValueError(f"{hours}:{minutes} is not a time of day. Use 00:00 to 24:00.")
    return since_midnight


def _days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for span in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split() or ["mon-sun"]:
        names = span.split("-", 1)
        first, last = _day(names[0]), _day(names[-1])
        days |= {(first + offset) % 7 for offset in range((last - first) % 7 + 1)}
    return frozenset(days)


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name.lower()):
            return number
    raise ValueError(f"{name!r} is not a day. Use Mon, Tue, Wed, Thu, Fri, Sat or Sun.")


def _zone(name: str) -> tzinfo:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if name.lower() not in known:
        raise ValueError(f"{name} is not a time zone.{suggest(name, known.values())} Use a name such as Europe/Paris.")
    return zoneinfo.ZoneInfo(known[name.lower()])
