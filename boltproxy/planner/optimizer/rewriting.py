"""The interface of an optimizer rule, and the traversal that most rules share."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.required_properties import RequiredProperties
from boltproxy.planner.settings import PlannerSettings


class AnalyzedPlan:
    """The input of a rule: a plan, with analyses that all rules share until one rewrites it."""

    def __init__(self, root: ops.Branch, settings: PlannerSettings) -> None:
        self.root = root
        self.settings = settings
        self.nodes = list(ast.walk_tree(root))

    @cached_property
    def required(self) -> RequiredProperties:
        return RequiredProperties.from_nodes([self.root])


# Returns an equivalent, cheaper plan, or None if the rule does not apply.
type OptimizerRule = Callable[[AnalyzedPlan], ops.Branch | None]

# Takes a suffix of an operator sequence, the node that contains the sequence, and the plan. Returns
# the replacement of the suffix, or None.
type SuffixRewrite = Callable[
    [ops.OperatorSequence, ast.SyntaxNode, AnalyzedPlan], ops.OperatorSequence | None
]

_SEQUENCE_FIELDS: dict[type, str] = {
    ops.Branch: "operators",
    ops.Apply: "operators",
    ops.SubqueryExpression: "operators",
    ops.ShortestPaths: "search",
}


def suffix_rule(*first_types: type) -> Callable[[SuffixRewrite], OptimizerRule]:
    """Define a rule that rewrites each suffix whose first operator has one of `first_types`.

    Subqueries are rewritten before the sequence that contains them, and shorter suffixes first.
    """
    return lambda rewrite: partial(_rewrite_suffixes, frozenset(first_types), rewrite)


def _rewrite_suffixes(
    first_types: frozenset[type], rewrite: SuffixRewrite, plan: AnalyzedPlan
) -> ops.Branch | None:
    def rewrite_sequence(parent: ast.SyntaxNode) -> ast.SyntaxNode | None:
        field_name = _SEQUENCE_FIELDS[type(parent)]
        operators = original = getattr(parent, field_name)
        for index in reversed(range(len(operators))):
            if type(operators[index]) in first_types and (
                suffix := rewrite(operators[index:], parent, plan)
            ):
                operators = operators[:index] + suffix
        return None if operators is original else replace(parent, **{field_name: operators})

    def rewrite_subtree(node: ast.SyntaxNode) -> ast.SyntaxNode | None:
        if type(node) not in _SEQUENCE_FIELDS:
            return None
        rewritten = ast.rewrite_tree(
            node, lambda child: None if child is node else rewrite_subtree(child)
        )
        return rewrite_sequence(rewritten) or rewritten

    # A rewrite copies the whole plan, so first check that the rule applies.
    is_applicable = not first_types.isdisjoint(map(type, plan.nodes)) and any(
        rewrite_sequence(node) for node in plan.nodes if type(node) in _SEQUENCE_FIELDS
    )
    return ast.rewrite_tree(plan.root, rewrite_subtree) if is_applicable else None
