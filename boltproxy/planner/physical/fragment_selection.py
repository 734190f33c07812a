"""Select the longest operator prefix that one SQL statement can execute.

An untranslatable filter or binding need not end the prefix. It becomes a residual operator that
runs after the statement, provided that reordering it does not change the result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import is_volatile
from boltproxy.planner.logical.joins import EquiJoin, find_leading_join
from boltproxy.planner.logical.plan import LogicalPlan
from boltproxy.planner.physical.operators import SqlFragment
from boltproxy.planner.sql import translation
from boltproxy.planner.sql.fragments import build_statement
from boltproxy.planner.sql.select_builder import CompilerContext, SelectBuilder, SortKey
from boltproxy.planner.sql.typed_expression import NotTranslatableError, SqlType
from boltproxy.store.sources.table_names import TableNames

type SqlTypeResolver = Callable[[ast.Expression], SqlType | None]

# Up to this many rows, fetching rows that a residual filter drops costs less than a round trip.
_MAX_OVERFETCH_ROWS = 2000
_MIN_HASHED_LIST_SIZE = 50
# Each operator may add a join, and PostgreSQL can plan only a limited number of joins.
_MAX_OPERATORS = 400


class Selection(NamedTuple):
    """A SQL fragment, and the logical operators that must run after it."""

    fragment: SqlFragment
    remaining: ops.OperatorSequence
    join: EquiJoin | None  # a nested loop join in `fragment` that Python can run as a hash join


@dataclass(frozen=True, slots=True)
class FragmentSelector:
    """Selects a fragment from `operators`, a suffix of one of the sequences in `plan`."""

    operators: ops.OperatorSequence
    plan: LogicalPlan
    tables: TableNames
    pushdown: bool  # if false, a fragment is a single read operator
    modified_keys: frozenset[str] | None  # the keys that the query may set; None for any
    is_batched: bool
    infer_type: SqlTypeResolver

    def select_prefix(
        self, max_operators: int = _MAX_OPERATORS, *, is_speculative: bool = False
    ) -> Selection | None:
        """Return the longest translatable prefix, or None if the first operator has no SQL form.

        With `is_speculative`, each property is assumed to have its most frequent type.
        """
        operators, plan = self.operators, self.plan
        if not self.pushdown and not isinstance(operators[0], ops.READ_OPERATORS):
            return None
        builder = SelectBuilder(
            CompilerContext(
                self.tables,
                plan.settings,
                plan.required,
                self.infer_type,
                translation.translate_operators,
                plan.estimator.property_types if is_speculative else None,
            )
        )
        if self.is_batched:
            builder.sources.append("input")
            builder.order = [SortKey("input.position")]
        pushed: list[ops.LogicalOperator] = []
        residual: list[ops.LogicalOperator] = []
        aggregate_binds: list[ops.Bind] = []
        consumed_count = 0
        candidates = operators[: max_operators if self.pushdown else 1]
        for operator, next_operator in zip_longest(candidates, candidates[1:]):
            if builder.context.property_types and not any(
                map(_can_reduce_cardinality, operators[consumed_count:])
            ):
                builder.context.property_types = None  # speculation has no further benefit
            if not all(_can_reorder_before(operator, earlier) for earlier in residual):
                break
            trial_builder = builder.copy()
            try:
                aggregate_binds += (
                    new_binds := translation.translate_operator(
                        trial_builder, operator, next_operator
                    )
                )
            except NotTranslatableError:
                if not pushed or not isinstance(operator, ops.Filter | ops.Bind):
                    break
                if isinstance(operator, ops.Bind):
                    builder.context.defined.add(operator.name)
                residual.append(operator)
            else:
                builder = trial_builder
                pushed.append(operator)
                residual += new_binds
            consumed_count += 1
            if _is_collected_for_in_list(builder, operators, consumed_count):
                break
        if not pushed:
            return None
        for index in range(1, consumed_count) if residual else ():
            has_many_rows = operators[index - 1].rows >= plan.settings.min_reused_speculation_rows
            if has_many_rows and _find_residual_join(operators[index:], residual):
                return self.select_prefix(index, is_speculative=is_speculative)

        required = plan.required.subtract_requirements(pushed).add_requirements(aggregate_binds)
        try:
            statement = build_statement(builder, required, self.modified_keys, self.is_batched)
        except NotTranslatableError:
            return self.select_prefix(consumed_count // 2, is_speculative=is_speculative)
        return Selection(
            SqlFragment(tuple(pushed), statement),
            remaining=(*residual, *operators[consumed_count:]),
            join=_find_residual_join(operators, residual) if self.is_batched else None,
        )

    def estimate_speculation_rows(self, conservative: Selection) -> float | None:
        """Return how many rows speculation could keep in PostgreSQL, or None if it cannot help."""
        if not (
            self.pushdown
            and self.plan.estimator.property_types
            and (_count_remaining_reducers(conservative) or _has_blocking_reduction(conservative))
        ):
            return None
        boundary_nodes = (
            part for operator in conservative.remaining[:1] for part in ast.walk_tree(operator)
        )
        return max(
            part.rows
            for part in (*conservative.fragment.operators, *boundary_nodes)
            if isinstance(part, ops.LogicalOperator)
        )

    def select_speculative_prefix(self, conservative: Selection) -> Selection | None:
        """Return the selection with type speculation, or None unless it improves `conservative`."""
        speculative = self.select_prefix(is_speculative=True)
        if speculative is None or speculative.join:
            return None
        fragment, statement = speculative.fragment, speculative.fragment.statement
        saved_count = _count_remaining_reducers(conservative) - _count_remaining_reducers(
            speculative
        )
        is_better = saved_count > 0 or (saved_count == 0 and _has_blocking_reduction(speculative))
        if not is_better or statement.sql == conservative.fragment.statement.sql:
            return None
        # Materialize all rows, so that the statement fails before its first row or not at all.
        sql = (
            f"WITH made AS MATERIALIZED ({statement.sql}) SELECT * FROM made "
            "WHERE (SELECT count(*) FROM made) > 0"
        )
        return speculative._replace(
            fragment=replace(fragment, statement=replace(statement, sql=sql))
        )


def _count_remaining_reducers(selection: Selection) -> int:
    """Return the number of remaining operators that could have reduced the rows sent to Python."""
    return sum(map(_can_reduce_cardinality, selection.remaining))


def _can_reduce_cardinality(operator: ops.LogicalOperator) -> bool:
    reducing_types = ops.Filter | ops.Aggregate | ops.Sort | ops.Slice
    return isinstance(operator, reducing_types) or ops.has_reads(operator)


def _has_blocking_reduction(selection: Selection) -> bool:
    """Return whether the fragment has a blocking operator, so materializing it adds little delay.

    The operator's input must be at least as large as the fragment's output.
    """
    pushed = selection.fragment.operators
    return any(
        isinstance(operator, ops.Aggregate | ops.Sort) and previous.rows >= pushed[-1].rows
        for previous, operator in pairwise(pushed)
    )


def _find_residual_join(
    operators: ops.OperatorSequence, residual: list[ops.LogicalOperator]
) -> EquiJoin | None:
    """Return the join that `operators` start with, if its equality is in `residual`."""
    join = find_leading_join(operators)
    return join if join and any(operator is join.equality for operator in residual) else None


def _is_collected_for_in_list(
    builder: SelectBuilder, operators: ops.OperatorSequence, consumed_count: int
) -> bool:
    """Return whether the last consumed operator collects a long list that a later IN searches.

    PostgreSQL scans a list in a column for each row, but hashes a list in a bind parameter.
    """
    operator = operators[consumed_count - 1]
    if (
        type(operator) is not ops.Aggregate
        or operator.keys
        or operators[consumed_count - 2].rows < _MIN_HASHED_LIST_SIZE
    ):
        return False
    list_types = SqlType.COLLECTED, SqlType.NODES, SqlType.RELATIONSHIPS
    lists = [
        ast.Variable(name)
        for name, expression in builder.scope.items()
        if expression.sql_type in list_types
    ]
    return any(
        type(part) is ast.Binary and part.operator == "IN" and part.right in lists
        for later_operator in operators[consumed_count:]
        for part in ast.walk_tree(later_operator)
    )


def _can_reorder_before(operator: ops.LogicalOperator, residual: ops.LogicalOperator) -> bool:
    if isinstance(operator, ops.Filter | ops.Bind | ops.Sort):
        return True
    if isinstance(operator, ops.Aggregate) or is_volatile(residual):
        return False
    if isinstance(residual, ops.Bind):
        return True
    return ops.is_row_wise(operator) and operator.rows <= max(_MAX_OVERFETCH_ROWS, residual.rows)
