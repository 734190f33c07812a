"""Count the nodes of a label, or the relationships of a type, without reading them."""

from boltproxy.catalog.statistics import LabelSet
from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.internal_expressions import AsEntity
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, suffix_rule


@suffix_rule(ops.ScanNodes, ops.ScanRelationships)
def count_from_catalog(
    operators: ops.OperatorSequence, parent: ast.SyntaxNode, plan: AnalyzedPlan
) -> ops.OperatorSequence | None:
    """Answer ``MATCH (:A)-[:R]->(:B) RETURN count(*)`` and similar counts from the catalog."""
    labels: dict[str, LabelSet] = {}
    hop: tuple[str, str, ast.Direction] | None = None
    relationship: str | None = None
    types: tuple[str, ...] = ()
    for index, operator in enumerate(operators):
        match operator:
            case ops.ScanNodes(node, _, None) if index == 0:
                labels[node] = frozenset()
            case ops.ScanRelationships(relationship, types, None) if index == 0:
                pass
            case ops.Endpoints(AsEntity(_, ast.Variable(name)), left, right, direction) if (
                name == relationship and hop is None
            ):
                hop = left, right, direction
                labels |= dict.fromkeys((left, right), frozenset())
            case ops.Expand(AsEntity(_, ast.Variable(left)), name, right, types, direction) if (
                left in labels and relationship is None
            ):
                hop, relationship = (left, right, direction), name
                labels[right] = frozenset()
            case ops.Filter(ast.HasLabels(ast.Variable(node), ast.Label(label))) if node in labels:
                labels[node] |= {label}
            case ops.Aggregate((), aggregations):
                break
            case _:
                return None
    else:
        return None
    unique_name = relationship or next(iter(labels))
    if not all(
        ops.is_row_count(aggregation, {*labels, unique_name}, unique_name)
        for aggregation in aggregations
    ):
        return None
    names = tuple(aggregation.name for aggregation in aggregations)
    distinct = any(aggregation.distinct for aggregation in aggregations)
    match hop:
        case None:
            count = rule_operators.CountFromCatalog(names, labels[unique_name], distinct=distinct)
        case (source, target, ast.Direction.RIGHT) | (target, source, ast.Direction.LEFT):
            count = rule_operators.CountFromCatalog(
                names, labels[source], types, labels[target], distinct
            )
        case _:
            return None
    return rule_operators.Choose(count, (), operators[: index + 1]), *operators[index + 1 :]
