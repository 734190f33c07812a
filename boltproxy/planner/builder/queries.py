"""Build the logical plan of an analyzed query, clause by clause."""

from collections.abc import Mapping
from itertools import groupby
from typing import assert_never

from boltproxy.cypher import ast
from boltproxy.cypher.signatures import ProcedureMode, ProcedureSignature
from boltproxy.planner.builder import updates
from boltproxy.planner.builder.block import ColumnVariables, PlanBlock, PlannerContext
from boltproxy.planner.builder.match_clause import plan_match
from boltproxy.planner.builder.projections import plan_projection
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.estimates import CardinalityEstimator
from boltproxy.planner.logical.inheritance import is_declaration_dependent
from boltproxy.planner.logical.plan import LogicalPlan
from boltproxy.planner.optimizer.rules import optimize_plan
from boltproxy.planner.settings import DEFAULT_SETTINGS, PlannerSettings

_ESTIMATED_LIST_SIZE = 10.0
_ROWS_PER_TRANSACTION = 1000


def build_plan(
    statement: ast.Statement,
    procedures: Mapping[str, ProcedureSignature],
    estimator: CardinalityEstimator,
    settings: PlannerSettings = DEFAULT_SETTINGS,
) -> LogicalPlan:
    """Return the optimized logical plan of `statement`, which must be an analyzed query."""
    assert isinstance(statement.body, ast.Query)
    block = PlanBlock(PlannerContext(estimator, settings, procedures, _plan_query, statement))
    results = tuple(map(ast.Variable, _plan_query(block, statement.body).values()))
    plan = optimize_plan(ops.Branch(tuple(block.operators), results), settings)
    declarations = block.context.declarations
    return LogicalPlan(
        root=plan.root,
        results=tuple(result.name for result in plan.root.results),
        required=plan.required,
        writes=ops.has_writes(plan.root),
        declarations=declarations,
        depends_on_declarations=is_declaration_dependent(statement, declarations),
        estimator=estimator,
        in_transactions=ops.InTransactions in map(type, plan.root.operators),
        settings=settings,
    )


def _plan_query(block: PlanBlock, query: ast.Query) -> ColumnVariables:
    if len(query.parts) == 1:
        return _plan_clauses(block, query.parts[0].clauses)
    branches = []
    columns: ColumnVariables = {}
    rows = 0.0
    for part in query.parts:
        branch = PlanBlock(block.context, dict(block.scope), block.imported, block.rows)
        results = _plan_clauses(branch, part.clauses)
        columns = columns or {column: block.context.generate_name(column) for column in results}
        result_variables = tuple(ast.Variable(results[column]) for column in columns)
        branches.append(ops.Branch(tuple(branch.operators), result_variables))
        rows += branch.rows
    block.add_operator(ops.Union(tuple(columns.values()), tuple(branches)), rows)
    if query.distinct and columns:
        block.add_operator(ops.Aggregate(tuple(map(ast.Variable, columns.values()))))
    return columns


def _plan_clauses(block: PlanBlock, clauses: tuple[ast.Clause, ...]) -> ColumnVariables:
    for is_create, group in groupby(clauses, lambda clause: isinstance(clause, ast.Create)):
        if is_create:
            updates.plan_create(
                block, [clause for clause in group if isinstance(clause, ast.Create)]
            )
            continue
        for clause in group:
            if isinstance(clause, ast.Return):
                return plan_projection(block, clause.projection)
            _plan_clause(block, clause)
    return {}


