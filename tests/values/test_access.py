import sys

from boltproxy.status import Status
from boltproxy.values import Date, Node, Point, Relationship
from boltproxy.values.subscripts import get_element, get_properties, get_property, slice_list
from tests.support.values import assert_result, parametrize_cases

DELETED_NODE = Node(1, (), {"a": 1}, deleted=True)
DELETED_RELATIONSHIP = Relationship(1, "R", 1, 1, {"a": 1}, deleted=True)


@parametrize_cases(
    ("accessor", "arguments", "expected"),
    {
        "missing-key": (get_property, ({}, "a"), None),
        "property-of-null": (get_property, (None, "a"), None),
        "temporal-component": (get_property, (Date(0), "year"), 1970),
        "coordinate": (get_property, (Point(7203, (1.0, 2.0)), "y"), 2.0),
        "property-of-a-string": (get_property, ("a", "a"), Status.TYPE_ERROR),
        "property-of-deleted": (get_property, (DELETED_NODE, "a"), Status.ENTITY_NOT_FOUND),
        "deleted-node-is-empty": (get_properties, (DELETED_NODE,), {}),
        "deleted-relationship": (get_properties, (DELETED_RELATIONSHIP,), Status.ENTITY_NOT_FOUND),
        "from-the-end": (get_element, ([1, 2], -2), 1),
        "before-the-start": (get_element, ([1, 2], -3), None),
        "past-the-end": (get_element, ([1, 2], 2), None),
        "signed-byte": (get_element, (b"\xff", 0), -1),
        "dynamic-property": (get_element, (Node(1, (), {"a": 1}), "a"), 1),
        "boolean-index": (get_element, ([1, 2], True), Status.TYPE_ERROR),
        "integer-key": (get_element, ({}, 0), Status.TYPE_ERROR),
        "string-is-no-list": (get_element, ("ab", 0), Status.TYPE_ERROR),
        "open-slice": (slice_list, ([1, 2, 3], -2, sys.maxsize), [2, 3]),
        "null-bound": (slice_list, ([1], 0, None), None),
        "float-bound": (slice_list, ([1, 2, 3], 0, 1.7), [1]),
        "slice-of-a-lone-value": (slice_list, ("abc", 0, 1), ["abc"]),
    },
)
def test_property_subscript_and_slice_access(accessor, arguments, expected):
    assert_result(expected, accessor, *arguments)


def test_properties_are_a_snapshot():
    node = Node(1, (), {"a": 1})
    snapshot = get_properties(node)
    node.properties["a"] = 2
    assert snapshot == {"a": 1}
