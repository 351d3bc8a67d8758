"""When schedules are due, through both changes of the clocks."""

from datetime import datetime

import pytest

from superloop.model.errors import BadInput
from superloop.model.timetable import Timetable


def times(when, start, count, zone="America/Los_Angeles"):
    timetable, time, found = (
        Timetable(when=when, timezone=zone),
        datetime.fromisoformat(start).timestamp(),
        [],
    )
    for _ in range(count):
        time = timetable.after(time + 0.5, time)
        found.append(f"{timetable.local(time):%d %H:%M %Z}")
    return found


@pytest.mark.parametrize("when", ["0 * * * *", "0 */1 * * *", "@hourly", "1h"])
def test_hourly_fires_each_real_hour_when_the_clocks_go_back(when):
    assert times(when, "2026-11-01T00:00-07:00", 3) == ["01 01:00 PDT", "01 01:00 PST", "01 02:00 PST"]


def test_a_daily_time_in_the_repeated_hour_fires_once():
    assert times("30 1 * * *", "2026-10-31T12:00-07:00", 2) == ["01 01:30 PDT", "02 01:30 PST"]


def test_a_daily_time_is_not_fired_again_by_a_beat_that_wakes_in_the_repeated_hour():
    assert times("30 1 * * *", "2026-11-01T01:10-08:00", 1) == ["02 01:30 PST"]


def test_a_time_that_spring_skips_fires_once_as_the_gap_ends():
    assert times("30 2 * * *", "2026-03-07T12:00-08:00", 2) == ["08 03:00 PDT", "09 02:30 PDT"]
    assert times("0,30 2,3 * * *", "2026-03-29T00:00+01:00", 3, "Europe/Berlin") == [
        "29 03:00 CEST",
        "29 03:30 CEST",
        "30 02:00 CEST",
    ]


@pytest.mark.parametrize(
    ("when", "first"),
    [
        ("0 2-2 * * *", ["01 02:00", "02 02:00"]),
        ("5-05/2 2 * * *", ["01 02:05", "02 02:05"]),
        ("0 2 * * MON-1", ["04 02:00", "11 02:00"]),
        ("0 2 1-7 * */7", ["03 02:00", "07 02:00"]),  # each month's first Sunday
        ("0 2 */2 * mon", ["11 02:00", "25 02:00"]),
        ("0 2 5 * mon", ["04 02:00", "05 02:00"]),
        ("0 2 5,* * mon", ["01 02:00", "02 02:00"]),
        # cron has none of these, but a stored schedule may.
        ("0 2 L * ?", ["31 02:00", "28 02:00"]),
        ("0 2 ? * fri#2", ["08 02:00", "12 02:00"]),
        ("0 23-1 * * *", ["01 01:00", "01 23:00"]),
    ],
)
def test_the_fields_are_read_as_cron_reads_them(when, first):
    assert times(when, "2027-01-01T00:00Z", 2, "UTC") == [f"{time} UTC" for time in first]


def test_a_time_with_a_wildcard_goes_by_the_clocks_when_they_change():
    assert times("*/30 1 * * *", "2026-11-01T01:00-07:00", 2) == ["01 01:30 PDT", "01 01:00 PST"]
    assert times("*/30 2 * * *", "2026-03-07T12:00-08:00", 1) == ["09 02:00 PDT"]


@pytest.mark.parametrize(
    ("when", "now", "due"),
    [
        ("*/10 * * * *", "10T01:35", "10T01:40"),
        ("10m", "10T01:35", "10T01:40"),
        ("30 2 * * *", "10T01:35", "11T02:30"),
        ("30 2 * * *", "03T12:00", "04T02:30"),
    ],
)
def test_after_the_clock_is_set_back_only_a_named_time_is_not_repeated(when, now, due):
    fired, now, due = (datetime.fromisoformat(f"2027-01-{t}Z").timestamp() for t in ("10T02:30", now, due))
    timetable = Timetable(when=when, timezone="UTC")
    assert timetable.brought_forward(timetable.after(fired, fired), now) == due


def test_an_interval_keeps_in_step_after_downtime():
    assert Timetable(when="10m", timezone="UTC").after(now=10_000, last=100) == 10_300


@pytest.mark.parametrize(
    ("when", "zone", "said"),
    [
        ("nightly", "UTC", "five cron fields"),
        ("", "UTC", "five cron fields"),
        ("0 0 2 * * *", "UTC", "five cron fields"),
        ("5", "UTC", "not an interval"),
        ("0s", "UTC", "not an interval"),
        ("61 * * * *", "UTC", "out of range"),
        ("0 0 31 2 *", "UTC", "never comes"),
        ("* 2 25-31 3 */7", "Europe/Berlin", "always skip it"),
        ("@reboot", "UTC", "never comes"),
        ("1h", "Mars/Olympus", "no time zone"),
        ("1h", "Europe", "no time zone"),
        ("1h", "../zone", "no time zone"),
    ],
)
def test_a_bad_time_is_refused(when, zone, said):
    with pytest.raises(BadInput, match=said):
        Timetable(when=when, timezone=zone).after(1e9, 1e9)
