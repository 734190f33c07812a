"""Scalar functions that are not specific to a type, including those the evaluator implements."""

import uuid

from boltproxy.cypher.functions.registry import FunctionOverload, function, register_overload
from boltproxy.cypher.signatures import Field
from boltproxy.values import Value
from boltproxy.values.comparison import is_equal
from boltproxy.values.types import ANY, BOOLEAN, INTEGER, STRING, infer_value_type

_INPUT = (Field("input", ANY),)

register_overload(
    FunctionOverload(
        "coalesce",
        _INPUT,
        ANY,
        None,
        "The first argument that is not null.",
        variadic=True,
        null_in_null_out=False,
    )
)
register_overload(
    FunctionOverload("exists", _INPUT, BOOLEAN, None, "Whether a pattern has a match.", "Predicate")
)
register_overload(FunctionOverload("file", (), STRING, None, "The file that LOAD CSV is reading."))
register_overload(
    FunctionOverload("linenumber", (), INTEGER, None, "The line number that LOAD CSV is reading.")
)


@function("nullIf", [Field("v1", ANY), Field("v2", ANY)], ANY, null_in_null_out=False)
def evaluate_null_if(value: Value, other: Value) -> Value:
    """Null if the two values are equal, and otherwise the first."""
    return None if is_equal(value, other) else value


@function("valueType", _INPUT, STRING, null_in_null_out=False)
def get_value_type(value: Value) -> str:
    """The name of the most specific type of the value."""
    return str(infer_value_type(value))


@function("randomUUID", [], STRING, volatile=True)
def generate_uuid() -> str:
    """A new random UUID, of version 4."""
    return str(uuid.uuid4())
