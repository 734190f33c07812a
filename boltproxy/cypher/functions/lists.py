"""List functions, some of which also accept strings and maps."""

from collections.abc import Sized
from functools import partial

from boltproxy.cypher.functions.registry import function
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.values import Value
from boltproxy.values.size_limits import MAX_LIST_LENGTH, check_list_length
from boltproxy.values.types import ANY, BOOLEAN, INTEGER, LIST, MAP, STRING, build_list_type

_BOUNDS = [Field("start", INTEGER), Field("end", INTEGER)]

register_list_function = partial(function, category="List")


@function("size", [Field("input", STRING | LIST)], INTEGER)
def get_size(value: Sized) -> int:
    """The number of elements in a list, or of code points in a string."""
    return len(value)


@function("isEmpty", [Field("input", STRING | MAP | LIST)], BOOLEAN, category="Predicate")
def is_empty(value: Sized) -> bool:
    """Whether a string, map or list is empty."""
    return not value


@function("head", [Field("list", LIST)], ANY)
def get_head(items: list[Value]) -> Value:
    """The list's first element, or null if it has none."""
    return items[0] if items else None


@function("last", [Field("list", LIST)], ANY)
def get_last_element(items: list[Value]) -> Value:
    """The list's last element, or null if it has none."""
    return items[-1] if items else None


@register_list_function("tail", [Field("input", LIST)], LIST)
def get_tail(items: list[Value]) -> list[Value]:
    """The list without its first element."""
    return items[1:]


@function("reverse", [Field("input", STRING | LIST)], STRING | LIST, category="String")
def reverse_sequence(value: str | list[Value]) -> str | list[Value]:
    """A string or list in reverse order."""
    return value[::-1]


@register_list_function(
    "range", [*_BOUNDS, Field("step", INTEGER)], build_list_type(INTEGER), null_in_null_out=False
)
@register_list_function("range", _BOUNDS, build_list_type(INTEGER), null_in_null_out=False)
def build_range_list(start: int | None, end: int | None, step: int | None = 1) -> list[int]:
    """The integers from start to end inclusive, in increments of step."""
    integers = build_lazy_range(start, end, step)
    check_list_length(len(integers[: MAX_LIST_LENGTH + 1]))
    return list(integers)


def build_lazy_range(start: int | None, end: int | None, step: int | None = 1) -> range:
    if step == 0:
        raise CypherArgumentError(
            "The step of range() cannot be zero: pass a positive or negative `step`"
        )
    if start is None or end is None or step is None:
        raise CypherTypeError(
            f"range() requires INTEGER arguments, not null: got start={start}, end={end}, "
            f"step={step}"
        )
    # The division truncates, so in Neo4j `range(0, -1, 2)` contains its start.
    step_count = abs(end - start) // abs(step)
    length = 1 + (step_count if (end < start) == (step < 0) else -step_count)
    return range(start, start + length * step, step)
