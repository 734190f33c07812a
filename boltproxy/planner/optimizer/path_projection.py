"""Avoid fetching the entities of a path whose properties the query does not read."""

from dataclasses import replace

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import (
    PathConstructor,
)
from boltproxy.planner.logical.required_properties import EntityFetchLevel
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, suffix_rule


@suffix_rule(ops.Bind)
def project_path_ids(
    operators: ops.OperatorSequence, parent: ast.SyntaxNode, plan: AnalyzedPlan
) -> ops.OperatorSequence | None:
    """Fetch only the ids of a path that is only measured or counted."""
    match operators[0]:
        case ops.Bind(name, PathConstructor(ids_only=False) as path) as bind:
            if plan.required.get_requirements(name) <= {EntityFetchLevel.IDENTITY}:
                return replace(bind, value=replace(path, ids_only=True)), *operators[1:]
    return None
