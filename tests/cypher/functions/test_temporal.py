"""Test temporal functions against the values and status codes that Neo4j 5.26 returns."""

import pytest

from tests.cypher.functions.constant_evaluation import evaluate_to_text

PARSING_CASES = {
    "year-alone": ("date('2015')", "2015-01-01"),
    "compact-date": ("date('20150721')", "2015-07-21"),
    "leading-zeros-are-optional": ("date('2015-7-1')", "2015-07-01"),
    "week-date": ("date('2015-W30-2')", "2015-07-21"),
    "compact-week-date": ("date('2015W302')", "2015-07-21"),
    "quarter-date": ("date('2015Q321')", "2015-07-21"),
    "ordinal-date": ("date('2015-202')", "2015-07-21"),
    "last-date": ("date('+999999999-12-31')", "+999999999-12-31"),
    "year-before-zero": ("date('-1')", "-0001-01-01"),
    "long-year-needs-a-sign": ("date('12015-01-01')", "SyntaxError"),
    "separators-are-all-or-none": ("date('2015-W302')", "SyntaxError"),
    "no-such-day": ("date('2015-02-30')", "SyntaxError"),
    "no-such-week": ("date('2014-W53')", "ArgumentError"),
    "no-such-day-of-quarter": ("date('2015-Q1-91')", "ArgumentError"),
    "week-past-the-last-date": ("date('+999999999-W52-7')", "SyntaxError"),
    "seconds-are-always-written": ("localtime('12')", "12:00:00"),
    "compact-time": ("localtime('123015,5')", "12:30:15.5"),
    "ten-decimals": ("localtime('12:30:15.1234567891')", "SyntaxError"),
    "no-hour-24": ("localtime('24:00')", "SyntaxError"),
    "local-time-has-no-offset": ("localtime('12:30Z')", "SyntaxError"),
    "time-is-utc-by-default": ("time('T12:30')", "12:30:00Z"),
    "offset-under-an-hour-west": ("time('12:30-0030')", "12:30:00-00:30"),
    "offset-too-large": ("time('12:30+18:01')", "ArgumentError"),
    "time-has-no-named-zone": ("time('12:30[Europe/London]')", "ArgumentError"),
    "local-date-alone": ("localdatetime('2015-07-21')", "2015-07-21T00:00:00"),
    "space-is-not-a-separator": ("datetime('2015-07-21 12:00')", "SyntaxError"),
    "zone-name-is-normalized": (
        "datetime('2015-07-21T12[america/new york]')",
        "2015-07-21T12:00:00-04:00[America/New_York]",
    ),
    "unknown-zone": ("datetime('2015-07-21T12[Foo/Bar]')", "SyntaxError"),
    "offset-must-match-zone": ("datetime('2015-07-21T12Z[Europe/London]')", "ArgumentError"),
    "gap-moves-forward": (
        "datetime('2020-03-29T02:30[Europe/Berlin]')",
        "2020-03-29T03:30:00+02:00[Europe/Berlin]",
    ),
    "gap-has-no-offset": ("datetime('2020-03-29T02:30+02:00[Europe/Berlin]')", "ArgumentError"),
    "skipped-day": (
        "datetime('2011-12-30T12[Pacific/Apia]')",
        "2011-12-31T12:00:00+14:00[Pacific/Apia]",
    ),
    "overlap-takes-the-earlier": (
        "datetime('2020-10-25T02:30[Europe/Berlin]')",
        "2020-10-25T02:30:00+02:00[Europe/Berlin]",
    ),
    "overlap-chosen-by-offset": (
        "datetime('2020-10-25T02:30+01:00[Europe/Berlin]')",
        "2020-10-25T02:30:00+01:00[Europe/Berlin]",
    ),
    "local-mean-time": (
        "datetime('-999999999-01-01T00[Europe/Berlin]')",
        "-999999999-01-01T00:00:00+00:53:28[Europe/Berlin]",
    ),
    "daylight-saving-in-max-year": (
        "datetime('+999999999-07-01T00[Europe/Berlin]')",
        "+999999999-07-01T00:00:00+02:00[Europe/Berlin]",
    ),
    "every-unit": ("duration('P1Y2M3W4DT5H6M7.8S')", "P1Y2M25DT5H6M7.8S"),
    "sign-covers-all": ("duration('-P1Y2DT3.5S')", "P-1Y-2DT-3.5S"),
    "negative-fraction": ("duration('PT-0.5S')", "PT-0.5S"),
    "fraction-carries-to-smaller-units": ("duration('P0.75M')", "P22DT19H51M49.5S"),
    "only-the-last-has-a-fraction": ("duration('P1.5Y1M')", "SyntaxError"),
    "duration-as-date": ("duration('P2012-02-02T14:37:21.545')", "P2012Y2M2DT14H37M21.545S"),
    "duration-as-compact-date": ("duration('P20120202T143721')", "P2012Y2M2DT14H37M21S"),
    "duration-as-date-is-bounded": ("duration('P2012-13-02')", "ArgumentError"),
    "empty-duration": ("duration('P')", "SyntaxError"),
    "empty-time-of-duration": ("duration('P1DT')", "SyntaxError"),
    "amount-past-64-bits": ("duration('PT9223372036854775808S')", "ExecutionFailed"),
}

