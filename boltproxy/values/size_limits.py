"""Limits on the size of lists and strings that an operation creates.

Python allocates each in one uninterruptible step, so the size is checked in advance.
"""

from collections.abc import Collection

from boltproxy.errors import StatusError
from boltproxy.status import Status
from boltproxy.values import Value

MAX_LIST_LENGTH = 20_000_000  # a new integer element takes about 40 bytes
MAX_STRING_LENGTH = 250_000_000

_LARGE_ELEMENT_COUNT = 50_000
_CONTAINER_TYPES = frozenset((list, dict))


def check_list_length(length: int) -> None:
    if length > MAX_LIST_LENGTH:
        raise _build_size_limit_error(
            f"A list would have more than {MAX_LIST_LENGTH:,} elements (at least {length:,})"
        )


def check_string_length(length: int) -> None:
    if length > MAX_STRING_LENGTH:
        raise _build_size_limit_error(
            f"A string would have more than {MAX_STRING_LENGTH:,} characters (at least {length:,})"
        )


def is_expensive_to_traverse(values: Collection[Value]) -> bool:
    """Return whether `values` has more than `_LARGE_ELEMENT_COUNT` elements at all depths.

    A value that uses little memory can qualify by referencing the same list many times.
    """
    stack: list[Collection[Value]] = [values]
    element_count = 0
    while stack:
        items = stack.pop()
        element_count += len(items)
        if element_count > _LARGE_ELEMENT_COUNT:
            return True
        if not _CONTAINER_TYPES.isdisjoint(map(type, items)):
            containers = (item for item in items if type(item) in _CONTAINER_TYPES)
            stack += (item.values() if type(item) is dict else item for item in containers)
    return False


def _build_size_limit_error(description: str) -> StatusError:
    return StatusError(
        f"{description}, which is the size limit for one value. Process the data in batches.",
        status=Status.TRANSACTION_OUT_OF_MEMORY,
    )
