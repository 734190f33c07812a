"""Evaluate an expression of literals, operators and function calls, with no graph."""

from boltproxy.cypher import ast, functions
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import StatusError
from boltproxy.values.formatting import to_string
from boltproxy.values.operators import BINARY_OPERATORS
from boltproxy.values.subscripts import get_property
from boltproxy.values.temporal import Clock

# 2020-09-13T12:26:40.123456789Z, and a statement twelve hours later.
CLOCK = Clock(transaction=1_600_000_000_123_456_789, statement=1_600_043_200_123_456_789)


def evaluate_to_text(expression):
    """Return `toString` of `expression`, or the last part of its error's status code."""
    (clause,) = parse_statement(f"RETURN {expression}").body.parts[0].clauses
    try:
        value = _evaluate_node(clause.projection.items[0].expression)
    except StatusError as error:
        return error.status.rpartition(".")[2]
    return None if value is None else to_string(value)


def _evaluate_node(node):
    match node:
        case ast.MapLiteral():
            return {entry.key.text: _evaluate_node(entry.value) for entry in node.entries}
        case ast.Property():
            return get_property(_evaluate_node(node.subject), node.key.text)
        case ast.Binary():
            return BINARY_OPERATORS[node.operator](
                _evaluate_node(node.left), _evaluate_node(node.right)
            )
        case ast.FunctionCall():
            name = node.name.text
            clock = [CLOCK] if functions.get_overloads(name)[0].needs_clock else []
            call = functions.bind_function(name, len(node.arguments))
            return call(*clock, *map(_evaluate_node, node.arguments))
    return node.value
