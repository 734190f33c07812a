"""Parse CREATE INDEX and CREATE CONSTRAINT.

The pattern variable is not stored in the tree, so references to it are checked here.
"""

from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.cypher.index_types import INDEX_TYPES, LOOKUP, RANGE, IndexType
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import atoms, literals, types
from boltproxy.cypher.parser.cursor import TokenCursor
from boltproxy.errors import Span


class _SchemaTarget(NamedTuple):
    """``(n:Label)`` or ``()-[r:TYPE]-()``."""

    variable: str
    is_relationship: bool
    labels: tuple[str, ...]
    span: Span


def parse_create_index(cursor: TokenCursor, start: int, keyword: str) -> ast.CreateIndex:
    """Parse CREATE INDEX after `keyword`, which is INDEX or the index type."""
    if keyword == "BTREE":
        raise ParseError(
            "Invalid index type b-tree, use range, point or text index instead.",
            span=cursor.get_span_since(start),
            suggestions=[RANGE.name],
        )
    index_type = RANGE if keyword == "INDEX" else INDEX_TYPES[keyword]
    if keyword != "INDEX":
        cursor.expect_token("INDEX")
    if cursor.is_at("ON", ":"):
        raise ParseError(
            "Invalid create index syntax, use `CREATE INDEX FOR ...` instead.",
            span=cursor.span,
            suggestions=["CREATE INDEX FOR (n:Label) ON (n.key)"],
        )
    name, if_not_exists = _parse_header(cursor)
    cursor.expect_token("FOR")
    target = _parse_target(cursor, index_type)
    cursor.expect_token("ON")
    keys: tuple[ast.Name, ...] = ()
    if index_type is LOOKUP:
        _parse_lookup_function(cursor, target, start)
    elif index_type.is_multi_label:
        cursor.expect_token("EACH")
        cursor.expect_token("[")
        keys = cursor.parse_separated_items(lambda cursor: _parse_key(cursor, target))
        cursor.expect_token("]")
    else:
        keys = _parse_keys(cursor, target)
    if len(keys) > 1 and not index_type.is_composite:
        raise ParseError(
            f"Only single property {index_type.name.lower()} indexes are supported, got "
            f"{len(keys)} properties",
            span=keys[1].span,
        )
    return ast.CreateIndex(
        index_type.name,
        name,
        target.is_relationship,
        target.labels,
        tuple(key.text for key in keys),
        if_not_exists,
        parse_options(cursor),
        span=cursor.get_span_since(start),
    )


def parse_create_constraint(cursor: TokenCursor, start: int) -> ast.CreateConstraint:
    """Parse CREATE CONSTRAINT after the CONSTRAINT keyword."""
    name, if_not_exists = _parse_header(cursor)
    _expect_keyword(cursor, "FOR", removed_keyword="ON")
    target = _parse_target(cursor, index_type=None)
    _expect_keyword(cursor, "REQUIRE", removed_keyword="ASSERT")
    keys = _parse_keys(cursor, target)
    type_ = _parse_constraint_type(cursor, target)
    property_type = types.parse_type(cursor) if type_ == "TYPE" else None
    if len(keys) > 1 and type_ in ("EXISTS", "TYPE"):
        type_syntax = "IS NOT NULL" if type_ == "EXISTS" else "IS TYPED"
        raise ParseError(
            f"Constraint type '{type_syntax}' does not allow multiple properties, got {len(keys)}",
            span=keys[1].span,
        )
    return ast.CreateConstraint(
        type_,
        name,
        target.is_relationship,
        target.labels[0],
        tuple(key.text for key in keys),
        property_type,
        if_not_exists,
        parse_options(cursor),
        span=cursor.get_span_since(start),
    )


def parse_options(cursor: TokenCursor) -> ast.Expression | None:
    if not cursor.accept_token("OPTIONS"):
        return None
    return (
        literals.parse_parameter(cursor) if cursor.tag == "$" else atoms.parse_map_literal(cursor)
    )


