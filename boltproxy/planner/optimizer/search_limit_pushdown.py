"""Push a LIMIT into a search procedure, which returns its hits in descending score order."""

from dataclasses import replace
from itertools import filterfalse, takewhile

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.optimizer.rewriting import AnalyzedPlan, suffix_rule


@suffix_rule(ops.CallProcedure)
def push_down_search_limit(
    operators: ops.OperatorSequence, parent: ast.SyntaxNode, plan: AnalyzedPlan
) -> ops.OperatorSequence | None:
    """Remove a search's redundant sort by score, and limit the search unless a filter follows."""
    call, *rest = operators
    assert isinstance(call, ops.CallProcedure)
    if (
        not call.ranked_by
        or not isinstance(parent, ops.Branch | ops.Apply | ops.SubqueryExpression)
        or next(filterfalse(_is_filter_or_bind, parent.operators)) is not call
    ):
        return None  # several searches, one per input row, have no common order
    by_score = [
        (ast.SortItem(ast.Variable(name), descending=True),)
        for column, name in call.yields
        if column == call.ranked_by
    ]
    head = list(
        takewhile(
            lambda operator: (
                _is_filter_or_bind(operator)
                or (type(operator) is ops.Sort and operator.keys in by_score)
            ),
            rest,
        )
    )
    tail = rest[len(head) :]
    match tail:
        case [ops.Sort(keys, limit_terms) as sort, *_] if keys[:1] in by_score:
            tail[0] = replace(sort, is_presorted=True)
        case [ops.Slice(skip, ast.Expression() as limit), *_]:
            limit_terms = (skip, limit) if skip else (limit,)
        case _:
            limit_terms = ()
    if ops.Filter not in map(type, head):
        call = replace(call, limit_terms=limit_terms)
    rewritten = call, *filter(_is_filter_or_bind, head), *tail
    return None if rewritten == operators else rewritten


def _is_filter_or_bind(operator: ops.LogicalOperator) -> bool:
    return isinstance(operator, ops.Filter | ops.Bind)
