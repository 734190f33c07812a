"""The input and output types of repair rules."""

from dataclasses import dataclass

from boltproxy.agent.ast_queries import find_nodes
from boltproxy.agent.edits import TextEdit, get_source_text
from boltproxy.cypher import ast
from boltproxy.errors import StatusError


class RepairProposal:
    """Proposed edits. `advice` explains them, and is empty if the error message already does."""

    def __init__(self, advice: str, *edits: TextEdit) -> None:
        self.advice = advice
        self.edits = edits


@dataclass(frozen=True, slots=True)
class AnalysisFailure:
    """A query that parses, and the error with which semantic analysis rejected it."""

    text: str
    query: ast.Query
    error: StatusError

    def get_source(self, node: ast.SyntaxNode) -> str:
        return get_source_text(self.text, node)

    def find_enclosing_nodes[T: ast.SyntaxNode](self, node_type: type[T]) -> list[T]:
        """Return the nodes of `node_type` that contain the error's position, innermost first."""
        if self.error.span is None:
            return []
        error_offset = self.error.span.start
        return [
            node
            for node in find_nodes(self.query, node_type)
            if node.span.start <= error_offset < node.span.end
        ][::-1]