MAP_CASES = {
    "null-gives-null": ("date(null)", None),
    "not-a-map": ("date(1)", "ProcedureCallFailed"),
    "empty-map": ("date({})", "ArgumentError"),
    "keys-in-any-case": ("date({YEAR: 2020})", "2020-01-01"),
    "one-key-twice": ("date({year: 2020, YEAR: 2021})", "ArgumentError"),
    "null-field-is-its-default": ("date({year: 2020, month: null, day: 2})", "2020-01-02"),
    "float-field": ("date({year: 2020.0})", "ExecutionFailed"),
    "unknown-field": ("date({year: 2020, era: 1})", "ArgumentError"),
    "day-needs-month": ("date({year: 2020, day: 1})", "ArgumentError"),
    "two-calendars": ("date({year: 2020, month: 1, week: 1})", "TypeError"),
    "year-of-weeks": ("date({year: 1817, week: 1})", "1816-12-30"),
    "week-53-overflows": ("date({year: 2021, week: 53})", "2022-01-03"),
    "day-92-overflows": ("date({year: 2021, quarter: 1, dayOfQuarter: 92})", "2021-04-02"),
    "ordinal-day": ("date({year: 2020, ordinalDay: 366})", "2020-12-31"),
    "date-has-no-hour": ("date({year: 2020, hour: 1})", "TypeError"),
    "date-has-no-zone": ("date({year: 2020, timezone: 'UTC'})", "TypeError"),
    "time-needs-whole-date": ("datetime({year: 2020, month: 1, hour: 1})", "ArgumentError"),
    "second-needs-minute": ("localtime({hour: 1, second: 1})", "ArgumentError"),
    "subseconds-add-up": (
        "localtime({hour: 1, minute: 1, second: 1, millisecond: 1, nanosecond: 999999})",
        "01:01:01.001999999",
    ),
    "subseconds-may-not-overlap": (
        "localtime({hour: 1, minute: 1, second: 1, microsecond: 1, nanosecond: 1000})",
        "ArgumentError",
    ),
    "time-takes-the-zones-offset": ("time({hour: 1, timezone: 'Asia/Tokyo'})", "01:00:00+09:00"),
    "offset-with-seconds": (
        "datetime({year: 2020, timezone: '+01:00:30'})",
        "2020-01-01T00:00:00+01:00:30",
    ),
    "prefixed-offset": (
        "datetime({year: 2020, timezone: 'GMT+01:00'})",
        "2020-01-01T00:00:00+01:00[GMT+01:00]",
    ),
    "zone-offset-needs-minutes": ("datetime({year: 2020, timezone: '+01'})", "SyntaxError"),
    "zone-is-not-a-path": ("datetime({year: 2020, timezone: '../zones'})", "SyntaxError"),
    "zone-is-not-null": ("datetime({year: 2020, timezone: null})", "ExecutionFailed"),
    "epoch-seconds": (
        "datetime({epochSeconds: 1, nanosecond: 5, timezone: 'Asia/Tokyo'})",
        "1970-01-01T09:00:01.000000005+09:00[Asia/Tokyo]",
    ),
    "epoch-millis": ("datetime({epochMillis: -1})", "1969-12-31T23:59:59.999Z"),
    "two-epochs": ("datetime({epochSeconds: 1, epochMillis: 1})", "ArgumentError"),
    "from-epoch": ("datetime.fromepoch(416779, 999999999)", "1970-01-05T19:46:19.999999999Z"),
    "from-epoch-float": ("datetime.fromepoch(1.5, 0)", "ProcedureCallFailed"),
    "from-epoch-millis": ("datetime.fromepochmillis(-1)", "1969-12-31T23:59:59.999Z"),
    "selected-day-is-clamped": ("date({date: date('2020-01-31'), month: 2})", "2020-02-29"),
    "selected-date-and-time": (
        "datetime({date: date('2020'), time: time('12+01'), second: 5})",
        "2020-01-01T12:00:05+01:00",
    ),
    "new-zone-keeps-the-instant": (
        "datetime({datetime: datetime('2020T12Z'), timezone: '+05:00'})",
        "2020-01-01T17:00:00+05:00",
    ),
    "first-zone-keeps-the-clock": (
        "datetime({datetime: localdatetime('2020T12'), timezone: '+05:00'})",
        "2020-01-01T12:00:00+05:00",
    ),
    "new-offset-wraps-midnight": (
        "time({time: time('23Z'), timezone: '+05:00'})",
        "04:00:00+05:00",
    ),
    "selected-from-a-number": ("date({date: 1})", "ArgumentError"),
    "conversion-drops-parts": ("time(datetime('2020-07-01T12[Europe/Berlin]'))", "12:00:00+02:00"),
    "conversion-invents-no-time": ("datetime(date('2020'))", "TypeError"),
    "fractional-amounts": ("duration({months: 0.75, hours: 1.5})", "P22DT21H21M49.5S"),
    "nanoseconds-stay-exact": (
        "duration({nanoseconds: 9223372036854775807})",
        "PT2562047H47M16.854775807S",
    ),
    "no-amounts": ("duration({})", "ArgumentError"),
    "unknown-unit": ("duration({day: 1})", "ExecutionFailed"),
    "null-amount": ("duration({days: null})", "ExecutionFailed"),
    "amount-too-large": ("duration({days: 1e30})", "ArithmeticError"),
}

