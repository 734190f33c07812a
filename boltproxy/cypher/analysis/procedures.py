"""Check procedure calls, and make their arguments and YIELD items explicit."""

from dataclasses import replace

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisPhase, AnalysisState
from boltproxy.cypher.analysis.errors import (
    InvalidAggregationError,
    InvalidCallError,
    UnknownOutputError,
    UnknownProcedureError,
    estimate_span_between,
)
from boltproxy.cypher.analysis.expression_search import contains_aggregate
from boltproxy.cypher.analysis.inference import infer_type, require_type
from boltproxy.cypher.analysis.pattern_elements import check_condition
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType
from boltproxy.cypher.signatures import ProcedureMode, ProcedureSignature
from boltproxy.values import Value


def expand_standalone_call(query: ast.Query, state: AnalysisState) -> ast.Query:
    """Add the arguments, YIELD and RETURN that a `query` of a single CALL may omit."""
    match query.parts:
        case (
            ast.SingleQuery(
                (ast.CallProcedure() as call,) | (ast.Use(), ast.CallProcedure() as call)
            ) as part,
        ):
            signature = _find_signature(call, state)
        case _:
            return query
    if signature is None:
        raise _build_unknown_procedure_error(call, state)
    if call.yields and call.where:
        raise InvalidCallError(
            "Cannot use standalone call with WHERE. Add a RETURN after it.",
            call.where,
            span=estimate_span_between(call.yields[-1], call.where, len("WHERE")),
        )
    span, clauses = call.span, part.clauses[:-1]
    if call.arguments is None:
        implicit_arguments = tuple(
            ast.Parameter(field.name, span=span)
            if field.required
            else ast.OptionalParameter(field.name, field.default, span=span)
            for field in signature.parameters
        )
        call = replace(call, arguments=implicit_arguments)
    if not signature.outputs:
        _check_yield(call, signature)
        return replace(query, parts=(replace(part, clauses=(*clauses, call)),))
    yields = call.yields or tuple(
        ast.YieldItem(ast.Name(field.name), ast.Variable(field.name), span=span)
        for field in signature.outputs
    )
    items = tuple(ast.ProjectionItem(item.variable, item.variable.name) for item in yields)
    clauses += (replace(call, yields=yields, yield_star=False), ast.Return(ast.Projection(items)))
    return replace(query, parts=(replace(part, clauses=clauses),))


def check_procedure_call(call: ast.CallProcedure, scope: Scope) -> None:
    state = scope.state
    if call.yield_star:
        message = (
            "Cannot use `YIELD *` outside standalone call. List the output columns after YIELD."
        )
        raise InvalidCallError(message, call)
    if call.arguments and any(map(contains_aggregate, call.arguments)):
        raise InvalidAggregationError(
            "Procedure call cannot take an aggregating function as argument, "
            "please add a 'WITH' to your statement.",
            call,
        )
    argument_types = [infer_type(argument, scope) for argument in call.arguments or ()]
    outputs = {item.column.text: types.ANY for item in call.yields or ()}
    if signature := _find_signature(call, state):
        outputs = {field.name: types.convert_cypher_type(field.type) for field in signature.outputs}
        _check_yield(call, signature)
        arguments = _resolve_arguments(call, signature, argument_types)
        state.replace_node(call, replace(call, arguments=arguments, yields=call.yields or ()))
        state.write_call_count += signature.mode in (ProcedureMode.WRITE, ProcedureMode.SCHEMA)
        state.calls_dbms_procedure |= signature.mode is ProcedureMode.DBMS
    else:
        state.defer_error(AnalysisPhase.RESOLUTION, _build_unknown_procedure_error(call, state))
    for item in call.yields or ():
        if item.column.text not in outputs:
            raise UnknownOutputError(item, outputs)
        scope.declare_variable(item.variable, outputs[item.column.text])
    check_condition(call.where, scope)


def _find_signature(call: ast.CallProcedure, state: AnalysisState) -> ProcedureSignature | None:
    """Return the signature of `call`, or None. Procedure names are case-sensitive."""
    signature = state.procedures.get(call.name.text.lower())
    return signature if signature and signature.name == call.name.text else None


def _build_unknown_procedure_error(
    call: ast.CallProcedure, state: AnalysisState
) -> UnknownProcedureError:
    return UnknownProcedureError(call, (signature.name for signature in state.procedures.values()))


def _check_yield(call: ast.CallProcedure, signature: ProcedureSignature) -> None:
    suggestion = f"YIELD {', '.join(field.name for field in signature.outputs)}"
    if not signature.outputs and (call.yields or call.yield_star):
        raise InvalidCallError(
            f"Cannot yield value from void procedure. Call {signature.name} without YIELD.", call
        )
    if signature.outputs and not call.yields:
        raise InvalidCallError(
            "Procedure call inside a query does not support naming results implicitly "
            f"(name explicitly using `{suggestion}` instead)",
            call,
            suggestions=[suggestion],
        )


def _resolve_arguments(
    call: ast.CallProcedure, signature: ProcedureSignature, argument_types: list[StaticType]
) -> tuple[ast.Expression, ...]:
    parameters = signature.parameters
    if call.arguments is None:
        raise InvalidCallError(f"Procedure call is missing parentheses: {signature.name}", call)
    omitted = parameters[len(argument_types) :]
    if len(argument_types) > len(parameters) or any(field.required for field in omitted):
        reason = "does not provide the required number of" if omitted else "provides too many"
        expected = ", ".join(f"{field.name} :: {field.type}" for field in parameters)
        raise InvalidCallError(
            f"Procedure call {reason} arguments: got {len(argument_types)}. "
            f"The signature is {signature.name}({expected}).",
            call,
        )
    for argument, actual_type, field in zip(
        call.arguments, argument_types, parameters, strict=False
    ):
        require_type(argument, actual_type, types.get_accepted_types(field.type))
    return (*call.arguments, *(_to_expression(field.default) for field in omitted))


def _to_expression(value: Value) -> ast.Expression:
    if isinstance(value, dict):
        entries = (ast.MapEntry(ast.Name(key), _to_expression(item)) for key, item in value.items())
        return ast.MapLiteral(tuple(entries))
    if isinstance(value, list | tuple):
        return ast.ListLiteral(tuple(map(_to_expression, value)))
    return ast.Literal(value)
