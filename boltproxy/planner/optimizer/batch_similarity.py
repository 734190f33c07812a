"""Compute a matched entity's vector similarity in a separate operator, one batch at a time.

As a function, ``vector.similarity.cosine(n.embedding, $v)`` needs every embedding transferred and
converted to a Python list. The operator needs only ids and digests. The other required properties
of the entity are fetched later, after a filter or a LIMIT has reduced the rows.
"""

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.logical.internal_expressions import (
    DeferredResult,
    EmbeddingDigest,
    replace_variable,
)
from boltproxy.planner.logical.required_properties import (
    EntityFetchLevel,
    RequiredProperties,
    Requirement,
)
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan

_SIMILARITY_FUNCTIONS = ("vector.similarity.cosine", "vector.similarity.euclidean")
_HAS_OWN_VARIABLES = (ast.ListComprehension, ast.Quantified, ast.Reduce, ops.SubqueryExpression)


def batch_similarity_calls(plan: AnalyzedPlan) -> ops.Branch | None:
    """Move the similarity calls of a read-only `plan` into `Similarity` operators."""
    is_applicable = any(map(_is_similarity_call, plan.nodes)) and not ops.has_writes(plan.root)
    return _rewrite_branch(plan.root) if is_applicable else None


def _rewrite_branch(branch: ops.Branch) -> ops.Branch:
    operators: list[ops.LogicalOperator] = []
    matched: dict[str, bool] = {}  # variable name to whether it is a relationship
    for operator in branch.operators:
        match operator:
            case ops.ScanNodes(node):
                matched[node] = False
            case ops.ScanRelationships(relationship):
                matched[relationship] = True
            case ops.Expand(_, relationship, end):
                matched |= {relationship: True, end: False}
            case ops.Endpoints(_, left, right):
                matched |= {left: False, right: False}
            case ops.Union(names, branches):
                operator = ops.Union(
                    names, tuple(map(_rewrite_branch, branches)), rows=operator.rows
                )
            case ops.Bind() | ops.Filter() | ops.Sort():
                operator = _hoist_similarities(operator, matched, operators)
        operators.append(operator)
    branch = ops.Branch(tuple(operators), branch.results)
    for entity in matched:
        scorers = [
            candidate
            for candidate in branch.operators
            if type(candidate) is rule_operators.Similarity and candidate.entity.name == entity
        ]
        if scorers:
            branch = _defer_entity_fetch(branch, scorers[-1])
    return branch


def _hoist_similarities(
    operator: ops.LogicalOperator, matched: dict[str, bool], operators: list[ops.LogicalOperator]
) -> ops.LogicalOperator:
    """Append the scoring operators for `operator` to `operators`, and return it rewritten."""

    def replace_similarity(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
        if isinstance(part, _HAS_OWN_VARIABLES):
            return part
        if not isinstance(part, ast.FunctionCall) or not _is_similarity_call(part):
            return None
        for name in reversed(matched):  # of two entities, the later one varies per row
            for argument_index, (stored, other) in enumerate(
                (part.arguments, part.arguments[::-1])
            ):
                match stored:
                    case ast.Property(ast.Variable(subject), key) if subject == name and _can_hoist(
                        other
                    ):
                        return add_scorer(
                            part.name.text.lower(), name, key.text, other, argument_index
                        )
        return None

    def add_scorer(
        function: str, name: str, key: str, other: ast.Expression, argument_index: int
    ) -> DeferredResult:
        entity, rows = ast.Variable(name), operators[-1].rows
        digest, score = (f"{name}@{suffix}{len(operators)}" for suffix in ("digest", "score"))
        operands = entity, matched[name], key, ast.Variable(digest), other
        operators.append(ops.Bind(digest, EmbeddingDigest(entity, key), rows=rows))
        operators.append(
            rule_operators.Similarity(
                score, function, *operands, is_swapped=bool(argument_index), rows=rows
            )
        )
        return DeferredResult(ast.Variable(score))

    return ast.rewrite_tree(operator, replace_similarity)


def _defer_entity_fetch(branch: ops.Branch, scorer: rule_operators.Similarity) -> ops.Branch:
    """Fetch the entity as a copy: after a LIMIT, or else before the first read of its vector."""
    entity, operators = scorer.entity, branch.operators

    def get_requirements(*parts: ast.SyntaxNode) -> set[Requirement]:
        return RequiredProperties.from_nodes(parts).get_requirements(entity.name) - {
            EntityFetchLevel.IDENTITY
        }

    expensive_parts = {EntityFetchLevel.FULL, EntityFetchLevel.LABELS, scorer.key}
    later_indexes = range(operators.index(scorer) + 1, len(operators))
    index = next(
        (
            index
            for index in later_indexes
            if get_requirements(operators[index]) & expensive_parts
            or _has_limit(operators[index - 1])
        ),
        len(operators),
    )
    remaining = get_requirements(*operators[index:], *branch.results)
    if not (remaining if _has_limit(operators[index - 1]) else remaining & expensive_parts):
        return branch
    copy = ast.Variable(f"{entity.name}@whole")
    fetch = rule_operators.FetchEntities(
        copy.name, entity, scorer.is_relationship, rows=operators[index - 1].rows
    )
    rest = replace_variable(ops.Branch(operators[index:], branch.results), entity, copy)
    return ops.Branch((*operators[:index], fetch, *rest.operators), rest.results)


def _has_limit(operator: ops.LogicalOperator) -> bool:
    return type(operator) is ops.Slice and operator.limit is not None


def _is_similarity_call(part: ast.SyntaxNode) -> bool:
    return type(part) is ast.FunctionCall and part.name.text.lower() in _SIMILARITY_FUNCTIONS


def _can_hoist(expression: ast.Expression) -> bool:
    """Return whether `expression` is safe to evaluate early, on rows that would not reach it."""
    hoistable_types = (
        ast.Variable,
        ast.Parameter,
        ast.Property,
        ast.Name,
        ast.ListLiteral,
        ast.Literal,
    )
    return all(isinstance(part, hoistable_types) for part in ast.walk_tree(expression))