TRUNCATION_CASES = {
    "millennium": ("date.truncate('millennium', date('2017-10-11'), {day: 2})", "2000-01-02"),
    "decade-before-zero": ("date.truncate('decade', date('-0015-10-11'))", "-0010-01-01"),
    "week-year": ("date.truncate('weekYear', date('1984-01-01'))", "1983-01-03"),
    "quarter": ("localdatetime.truncate('quarter', date('1984-11-11'))", "1984-10-01T00:00:00"),
    "week": ("date.truncate('week', date('1984-10-11'), {dayOfWeek: 2})", "1984-10-09"),
    "day-of-a-time": ("time.truncate('day', time('12:31+01'))", "00:00:00+01:00"),
    "offset-follows-the-zone": (
        "datetime.truncate('year', datetime('2020-07-01T12[Europe/Berlin]'))",
        "2020-01-01T00:00:00+01:00[Europe/Berlin]",
    ),
    "midnight-in-a-gap": (
        "datetime.truncate('day', datetime('2017-10-15T12[America/Sao_Paulo]'))",
        "2017-10-15T01:00:00-02:00[America/Sao_Paulo]",
    ),
    "new-zone-keeps-the-wall-clock": (
        "datetime.truncate('hour', datetime('2020T12:31Z'), {timezone: '+05:00'})",
        "2020-01-01T12:00:00+05:00",
    ),
    "milliseconds-are-kept": (
        "localtime.truncate('millisecond', time('1:2:3.645876'), {nanosecond: 2})",
        "01:02:03.645000002",
    ),
    "microseconds-are-kept": (
        "localtime.truncate('microsecond', time('1:2:3.6458761'), {nanosecond: 2})",
        "01:02:03.645876002",
    ),
    "unit-too-small": ("date.truncate('hour', datetime('2020'))", "TypeError"),
    "unit-too-large": ("time.truncate('month', datetime('2020'))", "TypeError"),
    "unit-is-case-sensitive": ("date.truncate('DAY', date('2020'))", "ExecutionFailed"),
    "null-is-rejected": ("date.truncate('day', null)", "ProcedureCallFailed"),
}

