"""Split a query into prefixes, each one node, hop, term or clause longer than the previous.

A prefix is the original text, except that the entries of pattern maps become WHERE terms so that
they can also be added one at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from boltproxy.agent.ast_queries import find_nodes, has_writes, split_conjuncts
from boltproxy.agent.edits import (
    TextEdit,
    apply_edits,
    build_variable_insertion,
    generate_unique_name,
    get_source_text,
)
from boltproxy.cypher import ast
from boltproxy.cypher.analysis import contains_aggregate
from boltproxy.cypher.analysis.pattern_elements import PatternElement as ElementPattern
from boltproxy.cypher.analysis.pattern_elements import iter_elements
from boltproxy.errors import Span
from boltproxy.values.formatting import quote_name


@dataclass(frozen=True, slots=True)
class QueryPrefix:
    text: str  # the clauses so far; a RETURN can be appended
    span: Span  # the span of the added syntax
    # A relationship (for a hop), node, path, map entry, term or clause.
    added_syntax: ast.SyntaxNode
    clause: ast.Clause
    subject: str | None = None  # for a map entry, the property that it tests


def split_into_prefixes(text: str, query: ast.SingleQuery) -> list[QueryPrefix]:
    """Return the prefixes of `query` up to its RETURN or first write.

    They start at the last ungrouped aggregation, which produces a row even from empty input.
    """
    prefixes: list[QueryPrefix] = []
    start = query.clauses[0].span.start
    for clause in query.clauses:
        if isinstance(clause, ast.Return | ast.Finish) or has_writes(clause):
            break
        if isinstance(clause, ast.Match) and not clause.optional:
            prefixes += _MatchSplitter(text, query, clause).split_match()
        elif isinstance(clause, ast.With):
            if _has_only_aggregates(clause.projection):
                prefixes.clear()
            prefixes += _split_with_clause(text, start, clause)
        elif not isinstance(clause, ast.Use):
            prefixes.append(QueryPrefix(text[start : clause.span.end], clause.span, clause, clause))
    return prefixes


def _has_only_aggregates(projection: ast.Projection) -> bool:
    """Return whether `projection` produces one row even from empty input."""
    return not projection.star and all(
        contains_aggregate(item.expression) for item in projection.items
    )


def _split_with_clause(text: str, start: int, clause: ast.With) -> Iterator[QueryPrefix]:
    end = clause.projection.span.end if clause.where else clause.span.end
    clause_text = text[start:end]
    yield QueryPrefix(clause_text, Span(clause.span.start, end), clause, clause)
    terms: list[str] = []
    for term in split_conjuncts(clause.where):
        terms.append(get_source_text(text, term))
        yield QueryPrefix(_append_where(clause_text, terms), term.span, term, clause)


def _append_where(clause_text: str, terms: Sequence[str]) -> str:
    return (
        f"{clause_text} WHERE {' AND '.join(f'({term})' for term in terms)}"
        if terms
        else clause_text
    )


@dataclass
class _MatchSplitter:
    text: str
    query: ast.SingleQuery
    clause: ast.Match
    edits: list[TextEdit] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)

    def split_match(self) -> Iterator[QueryPrefix]:
        for path in self.clause.patterns:
            if path.selector or any(find_nodes(path, ast.PathGroup)):
                yield from self._split_atomic_path(path)
            else:
                yield from self._split_hops(path)
        clause_text = self._render_prefix(self.clause.patterns[-1].span.end)
        for term in split_conjuncts(self.clause.where):
            self.terms.append(get_source_text(self.text, term))
            yield QueryPrefix(_append_where(clause_text, self.terms), term.span, term, self.clause)

    def _split_hops(self, path: ast.PathPattern) -> Iterator[QueryPrefix]:
        elements = list(iter_elements(path))
        for index in range(0, len(elements), 2):
            added_elements = elements[max(index - 1, 0) : index + 1]
            entries = [
                entry for element in added_elements for entry in self._extract_map_entries(element)
            ]
            span = Span(added_elements[0].span.start, added_elements[-1].span.end)
            yield from self._generate_prefixes(
                self._render_prefix(span.end), span, added_elements[0], entries
            )

    def _split_atomic_path(self, path: ast.PathPattern) -> Iterator[QueryPrefix]:
        """Yield prefixes for a `path` that cannot be truncated: each endpoint, then all of it."""
        for end in path.elements[0], path.elements[-1]:
            if isinstance(end, ast.NodePattern):
                endpoint_splitter = _MatchSplitter(
                    self.text, self.query, self.clause, [*self.edits], [*self.terms]
                )
                endpoint_splitter.edits.append(TextEdit(Span(path.span.start, end.span.start), ""))
                entries = endpoint_splitter._extract_map_entries(end)
                yield from endpoint_splitter._generate_prefixes(
                    endpoint_splitter._render_prefix(end.span.end), end.span, end, entries
                )
        yield from self._generate_prefixes(self._render_prefix(path.span.end), path.span, path, [])

    def _generate_prefixes(
        self,
        clause_text: str,
        span: Span,
        added_syntax: ast.SyntaxNode,
        entries: list[tuple[str, ast.MapEntry]],
    ) -> Iterator[QueryPrefix]:
        yield QueryPrefix(_append_where(clause_text, self.terms), span, added_syntax, self.clause)
        for subject, entry in entries:
            self.terms.append(f"{subject} = ({get_source_text(self.text, entry.value)})")
            yield QueryPrefix(
                _append_where(clause_text, self.terms), entry.span, entry, self.clause, subject
            )

    def _extract_map_entries(self, element: ElementPattern) -> list[tuple[str, ast.MapEntry]]:
        """Remove the property map of `element` and return its (property, entry) pairs."""
        if not isinstance(element.properties, ast.MapLiteral) or (
            isinstance(element, ast.RelationshipPattern) and (element.length or element.quantifier)
        ):
            return []
        if element.variable:
            name = quote_name(element.variable.name)
        else:
            name = generate_unique_name(f"at{element.span.start}_", self.query)
            self.edits.append(build_variable_insertion(self.text, element, name))
        self.edits.append(TextEdit(element.properties.span, ""))
        return [
            (f"{name}.{quote_name(entry.key.text)}", entry) for entry in element.properties.entries
        ]

    def _render_prefix(self, end: int) -> str:
        return apply_edits(self.text[:end], self.edits)[self.query.clauses[0].span.start :]
