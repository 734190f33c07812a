"""Static checks of a query against the observed schema.

A check reports only if the catalog proves that part of the query cannot match, because a false
positive is worse than a false negative. `schema_references` tracks the variables and
`pattern_index` indexes the catalog; the checks are built on both.
"""

from collections.abc import Mapping

from boltproxy.agent.checks.comparisons import check_comparison_types
from boltproxy.agent.checks.pattern_index import get_pattern_index
from boltproxy.agent.checks.properties import check_property_keys
from boltproxy.agent.checks.relationship_direction import check_relationship_directions
from boltproxy.agent.checks.schema_references import collect_schema_references
from boltproxy.agent.checks.unknown_labels import check_labels_and_types
from boltproxy.agent.diagnostics import Diagnostic
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.values import Value


def check_against_schema(
    text: str, statement: ast.Statement, catalog: Catalog, parameters: Mapping[str, Value]
) -> list[Diagnostic]:
    """Return the schema diagnostics for `statement`.

    They are ordered names, directions, properties, types, because each can cause the next.
    """
    query = statement.body
    if not isinstance(query, ast.Query):
        return []
    pattern_index = get_pattern_index(catalog)
    references = collect_schema_references(query, pattern_index)
    check_results = (
        check_labels_and_types(references, pattern_index),
        check_relationship_directions(text, references, pattern_index),
        check_property_keys(text, query, references, pattern_index),
        check_comparison_types(text, references, pattern_index, parameters),
    )
    return [
        diagnostic
        for diagnostics in check_results
        for diagnostic in sorted(diagnostics, key=lambda diagnostic: diagnostic.span or ())
    ]
