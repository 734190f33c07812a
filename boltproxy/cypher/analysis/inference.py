"""Infer and check the types of expressions.

Expressions, patterns and queries are mutually recursive. Each module registers the rules for its
expression classes here, which avoids circular imports.
"""

from collections.abc import Callable
from typing import Any

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.errors import TypeMismatchError
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType

_TypeRule = Callable[[Any, Scope], StaticType]

_TYPE_RULES: dict[type, _TypeRule] = {}


def register_type_rule[R: _TypeRule](*node_classes: type[ast.Expression]) -> Callable[[R], R]:
    def register_rule(infer: R) -> R:
        _TYPE_RULES.update(dict.fromkeys(node_classes, infer))
        return infer

    return register_rule


def infer_type(expression: ast.Expression, scope: Scope) -> StaticType:
    projected_type = scope.state.projected_types.get(id(expression))
    return projected_type or _TYPE_RULES[type(expression)](expression, scope)


def expect_type(expression: ast.Expression, expected: StaticType, scope: Scope) -> StaticType:
    """Infer the type of `expression` and narrow it to `expected`, or raise `TypeMismatchError`."""
    return require_type(expression, infer_type(expression, scope), expected)


def require_type(node: ast.SyntaxNode, actual: StaticType, expected: StaticType) -> StaticType:
    """Return `actual` narrowed to `expected`, or raise `TypeMismatchError` at `node`."""
    if narrowed_type := types.narrow_type(actual, expected):
        return narrowed_type
    raise TypeMismatchError.from_types(node, expected, actual)
