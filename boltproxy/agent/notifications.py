"""The Bolt notifications that accompany an ordinary query's result."""

from collections.abc import Iterator

from boltproxy.agent.checks import check_against_schema
from boltproxy.agent.checks.cartesian_products import (
    collect_path_variables,
    find_connected_components,
)
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.errors import DiagnosticCode, Notification, TextPosition

_CODE_PREFIX = "Neo.ClientNotification.Statement."

# Neo4j has no code for the last two, so they use GQL's generic warning status.
_WARNINGS = {
    DiagnosticCode.UNKNOWN_LABEL: ("UnknownLabelWarning", "01N50", "Unknown label"),
    DiagnosticCode.UNKNOWN_RELATIONSHIP_TYPE: (
        "UnknownRelationshipTypeWarning",
        "01N51",
        "Unknown relationship type",
    ),
    DiagnosticCode.UNKNOWN_PROPERTY: ("UnknownPropertyKeyWarning", "01N52", "Unknown property key"),
    DiagnosticCode.WRONG_DIRECTION: (
        "WrongDirectionWarning",
        "01000",
        "Wrong relationship direction",
    ),
    DiagnosticCode.WRONG_ENDPOINT: ("WrongEndpointWarning", "01000", "Wrong relationship endpoint"),
}


def build_notifications(
    text: str, statement: ast.Statement, catalog: Catalog
) -> tuple[Notification, ...]:
    """Return the schema notifications for `statement`. This is a pure function."""
    return (
        *_generate_schema_warnings(text, statement, catalog),
        *_generate_cartesian_product_notices(text, statement),
    )


def _generate_schema_warnings(
    text: str, statement: ast.Statement, catalog: Catalog
) -> Iterator[Notification]:
    for diagnostic in check_against_schema(text, statement, catalog, {}):
        if diagnostic.code in _WARNINGS and diagnostic.span:
            name, gql_status, title = _WARNINGS[diagnostic.code]
            yield Notification(
                _CODE_PREFIX + name,
                gql_status,
                title,
                diagnostic.message,
                classification="UNRECOGNIZED",
                position=TextPosition.from_offset(text, diagnostic.span.start),
            )


def _generate_cartesian_product_notices(
    text: str, statement: ast.Statement
) -> Iterator[Notification]:
    for clause in ast.walk_tree(statement):
        if isinstance(clause, ast.Match) and len(clause.patterns) > 1:
            for component in find_connected_components(
                map(collect_path_variables, clause.patterns)
            )[1:]:
                yield Notification(
                    _CODE_PREFIX + "CartesianProduct",
                    "03N90",
                    "Cartesian product",
                    f"The pattern with ({', '.join(sorted(component))}) is not connected to the "
                    "other patterns of this MATCH, so the result is their cartesian product. If "
                    "that is unintended, join them with a relationship.",
                    "INFORMATION",
                    "PERFORMANCE",
                    TextPosition.from_offset(text, clause.span.start),
                )
