"""Parse graph patterns: nodes, relationships, parenthesized paths, quantifiers, selectors."""

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import atoms, expressions, labels, literals
from boltproxy.cypher.parser.cursor import TokenCursor, TokenMismatchError

# Arrows may contain typographic dashes and angle brackets.
_DASHES = frozenset("-\u00ad\u2010\u2011\u2012\u2013\u2014\u2015\ufe58\ufe63\uff0d")
_LEFT_ARROWHEADS = frozenset("<\u27e8\u3008\ufe64\uff1c")
_RIGHT_ARROWHEADS = frozenset(">\u27e9\u3009\ufe65\uff1e")
_ARROW_START_TAGS = _DASHES | _LEFT_ARROWHEADS

_SHORTEST_FUNCTIONS = {"SHORTESTPATH": "shortestPath", "ALLSHORTESTPATHS": "allShortestPaths"}
_SELECTORS = ("ANY", "ALL", "SHORTEST")
_TAGS_AFTER_VARIABLE = frozenset({")", "]", ":", "{", "$", "*", "IS", "WHERE"})


def is_at_pattern(cursor: TokenCursor) -> bool:
    """Return whether a pattern, rather than a clause, starts at `cursor`."""
    tag = cursor.tag
    return tag == "(" or cursor.peek_tag() == "=" or tag in _SELECTORS or tag in _SHORTEST_FUNCTIONS


def is_path_start(cursor: TokenCursor, index: int) -> bool:
    """Return whether the token at `index` is a `(` whose matching `)` precedes an arrow."""
    tags = cursor.tags
    if tags[index] != "(" or index not in cursor.bracket_pairs:
        return False
    next_index = cursor.bracket_pairs[index] + 1
    next_index += tags[next_index] in _LEFT_ARROWHEADS
    return tags[next_index] in _DASHES and (
        tags[next_index + 1] == "[" or tags[next_index + 1] in _DASHES
    )


def parse_path(cursor: TokenCursor) -> ast.PathPattern:
    start = cursor.index
    variable = _parse_path_variable(cursor)
    selector = _parse_selector(cursor) if cursor.tag in _SELECTORS else None
    if cursor.tag not in _SHORTEST_FUNCTIONS:
        return ast.PathPattern(
            _parse_elements(cursor), variable, selector, span=cursor.get_span_since(start)
        )
    if selector:
        raise ParseError(
            "Mixing shortestPath/allShortestPaths with path selectors (e.g. 'ANY SHORTEST') "
            "is not allowed.",
            span=cursor.span,
        )
    function = cursor.consume_token()
    cursor.expect_token("(")
    elements = _parse_elements(cursor)
    cursor.expect_token(")")
    selector = ast.Selector(_SHORTEST_FUNCTIONS[function.tag], span=function.span)
    return ast.PathPattern(elements, variable, selector, span=cursor.get_span_since(start))


def parse_simple_path(cursor: TokenCursor) -> ast.PathPattern:
    """Parse a path in an expression: at least one relationship, and no quantifiers."""
    start = cursor.index
    variable = _parse_path_variable(cursor)
    elements: list[ast.PathPart] = [
        _parse_node(cursor),
        _parse_relationship(cursor),
        _parse_node(cursor),
    ]
    while cursor.tag in _ARROW_START_TAGS and is_path_start(
        cursor, cursor.bracket_pairs[cursor.index - 1]
    ):
        elements += (_parse_relationship(cursor), _parse_node(cursor))
    return ast.PathPattern(tuple(elements), variable, span=cursor.get_span_since(start))


def _parse_path_variable(cursor: TokenCursor) -> ast.Variable | None:
    if cursor.peek_tag() != "=":
        return None
    variable = cursor.parse_variable()
    cursor.consume_token()
    return variable


def _parse_selector(cursor: TokenCursor) -> ast.Selector | None:
    start = cursor.index
    kind = cursor.consume_token().tag
    count = None
    if kind != "SHORTEST" and cursor.accept_token("SHORTEST"):
        kind = "SHORTEST" if kind == "ANY" else "GROUPS"
    elif kind != "ALL":
        count = literals.parse_optional_count(cursor)
    cursor.accept_any_token("PATH", "PATHS")
    if cursor.tags[start] == "SHORTEST":
        if cursor.accept_any_token("GROUP", "GROUPS"):
            kind = "GROUPS"
        elif count is None:
            raise cursor.build_mismatch_error("an integer value", "GROUP")
    if kind == "ALL":
        return None
    return ast.Selector(kind, 1 if count is None else count, span=cursor.get_span_since(start))


def _parse_elements(cursor: TokenCursor) -> tuple[ast.PathPart, ...]:
    if cursor.tag != "(":
        # A name could start `p = ...`, so the unexpected token is the one after it.
        raise TokenMismatchError(
            cursor.index + (cursor.is_at_name() and cursor.peek_tag(-1) != "="),
            ("a graph pattern",),
        )
    elements: list[ast.PathPart] = []
    while cursor.tag == "(":
        if _is_at_group(cursor):
            elements.append(_parse_group(cursor))
            continue
        elements.append(_parse_node(cursor))
        while cursor.tag in _ARROW_START_TAGS:
            elements += (_parse_relationship(cursor, allows_quantifier=True), _parse_node(cursor))
    return tuple(elements)


