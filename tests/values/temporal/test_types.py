"""Properties that the store and the codec require: text round trips, total order and zones."""

import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.values import temporal
from boltproxy.values.temporal import (
    get_temporal_sort_key,
    gregorian,
    parse_datetime,
    parse_duration,
)
from boltproxy.values.temporal.durations import build_exact_duration

quick_settings = settings(max_examples=60, derandomize=True, deadline=None, database=None)

DAYS = st.integers(gregorian.MIN_DAY, gregorian.MAX_DAY)
SECONDS = st.integers(-(3 * 10**16), 3 * 10**16) | st.integers(-(5 * 10**9), 5 * 10**9)
FRACTIONS = st.integers(0, 999_999_999)
TIMES = st.integers(0, gregorian.NANOS_PER_DAY - 1)
OFFSETS = st.integers(-18 * 3600, 18 * 3600)
ZONES = OFFSETS | st.sampled_from(["Europe/Berlin", "Pacific/Apia", "UTC", "GMT+01:00"])
AMOUNTS = st.integers(-(10**12), 10**12)

STRATEGIES_BY_PARSER = {
    temporal.parse_date: st.builds(temporal.Date, DAYS),
    temporal.parse_local_time: st.builds(temporal.LocalTime, TIMES),
    temporal.parse_time: st.builds(temporal.Time, TIMES, OFFSETS),
    temporal.parse_local_datetime: st.builds(temporal.LocalDateTime, SECONDS, FRACTIONS),
    parse_datetime: st.builds(
        temporal.build_datetime_from_epoch_seconds, SECONDS, FRACTIONS, ZONES
    ),
    parse_duration: st.builds(
        build_exact_duration, AMOUNTS, AMOUNTS, st.integers(-(10**27), 10**27)
    ),
}


@pytest.mark.parametrize("parse", STRATEGIES_BY_PARSER)
@quick_settings
@given(data=st.data())
def test_text_round_trips(parse, data):
    value = data.draw(STRATEGIES_BY_PARSER[parse])
    assert parse(str(value)) == value


@pytest.mark.parametrize("parse", STRATEGIES_BY_PARSER)
@pytest.mark.parametrize(
    "text", ["", "٢٠٢٠", "2020\n", f"P{'9' * 5000}D"], ids=["empty", "arabic", "newline", "long"]
)
def test_invalid_text_raises_status_error(parse, text):
    with pytest.raises(StatusError):
        parse(text)


@quick_settings
@given(st.dates())
def test_calendar_agrees_with_python(day):
    days = (day - datetime.date(1970, 1, 1)).days
    assert str(temporal.Date(days)) == day.isoformat()
    assert gregorian.convert_week_date(*day.isocalendar()) == days


@pytest.mark.parametrize(
    ("parse", "ascending"),
    [
        pytest.param(temporal.parse_time, ["00+10", "11Z", "12+01", "12Z"], id="times"),
        pytest.param(
            parse_datetime,
            ["2020T00+01", "2020T00Z", "2020T00[Europe/London]", "2020T00[UTC]", "2020T01+01"],
            id="instant-then-offset-then-zone",
        ),
        pytest.param(
            parse_duration,
            ["PT-0.5S", "PT24H", "P1D", "PT2629746S", "P30DT37746S", "P1M"],
            id="average-length-then-larger-units",
        ),
    ],
)
def test_sort_order_is_strict(parse, ascending):
    keys = [get_temporal_sort_key(parse(text)) for text in ascending]
    assert keys == sorted(set(keys))


@pytest.mark.parametrize(
    "build",
    [temporal.build_datetime_from_epoch_seconds, temporal.build_datetime_from_local_seconds],
)
@pytest.mark.parametrize(
    ("seconds", "zone"),
    [
        pytest.param(0, "Mars/Olympus", id="unknown"),
        pytest.param(0, "../zones", id="path"),
        pytest.param(0, "", id="empty"),
        pytest.param(2**63 - 1, "Europe/Berlin", id="past-the-last-year"),
    ],
)
def test_rejects_invalid_zoned_values(build, seconds, zone):
    with pytest.raises(CypherArgumentError):
        build(seconds, 0, zone)
