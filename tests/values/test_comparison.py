from math import inf, nan

from hypothesis import given, settings
from hypothesis import strategies as st

from boltproxy.values import (
    Date,
    DateTime,
    Duration,
    LocalDateTime,
    LocalTime,
    Node,
    Path,
    Point,
    Relationship,
    Time,
)
from boltproxy.values.comparison import (
    get_group_key,
    get_sort_key,
    is_equal,
    is_in,
    is_less,
    is_less_or_equal,
)
from tests.support.values import parametrize_cases

NODE = Node(1, (), {})
RELATIONSHIP = Relationship(1, "R", 1, 1, {})
DAY = Duration(0, 1, 0, 0)

ASCENDING = [
    *({}, {"a": 2}, {"a": None}, {"b": 1}, {"a": 1, "b": 1}, {"a": 2, "b": 0}, {"a": 1, "c": 0}),
    *(NODE, Node(2, (), {}), RELATIONSHIP),
    *([], ["a"], b"\xff", [1], [1, 2], [1, None], [None]),
    *(Path((NODE,), ()), Path((NODE, NODE), (RELATIONSHIP,))),
    *(Point(4326, (5.0, 5.0)), Point(7203, (1.0, 2.0)), Point(7203, (2.0, 1.0))),
    *(DateTime(0, 0, 0), LocalDateTime(0, 0), Date(0), Time(0, 0), LocalTime(0), DAY),
    *("", "a", "\uffff", "😀", False, True),
    *(-inf, -1, -5e-324, -0.0, 0, 2.0**53, 2**53 + 1, inf, nan, None),
]

value_strategy = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 0.5, "", "a", NODE, RELATIONSHIP, Date(0)]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@parametrize_cases(
    ("left", "right", "expected"),
    {
        "null-is-unknown": (None, None, (None, None, None)),
        "integer-and-float": (1, 1.0, (True, False, True)),
        "large-integers-stay-exact": (2.0**53, 2**53 + 1, (False, True, True)),
        "boolean-is-no-number": (True, 1, (False, None, None)),
        "booleans-have-order": (False, True, (False, True, True)),
        "negative-zero": (-0.0, 0, (True, True, True)),
        "nan-fails-every-test": (nan, nan, (False, False, False)),
        "nan-and-string": (nan, "a", (False, None, None)),
        "nan-in-a-list": ([nan], [nan], (False, None, None)),
        "null-element": ([1, None], [1, 2], (None, None, None)),
        "difference-before-null": ([1, None], [2, 2], (False, True, True)),
        "difference-after-null": ([None, 1], [2, 2], (False, None, None)),
        "prefix-is-less": ([1], [1, None], (False, True, True)),
        "bytes-are-signed": (b"\xff", [-1], (True, False, True)),
        "maps-by-value": ({"a": 1}, {"a": 2}, (False, True, True)),
        "maps-by-key-first": ({"a": None}, {"b": 1}, (False, True, True)),
        "null-entry": ({"a": None}, {"a": None}, (None, None, None)),
        "entity-is-its-id": (NODE, Node(1, ("A",), {}), (True, False, True)),
        "node-and-relationship": (NODE, RELATIONSHIP, (False, None, None)),
        "dates": (Date(0), Date(1), (False, True, True)),
        "unlike-temporals": (Date(0), LocalDateTime(0, 0), (False, None, None)),
        "equal-durations": (DAY, DAY, (True, None, True)),
        "day-is-not-24-hours": (DAY, Duration(0, 0, 86400, 0), (False, None, None)),
        "points": (Point(7203, (1.0, 2.0)), Point(7203, (2.0, 3.0)), (False, None, None)),
    },
)
def test_equal_less_and_less_or_equal(left, right, expected):
    assert (is_equal(left, right), is_less(left, right), is_less_or_equal(left, right)) == expected


@parametrize_cases(
    ("value", "items", "expected"),
    {
        "found-despite-null": ("a", [None, "a"], True),
        "string-missed-with-null": ("a", [None, "b"], None),
        "number-missed-with-null": (1, [None, 2], None),
        "true-is-not-one": (1, [True], False),
        "null-in-nothing": (None, [], False),
        "nested-null": ([1], [[None]], None),
        "nan-is-never-found": (nan, [nan], False),
    },
)
def test_in_tests_list_membership(value, items, expected):
    assert is_in(value, items) is expected


def test_sort_keys_define_total_order():
    descending = ASCENDING[::-1]
    assert repr(sorted(descending, key=get_sort_key)) == repr(ASCENDING)


def test_distinct_sort_keys_imply_distinct_group_keys_except_zeros():
    assert len(set(map(get_group_key, ASCENDING))) == len(ASCENDING) - 1


def test_all_nans_share_group_key():
    assert len(set(map(get_group_key, [nan, inf - inf, [nan], [inf - inf]]))) == 2


@settings(derandomize=True, deadline=None)
@given(value_strategy, value_strategy)
def test_the_four_comparisons_agree(left, right):
    is_equivalent = get_group_key(left) == get_group_key(right)
    assert is_equivalent == (get_sort_key(left) == get_sort_key(right))
    assert is_equal(left, right) in (is_equivalent, None)
    assert is_less(left, right) in (get_sort_key(left) < get_sort_key(right), None)
