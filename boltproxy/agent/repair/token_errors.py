"""Repair token-level errors: an extra or missing token, or syntax from an older Cypher version."""

from collections.abc import Iterator

from boltproxy.agent.repair.rule import RepairProposal
from boltproxy.agent.repair.tokens import CLOSING_BRACKETS, TokenSequence
from boltproxy.errors import StatusError

_COMPARISON_OPERATORS = frozenset(
    {"<", "<=", ">", ">=", "<>", "!=", "=~", "CONTAINS", "STARTS", "IN"}
)
_TOKEN_REPLACEMENTS = (
    (("=", "="), "=", "Equality is a single '='."),
    (("!=",), "<>", "The inequality operator is <>."),
    (("&", "&"), "AND", "The conjunction operator is AND."),
    (("|", ":"), "|", "In a list of relationship types, only the first has a colon, as in `:A|B`."),
    ((")", "-", ">", "("), ")-->(", "An arrow has two dashes."),
    ((")", "<", "-", "("), ")<--(", "An arrow has two dashes."),
    (("SIZE", "{"), "COUNT {", "Count a pattern with COUNT { ... }."),
)


def generate_proposals(tokens: TokenSequence, error: StatusError) -> Iterator[RepairProposal]:
    for tags, replacement, advice in _TOKEN_REPLACEMENTS:
        for position in tokens.find_tags(*tags):
            yield RepairProposal(
                advice, tokens.replace_range(position, position + len(tags), replacement)
            )
    for rule in (
        _fix_unparenthesized_node,
        _fix_predicate_in_map,
        _fix_subquery_body,
        _fix_legacy_syntax,
        _fix_duplicate_where,
    ):
        yield from rule(tokens)
    if error.span:
        start = error.span.start
        position = next(
            index
            for index, token in enumerate(tokens.tokens)
            if token.span.end > start or token.tag == "end"
        )
        yield from _fix_error_token(tokens, position, error)


def _fix_error_token(
    tokens: TokenSequence, position: int, error: StatusError
) -> Iterator[RepairProposal]:
    tag, previous_tag = tokens.get_tag(position), tokens.get_tag(position - 1)
    for keyword in error.suggestions:
        if keyword.isupper() and keyword.replace(" ", "").isalpha() and tag.isalpha():
            keyword_index = position - (keyword == "DISTINCT" and previous_tag[0] == "D")
            if tag not in ("LIKE", "ILIKE"):
                yield RepairProposal(
                    "", tokens.replace_range(keyword_index, keyword_index + 1, keyword.split()[0])
                )
    if previous_tag == "," and (
        tokens.is_clause_start(position) or tag in ("end", *CLOSING_BRACKETS.values())
    ):
        yield RepairProposal(
            "Remove the trailing comma.", tokens.remove_range(position - 1, position)
        )
    if tokens.get_tag(position - 2) == "," and tokens.is_clause_start(position - 1):
        yield RepairProposal(
            "Remove the trailing comma.", tokens.remove_range(position - 2, position - 1)
        )
    if tag == "string" and tokens.get_tag(position + 1) == ":":
        key = f"`{tokens.tokens[position].value}`"
        yield RepairProposal(
            "",
            tokens.replace_range(
                position, position + 1, key[1:-1] if key[1:-1].isidentifier() else key
            ),
        )
    if tag == "=" and tokens.is_name(position - 1) and tokens.get_tag(position - 2) in ("{", ","):
        yield RepairProposal(
            "A map entry is written key: value.", tokens.replace_range(position, position + 1, ":")
        )
    if tag in ("AND", "OR") and tokens.get_tag(tokens.scan_tokens(position, -1)) in (
        "MATCH",
        "WITH",
    ):
        yield RepairProposal(
            "Introduce the first predicate with WHERE.",
            tokens.replace_range(position, position + 1, "WHERE"),
        )
    if tag == "WHERE" and tokens.get_tag(tokens.scan_tokens(position - 1, -1)) == "UNWIND":
        yield RepairProposal(
            "UNWIND takes no WHERE of its own.", tokens.insert_before(position, "WITH * ")
        )
    if (
        tag == ","
        and tokens.get_tag(position + 1) == "("
        and tokens.get_tag(tokens.scan_tokens(position, -1)) == "WHERE"
    ):
        yield RepairProposal(
            "A pattern after WHERE requires a new MATCH.",
            tokens.replace_range(position, position + 1, " MATCH"),
        )
    if tokens.unclosed_brackets and tokens.unclosed_brackets[-1] < position:
        closing_bracket = CLOSING_BRACKETS[tokens.get_tag(tokens.unclosed_brackets[-1])]
        yield RepairProposal(
            f"A closing {closing_bracket} is missing.",
            tokens.insert_after(position - 1, closing_bracket),
        )
    elif tag in CLOSING_BRACKETS.values() and position not in tokens.matching_brackets:
        yield RepairProposal(
            f"Remove the unmatched {tag}.", tokens.remove_range(position, position + 1)
        )


