"""Detect patterns that share no variable and therefore form a Cartesian product."""

from collections.abc import Iterable, Iterator

from boltproxy.agent.ast_queries import collect_used_names, collect_variable_names
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.pattern_elements import iter_elements


def collect_path_variables(path: ast.PathPattern) -> set[str]:
    return {element.variable.name for element in iter_elements(path) if element.variable}


def find_connected_components(groups: Iterable[set[str]]) -> list[set[str]]:
    """Merge the overlapping variable `groups`, in order of first appearance."""
    merged: list[set[str]] = []
    for group in groups:
        overlapping = [component for component in merged if component & group]
        if overlapping:
            overlapping[0].update(group, *overlapping[1:])
            merged = [
                component
                for component in merged
                if component is overlapping[0] or component not in overlapping
            ]
        else:
            merged.append(set(group))
    return merged


def find_disconnected_patterns(query: ast.SingleQuery) -> Iterator[ast.PathPattern]:
    """Yield the patterns that no variable or equality joins to earlier ones, across clauses."""
    paths: list[ast.PathPattern] = []
    joins: list[set[str]] = []
    for clause in query.clauses:
        if isinstance(clause, ast.Match):
            paths += clause.patterns
            joins += (
                collect_variable_names(node)
                for node in ast.walk_tree(clause)
                if isinstance(node, ast.PathPattern)
                or (isinstance(node, ast.Binary) and node.operator in ("=", "IN"))
            )
            continue
        # Any other clause can reduce the row count and rebind variables, so start a new scope.
        groups = find_connected_components(joins)
        seen_groups: list[int | None] = []
        for path in paths:
            names = collect_variable_names(path)
            group = next(
                (index for index, component in enumerate(groups) if component & names), None
            )
            if seen_groups and (group is None or group not in seen_groups):
                yield path
            seen_groups.append(group)
        paths = []
        joins = [collect_used_names(clause)]
