"""AST query helpers shared by this package."""

from collections.abc import Iterator, Sequence

from boltproxy.cypher import ast
from boltproxy.errors import Span


def find_nodes[T: ast.SyntaxNode](tree: ast.SyntaxNode, node_type: type[T]) -> Iterator[T]:
    return (node for node in ast.walk_tree(tree) if isinstance(node, node_type))


def collect_variable_names(tree: ast.SyntaxNode) -> set[str]:
    return {variable.name for variable in find_nodes(tree, ast.Variable)}


def collect_used_names(tree: ast.SyntaxNode) -> set[str]:
    return collect_variable_names(tree) | {
        item.name for item in find_nodes(tree, ast.ProjectionItem)
    }


def split_conjuncts(condition: ast.Expression | None) -> Sequence[ast.Expression]:
    if isinstance(condition, ast.Logical) and condition.operator == "AND":
        return [term for operand in condition.operands for term in split_conjuncts(operand)]
    return [condition] if condition else []


def has_writes(tree: ast.SyntaxNode) -> bool:
    write_clause_types = (ast.Create, ast.Merge, ast.Set, ast.Delete)
    return any(isinstance(node, write_clause_types) for node in ast.walk_tree(tree))


def is_within(inner: Span, outer: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end
