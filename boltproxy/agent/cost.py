"""The result of `og.estimate`: planner estimates and advice based on the query's
patterns.
"""

from collections.abc import Iterator, Mapping

from boltproxy.agent.checks import check_against_schema
from boltproxy.agent.checks.cartesian_products import find_disconnected_patterns
from boltproxy.agent.checks.pattern_index import get_pattern_index
from boltproxy.agent.checks.schema_references import collect_schema_references
from boltproxy.agent.compile_result import CompileFailure, compile_query
from boltproxy.agent.edits import get_source_text
from boltproxy.agent.repair import repair_query
from boltproxy.catalog.statistics import Catalog, EntityKind
from boltproxy.cypher import ast
from boltproxy.executor.procedure import CostEstimate, ProcedureContext
from boltproxy.values import Value
from boltproxy.values.formatting import quote_name

_LARGE_ROW_COUNT = 10_000


async def estimate_query_cost(
    context: ProcedureContext, text: str, parameters: Mapping[str, Value]
) -> dict[str, Value]:
    compiled = compile_query(text, context.procedures)
    if isinstance(compiled, CompileFailure):
        diagnostic, _ = repair_query(compiled, context.procedures)
        return {"advice": [diagnostic.message], "would_run": False}

    catalog = await context.get_catalog()
    plan_estimate = await context.estimate_cost(text, parameters)
    diagnostics = check_against_schema(text, compiled.statement, catalog, parameters)
    advice = [*plan_estimate.limit_violations, *(diagnostic.message for diagnostic in diagnostics)]
    if isinstance(query := compiled.statement.body, ast.Query):
        advice += *_generate_pattern_advice(text, query), *_generate_index_advice(query, catalog)
    if plan_estimate.rows > _LARGE_ROW_COUNT and not compiled.writes:
        advice.append(
            f"About {plan_estimate.rows:,.0f} rows would be returned. Aggregate, or add a LIMIT."
        )
    return {
        "estimated_rows": float(plan_estimate.rows),
        "estimated_cost": float(plan_estimate.cost),
        "sql": format_sql(plan_estimate),
        "advice": list(dict.fromkeys(advice)),
        "would_run": not plan_estimate.limit_violations,
    }


def format_sql(plan_estimate: CostEstimate) -> str | None:
    return ";\n".join(plan_estimate.sql) or None


def _generate_pattern_advice(text: str, query: ast.Query) -> Iterator[str]:
    for node in ast.walk_tree(query):
        match node:
            case ast.SingleQuery():
                for path in find_disconnected_patterns(node):
                    yield (
                        f"{get_source_text(text, path)} is not connected to the preceding "
                        "patterns, which produces a cartesian product. Join them with a "
                        "relationship or an equality predicate."
                    )
            case ast.PathPattern(selector=None):
                for element in node.elements:
                    if _is_unbounded(element):
                        yield (
                            f"{get_source_text(text, element)} has no upper bound. Add one, as in "
                            "*1..4."
                        )


def _is_unbounded(element: ast.PathPart) -> bool:
    if isinstance(element, ast.NodePattern):
        return False
    length = element.length if isinstance(element, ast.RelationshipPattern) else None
    bounds = length or element.quantifier
    return bounds is not None and bounds.upper is None


def _generate_index_advice(query: ast.Query, catalog: Catalog) -> Iterator[str]:
    indexed = {(label, index.keys[:1]) for index in catalog.indexes for label in index.labels}
    for comparison in collect_schema_references(query, get_pattern_index(catalog)).comparisons:
        element, key = comparison.reference.element, comparison.reference.key.text
        if comparison.operator != "=" or element.kind is not EntityKind.NODE:
            continue
        if any((label, (key,)) in indexed for label in element.names):
            continue
        if not element.names or not element.names <= catalog.labels.keys():
            continue
        label = min(element.names, key=catalog.labels.__getitem__)
        if catalog.labels[label] > _LARGE_ROW_COUNT and key in catalog.properties_by_label.get(
            label, ()
        ):
            yield (
                f"Looking up a {label} by `{key}` scans all {catalog.labels[label]:,} nodes. Add "
                f"an index: CREATE INDEX FOR (n:{quote_name(label)}) ON (n.{quote_name(key)})"
            )
