"""Parse a statement: its options, one query or command, and the end of input."""

from boltproxy.cypher import ast
from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import clauses, commands, error_messages
from boltproxy.cypher.parser.cursor import TokenCursor, TokenMismatchError
from boltproxy.errors import CypherArgumentError

MAX_QUERY_LENGTH = 1_000_000  # characters
MAX_TREE_DEPTH = 1200

# Neo4j's tuning options. They do not affect results, so they are validated and discarded.
_OPTIONS = {
    "runtime": ("interpreted", "legacy", "parallel", "pipelined", "slotted"),
    "planner": ("cost", "dp", "idp"),
    "connectcomponentsplanner": ("greedy", "idp"),
    "updatestrategy": ("eager",),
    "expressionengine": ("compiled", "interpreted", "onlywhenhot"),
    "operatorengine": ("compiled", "interpreted"),
    "interpretedpipesfallback": ("all", "disabled", "whitelisted_plans_only"),
    "replan": ("force", "skip"),
    "cache": ("force", "skip"),
    "eageranalyzer": ("ir", "lp"),
    "inferschemaparts": ("most_selective_label", "off"),
    "statefulshortestplanningmode": ("all_if_possible", "cardinality_heuristic", "into_only"),
    "planvarexpandinto": ("minimum_cost", "single_row"),
}


def parse_statement(text: str) -> ast.Statement:
    """Parse `text` as one statement.

    Raises `ParseError`, or another `StatusError` with the status that Neo4j returns.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise ParseError(
            f"The query is longer than the limit of {MAX_QUERY_LENGTH:,} characters (got "
            f"{len(text):,}). Pass its data as parameters."
        )
    cursor = TokenCursor(text)
    try:
        statement = _parse_statement_tokens(cursor)
    except TokenMismatchError as mismatch:
        # The alternative that consumed the most tokens is most likely the intended one.
        furthest = max((mismatch, *cursor.failed_attempts.values()), key=lambda error: error.index)
        raise error_messages.build_parse_error(cursor, furthest) from None
    if cursor.chained_operator_count > MAX_TREE_DEPTH // 2:
        _check_tree_depth(statement)
    return statement


def _parse_statement_tokens(cursor: TokenCursor) -> ast.Statement:
    modes = _parse_prefix(cursor)
    body: ast.Query | ast.Command | None = commands.parse_command(cursor)
    if body is None:
        body = clauses.parse_query(cursor)
    span = cursor.get_span_since(0)
    if cursor.accept_token(";") and cursor.is_at_name():
        semicolon_count = cursor.tags[: cursor.tags.index("end") - 1].count(";")
        raise ParseError(
            f"Expected exactly one statement per query but got: {semicolon_count + 1}. "
            "Send each statement as a separate query.",
            span=cursor.span,
        )
    if isinstance(body, ast.Command) or cursor.peek_tag(-1) == ";":
        cursor.expect_token("end")
    else:
        clauses.expect_query_end(cursor, "end")
    return ast.Statement(body, "EXPLAIN" in modes, "PROFILE" in modes, span=span)


def _parse_prefix(cursor: TokenCursor) -> set[str]:
    """Parse EXPLAIN, PROFILE and CYPHER options. Returns which of the first two are present."""
    modes = set()
    options: dict[str, str] = {}
    while keyword := cursor.accept_any_token("EXPLAIN", "PROFILE", "CYPHER"):
        if keyword != "CYPHER":
            modes.add(keyword)
            continue
        if cursor.tag == "number":
            _check_option("cypher version", cursor.consume_token().value, ("5",))
        while cursor.is_at_name() and cursor.peek_tag() == "=":
            _parse_option(cursor, options)
    if len(modes) > 1:
        raise CypherArgumentError(
            "Can't specify multiple conflicting values for execution mode: "
            f"{', '.join(sorted(modes))}"
        )
    return modes


def _parse_option(cursor: TokenCursor, options: dict[str, str]) -> None:
    name = cursor.consume_token().value.lower()
    cursor.consume_token()
    value = cursor.expect_identifier().value.lower()
    if name not in _OPTIONS:
        raise CypherArgumentError(
            f"Unsupported options: {name}. Valid options are: {', '.join(_OPTIONS)}"
        )
    if value != "default":
        _check_option(name, value, _OPTIONS[name])
    if options.setdefault(name, value) != value:
        raise CypherArgumentError(
            f"Can't specify multiple conflicting values for {name}: {options[name]}, {value}"
        )


def _check_option(name: str, value: str, valid_values: tuple[str, ...]) -> None:
    if value not in valid_values:
        raise CypherArgumentError(
            f"{value} is not a valid option for {name}. Valid options are: "
            f"{', '.join(valid_values)}"
        )


def _check_tree_depth(statement: ast.Statement) -> None:
    """Reject a `statement` deeper than `MAX_TREE_DEPTH`, since later passes are recursive.

    `a + b + ...` deepens the tree without any nesting in the text.
    """
    level: list[ast.SyntaxNode] = [statement]
    for _ in range(MAX_TREE_DEPTH):
        level = [child for node in level for child in ast.get_children(node)]
        if not level:
            return
    raise ParseError(
        f"This expression is more than {MAX_TREE_DEPTH} operators deep; "
        "split it, or use reduce() over a list",
        span=level[0].span,
    )
