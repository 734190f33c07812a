"""Extract a query from a model's prose and fix its typography. The text need not tokenize."""

import re
from collections.abc import Iterator

from boltproxy.agent.edits import TextEdit
from boltproxy.agent.repair.rule import RepairProposal
from boltproxy.errors import Span

_CODE_FENCE = re.compile(r"```(?:cypher\b|\w*\n)?(.+?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_FIRST_CLAUSE = re.compile(r"\b(?:OPTIONAL MATCH|MATCH|WITH|UNWIND|CALL|CREATE|MERGE|RETURN)\b")
_PROSE_LINE = re.compile(r"\n *[A-Z][a-z]+(?::\s|,?(?: [A-Za-z']+){2})")
_SQL_COMMENT = re.compile(r"(?<!\S)--(?= +\w)")
_CURLY_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_CURLY_STRING = re.compile(r"‘[^‘’]*’|“[^“”]*”")
_INNER_APOSTROPHE = re.compile(r"(?<=\w)''?(?=\w)")


def generate_proposals(text: str) -> Iterator[RepairProposal]:
    for query in _extract_queries(text):
        yield RepairProposal(
            "Send only the query, without surrounding text or code fences.",
            TextEdit(Span(0, len(text)), query.strip()),
        )
    if curly_strings := list(_CURLY_STRING.finditer(text)):
        quote_offsets = (
            offset for match in curly_strings for offset in (match.start(), match.end() - 1)
        )
        edits = (
            TextEdit(Span(offset, offset + 1), _CURLY_QUOTES[text[offset]])
            for offset in quote_offsets
        )
        yield RepairProposal("String literals require straight quotes.", *edits)
    for pattern, replacement, advice in (
        (_INNER_APOSTROPHE, "\\'", "Escape a quote inside a string with a backslash."),
        (_SQL_COMMENT, "//", "A comment starts with //."),
    ):
        if match := pattern.search(text):
            yield RepairProposal(advice, TextEdit(Span(*match.span()), replacement))


def _extract_queries(text: str) -> Iterator[str]:
    if fence_match := _CODE_FENCE.search(text):
        yield fence_match[1]
    elif first_clause := _FIRST_CLAUSE.search(text):
        preamble = text[: first_clause.start()].rstrip()
        if preamble.endswith((":", ".")) or preamble.lower() == "cypher":
            yield text[first_clause.start() :]
        elif sentence := _PROSE_LINE.search(text, first_clause.start()):
            yield text[: sentence.start()]
