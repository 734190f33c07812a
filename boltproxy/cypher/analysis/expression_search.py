"""Search an expression for aggregates and free variables."""

from collections.abc import Callable, Container, Iterator

from boltproxy.cypher import ast
from boltproxy.cypher.functions import get_overloads

PATTERN_EXPRESSIONS = (ast.Subquery, ast.PatternPredicate, ast.PatternComprehension)
_LEAF_NODES = (ast.Literal, ast.Name, ast.Label)
_LOOP_NODES = (ast.ListComprehension, ast.Quantified)


def is_aggregate(node: ast.SyntaxNode) -> bool:
    if type(node) is ast.FunctionCall:
        return any(function.aggregate for function in get_overloads(node.name.text))
    return type(node) is ast.CountStar


def contains_aggregate(expression: ast.SyntaxNode) -> bool:
    """Return whether `expression` contains an aggregate outside any subquery."""
    return any(map(is_aggregate, walk_pruned_tree(expression, ast.Subquery)))


def walk_pruned_tree(node: ast.SyntaxNode, *pruned_classes: type) -> Iterator[ast.SyntaxNode]:
    """Like `ast.walk_tree`, but do not descend into instances of `pruned_classes`."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if type(current) is not ast.Variable and type(current) not in pruned_classes:
            pending += reversed(ast.get_children(current))


def iter_free_variables(
    expression: ast.SyntaxNode,
    in_scope: Container[str],
    skip: Callable[[ast.SyntaxNode], bool] = lambda _: False,
) -> Iterator[ast.Variable]:
    """Yield the free variables of `expression`, omitting subtrees for which `skip` is true.

    Inside a pattern or subquery, a variable is free only if its name is in `in_scope`.
    """
    pending = [(expression, frozenset[str](), False)]
    while pending:
        node, local_names, is_in_pattern = pending.pop()
        if isinstance(node, _LEAF_NODES) or skip(node):
            continue
        if type(node) is ast.Variable:
            if node.name not in local_names and (not is_in_pattern or node.name in in_scope):
                yield node
            continue
        inputs, children = get_loop_inputs(node), ast.get_children(node)
        inner_names = (
            local_names | {variable.name for variable in get_loop_variables(node)}
            if inputs
            else local_names
        )
        is_in_pattern = is_in_pattern or isinstance(node, PATTERN_EXPRESSIONS)
        if type(node) is ast.CallSubquery and node.imports is not None and not node.import_star:
            children = list(node.imports)
        for child in reversed(children):
            is_loop_input = any(child is loop_input for loop_input in inputs)
            pending.append((child, local_names if is_loop_input else inner_names, is_in_pattern))


def get_loop_inputs(node: ast.SyntaxNode) -> list[ast.SyntaxNode]:
    """Return the operands that the loop `node` evaluates before it declares its variables.

    A loop is a comprehension, quantifier or reduce. Other nodes have no such operands.
    """
    if type(node) is ast.Reduce:
        return [node.initial, node.source]
    return [node.source] if isinstance(node, _LOOP_NODES) else []


def get_loop_variables(node: ast.SyntaxNode) -> list[ast.Variable]:
    """Return the variables that `node` declares if it is a loop."""
    if type(node) is ast.Reduce:
        return [node.variable, node.accumulator]
    return [node.variable] if isinstance(node, _LOOP_NODES) else []
