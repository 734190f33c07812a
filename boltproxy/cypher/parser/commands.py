"""Distinguish commands from queries, and parse database and user administration commands."""

from boltproxy.cypher import ast
from boltproxy.cypher.index_types import INDEX_TYPES
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import clauses, literals, schema, show
from boltproxy.cypher.parser.cursor import TokenCursor
from boltproxy.errors import UnsupportedFeatureError

_COMMAND_KEYWORDS = frozenset(
    {"CREATE", "DROP", "ALTER", "SHOW", "TERMINATE", "RENAME", "GRANT", "DENY", "REVOKE"}
    | {"START", "STOP", "ENABLE", "DEALLOCATE", "REALLOCATE", "DRYRUN"}
)


def parse_command(cursor: TokenCursor) -> ast.Command | None:
    """Parse a command. If a query starts at `cursor`, return None and consume nothing."""
    start = cursor.index
    use_clause = clauses.parse_use(cursor) if cursor.tag == "USE" else None
    if not _is_at_command(cursor):
        cursor.move_to(start)
        return None
    body = _parse_command_body(cursor)
    return (
        ast.UseCommand(use_clause.database, body, span=cursor.get_span_since(start))
        if use_clause
        else body
    )


def _is_at_command(cursor: TokenCursor) -> bool:
    if cursor.tag == "CREATE":
        return cursor.is_at_name(1) and cursor.peek_tag(2) not in ("=", "(")
    return cursor.tag in _COMMAND_KEYWORDS


def _parse_command_body(cursor: TokenCursor) -> ast.Command:
    start = cursor.index
    command_keyword = cursor.consume_token().tag
    if command_keyword in ("SHOW", "TERMINATE"):
        return show.parse_show(cursor, start)
    if command_keyword == "CREATE":
        return _parse_create(cursor, start)
    if command_keyword == "DROP":
        return _parse_drop(cursor, start)
    if command_keyword == "ALTER":
        return _parse_alter(cursor, start)
    if command_keyword == "RENAME" and cursor.tag == "USER":
        raise UnsupportedFeatureError("RENAME USER", span=cursor.get_span_since(start))
    if command_keyword in ("START", "STOP"):
        cursor.expect_token("DATABASE")
    raise show.build_unsupported_command_error(cursor, start)


def _parse_create(cursor: TokenCursor, start: int) -> ast.Command:
    replace = cursor.accept_sequence("OR", "REPLACE")
    if cursor.tag in ("ROLE", "ALIAS", "COMPOSITE", "IMMUTABLE"):
        raise show.build_unsupported_command_error(cursor, start)
    subject = cursor.expect_token("INDEX", "CONSTRAINT", "DATABASE", "USER", *INDEX_TYPES, "BTREE")
    if subject not in ("DATABASE", "USER"):
        if replace:
            raise ParseError(
                "`OR REPLACE` cannot be used together with this command. Use `IF NOT EXISTS` "
                f"with CREATE {subject}.",
                span=cursor.get_span_since(start),
            )
        if subject == "CONSTRAINT":
            return schema.parse_create_constraint(cursor, start)
        return schema.parse_create_index(cursor, start, subject)
    name = (
        show.parse_database_name(cursor)
        if subject == "DATABASE"
        else literals.parse_name_or_parameter(cursor)
    )
    if_not_exists = cursor.accept_sequence("IF", "NOT", "EXISTS")
    if replace and if_not_exists:
        raise ParseError(
            f"Failed to create the specified {subject.lower()}: "
            "cannot have both `OR REPLACE` and `IF NOT EXISTS`.",
            span=cursor.get_span_since(start),
        )
    if subject == "DATABASE":
        if cursor.tag == "TOPOLOGY":
            raise show.build_unsupported_command_error(cursor, start)
        options = schema.parse_options(cursor)
        _skip_wait(cursor)
        return ast.CreateDatabase(
            name, if_not_exists, replace, options, span=cursor.get_span_since(start)
        )
    password, change_required = _parse_user_settings(cursor)
    if password is None:
        raise ParseError(
            "Clause `SET PASSWORD` is mandatory for a new user.", span=cursor.get_span_since(start)
        )
    return ast.CreateUser(
        name, password, change_required, if_not_exists, replace, span=cursor.get_span_since(start)
    )


