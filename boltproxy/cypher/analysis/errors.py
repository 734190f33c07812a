"""Semantic errors. Each error stores the syntax nodes that a suggested fix needs."""

from collections.abc import Iterable

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.static_types import StaticType, describe_type
from boltproxy.errors import CypherSyntaxError, DiagnosticCode, Span
from boltproxy.status import Status
from boltproxy.suggestions import find_similar_names, format_suggestions

_RENAMED_FUNCTIONS = {
    "distance": "point.distance",
    "toint": "toInteger",
    "rels": "relationships",
    "len": "size",
}


def estimate_span_between(before: ast.SyntaxNode, after: ast.SyntaxNode, width: int) -> Span:
    """Estimate the span of a token of `width` characters between `before` and `after`.

    The token has no node of its own, so it is assumed to be centered.
    """
    start = before.span.end + max(0, after.span.start - before.span.end - width) // 2
    return Span(start, start + width)


def get_error_span(node: ast.SyntaxNode) -> Span:
    """Return the span that Neo4j reports for `node`: an operator's, not its first operand's."""
    match node:
        case ast.Binary(operator, left, right) if not isinstance(left, ast.CaseSubject):
            return estimate_span_between(left, right, len(operator))
        case ast.Logical(operator, operands):
            return estimate_span_between(operands[-2], operands[-1], len(operator))
        case ast.LabelAnd(operands=labels) | ast.LabelOr(operands=labels):
            return estimate_span_between(labels[-2], labels[-1], 1)
        case ast.Subscript(index=index):
            return index.span
        case ast.Slice(subject):
            return Span(subject.span.end, node.span.end)
    return node.span


class AnalysisError(CypherSyntaxError):
    """A query that parses but violates a semantic rule at `node`."""

    def __init__(
        self,
        message: str,
        node: ast.SyntaxNode,
        *,
        span: Span | None = None,
        suggestions: Iterable[str] = (),
    ) -> None:
        super().__init__(message, span=span or get_error_span(node), suggestions=suggestions)
        self.node = node


class InvalidClauseError(AnalysisError):
    """A clause with an invalid position or form."""


class InvalidPatternError(AnalysisError):
    pass


class InvalidCallError(AnalysisError):
    """An invalid call of a registered function or procedure."""


class InvalidAggregationError(AnalysisError):
    pass


class VariableConflictError(AnalysisError):
    """A declaration of a variable name that is already in use."""


class UndefinedVariableError(AnalysisError):
    """A reference to a variable that is not in scope.

    `hidden_by` is the WITH that dropped the variable, or the CALL that did not import it.
    """

    code = DiagnosticCode.UNBOUND_VARIABLE

    def __init__(
        self, variable: ast.Variable, visible_names: Iterable[str], hidden_by: ast.Clause | None
    ) -> None:
        self.name = name = variable.name
        self.hidden_by = hidden_by
        suggestions = () if hidden_by else find_similar_names(name, visible_names)
        hint = format_suggestions(suggestions)
        if isinstance(hidden_by, ast.CallSubquery):
            hint = f" Import it into the subquery: `CALL ({name}) {{ ... }}`."
        elif hidden_by:
            hint = f" An earlier WITH removed it from scope: add `{name}` to that WITH."
        message = f"Variable `{name}` not defined{'.' if hint else ''}{hint}"
        super().__init__(message, variable, suggestions=suggestions)


class InaccessibleVariableError(AnalysisError):
    """A variable in ORDER BY or WHERE that the aggregation or DISTINCT of `clause` removed."""

    code = DiagnosticCode.UNBOUND_VARIABLE

    def __init__(self, variable: ast.Variable, clause: ast.Clause) -> None:
        super().__init__(
            "In a WITH/RETURN with DISTINCT or an aggregation, it is not possible to access "
            f"variables declared before the WITH/RETURN: {variable.name}",
            variable,
        )
        self.name = variable.name
        self.clause = clause


class TypeMismatchError(AnalysisError):
    code = DiagnosticCode.TYPE_MISMATCH

    @classmethod
    def from_types(
        cls, node: ast.SyntaxNode, expected: StaticType, actual: StaticType
    ) -> TypeMismatchError:
        return cls(
            f"Type mismatch: expected {describe_type(expected)} but was {describe_type(actual)}",
            node,
        )


class MissingAliasError(InvalidClauseError):
    def __init__(self, item: ast.ProjectionItem, location: str) -> None:
        super().__init__(f"Expression in {location} must be aliased (use AS)", item)
        self.item = item