def _plan_clause(block: PlanBlock, clause: ast.Clause) -> None:
    match clause:
        case ast.Match():
            plan_match(block, clause)
        case ast.With(projection, where):
            plan_projection(block, projection, where)
        case ast.Unwind(source, variable):
            _plan_unwind(block, source, variable)
        case ast.LoadCsv(url, variable, headers, terminator):
            url = block.resolve_expression(url)
            load = ops.LoadCsv(block.declare_variable(variable), url, headers, terminator or ",")
            block.add_operator(load, block.rows * _ROWS_PER_TRANSACTION)
        case ast.Merge():
            updates.plan_merge(block, clause)
        case ast.Set():
            updates.plan_set(block, clause)
        case ast.Delete(targets, detach):
            block.add_operator(ops.Delete(tuple(map(block.resolve_expression, targets)), detach))
        case ast.Foreach(variable, source, clauses):
            body = block.create_child()
            _plan_unwind(body, source, variable)
            iteration = body.create_child()
            _plan_clauses(iteration, clauses)
            body.add_operator(ops.Apply(tuple(iteration.operators), (), unit=True))
            block.add_operator(ops.Apply(tuple(body.operators), (), unit=True))
        case ast.CallProcedure():
            _plan_procedure(block, clause)
        case ast.CallSubquery():
            _plan_subquery(block, clause)
        case ast.Use() | ast.Finish():
            pass
        case _:
            assert_never(clause)  # type: ignore[arg-type]  # `Clause` is a base class, not a union


def _plan_unwind(block: PlanBlock, source: ast.Expression, variable: ast.Variable) -> None:
    size = len(source.items) if isinstance(source, ast.ListLiteral) else _ESTIMATED_LIST_SIZE
    source = block.resolve_expression(source)
    context, name = block.context, block.declare_variable(variable)
    if type(source) is ast.Variable and source.name in context.list_estimates:
        size, context.labels[name] = context.list_estimates[source.name]
    block.add_operator(ops.Unwind(name, source), block.rows * size)


def _plan_procedure(block: PlanBlock, call: ast.CallProcedure) -> None:
    name = call.name.text.lower()
    arguments = tuple(map(block.resolve_expression, call.arguments or ()))
    yields = tuple(
        (item.column.text, block.declare_variable(item.variable)) for item in call.yields or ()
    )
    signature = block.context.procedures[name]
    writes = signature.mode in (ProcedureMode.WRITE, ProcedureMode.SCHEMA)
    target = block.create_child() if call.optional else block
    operator = ops.CallProcedure(
        name, arguments, yields, writes, signature.sets_property, signature.ranked_by
    )
    target.add_operator(operator, block.rows * (_ESTIMATED_LIST_SIZE if signature.outputs else 1))
    target.add_filter(call.where and block.resolve_expression(call.where))
    if call.optional:
        names = tuple(name for _, name in yields)
        block.add_operator(ops.Apply(tuple(target.operators), names, optional=True), target.rows)


def _plan_subquery(block: PlanBlock, call: ast.CallSubquery) -> None:
    if call.imports is None:
        # Semantic analysis guarantees that only an importing WITH reads the outer variables.
        body = PlanBlock(block.context, dict(block.scope), rows=block.rows)
        query = ast.Query(tuple(map(_ensure_importing_with, call.query.parts)), call.query.distinct)
    else:
        body = block.create_child(
            {variable.name: block.scope[variable.name] for variable in call.imports}
        )
        query = call.query
    outer = set(block.scope.values())
    columns = _plan_query(body, query)
    for column, name in columns.items():
        if name in outer:  # needs a new name, because OPTIONAL CALL may set it to null
            columns[column] = body.context.generate_name(column)
            body.add_operator(ops.Bind(columns[column], ast.Variable(name)))
    apply = ops.Apply(tuple(body.operators), tuple(columns.values()), call.optional, not columns)
    rows = body.rows if columns else block.rows
    block.scope |= columns
    if transactions := call.transactions:
        size = block.resolve_expression(transactions.rows or ast.Literal(_ROWS_PER_TRANSACTION))
        status = block.declare_variable(transactions.status) if transactions.status else None
        after_reads = any(map(ops.has_reads, block.operators))
        block.add_operator(
            ops.InTransactions(apply, size, transactions.on_error, status, after_reads), rows
        )
    else:
        block.add_operator(apply, rows)


def _ensure_importing_with(part: ast.SingleQuery) -> ast.SingleQuery:
    """Prepend an empty WITH unless `part` starts with one, to hide unimported outer variables."""
    clauses = tuple(clause for clause in part.clauses if not isinstance(clause, ast.Use))
    if clauses and isinstance(clauses[0], ast.With):
        return part
    return ast.SingleQuery((ast.With(ast.Projection(())), *clauses))