def _fix_unparenthesized_node(tokens: TokenSequence) -> Iterator[RepairProposal]:
    advice = "Enclose each node of a pattern in parentheses."
    for position in tokens.find_tags("-", "["):
        name_index = position - 1 - (tokens.get_tag(position - 1) == "<")
        if tokens.is_name(name_index) and tokens.get_tag(name_index - 1) != ".":
            name_index -= 2 * (tokens.get_tag(name_index - 1) == ":")
            end = position - (tokens.get_tag(position - 1) == "<")
            yield RepairProposal(
                advice, tokens.insert_before(name_index, "("), tokens.insert_after(end - 1, ")")
            )
    for position in tokens.find_tags("]", "-"):
        name_index = position + 2 + (tokens.get_tag(position + 2) == ">")
        if tokens.is_name(name_index) and tokens.get_tag(name_index + 1) not in (".", "("):
            last_index = name_index + 2 * (tokens.get_tag(name_index + 1) == ":")
            yield RepairProposal(
                advice, tokens.insert_before(name_index, "("), tokens.insert_after(last_index, ")")
            )


def _fix_predicate_in_map(tokens: TokenSequence) -> Iterator[RepairProposal]:
    """Rewrite `(m:Movie {year: > 2000})` as `(m:Movie WHERE m.year > 2000)`."""
    for open_index in tokens.find_tags("{"):
        close_index = tokens.matching_brackets.get(open_index)
        element_index = tokens.matching_brackets.get(close_index + 1) if close_index else None
        if close_index is None or element_index is None or not tokens.is_name(open_index + 1):
            continue
        has_variable = tokens.is_name(element_index + 1)
        variable = (
            tokens.get_source(element_index + 1, element_index + 2)
            if has_variable
            else f"x{element_index}"
        )
        terms, has_comparison = [], False
        for start, end in tokens.split_at_commas(open_index + 1, close_index):
            value_index = start + 1 + (tokens.get_tag(start + 1) == ":")
            operator = "" if tokens.get_tag(value_index) in _COMPARISON_OPERATORS else "= "
            has_comparison |= not operator
            key = tokens.get_source(start, start + 1)
            terms.append(f"{variable}.{key} {operator}{tokens.get_source(value_index, end)}")
        if has_comparison:
            yield RepairProposal(
                "A property map in a pattern tests only equality; move other predicates to WHERE.",
                tokens.insert_after(element_index, "" if has_variable else variable),
                tokens.replace_range(open_index, close_index + 1, f"WHERE {' AND '.join(terms)}"),
            )


