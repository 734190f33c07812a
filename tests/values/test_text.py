from math import inf, nan

from hypothesis import given, settings
from hypothesis import strategies as st

from boltproxy.values.formatting import describe_value, format_float, format_literal
from tests.support.values import parametrize_cases


@parametrize_cases(
    ("number", "expected"),
    {
        "largest-plain": (9999999.0, "9999999.0"),
        "large": (1e7, "1.0E7"),
        "smallest-plain": (0.001, "0.001"),
        "small": (-0.00091, "-9.1E-4"),
        "least": (5e-324, "4.9E-324"),
        "negative-zero": (-0.0, "-0.0"),
        "infinite": (-inf, "-Infinity"),
        "nan": (nan, "NaN"),
    },
)
def test_float_format_matches_java(number, expected):
    assert format_float(number) == expected


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False))
def test_floats_round_trip(number):
    assert float(format_float(number)) == number


def test_literal_escapes_strings_and_keys():
    assert format_literal({"a`b": ["it's", None, True]}) == r"{`a``b`: ['it\'s', null, true]}"


def test_description_is_truncated():
    assert describe_value("a" * 1000) == f"STRING '{'a' * 99}..."
