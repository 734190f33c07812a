"""The base classes of the syntax tree, and functions that traverse and rewrite it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, dataclass_transform

from boltproxy.errors import Span

EMPTY_SPAN = Span(0, 0)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def define_node[T](cls: type[T]) -> type[T]:
    """Define `cls` as an immutable syntax node class."""
    return dataclass(frozen=True, slots=True)(cls)


@define_node
class SyntaxNode:
    # Equality ignores the position in the text.
    span: Span = field(default=EMPTY_SPAN, compare=False, repr=False, kw_only=True)


@define_node
class Expression(SyntaxNode):
    pass


@define_node
class Clause(SyntaxNode):
    pass


@define_node
class Command(SyntaxNode):
    """A statement that is not a query: schema changes and administration."""


@define_node
class Name(SyntaxNode):
    """A label, type, key or qualified name, with its own span so that a fix can replace it."""

    text: str


@define_node
class SingleQuery(SyntaxNode):
    clauses: tuple[Clause, ...]


@define_node
class Query(SyntaxNode):
    """One query, or several joined by UNION."""

    parts: tuple[SingleQuery, ...]
    distinct: bool = False  # True for UNION; False for UNION ALL or a single query


@define_node
class Statement(SyntaxNode):
    body: Query | Command
    explain: bool = False
    profile: bool = False


@cache
def _get_field_names(cls: type) -> tuple[str, ...]:
    return tuple(
        node_field.name for node_field in fields(cls) if node_field.init and node_field.compare
    )


def get_children(node: SyntaxNode) -> list[SyntaxNode]:
    children: list[SyntaxNode] = []
    node_class: type = type(node)
    for name in _get_field_names(node_class):
        value = getattr(node, name)
        if isinstance(value, SyntaxNode):
            children.append(value)
        elif type(value) is tuple:
            children.extend(item for item in value if isinstance(item, SyntaxNode))
    return children


def walk_tree(node: SyntaxNode) -> Iterator[SyntaxNode]:
    """Yield `node` and its descendants in preorder, with children in field order."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(get_children(current)))


def rewrite_tree[T](node: T, get_replacement: Callable[[SyntaxNode], SyntaxNode | None]) -> T:
    """Return a copy of `node` with subtrees replaced by the result of `get_replacement`.

    If the result is None, the node is kept and its children are visited.
    """

    def visit_value(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(visit_value(item) for item in value)
        if not isinstance(value, SyntaxNode):
            return value
        if (replacement := get_replacement(value)) is not None:
            return replacement
        node_class: type = type(value)
        names = _get_field_names(node_class)
        return replace(value, **{name: visit_value(getattr(value, name)) for name in names})

    rewritten: T = visit_value(node)
    return rewritten
