"""The variables that are visible at one position in a query."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.analysis_state import AnalysisPhase, AnalysisState
from boltproxy.cypher.analysis.errors import (
    InaccessibleVariableError,
    TypeMismatchError,
    UndefinedVariableError,
    VariableConflictError,
)
from boltproxy.cypher.analysis.static_types import StaticType


@dataclass(slots=True)
class Scope:
    state: AnalysisState
    variables: dict[str, StaticType] = field(default_factory=dict)  # what * expands to
    # Variables of the enclosing query. They remain visible after WITH, and cannot be redeclared.
    outer: Mapping[str, StaticType] = field(default_factory=dict)
    has_explicit_imports: bool = False  # `outer` comes from the scope clause of a CALL
    hidden: Mapping[str, ast.Clause] = field(default_factory=dict)  # name -> the clause that hid it
    grouped_by: ast.Clause | None = None  # set for ORDER BY and WHERE after aggregation or DISTINCT
    allows_aggregates: bool = False

    def __contains__(self, name: object) -> bool:
        return name in self.variables or name in self.outer

    def get_visible_variables(self) -> dict[str, StaticType]:
        return {**self.outer, **self.variables}

    def create_child(self, *, allows_aggregates: bool = False) -> Scope:
        """Return a child scope, whose declarations do not affect this scope."""
        return Scope(
            self.state,
            dict(self.variables),
            self.outer,
            self.has_explicit_imports,
            self.hidden,
            self.grouped_by,
            allows_aggregates,
        )

    def look_up_variable(self, variable: ast.Variable) -> StaticType:
        if static_type := self.variables.get(variable.name) or self.outer.get(variable.name):
            return static_type
        hidden_by = self.hidden.get(variable.name)
        if hidden_by and hidden_by is self.grouped_by:
            raise InaccessibleVariableError(variable, hidden_by)
        raise UndefinedVariableError(variable, self.get_visible_variables(), hidden_by)

    def declare_variable(self, variable: ast.Variable, static_type: StaticType) -> None:
        self.reject_shadowing(variable)
        if variable.name in self.variables:
            raise VariableConflictError(f"Variable `{variable.name}` already declared", variable)
        self.variables[variable.name] = static_type

    def declare_loop_variable(self, variable: ast.Variable, static_type: StaticType) -> None:
        """Declare the loop `variable`, which may shadow another variable."""
        if not self.has_explicit_imports:
            self.reject_shadowing(variable)
        self.variables[variable.name] = static_type

    def bind_variable(self, variable: ast.Variable, static_type: StaticType) -> None:
        """Declare the pattern `variable`, or check its type if it is already declared."""
        declared_type = self.look_up_variable(variable) if variable.name in self else static_type
        if not types.narrow_type(declared_type, static_type):
            raise TypeMismatchError(
                f"Type mismatch: {variable.name} defined with conflicting type "
                f"{types.describe_type(declared_type)} (expected "
                f"{types.describe_type(static_type)})",
                variable,
            )
        self.variables[variable.name] = static_type

    def reject_shadowing(self, variable: ast.Variable) -> None:
        if variable.name not in self.outer:
            return
        shadowed = (
            "an imported variable with the same name"
            if self.has_explicit_imports
            else "a variable with the same name from the outer scope"
        )
        message = f"The variable `{variable.name}` is shadowing {shadowed} and needs to be renamed"
        self.state.defer_error(AnalysisPhase.SHADOWING, VariableConflictError(message, variable))