ARITHMETIC_CASES = {
    "month-end-is-clamped": ("date('2020-01-31') + duration('P1M')", "2020-02-29"),
    "date-takes-whole-days": ("date('2020-01-31') - duration('PT47H')", "2020-01-30"),
    "duration-first": ("duration('P1DT1S') + localdatetime('2020')", "2020-01-02T00:00:01"),
    "time-wraps": ("time('23+01') + duration('P1DT2H')", "01:00:00+01:00"),
    "local-time-wraps-back": ("localtime('00') - duration('PT0.5S')", "23:59:59.5"),
    "day-keeps-the-wall-clock": (
        "datetime('2020-03-28T12[Europe/Berlin]') + duration('P1D')",
        "2020-03-29T12:00:00+02:00[Europe/Berlin]",
    ),
    "hours-elapse": (
        "datetime('2020-03-28T12[Europe/Berlin]') + duration('PT24H')",
        "2020-03-29T13:00:00+02:00[Europe/Berlin]",
    ),
    "overlap-keeps-the-offset": (
        "datetime('2020-10-26T02:30[Europe/Berlin]') - duration('P1D')",
        "2020-10-25T02:30:00+01:00[Europe/Berlin]",
    ),
    "past-the-last-date": ("date('+999999999-12-31') + duration('P1D')", "ArithmeticError"),
    "units-are-not-normalized": ("duration('P1M') - duration('P1DT0.5S')", "P1M-1DT-0.5S"),
    "times-an-integer": ("3 * duration('P1MT0.5S')", "P3MT1.5S"),
    "times-a-float": ("duration('P1M1D') * 0.5", "P15DT17H14M33S"),
    "divided": ("duration('P1M1DT1.5S') / 7", "P4DT11H47M1.071428571S"),
    "divided-by-zero": ("duration('P1D') / 0", "ArithmeticError"),
    "divided-by-float-zero": ("duration('P1D') / 0.0", "PT0S"),
    "sum-too-large": ("duration('PT9223372036854775807S') + duration('PT1S')", "ArgumentError"),
    "between-dates": ("duration.between(date('1984-10-11'), date('2015-06-24'))", "P30Y8M13D"),
    "between-backwards": (
        "duration.between(localdatetime('2015-07-21T21:40:32.142'), date('1984-10-11'))",
        "P-30Y-9M-10DT-21H-40M-32.142S",
    ),
    "month-is-not-yet-whole": ("duration.between(date('2020-01-31'), date('2020-02-29'))", "P29D"),
    "date-from-other-operand": (
        "duration.between(date('1984-10-11'), localtime('16:30'))",
        "PT16H30M",
    ),
    "zone-from-other-operand": (
        "duration.inSeconds(datetime('2020-10-25T00[Europe/Berlin]'), localtime('04'))",
        "PT5H",
    ),
    "short-day-is-whole": (
        "duration.inDays(datetime('2020-03-28T12[Europe/Berlin]'), datetime('2020-03-29T10Z'))",
        "P1D",
    ),
    "between-offsets": ("duration.between(time('12+01'), time('12Z'))", "PT1H"),
    "under-a-second-back": (
        "duration.inSeconds(localtime('1:1:1.4'), localtime('1:1:1'))",
        "PT-0.4S",
    ),
    "full-date-range": (
        "duration.inMonths(date('-999999999-01-01'), date('+999999999-12-31'))",
        "P1999999998Y11M",
    ),
    "times-have-no-days": ("duration.inDays(localtime('01'), time('02'))", "TypeError"),
    "between-null": ("duration.between(null, date('2020'))", None),
    "between-numbers": ("duration.between(1, 2)", "ProcedureCallFailed"),
}

