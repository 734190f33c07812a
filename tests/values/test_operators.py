from math import inf, nan

from boltproxy.status import Status
from boltproxy.values import Date, Duration
from boltproxy.values.arithmetic import MAX_INTEGER, MIN_INTEGER
from boltproxy.values.operators import BINARY_OPERATORS, UNARY_OPERATORS
from tests.support.values import assert_result, parametrize_cases


@parametrize_cases(
    ("left", "operator", "right", "expected"),
    {
        "sum-overflows": (MAX_INTEGER, "+", 1, Status.ARITHMETIC_ERROR),
        "difference-overflows": (MIN_INTEGER, "-", 1, Status.ARITHMETIC_ERROR),
        "product-overflows": (2**32, "*", 2**31, Status.ARITHMETIC_ERROR),
        "quotient-wraps": (MIN_INTEGER, "/", -1, MIN_INTEGER),
        "quotient-truncates": (-7, "/", 2, -3),
        "remainder-follows-dividend": (-7, "%", 2, -1),
        "float-remainder": (-7.5, "%", 2, -1.5),
        "integer-zero-divides-nothing": (1.0, "/", 0, Status.ARITHMETIC_ERROR),
        "integer-remainder-by-zero": (1, "%", 0, Status.ARITHMETIC_ERROR),
        "float-remainder-by-zero": (1.0, "%", 0, nan),
        "float-zero-has-a-sign": (1, "/", -0.0, -inf),
        "zero-over-zero": (0, "/", 0.0, nan),
        "power-is-a-float": (2, "^", 3, 8.0),
        "root-of-a-negative": (-8, "^", 0.5, nan),
        "power-overflows": (-10, "^", 401, -inf),
        "zero-to-a-negative": (0, "^", -1, inf),
        "one-to-infinity": (1, "^", inf, nan),
        "boolean-is-no-number": (True, "+", 1, Status.TYPE_ERROR),
        "string-is-not-repeated": ("a", "*", 2, Status.TYPE_ERROR),
        "string-and-float": ("a", "+", 1e7, "a1.0E7"),
        "boolean-and-string": (True, "+", "a", "truea"),
        "string-and-map": ("a", "+", {}, Status.TYPE_ERROR),
        "append": ([1], "+", "a", [1, "a"]),
        "prepend": ("a", "+", [1], ["a", 1]),
        "list-and-null": ([1], "+", None, None),
        "date-and-duration": (Date(0), "+", Duration(0, 1, 0, 0), Date(1)),
        "two-dates": (Date(0), "+", Date(0), Status.TYPE_ERROR),
        "concatenate-lists": ([1], "||", [2], [1, 2]),
        "concatenate-null": ("a", "||", None, None),
        "concatenate-converts-nothing": ("a", "||", 1, Status.TYPE_ERROR),
        "greater": (2, ">", 1, True),
        "at-least-nan": (1, ">=", nan, False),
        "differs-from-null": (1, "<>", None, None),
        "in-null": (1, "IN", None, None),
        "in-a-lone-value": (1, "IN", 1, True),
        "starts-with": ("ab", "STARTS WITH", "a", True),
        "ends-with": ("ab", "ENDS WITH", "a", False),
        "contains-a-number": ("1", "CONTAINS", 1, None),
        "number-matches-nothing": (1, "=~", "1", None),
        "number-is-no-pattern": ("1", "=~", 1, Status.TYPE_ERROR),
    },
)
def test_evaluates_binary_operator(left, operator, right, expected):
    assert_result(expected, BINARY_OPERATORS[operator], left, right)


@parametrize_cases(
    ("operator", "operand", "expected"),
    {
        "not-null": ("NOT", None, None),
        "empty-list-is-false": ("NOT", [], True),
        "any-other-list-is-true": ("NOT", [False], False),
        "number-is-no-predicate": ("NOT", 0, Status.TYPE_ERROR),
        "negation-overflows": ("-", MIN_INTEGER, Status.ARITHMETIC_ERROR),
        "negation-subtracts-from-zero": ("-", 0.0, 0.0),
        "plus-changes-nothing": ("+", -1, -1),
    },
)
def test_evaluates_unary_operator(operator, operand, expected):
    assert_result(expected, UNARY_OPERATORS[operator], operand)
