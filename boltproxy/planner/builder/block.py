"""An operator sequence under construction, with the variables in scope at its end."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from boltproxy.catalog.declarations import Declarations
from boltproxy.cypher import ast
from boltproxy.cypher.analysis import contains_aggregate
from boltproxy.cypher.analysis.expression_search import get_loop_inputs, get_loop_variables
from boltproxy.cypher.signatures import ProcedureSignature
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.estimates import CardinalityEstimator
from boltproxy.planner.logical.inheritance import apply_inheritance
from boltproxy.planner.logical.internal_expressions import (
    AsEntity,
    EndpointId,
    EntityId,
    LabelNames,
    ResolvedVariable,
    VirtualEndpoint,
    build_function_call,
    collect_variable_names,
    get_leading_labels,
)
from boltproxy.planner.logical.operators import LogicalOperator
from boltproxy.planner.settings import PlannerSettings

# Maps a query's column names to the plan variables that contain them.
ColumnVariables = dict[str, str]

# Maps source expressions that are already computed to the variables that contain their values.
ComputedExpressions = dict[ast.Expression, ast.Variable]

# These expression types evaluate all their operands.
_STRICT_EXPRESSIONS = (
    ast.FunctionCall,
    ast.Binary,
    ast.Property,
    ast.Subscript,
    ast.Slice,
    ast.ListLiteral,
    ast.MapLiteral,
    ast.MapEntry,
)


class ListEstimate(NamedTuple):
    """The estimated size and item labels of a list that ``collect`` produces."""

    size: float
    labels: frozenset[str]


@dataclass(slots=True)
class PlannerContext:
    """State shared by all the blocks of one plan."""

    estimator: CardinalityEstimator
    settings: PlannerSettings
    procedures: Mapping[str, ProcedureSignature]
    plan_query: Callable[[PlanBlock, ast.Query], ColumnVariables]
    statement: ast.Statement
    # Expected labels, for estimates.
    labels: dict[str, frozenset[str]] = field(default_factory=dict)
    list_estimates: dict[str, ListEstimate] = field(default_factory=dict)
    name_counts: Counter[str] = field(default_factory=Counter)

    @property
    def declarations(self) -> Declarations:
        return self.estimator.catalog.declarations

    def generate_name(self, hint: str = "") -> str:
        """Return a unique variable name based on `hint`: ``n``, then ``n@2``."""
        prefix = hint.replace("@", "") or "anon"
        self.name_counts[prefix] += 1
        return prefix if self.name_counts[prefix] == 1 else f"{prefix}@{self.name_counts[prefix]}"

    def is_referenced(self, name: str, declaration: ast.SyntaxNode) -> bool:
        """Return whether the statement references `name` outside `declaration`."""

        def count_references(part: ast.SyntaxNode) -> int:
            return sum(
                type(child) is ast.Variable and child.name == name for child in ast.walk_tree(part)
            )

        return count_references(self.statement) != count_references(declaration)


@dataclass(slots=True)
class PlanBlock:
    """An operator sequence under construction, with its scope and estimated row count."""

    context: PlannerContext
    scope: dict[str, str] = field(default_factory=dict)  # source name to plan name
    imported: dict[str, str] = field(default_factory=dict)  # stay in scope after every WITH
    rows: float = 1.0
    operators: list[LogicalOperator] = field(default_factory=list)

    def add_operator(self, operator: LogicalOperator, rows: float | None = None) -> None:
        if rows is not None:
            self.rows = rows
        object.__setattr__(operator, "rows", self.rows)  # not shared yet; avoids a copy
        self.operators.append(operator)

    def create_child(self, scope: Mapping[str, str] | None = None) -> PlanBlock:
        """Return a block that runs for each row of this one and imports `scope`."""
        visible = dict(self.scope if scope is None else scope)
        return PlanBlock(self.context, visible, dict(visible), self.rows)

    def declare_variable(self, variable: ast.Variable | None) -> str:
        if variable is None:
            return self.context.generate_name()
        name = self.scope[variable.name] = self.context.generate_name(variable.name)
        return name

    def bind_to_variable(self, value: ast.Expression, hint: str = "") -> ast.Variable:
        """Return a variable with the resolved expression `value`, adding a `Bind` if needed."""
        if type(value) is ast.Variable:
            return value
        name = self.context.generate_name(hint)
        self.add_operator(ops.Bind(name, value))
        return ast.Variable(name)

    def bind_subqueries(self, value: ast.Expression) -> ast.Expression:
        """Bind the subquery operands of `value`, so that they can be pushed down separately."""
        if type(value) is ops.SubqueryExpression or not ops.has_subquery(value):
            return value
        parts = (
            part
            for part in iter_unconditional_subqueries(value)
            if part.kind in ("COLLECT", "COUNT")
        )
        variables = {id(part): self.bind_to_variable(part) for part in parts}
        return ast.rewrite_tree(value, lambda part: variables.get(id(part)))

    def add_filter(self, condition: ast.Expression | None) -> None:
        for conjunct in split_conjuncts(condition):
            self.add_operator(
                ops.Filter(conjunct),
                self.rows * self.context.estimator.estimate_selectivity(conjunct),
            )

    def resolve_expression[S: ast.SyntaxNode](
        self, node: S, computed: ComputedExpressions | None = None
    ) -> S:
        """Replace the variables in `node` by their plan names, and plan its subqueries."""

        def resolve_part(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
            if computed and isinstance(part, ast.Expression) and part in computed:
                return computed[part]
            match part:
                case ast.Variable(name):
                    return ast.Variable(self.scope[name])
                case ResolvedVariable(name):
                    return ast.Variable(name)
                case ast.Literal() | ast.Parameter() | ast.Name() | ast.Label():
                    return part
                case ast.HasLabels(subject, labels) if self.context.declarations.subtypes:
                    test = apply_inheritance(
                        self.resolve_expression(labels, computed), self.context.declarations
                    )
                    return ast.HasLabels(
                        self.resolve_expression(subject, computed), test, span=part.span
                    )
                case ast.DynamicLabel(names, any_of):
                    return ast.DynamicLabel(
                        LabelNames(self.resolve_expression(names, computed)), any_of
                    )
                case ast.ListComprehension() | ast.Quantified() | ast.Reduce():
                    return self._resolve_loop(part, computed or {})
                case ast.FunctionCall(name, (argument,)):
                    return self._resolve_graph_function(name.text.lower(), argument, computed)
            return self._plan_nested_query(part)

        return ast.rewrite_tree(node, resolve_part)

    def _resolve_loop(
        self,
        loop: ast.ListComprehension | ast.Quantified | ast.Reduce,
        computed: ComputedExpressions,
    ) -> ast.Expression:
        body = self.create_child()
        loop_variables, outer_expressions = get_loop_variables(loop), get_loop_inputs(loop)
        for variable in loop_variables:
            body.declare_variable(variable)
        unshadowed = {
            part: variable
            for part, variable in computed.items()
            if not any(child in loop_variables for child in ast.walk_tree(part))
        }

        def resolve_part(part: ast.SyntaxNode) -> ast.SyntaxNode | None:
            if part is loop:
                return None
            if any(part is outer for outer in outer_expressions):
                return self.resolve_expression(part, computed)
            return body.resolve_expression(part, unshadowed)

        return ast.rewrite_tree(loop, resolve_part)

    def _resolve_graph_function(
        self, name: str, argument: ast.Expression, computed: ComputedExpressions | None
    ) -> ast.Expression | None:
        if name == "exists":
            return self.resolve_expression(argument, computed)
        if name == "size" and isinstance(argument, ast.Subquery | ast.PatternComprehension):
            return _build_size_expression(self.resolve_expression(argument, computed))
        if name not in ("startnode", "endnode"):
            return None
        block = self.create_child()
        relationship, is_source = self.resolve_expression(argument, computed), name == "startnode"
        variable = block.bind_to_variable(relationship)
        # A name derived from `variable` makes repeated calls compare equal.
        node, end = f"{variable.name}@{name}", EndpointId(variable, is_source)
        block.add_operator(ops.ScanNodes(node, seek=ops.IdSeek(EntityId(end))))
        stored_endpoint = ops.SubqueryExpression(
            "FIRST", tuple(block.operators), ast.Variable(node)
        )
        if any(type(part) is ast.CallProcedure for part in ast.walk_tree(self.context.statement)):
            return build_function_call(
                "coalesce", VirtualEndpoint(relationship, is_source), stored_endpoint
            )
        return stored_endpoint

    def _plan_nested_query(self, part: ast.SyntaxNode) -> ast.Expression | None:
        match part:
            case ast.Subquery(kind, query):
                query = _add_outer_grouping_keys(
                    query, collect_variable_names(query) & self.scope.keys()
                )
            case ast.PatternPredicate(pattern):
                kind, query = "EXISTS", _build_query(ast.Match((pattern,)))
            case ast.PatternComprehension(pattern, where, projection):
                kind, query = (
                    "COLLECT",
                    _build_query(ast.Match((pattern,), where), _build_return(projection)),
                )
            case ast.ShortestPathExpression(ast.PathPattern(elements, _, selector)):
                path = ast.Variable(self.context.generate_name("\0path"))
                kind = "FIRST" if selector and selector.kind == "shortestPath" else "COLLECT"
                query = _build_query(
                    ast.Match((ast.PathPattern(elements, path, selector),)), _build_return(path)
                )
            case _:
                return None
        block = self.create_child()
        columns = self.context.plan_query(block, query)
        has_result = kind in ("COLLECT", "FIRST")
        result = ast.Variable(next(iter(columns.values()))) if has_result else None
        return ops.SubqueryExpression(kind, tuple(block.operators), result)


def split_conjuncts(condition: ast.Expression | None) -> list[ast.Expression]:
    match condition:
        case None:
            return []
        case ast.Logical("AND", operands):
            return [conjunct for operand in operands for conjunct in split_conjuncts(operand)]
        case ast.HasLabels(subject, ast.LabelAnd(operands)):
            return [
                conjunct
                for label in operands
                for conjunct in split_conjuncts(ast.HasLabels(subject, label))
            ]
    return [condition]


def iter_unconditional_subqueries(part: ast.SyntaxNode) -> Iterator[ops.SubqueryExpression]:
    """Yield the subqueries that run exactly once per evaluation of `part`, or are no-ops."""
    match part:
        case ops.SubqueryExpression():
            yield part
        case ast.FunctionCall(name) if name.text.lower() == "coalesce":
            pass
        case ast.MapProjection(subject, entries):  # skips its entries if `subject` is null
            subqueries = (
                subquery for entry in entries for subquery in iter_unconditional_subqueries(entry)
            )
            yield from (
                subquery
                for subquery in subqueries
                if _is_empty_for_null(subject, subquery.operators)
            )
        case _ if isinstance(part, _STRICT_EXPRESSIONS):
            for child in ast.get_children(part):
                yield from iter_unconditional_subqueries(child)


def _is_empty_for_null(node: ast.Variable, operators: ops.OperatorSequence) -> bool:
    """Return whether no operator in `operators` receives a row when `node` is null."""
    match operators[len(get_leading_labels(list(operators), node.name)) :]:
        case ops.Expand(AsEntity(_, start)) | ops.VarExpand(AsEntity(_, start)), *rest:
            has_global_aggregate = any(
                type(operator) is ops.Aggregate and not operator.keys for operator in rest
            )
            return start == node and not has_global_aggregate
    return False


def _build_size_expression(subquery: ast.Expression) -> ast.Expression:
    """Return ``size(subquery)``, as a COUNT if `subquery` is a COLLECT.

    The collected value is not evaluated if it cannot fail.
    """
    if type(subquery) is not ops.SubqueryExpression or subquery.kind != "COLLECT":
        return build_function_call("size", subquery)
    operators = subquery.operators
    expands = [operator for operator in operators if type(operator) is ops.Expand]
    entities = [
        ast.Variable(name) for expand in expands for name in (expand.relationship, expand.end)
    ]
    match operators:
        case *_, ops.Bind(_, ast.Literal()):
            operators = operators[:-1]
        case *_, ops.Bind(_, ast.Property(subject)) if subject in entities:
            operators = operators[:-1]
    return ops.SubqueryExpression("COUNT", operators)


def _add_outer_grouping_keys(query: ast.Query, outer: set[str]) -> ast.Query:
    """Add the `outer` variables as grouping keys to each aggregating WITH in `query`.

    Neo4j does the same, so an empty input produces no group.
    """

    def add_grouping_keys(clause: ast.Clause) -> ast.Clause:
        if not isinstance(clause, ast.With):
            return clause
        items = clause.projection.items
        if not any(contains_aggregate(item.expression) for item in items):
            return clause
        missing = sorted(outer - {item.name for item in items})
        items += tuple(ast.ProjectionItem(ast.Variable(name), name) for name in missing)
        return replace(clause, projection=replace(clause.projection, items=items))

    parts = (ast.SingleQuery(tuple(map(add_grouping_keys, part.clauses))) for part in query.parts)
    return replace(query, parts=tuple(parts))


def _build_query(*clauses: ast.Clause) -> ast.Query:
    return ast.Query((ast.SingleQuery(clauses),))


def _build_return(value: ast.Expression) -> ast.Return:
    return ast.Return(ast.Projection((ast.ProjectionItem(value, "value"),)))