def _parse_drop(cursor: TokenCursor, start: int) -> ast.Command:
    if cursor.tag in ("ROLE", "ALIAS", "COMPOSITE", "SERVER"):
        raise show.build_unsupported_command_error(cursor, start)
    subject = cursor.expect_token("INDEX", "CONSTRAINT", "DATABASE", "USER")
    if (
        subject in ("INDEX", "CONSTRAINT")
        and cursor.tag == "ON"
        and cursor.peek_tag() in (":", "(")
    ):
        plural = "Indexes" if subject == "INDEX" else "Constraints"
        raise ParseError(
            f"{plural} cannot be dropped by schema, please drop by name instead: "
            f"DROP {subject} name. The name can be found using SHOW {plural.upper()}.",
            span=cursor.span,
            suggestions=[f"DROP {subject} name"],
        )
    name = (
        show.parse_database_name(cursor)
        if subject == "DATABASE"
        else literals.parse_name_or_parameter(cursor)
    )
    if_exists = cursor.accept_sequence("IF", "EXISTS")
    if subject == "DATABASE":
        if cursor.accept_any_token("RESTRICT", "CASCADE") == "CASCADE":
            cursor.expect_token("ALIAS", "ALIASES")
        if cursor.tag == "DUMP":
            raise UnsupportedFeatureError("DROP DATABASE with DUMP DATA", span=cursor.span)
        cursor.accept_sequence("DESTROY", "DATA")
        _skip_wait(cursor)
        return ast.DropDatabase(name, if_exists, span=cursor.get_span_since(start))
    if subject == "USER":
        return ast.DropUser(name, if_exists, span=cursor.get_span_since(start))
    node_class = ast.DropIndex if subject == "INDEX" else ast.DropConstraint
    return node_class(name, if_exists, span=cursor.get_span_since(start))


def _parse_alter(cursor: TokenCursor, start: int) -> ast.Command:
    subject = cursor.expect_token("USER", "CURRENT", "DATABASE", "ALIAS", "SERVER")
    if subject == "CURRENT":
        for keyword in ("USER", "SET", "PASSWORD", "FROM"):
            cursor.expect_token(keyword)
        old_password = _parse_password(cursor)
        cursor.expect_token("TO")
        return ast.AlterCurrentUser(
            old_password, _parse_password(cursor), span=cursor.get_span_since(start)
        )
    if subject != "USER":
        raise show.build_unsupported_command_error(cursor, start)
    name = literals.parse_name_or_parameter(cursor)
    if_exists = cursor.accept_sequence("IF", "EXISTS")
    if cursor.tag == "REMOVE":
        raise UnsupportedFeatureError("ALTER USER with REMOVE", span=cursor.span)
    password, change_required = _parse_user_settings(cursor)
    return ast.AlterUser(
        name, password, change_required, if_exists, span=cursor.get_span_since(start)
    )


def _parse_user_settings(cursor: TokenCursor) -> tuple[str | ast.Parameter | None, bool | None]:
    """Parse one or more SET clauses. Returns the password and whether it must be changed."""
    password = change_required = None
    cursor.expect_token("SET")
    while True:
        if cursor.tag in ("ENCRYPTED", "STATUS", "HOME", "AUTH"):
            raise UnsupportedFeatureError(f"SET {cursor.tag} for a user", span=cursor.span)
        cursor.accept_token("PLAINTEXT")
        cursor.expect_token("PASSWORD")
        if cursor.tag != "CHANGE":
            if password is not None:
                raise ParseError("Duplicate `SET PASSWORD` clause.", span=cursor.span)
            password = _parse_password(cursor)
        if cursor.accept_token("CHANGE"):
            change_required = not cursor.accept_token("NOT")
            cursor.expect_token("REQUIRED")
        if not cursor.accept_token("SET"):
            return password, change_required


def _parse_password(cursor: TokenCursor) -> str | ast.Parameter:
    return literals.parse_parameter(cursor) if cursor.tag == "$" else literals.parse_string(cursor)


def _skip_wait(cursor: TokenCursor) -> None:
    """Skip WAIT or NOWAIT, which have no effect because database commands are synchronous."""
    if (
        cursor.accept_any_token("WAIT", "NOWAIT") == "WAIT"
        and literals.parse_optional_count(cursor) is not None
    ):
        cursor.accept_any_token("SEC", "SECOND", "SECONDS")
