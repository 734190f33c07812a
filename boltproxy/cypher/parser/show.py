"""Parse SHOW and TERMINATE, and reject commands that only Neo4j Enterprise supports."""

from boltproxy.cypher import ast
from boltproxy.cypher.index_types import INDEX_TYPES
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import clauses, expressions, literals
from boltproxy.cypher.parser.cursor import TokenCursor
from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.status import Status

_SUBJECTS = {
    "INDEX": "INDEXES",
    "CONSTRAINT": "CONSTRAINTS",
    "PROCEDURE": "PROCEDURES",
    "FUNCTION": "FUNCTIONS",
    "DATABASE": "DATABASES",
    "USER": "USERS",
    "SETTING": "SETTINGS",
    "TRANSACTION": "TRANSACTIONS",
}
_CONSTRAINT_TYPES = {
    "UNIQUE": "UNIQUE",
    "UNIQUENESS": "UNIQUE",
    "KEY": "KEY",
    "EXIST": "EXISTS",
    "EXISTENCE": "EXISTS",
    "PROPERTY EXIST": "EXISTS",
    "PROPERTY EXISTENCE": "EXISTS",
    "PROPERTY TYPE": "TYPE",
}
_ENTITIES = {"": "", "NODE ": "NODE ", "REL ": "RELATIONSHIP ", "RELATIONSHIP ": "RELATIONSHIP "}

# For each subject, the words that may precede it and the filter that they select.
_FILTERS: dict[str, dict[str, str]] = {
    "INDEXES": {word: word for word in ("ALL", *INDEX_TYPES)},
    "CONSTRAINTS": {"ALL": "ALL"}
    | {
        entity_word + type_words: entity + type_
        for entity_word, entity in _ENTITIES.items()
        for type_words, type_ in _CONSTRAINT_TYPES.items()
    },
    "FUNCTIONS": {words: words for words in ("ALL", "BUILT IN", "USER DEFINED")},
    "DATABASES": {word: word for word in ("DEFAULT", "HOME")},
}
_HEADERS = {
    (*words.split(), noun): (subject, filter_)
    for singular, subject in _SUBJECTS.items()
    for noun in (singular, subject)
    for words, filter_ in {"": "ALL", **_FILTERS.get(subject, {})}.items()
} | {("CURRENT", "USER"): ("CURRENT USER", "ALL")}
_MAX_HEADER_WORDS = max(map(len, _HEADERS))

_ENTERPRISE_SUBJECTS = {"ROLE", "ROLES", "PRIVILEGE", "PRIVILEGES"}
_CLUSTER_SUBJECTS = {"ALIAS", "ALIASES", "SERVER", "SERVERS"}
_TAGS_AFTER_ARGUMENTS = ("YIELD", "WHERE", "SHOW", "TERMINATE", ";", "end")


def parse_show(cursor: TokenCursor, start: int) -> ast.Show:
    """Parse the command after the SHOW or TERMINATE token at index `start`."""
    if cursor.tags[start] == "TERMINATE":
        cursor.expect_token("TRANSACTION", "TRANSACTIONS")
        subject, filter_ = "TERMINATE TRANSACTIONS", "ALL"
    else:
        subject, filter_ = _parse_header(cursor, start)
    arguments = _parse_arguments(cursor, subject, filter_)
    if subject == "USERS" and cursor.tag not in _TAGS_AFTER_ARGUMENTS:
        raise build_unsupported_command_error(cursor, start)
    if cursor.tag in ("BRIEF", "VERBOSE"):
        raise ParseError(
            f"`SHOW {subject}` no longer allows the `BRIEF` and `VERBOSE` keywords, "
            "please omit `BRIEF` and use `YIELD *` instead of `VERBOSE`.",
            span=cursor.span,
            suggestions=["YIELD *"],
        )
    if cursor.tag not in _TAGS_AFTER_ARGUMENTS:
        raise cursor.build_mismatch_error("YIELD", "WHERE", "end")
    yield_projection = _parse_yield(cursor) if cursor.tag == "YIELD" else None
    where = expressions.parse_optional_where(cursor)
    if cursor.tag in ("SHOW", "TERMINATE"):
        raise UnsupportedFeatureError(
            "several SHOW or TERMINATE commands in one statement. Send each as a separate query.",
            span=cursor.span,
        )
    return_projection = (
        clauses.parse_projection(cursor)
        if yield_projection and cursor.accept_token("RETURN")
        else None
    )
    return ast.Show(
        subject,
        filter_,
        arguments,
        yield_projection,
        where,
        return_projection,
        span=cursor.get_span_since(start),
    )


