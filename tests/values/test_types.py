from boltproxy.values import Node
from boltproxy.values.types import (
    ANY,
    FLOAT,
    INTEGER,
    LIST,
    MAP,
    NOTHING,
    NULL,
    PROPERTY_VALUE,
    STRING,
    build_list_type,
    infer_value_type,
    is_instance_of,
    normalize_type,
)
from tests.support.values import parametrize_cases


@parametrize_cases(
    ("cypher_type", "expected"),
    {
        "members-in-order": (FLOAT | STRING | INTEGER, "STRING | INTEGER | FLOAT"),
        "null-spreads": (INTEGER.as_not_null() | FLOAT, "INTEGER | FLOAT"),
        "null-is-absorbed": (INTEGER.as_not_null() | NULL, "INTEGER"),
        "not-null-spreads": ((INTEGER | FLOAT).as_not_null(), "INTEGER NOT NULL | FLOAT NOT NULL"),
        "any-absorbs-all": (INTEGER | ANY, "ANY"),
        "wider-list-absorbs": (build_list_type(INTEGER) | LIST, "LIST<ANY>"),
        "null-not-null": (NULL.as_not_null(), "NOTHING"),
    },
)
def test_normalizes_type(cypher_type, expected):
    assert str(normalize_type(cypher_type)) == expected


@parametrize_cases(
    ("value", "expected"),
    {
        "null": (None, "NULL"),
        "boolean": (True, "BOOLEAN NOT NULL"),
        "empty-list": ([], "LIST<NOTHING> NOT NULL"),
        "mixed-list": ([1, None, "a"], "LIST<STRING | INTEGER> NOT NULL"),
        "nested-lists": ([[], [None]], "LIST<LIST<NULL> NOT NULL> NOT NULL"),
    },
)
def test_infer_value_type(value, expected):
    assert str(infer_value_type(value)) == expected


@parametrize_cases(
    ("value", "expected_type", "expected"),
    {
        "null-is-in-nullable-types": (None, INTEGER, True),
        "null-is-kept-out": (None, ANY.as_not_null(), False),
        "integer-is-no-float": (1, FLOAT, False),
        "node-is-no-map": (Node(1, (), {}), MAP, False),
        "empty-list-of-nothing": ([], build_list_type(NOTHING), True),
        "list-of-a-union": ([1, "a"], build_list_type(INTEGER | STRING), True),
        "union-of-lists": ([1, "a"], build_list_type(INTEGER) | build_list_type(STRING), False),
        "mixed-numbers-are-storable": ([1, 1.0], PROPERTY_VALUE, True),
        "null-element-is-not": ([1, None], PROPERTY_VALUE, False),
        "nested-list-is-not": ([[1]], PROPERTY_VALUE, False),
    },
)
def test_is_instance_of(value, expected_type, expected):
    assert is_instance_of(value, expected_type) is expected
