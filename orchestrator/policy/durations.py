"""A length of time, as people write it."""

import re
from datetime import timedelta

_FORMS = "Use seconds such as 90, a form such as 90s, 5m or 1h30m, or ISO 8601 such as PT1M30S."
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_SHORT = re.compile("".join(rf"(?:({_NUMBER}){unit})?" for unit in "DHMS"))
_LONGEST = timedelta(days=366).total_seconds()


def parse_duration(value: object) -> float:
    """In seconds. Raises ValueError with the reason and the way out."""
    text = str(value.total_seconds() if isinstance(value, timedelta) else value).strip().upper()
    if text.startswith("-"):
        raise ValueError(f"a duration cannot be negative. {_FORMS}")
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif text and (short := _SHORT.fullmatch(re.sub(r"(?<=[DHMS]) +| +(?=[DHMS])", "", text))):
        seconds = sum(
            float(amount or 0) * unit for amount, unit in zip(short.groups(), (86400, 3600, 60, 1), strict=True)
        )
    else:
        seconds = _iso_8601(text)
    if seconds > _LONGEST:
        raise ValueError("this is longer than a year. Check its unit.")
    return seconds


def parse_time_limit(value: object) -> float:
    if not (seconds := parse_duration(value)):
        raise ValueError("nothing could finish in no time. Give a longer duration, or leave the option out.")
    return seconds


def _iso_8601(text: str) -> float:
    import isodate

    if months := re.match(r"P[^T]*[YM]", text):
        slip = f" For minutes, write PT{text[1:]}." if months[0] == text and re.fullmatch(r"P[0-9.]+M", text) else ""
        raise ValueError(f"months and years are not accepted.{slip or ' Use days, hours, minutes or seconds.'}")
    try:
        # isodate reads a bare PT as no time.
        if re.fullmatch(r"P.*[0-9][WDHMS]", text):
            return float(isodate.parse_duration(text).total_seconds())
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"this is not a duration. {_FORMS}")
