"""Minimal edits to query text, which preserve the rest of the text exactly."""

from collections.abc import Iterable
from typing import NamedTuple

from boltproxy.agent.ast_queries import collect_used_names
from boltproxy.cypher import ast
from boltproxy.errors import Span


class TextEdit(NamedTuple):
    span: Span
    text: str


# Edits that must be applied together.
Fix = tuple[TextEdit, ...]


def build_insertion(offset: int, text: str) -> TextEdit:
    return TextEdit(Span(offset, offset), text)


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    """Return `text` with `edits` applied, skipping any that overlaps or repeats a prior one."""
    pieces: list[str] = []
    consumed_offset = 0
    for (start, end), replacement in sorted(dict.fromkeys(edits), key=lambda edit: edit.span):
        if start >= consumed_offset:
            pieces += text[consumed_offset:start], replacement
            consumed_offset = end
    return "".join(pieces) + text[consumed_offset:]


def get_source_text(text: str, node: ast.SyntaxNode) -> str:
    return text[node.span.start : node.span.end]


def generate_unique_name(base_name: str, tree: ast.SyntaxNode) -> str:
    """Return `base_name`, with a numeric suffix if `tree` has a variable or column of that name."""
    used_names = collect_used_names(tree)
    names = (
        f"{base_name}{number if number > 1 else ''}" for number in range(1, len(used_names) + 2)
    )
    return next(name for name in names if name not in used_names)


def generate_variable_name(
    element: ast.NodePattern | ast.RelationshipPattern, tree: ast.SyntaxNode
) -> str:
    return generate_unique_name("n" if isinstance(element, ast.NodePattern) else "r", tree)


def build_variable_insertion(
    text: str, element: ast.NodePattern | ast.RelationshipPattern, name: str
) -> TextEdit:
    """Return an edit that binds the anonymous `element` to the variable `name`."""
    element_text = get_source_text(text, element)
    if isinstance(element, ast.NodePattern):
        return build_insertion(element.span.start + 1, name)
    if "[" in element_text:
        return build_insertion(element.span.start + element_text.index("[") + 1, name)
    return build_insertion(element.span.start + element_text.index("-") + 1, f"[{name}]")


def build_direction_fix(
    text: str, relationship: ast.RelationshipPattern, direction: ast.Direction
) -> Fix:
    """Return edits that set the direction of `relationship`, changing only its arrowheads."""
    start, end = relationship.span
    left = Span(start, start + (relationship.direction is ast.Direction.LEFT or text[start] == "<"))
    right = Span(end - (relationship.direction is ast.Direction.RIGHT or text[end - 1] == ">"), end)
    return (
        TextEdit(left, "<" if direction is ast.Direction.LEFT else ""),
        TextEdit(right, ">" if direction is ast.Direction.RIGHT else ""),
    )


def build_entry_removal(properties: ast.MapLiteral, entry: ast.MapEntry, text: str) -> TextEdit:
    """Return an edit that removes `entry` from `properties`, or the whole map if it is the only
    one.
    """
    entries = properties.entries
    if len(entries) == 1:
        return TextEdit(Span(len(text[: properties.span.start].rstrip()), properties.span.end), "")
    index = next(index for index, candidate in enumerate(entries) if candidate is entry)
    if index == 0:
        return TextEdit(Span(entry.span.start, entries[1].span.start), "")
    return TextEdit(Span(entries[index - 1].span.end, entry.span.end), "")
