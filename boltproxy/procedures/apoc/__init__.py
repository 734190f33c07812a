"""The most used APOC core functions and procedures.

Importing this package registers them. None of them reads a file or a URL.
"""

from boltproxy.procedures.apoc import (  # noqa: F401
    conversions,
    create,
    dates,
    dynamic_cypher,
    entities,
    expansion,
    lists,
    maps,
    merge,
    meta,
    meta_graph,
    periodic,
    refactor,
    schema,
    text,
    util,
)
