"""The runner must distinguish all values that the TCK distinguishes."""

import pytest

from tests.tck import notation, temporal


def to_canonical(text, **options):
    return notation.format_canonical(notation.parse_value(text), **options)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1", "1.0"),
        ("1", "true"),
        ("null", "'null'"),
        ("[1, 2]", "[2, 1]"),
        ("{a: null}", "{}"),
        ("(:A {k: 1})", "(:A)"),
        ("<()-[:R]->()>", "<()<-[:R]-()>"),
    ],
)
def test_distinguishes_different_values(first, second):
    assert to_canonical(first) != to_canonical(second)


def test_ignores_label_and_key_order_and_optionally_list_order():
    assert to_canonical("(:A:B {a: NaN, b: 2})") == to_canonical("(:B:A {b: 2, a: NaN})")
    assert to_canonical("[[1, 2]]", ordered_lists=False) == to_canonical(
        "[[2, 1]]", ordered_lists=False
    )


def test_temporal_formatting_is_lossless():
    assert temporal.format_date(365_241_780_471) == "+999999999-12-31"
    assert temporal.format_time(1, -3601) == "00:00:00.000000001-01:00:01"
    assert temporal.format_duration(-13, 1, -2, 1) == "P-1Y-1M1DT-1.999999999S"


def test_named_zone_datetime_must_match_instant_and_zone():
    expected = "'1970-01-01T01:00:00.500+01:00[Europe/Paris]'"

    def format_actual(seconds, zone):
        return temporal.normalize_zoned_datetimes(
            repr(temporal.format_datetime(seconds, 500_000_000, zone)), expected
        )

    assert format_actual(0, "Europe/Paris") == expected
    assert format_actual(3600, "Europe/Paris") != expected
    assert format_actual(0, "Europe/Rome") != expected
