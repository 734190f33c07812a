"""The state that semantic analysis accumulates for a statement, besides variable types."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto

from boltproxy.cypher import ast
from boltproxy.cypher.analysis.errors import AnalysisError
from boltproxy.cypher.analysis.static_types import StaticType
from boltproxy.cypher.signatures import ProcedureSignature


class AnalysisPhase(IntEnum):
    """Neo4j's passes after the scope and type pass. The error of the earliest is reported."""

    SHADOWING = auto()
    USAGE = auto()
    GROUPING = auto()
    RESOLUTION = auto()
    PLANNING = auto()


@dataclass(slots=True)
class AnalysisState:
    """The results of analyzing one statement: its effects, deferred errors and rewrites."""

    procedures: Mapping[str, ProcedureSignature]
    parameters: set[str] = field(default_factory=set)
    update_count: int = 0  # updating clauses visited so far
    write_call_count: int = 0
    calls_dbms_procedure: bool = False
    in_transactions: bool = False
    database: str | None = None
    # The label operators used in the current top-level clause, keyed by (is write, uses colons).
    # None where the two styles may be mixed.
    label_styles: dict[tuple[bool, bool], ast.LabelExpression] | None = None
    # By node id: expressions that refer to a projected column, and are not re-evaluated.
    projected_types: dict[int, StaticType] = field(default_factory=dict)
    _deferred_errors: dict[AnalysisPhase, AnalysisError] = field(default_factory=dict)
    _replacements: dict[int, ast.SyntaxNode] = field(default_factory=dict)
    _has_changes: bool = False

    def defer_error(self, phase: AnalysisPhase, error: AnalysisError) -> None:
        self._deferred_errors.setdefault(phase, error)

    def replace_node(self, node: ast.SyntaxNode, normalized: ast.SyntaxNode) -> None:
        self._replacements[id(node)] = normalized
        self._has_changes = self._has_changes or node != normalized

    def finalize_statement(self, statement: ast.Statement) -> ast.Statement:
        """Return `statement` in normal form, or raise the deferred error of the earliest phase."""
        if self._deferred_errors:
            raise self._deferred_errors[min(self._deferred_errors)]
        return ast.rewrite_tree(statement, self._normalize_node) if self._has_changes else statement

    def _normalize_node(self, node: ast.SyntaxNode) -> ast.SyntaxNode | None:
        normalized = self._replacements.get(id(node))
        return normalized and ast.rewrite_tree(normalized, self._normalize_node)