def build_unsupported_command_error(cursor: TokenCursor, start: int) -> StatusError:
    """Build the error for the unsupported command at index `start`.

    The message has only the leading keywords, because the remaining text may contain a password.
    """
    words = [token.tag for token in cursor.tokens[start : cursor.index + 1] if token.tag.isupper()]
    cluster_subjects = _CLUSTER_SUBJECTS.intersection(words)
    return StatusError(
        f"Unsupported administration command: {' '.join(words)}",
        status=Status.NOT_SYSTEM_DATABASE
        if cluster_subjects
        else Status.UNSUPPORTED_ADMINISTRATION_COMMAND,
    )


def parse_database_name(cursor: TokenCursor) -> str | ast.Parameter:
    return (
        literals.parse_parameter(cursor)
        if cursor.tag == "$"
        else cursor.parse_qualified_name().text
    )


def _parse_header(cursor: TokenCursor, start: int) -> tuple[str, str]:
    for length in range(_MAX_HEADER_WORDS, 0, -1):
        words = tuple(cursor.tags[cursor.index : cursor.index + length])
        if words in _HEADERS:
            cursor.accept_sequence(*words)
            return _HEADERS[words]
    cursor.accept_any_token("ALL", "POPULATED", "SUPPORTED")
    if cursor.tag in _ENTERPRISE_SUBJECTS | _CLUSTER_SUBJECTS:
        raise build_unsupported_command_error(cursor, start)
    raise cursor.build_mismatch_error(*_SUBJECTS.values(), "CURRENT USER")


def _parse_arguments(cursor: TokenCursor, subject: str, filter_: str) -> tuple[ast.Expression, ...]:
    if subject in ("PROCEDURES", "FUNCTIONS") and cursor.accept_token("EXECUTABLE"):
        # Every user may execute every routine, so the user name is ignored.
        if cursor.accept_token("BY") and not cursor.accept_sequence("CURRENT", "USER"):
            cursor.expect_identifier()
        return ()
    if cursor.tag in _TAGS_AFTER_ARGUMENTS and subject != "TERMINATE TRANSACTIONS":
        return ()
    if subject == "DATABASES" and filter_ == "ALL":
        start = cursor.index
        name = parse_database_name(cursor)
        return (
            ast.Literal(name, span=cursor.get_span_since(start)) if isinstance(name, str) else name,
        )
    if subject in ("SETTINGS", "TRANSACTIONS", "TERMINATE TRANSACTIONS"):
        return cursor.parse_separated_items(expressions.parse_expression)
    return ()


def _parse_yield(cursor: TokenCursor) -> ast.Projection:
    cursor.consume_token()
    start = cursor.index
    star = cursor.accept_token("*")
    items = tuple(
        ast.ProjectionItem(
            ast.Variable(item.column.text, span=item.column.span),
            item.variable.name,
            aliased=item.variable.span != item.column.span,
            span=item.span,
        )
        for item in (() if star else cursor.parse_separated_items(clauses.parse_yield_item))
    )
    yield_projection = clauses.parse_projection_modifiers(cursor, start, items, star=star)
    for count in (yield_projection.skip, yield_projection.limit):
        if count and not isinstance(count, ast.Literal):
            raise ParseError(
                "SKIP and LIMIT after YIELD require an integer literal. To use a parameter or "
                "another expression, add a RETURN clause and move SKIP or LIMIT after it.",
                span=count.span,
            )
    return yield_projection