COMPONENT_CASES = {
    "week-year-differs": ("date('2021-01-02').weekYear", "2020"),
    "week": ("date('2021-01-02').WEEK", "53"),
    "day-of-quarter": ("date('2020-03-31').dayOfQuarter", "91"),
    "day-of-year": ("date('2020-12-31').ordinalDay", "366"),
    "microseconds-of-second": ("localtime('12:00:01.123456789').microsecond", "123456"),
    "zone-name": ("datetime('2020T00[Europe/Berlin]').timezone", "Europe/Berlin"),
    "offset-as-zone": ("time('12-01:30').timezone", "-01:30"),
    "offset-minutes-round-to-zero": ("datetime('1800T00[America/New_York]').offsetMinutes", "-296"),
    "epoch-seconds-round-to-zero": ("datetime('1969-12-31T23:59:58.5').epochSeconds", "-1"),
    "epoch-millis-overflow": ("datetime('+999999999').epochMillis", "ExecutionFailed"),
    "date-has-no-hour": ("date('2020').hour", "TypeError"),
    "local-has-no-zone": ("localdatetime('2020').timezone", "TypeError"),
    "years-round-to-zero": ("duration('P-17M').years", "-1"),
    "months-of-year": ("duration('P-17M').monthsOfYear", "-5"),
    "seconds-round-down": ("duration('PT-1.25S').seconds", "-2"),
    "fraction-is-positive": ("duration('PT-1.25S').millisecondsOfSecond", "750"),
    "total-milliseconds": ("duration('P1DT-1.25S').milliseconds", "-1250"),
    "duration-has-no-year": ("duration('P1Y').year", "TypeError"),
}

CLOCK_CASES = {
    "statement-by-default": ("datetime()", "2020-09-14T00:26:40.123Z"),
    "transaction": ("localdatetime.transaction()", "2020-09-13T12:26:40.123"),
    "in-a-zone": ("date.statement('America/New_York')", "2020-09-13"),
    "zone-alone-in-a-map": ("time({timezone: '+01:00'})", "01:26:40.123+01:00"),
    "null-zone": ("time.realtime(null)", None),
    "real-time-advances": ("sign(datetime.realtime().epochMillis - timestamp())", "1"),
    "truncates-now": ("date.truncate('month')", "2020-09-01"),
    "timestamp": ("timestamp()", "1600043200123"),
}

CASES = [
    pytest.param(*case, id=f"{topic}-{name}")
    for topic, table in {
        "text": PARSING_CASES,
        "maps": MAP_CASES,
        "truncation": TRUNCATION_CASES,
        "arithmetic": ARITHMETIC_CASES,
        "components": COMPONENT_CASES,
        "clocks": CLOCK_CASES,
    }.items()
    for name, case in table.items()
]


@pytest.mark.parametrize(("expression", "expected"), CASES)
def test_result_matches_neo4j(expression, expected):
    assert evaluate_to_text(expression) == expected
