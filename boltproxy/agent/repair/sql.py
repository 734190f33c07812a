"""Rewrite SQL syntax as Cypher."""

import re
from collections.abc import Iterator

from boltproxy.agent.repair.rule import RepairProposal
from boltproxy.agent.repair.tokens import TokenSequence
from boltproxy.values.formatting import format_literal


def generate_proposals(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for rule in (
        _fix_group_by,
        _fix_filter_after_return,
        _fix_between,
        _fix_like,
        _fix_infix_not,
        _fix_subselect,
    ):
        yield from rule(tokens)


def _fix_group_by(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for position in tokens.find_tags("GROUP", "BY"):
        yield RepairProposal(
            "Remove GROUP BY: the items that are not aggregates are the grouping keys.",
            tokens.remove_range(position, tokens.find_clause_end(position)),
        )


def _fix_filter_after_return(tokens: TokenSequence) -> Iterator[RepairProposal]:
    """Rewrite `RETURN a, count(b) AS n HAVING n > 1` as WITH, WHERE and RETURN."""
    advice = "To filter on a result, compute it in WITH and follow that with WHERE."
    for position in (*tokens.find_tags("HAVING"), *tokens.find_tags("WHERE")):
        keyword_index = tokens.scan_tokens(position - 1, -1)
        if tokens.get_tag(keyword_index) == "WITH" and tokens.get_tag(position) == "HAVING":
            yield RepairProposal(advice, tokens.replace_range(position, position + 1, "WHERE"))
        if tokens.get_tag(keyword_index) != "RETURN":
            continue
        end = tokens.find_clause_end(position)
        condition, tail = (
            tokens.get_source(position + 1, end),
            tokens.text[tokens.tokens[end - 1].span.end :],
        )
        edits, columns = [tokens.replace_range(keyword_index, keyword_index + 1, "WITH")], []
        for start, stop in tokens.split_at_commas(
            keyword_index + 1 + tokens.matches_tags(keyword_index + 1, "DISTINCT"), position
        ):
            has_alias = tokens.get_tag(stop - 2) == "AS"
            expression = tokens.get_source(start, stop - 2 * has_alias)
            column = tokens.get_source(stop - 1, stop)
            if not has_alias and stop - start > 1:
                column = "_".join(re.findall(r"\w+", expression))
                edits.append(tokens.insert_after(stop - 1, f" AS {column}"))
            expression_pattern = re.compile(rf"(?<![\w.'\"]){re.escape(expression)}(?![\w.])")
            condition, tail = (
                column.join(expression_pattern.split(fragment)) for fragment in (condition, tail)
            )
            columns.append(column)
        replacement = f"WHERE {condition} RETURN {', '.join(columns)}{tail}"
        yield RepairProposal(
            advice, *edits, tokens.replace_range(position, len(tokens.tokens), replacement)
        )


def _fix_between(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for position in tokens.find_tags("BETWEEN"):
        start, and_index = tokens.find_operand_start(position), tokens.find_operand_end(position)
        if start < position and tokens.get_tag(and_index) == "AND":
            end = tokens.find_operand_end(and_index)
            parts = (position + 1, and_index), (start, position), (and_index + 1, end)
            chain = " <= ".join(tokens.get_source(*part) for part in parts)
            yield RepairProposal(
                "Write a range as low <= x <= high.", tokens.replace_range(start, end, chain)
            )


def _fix_like(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for position in (*tokens.find_tags("LIKE", "string"), *tokens.find_tags("ILIKE", "string")):
        pattern = tokens.tokens[position + 1].value
        literal_part = pattern.strip("%")
        if tokens.get_tag(position) == "LIKE" and not {"%", "_"} & set(literal_part):
            operators = ("=", "STARTS WITH"), ("ENDS WITH", "CONTAINS")
            predicate = (
                f"{operators[pattern.startswith('%')][pattern.endswith('%')]} "
                f"{format_literal(literal_part)}"
            )
        else:
            regex = re.escape(pattern).replace("\\ ", " ").replace("%", ".*").replace("_", ".")
            predicate = (
                f"=~ {format_literal('(?i)' * (tokens.get_tag(position) == 'ILIKE') + regex)}"
            )
        if tokens.get_tag(position - 1) != "NOT":
            yield RepairProposal(
                "Match text with CONTAINS, STARTS WITH, ENDS WITH or =~.",
                tokens.replace_range(position, position + 2, predicate),
            )


def _fix_infix_not(tokens: TokenSequence) -> Iterator[RepairProposal]:
    for operator in "IN", "CONTAINS", "STARTS", "ENDS", "LIKE", "ILIKE", "BETWEEN":
        for position in tokens.find_tags("NOT", operator):
            if (start := tokens.find_operand_start(position)) < position:
                yield RepairProposal(
                    "Put NOT before the whole predicate.",
                    tokens.insert_before(start, "NOT "),
                    tokens.remove_range(position, position + 1),
                )


def _fix_subselect(tokens: TokenSequence) -> Iterator[RepairProposal]:
    """Rewrite a parenthesized query used as a value or list, or a top-level SELECT."""
    for open_index in (*tokens.find_tags("(", "SELECT"), *tokens.find_tags("(", "MATCH")):
        if (close_index := tokens.matching_brackets.get(open_index)) is None:
            continue
        body = tokens.get_source(open_index + 1, close_index)
        if tokens.get_tag(open_index + 1) == "SELECT":
            from_index = tokens.find_clause_end(open_index + 1)
            if tokens.get_tag(from_index) != "FROM":
                continue
            body = _translate_select(tokens, open_index + 1, from_index, close_index)
        if tokens.get_tag(open_index - 1) in ("EXISTS", "COUNT"):
            subquery = f" {{ {body} }}"
        else:
            subquery = (
                f"COLLECT {{ {body} }}{'' if tokens.get_tag(open_index - 1) == 'IN' else '[0]'}"
            )
        yield RepairProposal(
            "Enclose a subquery in braces, after COLLECT, COUNT or EXISTS.",
            tokens.replace_range(open_index, close_index + 1, subquery),
        )
    if (
        tokens.get_tag(0) == "SELECT"
        and tokens.get_tag(from_index := tokens.find_clause_end(0)) == "FROM"
    ):
        end = len(tokens.tokens) - 1
        yield RepairProposal(
            "MATCH a pattern, then RETURN.",
            tokens.replace_range(0, end, _translate_select(tokens, 0, from_index, end)),
        )


def _translate_select(tokens: TokenSequence, select_index: int, from_index: int, end: int) -> str:
    from_end = tokens.find_clause_end(from_index)
    pattern = tokens.get_source(from_index + 1, from_end)
    if tokens.is_name(from_index + 1) and from_end - from_index in (3, 4):
        alias = tokens.get_source(from_end - 1, from_end)
        pattern = f"({alias}:{tokens.get_source(from_index + 1, from_index + 2)})"
    where_end = (
        tokens.find_clause_end(from_end) if tokens.get_tag(from_end) == "WHERE" else from_end
    )
    parts = (
        f"MATCH {pattern}",
        tokens.get_source(from_end, where_end),
        f"RETURN {tokens.get_source(select_index + 1, from_index)}",
        tokens.get_source(where_end, end),
    )
    return " ".join(filter(None, parts))