def _fix_subquery_body(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for keyword_index in (*tokens.find_tags("EXISTS", "{"), *tokens.find_tags("COUNT", "{")):
        body_index, close_index = keyword_index + 2, tokens.matching_brackets.get(keyword_index + 1)
        if close_index is None:
            continue
        start = body_index + (tokens.get_tag(body_index) == "(")
        if tokens.get_tag(start + 1) == "." and tokens.get_tag(keyword_index) == "EXISTS":
            predicate = tokens.get_source(start, close_index - (start > body_index))
            if close_index - (start > body_index) - start == 3:
                predicate += " IS NOT NULL"
            yield RepairProposal(
                "EXISTS { ... } requires a pattern; write a property predicate without it.",
                tokens.replace_range(keyword_index, close_index + 1, predicate),
            )
        elif tokens.get_tag(body_index) in ("(", "MATCH"):
            yield from _fix_subquery_tail(tokens, keyword_index, body_index)


def _fix_subquery_tail(
    tokens: TokenSequence, keyword_index: int, body_index: int
) -> Iterator[RepairProposal]:
    is_bare_pattern = tokens.get_tag(body_index) == "("
    end = tokens.scan_tokens(body_index + (not is_bare_pattern), 1, frozenset({"AND", "OR"}))
    if tokens.get_tag(end) == "OR":
        yield RepairProposal(
            "Use a separate EXISTS for each alternative pattern.",
            tokens.insert_before(keyword_index, "("),
            tokens.replace_range(end, end + 1, "} OR EXISTS {"),
            tokens.insert_after(tokens.matching_brackets[keyword_index + 1], ")"),
        )
    elif tokens.get_tag(end) == "AND":
        if (
            tokens.get_tag(end + 1) == "("
            and tokens.get_tag(tokens.matching_brackets.get(end + 1, end) + 1) in "<-"
        ):
            yield RepairProposal(
                "Separate patterns with commas.", tokens.replace_range(end, end + 1, ",")
            )
        yield RepairProposal(
            "Introduce the first predicate with WHERE.", tokens.replace_range(end, end + 1, "WHERE")
        )
    elif is_bare_pattern:
        if tokens.get_tag(end) == "WHERE":
            end = tokens.find_clause_end(end)
        if tokens.is_clause_start(end):
            yield RepairProposal(
                "A subquery of several clauses starts with MATCH.",
                tokens.insert_before(body_index, "MATCH "),
            )


def _fix_legacy_syntax(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for position in tokens.find_tags("{"):
        if tokens.is_name(position + 1) and tokens.get_tag(position + 2) == "}":
            name = tokens.get_source(position + 1, position + 2)
            if not tokens.is_name(position - 1) or tokens.get_tag(position - 1) in (
                "IN",
                "LIMIT",
                "SKIP",
                "UNWIND",
            ):
                yield RepairProposal("", tokens.replace_range(position, position + 3, f"${name}"))
    for position in (*tokens.find_tags("FILTER", "("), *tokens.find_tags("EXTRACT", "(")):
        if tokens.get_tag(position + 3) == "IN" and (
            close_index := tokens.matching_brackets.get(position + 1)
        ):
            yield RepairProposal(
                "",
                tokens.replace_range(position, position + 2, "["),
                tokens.replace_range(close_index, close_index + 1, "]"),
            )
    for position in tokens.find_tags("IN", "("):
        if (close_index := tokens.matching_brackets.get(position + 1)) and len(
            [*tokens.split_at_commas(position + 2, close_index)]
        ) > 1:
            yield RepairProposal(
                "Enclose a list literal in square brackets.",
                tokens.replace_range(position + 1, position + 2, "["),
                tokens.replace_range(close_index, close_index + 1, "]"),
            )
    for position in tokens.find_tags("ON", "("):
        end = tokens.matching_brackets.get(position + 1, position) + 1
        if tokens.get_tag(end) == "ASSERT":
            yield RepairProposal(
                "A constraint is written FOR ... REQUIRE.",
                tokens.replace_range(position, position + 1, "FOR"),
                tokens.replace_range(end, end + 1, "REQUIRE"),
            )
    for position in tokens.find_tags("INDEX", "ON", ":"):
        if tokens.get_tag(position + 4) == "(" and (
            close_index := tokens.matching_brackets.get(position + 4)
        ):
            keys = ", ".join(
                f"n.{tokens.get_source(*key)}"
                for key in tokens.split_at_commas(position + 5, close_index)
            )
            replacement = f"FOR (n{tokens.get_source(position + 2, position + 4)}) ON ({keys})"
            yield RepairProposal(
                "An index is written FOR ... ON.",
                tokens.replace_range(position + 1, close_index + 1, replacement),
            )


def _fix_duplicate_where(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for position in tokens.find_tags("WHERE"):
        if tokens.get_tag(tokens.scan_tokens(position - 1, -1)) == "WHERE":
            yield RepairProposal(
                "A clause allows only one WHERE; combine the predicates with AND.",
                tokens.replace_range(position, position + 1, "WITH * WHERE"),
            )