def _parse_header(cursor: TokenCursor) -> tuple[str | ast.Parameter | None, bool]:
    """Parse the optional name and IF NOT EXISTS. Returns the name and whether that is present."""
    is_unnamed = cursor.is_at("IF", "NOT") or cursor.peek_tag() == "("
    name = None if is_unnamed else literals.parse_name_or_parameter(cursor)
    if if_not_exists := cursor.accept_token("IF"):
        cursor.expect_token("NOT")
        cursor.expect_token("EXISTS")
    return name, if_not_exists


def _expect_keyword(cursor: TokenCursor, keyword: str, *, removed_keyword: str) -> None:
    if cursor.tag == removed_keyword:
        raise ParseError(
            "Invalid constraint syntax, ON and ASSERT should not be used. "
            "Replace ON with FOR and ASSERT with REQUIRE.",
            span=cursor.span,
            suggestions=["CREATE CONSTRAINT FOR (n:Label) REQUIRE n.key IS UNIQUE"],
        )
    cursor.expect_token(keyword)


def _parse_target(cursor: TokenCursor, index_type: IndexType | None) -> _SchemaTarget:
    """Parse the pattern of an index of `index_type`, or of a constraint if that is None."""
    cursor.expect_token("(")
    if is_relationship := cursor.accept_token(")"):
        cursor.accept_token("<")
        cursor.expect_token("-")
        cursor.expect_token("[")
    variable = cursor.parse_variable()
    labels: tuple[ast.Name, ...] = ()
    if index_type is not LOOKUP:
        cursor.expect_token(":")
        labels = (
            cursor.parse_separated_items(TokenCursor.parse_name, "|")
            if index_type and index_type.is_multi_label
            else (cursor.parse_name(),)
        )
    if is_relationship:
        cursor.expect_token("]")
        cursor.expect_token("-")
        cursor.accept_token(">")
        cursor.expect_token("(")
    cursor.expect_token(")")
    return _SchemaTarget(
        variable.name, is_relationship, tuple(label.text for label in labels), variable.span
    )


def _parse_keys(cursor: TokenCursor, target: _SchemaTarget) -> tuple[ast.Name, ...]:
    if not cursor.accept_token("("):
        return (_parse_key(cursor, target),)
    keys = cursor.parse_separated_items(lambda cursor: _parse_key(cursor, target))
    cursor.expect_token(")")
    return keys


def _parse_key(cursor: TokenCursor, target: _SchemaTarget) -> ast.Name:
    _expect_target_variable(cursor, target)
    cursor.expect_token(".")
    return cursor.parse_name()


def _expect_target_variable(cursor: TokenCursor, target: _SchemaTarget) -> None:
    variable = cursor.parse_variable()
    if variable.name != target.variable:
        raise ParseError(
            f"Variable `{variable.name}` not defined",
            span=variable.span,
            suggestions=[target.variable],
        )


def _parse_lookup_function(cursor: TokenCursor, target: _SchemaTarget, start: int) -> None:
    if not cursor.accept_token("EACH") and not target.is_relationship:
        raise cursor.build_mismatch_error("EACH")
    entity, expected_function = (
        ("relationship", "type") if target.is_relationship else ("node", "labels")
    )
    if (function := cursor.expect_identifier().value).lower() != expected_function:
        raise ParseError(
            f"Failed to create {entity} lookup index: "
            f"Function '{function}' is not allowed, valid function is '{expected_function}'.",
            span=cursor.get_span_since(start),
            suggestions=[expected_function],
        )
    cursor.expect_token("(")
    _expect_target_variable(cursor, target)
    cursor.expect_token(")")


def _parse_constraint_type(cursor: TokenCursor, target: _SchemaTarget) -> str:
    if cursor.expect_token("IS", "::") == "::" or cursor.accept_any_token("::", "TYPED"):
        return "TYPE"
    if cursor.accept_token("NOT"):
        cursor.expect_token("NULL")
        return "EXISTS"
    entity = cursor.accept_any_token("NODE", "RELATIONSHIP", "REL")
    type_ = cursor.expect_token("UNIQUE", "KEY")
    if entity and (entity != "NODE") != target.is_relationship:
        raise ParseError(
            f"'IS {entity} {type_}' does not allow "
            f"{'relationship' if target.is_relationship else 'node'} patterns",
            span=target.span,
        )
    return type_