class MissingWithError(InvalidClauseError):
    """A reading `clause` directly after an updating clause."""

    def __init__(self, clause: ast.Clause, previous_keyword: str, next_keyword: str) -> None:
        super().__init__(
            f"WITH is required between {previous_keyword} and {next_keyword}",
            clause,
            suggestions=["WITH *"],
        )
        self.clause = clause


class MissingReturnError(InvalidClauseError):
    def __init__(self, clause: ast.Clause, keyword: str) -> None:
        super().__init__(
            f"Query cannot conclude with {keyword} (must be a RETURN clause, a FINISH clause, "
            "an update clause, a unit subquery call, or a procedure call with no YIELD).",
            clause,
        )
        self.clause = clause


class ImplicitGroupingKeyError(InvalidAggregationError):
    def __init__(self, variable: ast.Variable, item: ast.ProjectionItem) -> None:
        super().__init__(
            f"Aggregation column contains implicit grouping expressions. `{variable.name}` is used "
            "in an expression with an aggregate, but is not a grouping key. Aggregate in a "
            "preceding WITH, and compute the expression from its columns.",
            variable,
        )
        self.item = item


class PatternAsValueError(AnalysisError):
    """A pattern predicate in a non-boolean position. `call` is the enclosing function call."""

    code = DiagnosticCode.UNSUPPORTED_SYNTAX

    def __init__(self, pattern: ast.PatternPredicate, call: ast.FunctionCall | None) -> None:
        super().__init__(
            "A pattern expression should only be used in order to test the existence of a "
            "pattern. Count its matches with `COUNT { pattern }`, or list them with "
            "`[path = pattern | path]`.",
            pattern,
        )
        self.pattern = pattern
        self.call = call


class SizeOfPatternError(PatternAsValueError):
    """The removed Neo4j 4 syntax `size((a)-->())`."""

    call: ast.FunctionCall


class PatternIntroducesVariableError(AnalysisError):
    """A pattern predicate that declares a variable.

    `call` is the enclosing function call, such as `size` or `exists`.
    """

    code = DiagnosticCode.UNBOUND_VARIABLE

    def __init__(
        self, variable: ast.Variable, pattern: ast.PatternPredicate, call: ast.FunctionCall | None
    ) -> None:
        super().__init__(
            f"PatternExpressions are not allowed to introduce new variables: '{variable.name}'. "
            "Omit the variable, or write `EXISTS { pattern }` or `COUNT { pattern }`.",
            variable,
        )
        self.name = variable.name
        self.pattern = pattern
        self.call = call


class PropertyExistsSyntaxError(AnalysisError):
    """The removed Neo4j 4 syntax `exists(n.key)`."""

    code = DiagnosticCode.UNSUPPORTED_SYNTAX

    def __init__(self, call: ast.FunctionCall) -> None:
        super().__init__(
            "The property existence syntax `... exists(variable.property)` is no longer "
            "supported. Please use `variable.property IS NOT NULL` instead.",
            call,
        )
        self.call = call


class UnknownFunctionError(AnalysisError):
    code = DiagnosticCode.UNKNOWN_FUNCTION

    def __init__(self, call: ast.FunctionCall, registered_names: Iterable[str]) -> None:
        name = call.name.text
        current_name = _RENAMED_FUNCTIONS.get(name.lower())
        suggestions = (
            (current_name,) if current_name else find_similar_names(name, registered_names)
        )
        message = (
            "Unknown function "
            f"'{name}'{'.' if suggestions else ''}{format_suggestions(suggestions)}"
        )
        super().__init__(message, call, span=call.name.span, suggestions=suggestions)
        self.call = call


class UnknownProcedureError(AnalysisError):
    status = Status.PROCEDURE_NOT_FOUND
    code = DiagnosticCode.UNKNOWN_PROCEDURE

    def __init__(self, call: ast.CallProcedure, registered_names: Iterable[str]) -> None:
        suggestions = find_similar_names(call.name.text, registered_names)
        super().__init__(
            f"There is no procedure with the name `{call.name.text}` registered for this "
            f"database instance.{format_suggestions(suggestions)}",
            call.name,
            suggestions=suggestions,
        )
        self.call = call


class UnknownOutputError(InvalidCallError):
    def __init__(self, item: ast.YieldItem, outputs: Iterable[str]) -> None:
        outputs = tuple(outputs)
        super().__init__(
            f"Unknown procedure output: `{item.column.text}`. "
            f"The procedure yields {', '.join(outputs)}.",
            item.column,
            suggestions=find_similar_names(item.column.text, outputs),
        )
        self.item = item