def _is_at_group(cursor: TokenCursor) -> bool:
    first, second = cursor.peek_tag(), cursor.peek_tag(2)
    if first in _SELECTORS or first in _SHORTEST_FUNCTIONS:
        return second not in _TAGS_AFTER_VARIABLE
    return first == "(" or second == "="


def _parse_group(cursor: TokenCursor) -> ast.PathGroup:
    start = cursor.index
    cursor.enter_nesting()
    cursor.consume_token()
    inner_path = parse_path(cursor)
    where = expressions.parse_optional_where(cursor)
    cursor.expect_token(")")
    cursor.nesting_depth -= 1
    return ast.PathGroup(
        inner_path, where, _parse_quantifier(cursor), span=cursor.get_span_since(start)
    )


def _parse_node(cursor: TokenCursor) -> ast.NodePattern:
    start = cursor.index
    cursor.expect_token("(")
    variable = _parse_element_variable(cursor)
    label_expression = labels.parse_label_expression(cursor) if cursor.tag in (":", "IS") else None
    properties = _parse_properties(cursor)
    where = expressions.parse_optional_where(cursor)
    _expect_element_end(cursor, ")", label_expression, properties, where)
    return ast.NodePattern(
        variable, label_expression, properties, where, span=cursor.get_span_since(start)
    )


def _parse_relationship(
    cursor: TokenCursor, *, allows_quantifier: bool = False
) -> ast.RelationshipPattern:
    start = cursor.index
    if points_left := cursor.tag in _LEFT_ARROWHEADS:
        cursor.consume_token()
    _expect_dash(cursor, "-")
    variable = types = length = properties = where = None
    if cursor.accept_token("["):
        variable = _parse_element_variable(cursor)
        types_start = cursor.index
        if cursor.tag in (":", "IS"):
            types = labels.parse_label_expression(cursor, allow_bar_colon=True)
        bar_colon_span = (
            labels.find_bar_colon(cursor, types_start) if isinstance(types, ast.LabelOr) else None
        )
        length = _parse_length(cursor)
        properties = _parse_properties(cursor)
        if bar_colon_span and (variable or length or properties):
            raise labels.build_bar_colon_error(bar_colon_span)
        where = expressions.parse_optional_where(cursor)
        _expect_element_end(cursor, "]", types, properties, where)
        _expect_dash(cursor, "-")
    else:
        _expect_dash(cursor, "-", "[")
    if points_right := cursor.tag in _RIGHT_ARROWHEADS:
        cursor.consume_token()
    direction = (
        ast.Direction.EITHER
        if points_left == points_right
        else ast.Direction.LEFT
        if points_left
        else ast.Direction.RIGHT
    )
    span = cursor.get_span_since(start)
    quantifier = _parse_quantifier(cursor) if allows_quantifier else None
    return ast.RelationshipPattern(
        direction, variable, types, properties, where, length, quantifier, span=span
    )


def _expect_dash(cursor: TokenCursor, *expected: str) -> None:
    if cursor.tag not in _DASHES:
        raise cursor.build_mismatch_error(*expected)
    cursor.consume_token()


def _parse_element_variable(cursor: TokenCursor) -> ast.Variable | None:
    if not cursor.is_at_name():
        return None
    if cursor.tag in ("IS", "WHERE"):
        next_tag = cursor.peek_tag()
        is_keyword = next_tag not in _TAGS_AFTER_VARIABLE or (
            next_tag == "$"
            and (cursor.tag == "WHERE" or "(" in (cursor.peek_tag(2), cursor.peek_tag(3)))
        )
        if is_keyword:
            return None
    return cursor.parse_variable()


def _parse_properties(cursor: TokenCursor) -> ast.MapLiteral | ast.Parameter | None:
    if cursor.tag == "{":
        return atoms.parse_map_literal(cursor)
    return literals.parse_parameter(cursor) if cursor.tag == "$" else None


def _expect_element_end(
    cursor: TokenCursor, closing_tag: str, *parts: ast.SyntaxNode | None
) -> None:
    """Consume `closing_tag`, or raise an error that lists the valid continuations.

    `parts` are the parsed labels, properties and WHERE. Any part after the last present one is
    valid.
    """
    if cursor.accept_token(closing_tag):
        return
    expected = [closing_tag]
    for opening_tag, part in zip(("WHERE", "{", ":"), reversed(parts), strict=True):
        if part is not None:
            break
        expected.append(opening_tag)
    raise cursor.build_mismatch_error(*expected)


def _parse_length(cursor: TokenCursor) -> ast.Quantifier | None:
    start = cursor.index
    if not cursor.accept_token("*"):
        return None
    lower = upper = literals.parse_optional_count(cursor)
    if cursor.accept_token(".."):
        upper = literals.parse_optional_count(cursor)
    return ast.Quantifier(1 if lower is None else lower, upper, span=cursor.get_span_since(start))


def _parse_quantifier(cursor: TokenCursor) -> ast.Quantifier | None:
    start = cursor.index
    if symbol := cursor.accept_any_token("+", "*"):
        return ast.Quantifier(1 if symbol == "+" else 0, None, span=cursor.get_span_since(start))
    if not cursor.accept_token("{"):
        return None
    lower = upper = literals.parse_optional_count(cursor)
    if cursor.accept_token(","):
        upper = literals.parse_optional_count(cursor)
    elif lower is None:
        raise cursor.build_mismatch_error(",", "an integer value")
    cursor.expect_token("}")
    return ast.Quantifier(lower or 0, upper, span=cursor.get_span_since(start))
