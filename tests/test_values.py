"""Sizes, durations and times, in every form that people write them."""

from datetime import datetime, timedelta

import pytest

from orchestrator.policy.durations import parse_duration
from orchestrator.policy.during import parse_during
from orchestrator.policy.sizes import parse_size


@pytest.mark.parametrize(
    ("size", "total", "hosts"),
    [
        ("25%", 3, 1),
        ("29%", 100, 29),
        (0.29, 100, 29),
        ("0.3", 10, 3),
        ("10", 4, 10),
        (10, 40, 10),
        ("12.5%", 16, 2),
        (" 30 % ", 18, 5),
        ("100%", 7, 7),
    ],
)
def test_sizes(size, total, hosts):
    assert parse_size(size).of(total) == hosts


@pytest.mark.parametrize("size", [0, "0%", -1, 1.0, "1.0", "2.5", "101%", "lots", "", True, "1e3", "1,5", "nan"])
def test_what_is_not_a_size(size):
    with pytest.raises(ValueError):
        parse_size(size)


@pytest.mark.parametrize(
    ("duration", "seconds"),
    [
        ("PT1M30S", 90),
        ("pt5m", 300),
        ("P1DT1H", 90000),
        ("P1W", 604800),
        ("PT0.5S", 0.5),
        ("90s", 90),
        ("5m", 300),
        ("5 M", 300),
        ("1h30m", 5400),
        ("1h 30m", 5400),
        (90, 90),
        ("90", 90),
        (1.5, 1.5),
        (0, 0),
        (timedelta(minutes=2), 120),
    ],
)
def test_durations(duration, seconds):
    assert parse_duration(duration) == seconds


@pytest.mark.parametrize(
    ("duration", "saying"),
    [
        ("P5M", "write PT5M"),
        ("P1Y", "years"),
        ("P1MT5M", "months"),
        ("-5s", "negative"),
        ("P999999999999D", "not a duration"),
        ("400d", "longer than a year"),
    ]
    + [(text, "not a duration") for text in ("soon", "", "PT", "P", "5ms", "1 30", "1h30", "1:30", True)],
)
def test_what_is_not_a_duration(duration, saying):
    with pytest.raises(ValueError, match=saying):
        parse_duration(duration)


PARIS = "Sat 22:00-04:00 Europe/Paris"


@pytest.mark.parametrize(
    ("during", "now", "closes"),
    [
        (PARIS, "2027-01-02T20:59Z", None),
        (PARIS, "2027-01-02T21:00Z", "2027-01-03T03:00Z"),
        (PARIS, "2027-01-03T02:59Z", "2027-01-03T03:00Z"),
        (PARIS, "2027-01-03T03:00Z", None),
        (PARIS, "2027-01-02T01:00Z", None),
        (PARIS, "2027-01-03T22:00Z", None),
        # The clocks go forward, then back: five hours, then seven.
        (PARIS, "2027-03-27T21:00Z", "2027-03-28T02:00Z"),
        (PARIS, "2027-10-30T20:00Z", "2027-10-31T03:00Z"),
        ("Sun 02:30-05:00 Europe/Paris", "2027-03-28T01:30Z", "2027-03-28T03:00Z"),
        ("  saturday 22:00 - 4:00 europe/paris", "2027-01-02T21:00Z", "2027-01-03T03:00Z"),
        ("Fri-Mon 00:00-24:00 UTC", "2027-01-02T12:00Z", "2027-01-05T00:00Z"),
        ("Mon, Wed 09:00-17:00 UTC", "2027-01-05T12:00Z", None),
        ("09:00-17:00 UTC", "2027-01-05T12:00Z", "2027-01-05T17:00Z"),
    ],
)
def test_during(during, now, closes):
    assert parse_during(during).closes_at(datetime.fromisoformat(now).timestamp()) == (
        closes and datetime.fromisoformat(closes).timestamp()
    )


@pytest.mark.parametrize(
    ("during", "saying"),
    [
        ("Sat", "not a time of the week"),
        ("Sam 22:00-04:00", "not a day"),
        ("25:00-04:00", "not a time of day"),
        ("04:00-04:00", "no time or all day"),
        ("22:00-04:00 Europe/Pari", "Did you mean Europe/Paris"),
        ("22:00-04:00 ../../etc/passwd", "not a time zone"),
    ],
)
def test_what_is_not_a_time(during, saying):
    with pytest.raises(ValueError, match=saying):
        parse_during(during)
