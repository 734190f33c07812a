"""Parse the updating clauses: CREATE, INSERT, MERGE, SET, REMOVE and DELETE."""

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import expressions, labels, patterns
from boltproxy.cypher.parser.cursor import TokenCursor


def parse_create(cursor: TokenCursor) -> ast.Create:
    start = cursor.index
    insert = cursor.consume_token().tag == "INSERT"
    paths = cursor.parse_separated_items(patterns.parse_path)
    if insert:
        for path in paths:
            _check_insert_pattern(path)
    return ast.Create(paths, insert, span=cursor.get_span_since(start))


def parse_merge(cursor: TokenCursor) -> ast.Merge:
    start = cursor.index
    cursor.consume_token()
    path = patterns.parse_path(cursor)
    actions: dict[str, tuple[ast.Assignment, ...]] = {"CREATE": (), "MATCH": ()}
    while cursor.accept_token("ON"):
        event = cursor.expect_token(*actions)
        cursor.expect_token("SET")
        actions[event] += cursor.parse_separated_items(_parse_set_item)
    return ast.Merge(path, actions["CREATE"], actions["MATCH"], span=cursor.get_span_since(start))


def parse_set_or_remove(cursor: TokenCursor) -> ast.Set:
    start = cursor.index
    parse_item = _parse_set_item if cursor.consume_token().tag == "SET" else _parse_remove_item
    return ast.Set(cursor.parse_separated_items(parse_item), span=cursor.get_span_since(start))


def parse_delete(cursor: TokenCursor) -> ast.Delete:
    start = cursor.index
    detach = cursor.accept_any_token("DETACH", "NODETACH") == "DETACH"
    cursor.expect_token("DELETE")
    return ast.Delete(
        cursor.parse_separated_items(expressions.parse_expression),
        detach,
        span=cursor.get_span_since(start),
    )


def _parse_set_item(cursor: TokenCursor) -> ast.Assignment:
    start = cursor.index
    if cursor.peek_tag() in (":", "IS"):
        return _parse_label_item(cursor, remove=False)
    if cursor.peek_tag() in ("=", "+="):
        subject = cursor.parse_variable()
        replace = cursor.consume_token().tag == "="
        value = expressions.parse_expression(cursor)
        return ast.SetProperties(subject, value, replace, span=cursor.get_span_since(start))
    target = _parse_property_target(cursor)
    cursor.expect_token("=")
    return ast.SetProperty(
        target, expressions.parse_expression(cursor), span=cursor.get_span_since(start)
    )


def _parse_remove_item(cursor: TokenCursor) -> ast.Assignment:
    start = cursor.index
    if cursor.peek_tag() in (":", "IS"):
        return _parse_label_item(cursor, remove=True)
    return ast.SetProperty(_parse_property_target(cursor), None, span=cursor.get_span_since(start))


def _parse_property_target(cursor: TokenCursor) -> ast.Property | ast.Subscript:
    target = expressions.parse_postfix(cursor)
    if not isinstance(target, ast.Property | ast.Subscript):
        raise cursor.build_mismatch_error(".", "[", ":")
    return target


def _parse_label_item(cursor: TokenCursor, *, remove: bool) -> ast.SetLabels:
    start = cursor.index
    subject = cursor.parse_variable()
    prefix_tag = cursor.consume_token().tag
    assigned_labels = cursor.parse_separated_items(labels.parse_assigned_label, ":")
    if prefix_tag == "IS" and len(assigned_labels) > 1:
        raise ParseError(
            "It is not supported to use the `IS` keyword together with multiple labels. "
            "Replace `IS` with a colon.",
            span=cursor.get_span_since(start),
        )
    return ast.SetLabels(subject, assigned_labels, remove, span=cursor.get_span_since(start))


def _check_insert_pattern(path: ast.PathPattern) -> None:
    """Check `path` against the grammar of INSERT, which is stricter than that of CREATE."""
    parts: list[ast.SyntaxNode] = [path.variable] if path.variable else []
    for element in path.elements:
        for part in ast.get_children(element):
            if isinstance(part, ast.LabelAnd) and not part.colons:
                parts += part.operands
            elif not isinstance(part, ast.Variable | ast.MapLiteral):
                parts.append(part)
    for part in parts:
        if not isinstance(part, ast.Label):
            raise ParseError(
                "INSERT accepts only unnamed paths, plain labels joined by `&`, and literal maps. "
                "Use `CREATE` instead.",
                span=part.span,
                suggestions=["CREATE"],
            )
