"""Cypher's functions. Importing a module of this package registers the ones it defines."""

from boltproxy.cypher.functions import (  # noqa: F401
    aggregates,
    conversions,
    entities,
    lists,
    numbers,
    scalar,
    spatial,
    strings,
    temporal,
    vectors,
)
from boltproxy.cypher.functions.registry import (
    FunctionOverload,
    bind_function,
    get_overloads,
    list_functions,
)

__all__ = ["FunctionOverload", "bind_function", "get_overloads", "list_functions"]
