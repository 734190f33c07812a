from math import inf, nan

import pytest

from boltproxy.cypher.functions import bind_function, get_overloads, list_functions
from boltproxy.errors import CypherTypeError
from boltproxy.status import Status
from boltproxy.values import Date, Node, Path, Relationship
from boltproxy.values.arithmetic import MAX_INTEGER
from tests.support.values import assert_result, parametrize_cases

NODE = Node(1, ("A",), {"a": 1})
SELF_LOOP = Relationship(2, "R", 1, 1, {})

CALLS = {
    "name-in-any-case": ("TOUPPER", ["ß"], "SS"),
    "null-in-null-out": ("substring", ["abc", None], None),
    "boolean-is-no-integer": ("left", ["abc", True], Status.TYPE_ERROR),
    "float-is-truncated": ("left", ["abc", 1.5], "a"),
    "bytes-are-a-list": ("head", [b"\xff"], -1),
    "code-points": ("substring", ["a😀cd", 1, 2], "😀c"),
    "none-from-the-right": ("right", ["abc", 0], ""),
    "length-exceeds-string": ("right", ["abc", 9], "abc"),
    "negative-length": ("right", ["abc", -1], Status.EXECUTION_FAILED),
    "no-break-space-stays": ("trim", ["\u2003a\xa0"], "a\xa0"),
    "trim-one-side": ("trim", ["LEADING", "x", "xxax"], "ax"),
    "trim-takes-one-character": ("trim", ["BOTH", "xy", "a"], Status.ARGUMENT_ERROR),
    "trim-a-set": ("btrim", ["xyayx", "xy"], "a"),
    "split-keeps-empty-pieces": ("split", [",a,,", ","], ["", "a", "", ""]),
    "split-into-characters": ("split", ["ab", ""], ["a", "b"]),
    "first-delimiter-wins": ("split", ["xabcd", ["a", "b", "abc"]], ["x", "", "cd"]),
    "null-delimiter": ("split", ["a", [",", None]], None),
    "normal-form": ("normalize", ["é", "NFD"], "e\u0301"),
    "ceiling-keeps-its-sign": ("ceil", [-0.5], -0.0),
    "floor-is-a-float": ("floor", [0], 0.0),
    "half-goes-up": ("round", [-1.5], -1.0),
    "just-under-half": ("round", [0.49999999999999994], 0.0),
    "half-goes-outward-with-places": ("round", [-1.25, 1], -1.3),
    "rounds-the-decimal-digits": ("round", [2.675, 2], 2.68),
    "more-places-than-digits": ("round", [1e300, 400], 1e300),
    "half-even": ("round", [2.5, 0, "HALF_EVEN"], 2.0),
    "unknown-mode": ("round", [1.0, 0, "up"], Status.ARGUMENT_ERROR),
    "negative-places": ("round", [1.0, -1], Status.ARGUMENT_ERROR),
    "sign-of-nan": ("sign", [nan], 0),
    "root-of-a-negative": ("sqrt", [-1], nan),
    "logarithm-of-zero": ("log", [0], -inf),
    "exponential-overflows": ("exp", [1000], inf),
    "cotangent-of-zero": ("cot", [0], inf),
    "range-includes-its-end": ("range", [3, -3, -3], [3, 0, -3]),
    "empty-range": ("range", [0, -1], []),
    "range-under-one-step-backwards": ("range", [0, -1, 2], [0]),
    "zero-step": ("range", [0, 1, 0], Status.ARGUMENT_ERROR),
    "null-bound": ("range", [0, None], Status.TYPE_ERROR),
    "range-exceeds-size-limit": ("range", [0, MAX_INTEGER], Status.TRANSACTION_OUT_OF_MEMORY),
    "last-of-empty-list": ("last", [[]], None),
    "tail-of-empty-list": ("tail", [[]], []),
    "integer-from-exponent": ("toInteger", ["-1.99e2"], -199),
    "integer-from-large-exponent": ("toInteger", ["0e999999999"], 0),
    "integer-takes-no-padding": ("toInteger", [" 1"], None),
    "integer-takes-no-underscore": ("toInteger", ["1_0"], None),
    "integer-text-too-large": ("toInteger", ["9223372036854775808"], Status.TYPE_ERROR),
    "too-large-or-null": ("toIntegerOrNull", ["1e30"], None),
    "integer-from-infinity": ("toInteger", [inf], MAX_INTEGER),
    "float-in-java-spelling": ("toFloat", [" 1f"], 1.0),
    "float-in-hexadecimal": ("toFloat", ["0x1p3"], 8.0),
    "float-in-python-spelling": ("toFloat", ["inf"], None),
    "float-from-boolean": ("toFloat", [True], Status.TYPE_ERROR),
    "booleans": ("toBooleanList", [[" TRUE ", "yes", 0, 1.0]], [True, None, False, None]),
    "strings": ("toStringList", [[True, Date(0), [1]]], ["true", "1970-01-01", None]),
    "string-from-list": ("toString", [[1]], Status.TYPE_ERROR),
    "null-if-equal": ("nullIf", [1, 1.0], None),
    "null-if-null": ("nullIf", [1, None], 1),
    "type-of-null": ("valueType", [None], "NULL"),
    "keys-of-a-node": ("keys", [NODE], ["a"]),
    "labels-of-deleted": ("labels", [Node(1, (), {}, deleted=True)], Status.ENTITY_NOT_FOUND),
    "type-of-deleted": ("type", [Relationship(1, "R", 1, 1, {}, deleted=True)], "R"),
    "path-relationships": ("relationships", [Path((NODE, NODE), (SELF_LOOP,))], [SELF_LOOP]),
    "length-of-a-list": ("length", [[1]], Status.TYPE_ERROR),
    "right-angle": ("vector.similarity.cosine", [[1, 0], [0, 2.5]], 0.5),
    "no-direction": ("vector.similarity.cosine", [[0, 0], [1, 1]], Status.ARGUMENT_ERROR),
    "single-precision": ("vector.similarity.euclidean", [[0, 0], [1, 1]], 0.3333333432674408),
    "long-vectors": ("vector.similarity.euclidean", [[0] * 63, [1] * 63], 1 / 64),
    "unequal-dimensions": ("vector.similarity.euclidean", [[1], [1, 2]], Status.ARGUMENT_ERROR),
    "null-coordinate": ("vector.similarity.euclidean", [[None], [1]], Status.ARGUMENT_ERROR),
}


@parametrize_cases(("name", "arguments", "expected"), CALLS)
def test_function_returns_expected_result(name, arguments, expected):
    assert_result(expected, bind_function(name, len(arguments)), *arguments)


def test_type_error_names_function_and_value():
    with pytest.raises(CypherTypeError, match=r"'size\(\)'.*STRING \| LIST<ANY>.*INTEGER 7"):
        bind_function("size", 1)(7)


def test_an_unknown_name_has_no_overloads():
    assert get_overloads("sizeOf") == ()


def test_every_function_has_description():
    assert [overload.name for overload in list_functions() if not overload.description] == []
