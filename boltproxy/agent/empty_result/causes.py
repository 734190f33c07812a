"""Explain why a query prefix is empty, using the schema first and then the data."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from boltproxy.agent.ast_queries import find_nodes, is_within
from boltproxy.agent.checks import check_against_schema
from boltproxy.agent.checks.pattern_index import get_pattern_index
from boltproxy.agent.checks.schema_references import (
    ElementBinding,
    PropertyReference,
    collect_schema_references,
)
from boltproxy.agent.edits import Fix, TextEdit, apply_edits, build_direction_fix, get_source_text
from boltproxy.agent.empty_result.findings import DataCauseCode, EmptyResultCause
from boltproxy.agent.empty_result.prober import QueryProber, format_row_count
from boltproxy.agent.empty_result.query_prefixes import QueryPrefix, split_into_prefixes
from boltproxy.agent.empty_result.value_mismatch import ConstantPredicate, diagnose_value_mismatch
from boltproxy.catalog.statistics import Catalog, EntityKind
from boltproxy.cypher import ast
from boltproxy.cypher.parser import parse_statement
from boltproxy.errors import DiagnosticCode, Span, StatusError
from boltproxy.values.formatting import quote_name

_MAX_KEYS_SEARCHED = 12


@dataclass(frozen=True, slots=True)
class DiagnosisContext:
    """The state needed to find the cause of the first empty prefix of `query`."""

    prober: QueryProber
    catalog: Catalog
    text: str
    query: ast.Query
    part_index: int  # index of the UNION branch
    prefixes: Sequence[QueryPrefix]  # the last one is empty

    async def find_cause(self) -> EmptyResultCause:
        prefix = self.prefixes[-1]
        statement = ast.Statement(self.query)
        prefix_span = Span(self.query.parts[self.part_index].span.start, prefix.span.end)
        diagnostics = [
            diagnostic
            for diagnostic in check_against_schema(
                self.text, statement, self.catalog, self.prober.parameters
            )
            if diagnostic.span and is_within(diagnostic.span, prefix_span)
        ]
        fixes = tuple(fix for diagnostic in diagnostics for fix in diagnostic.candidate_fixes)
        for diagnostic in diagnostics:
            if diagnostic.span and is_within(diagnostic.span, prefix.span):
                finding = EmptyResultCause(
                    diagnostic.code, diagnostic.message, diagnostic.suggestions, fixes
                )
                if diagnostic.code is DiagnosticCode.WRONG_DIRECTION and (
                    reversal := await self._try_reversed_direction()
                ):
                    return replace(finding, message=f"{finding.message} {reversal.message}")
                return finding

        finding = EmptyResultCause(DataCauseCode.NO_MATCH, "")
        # A probe can fail where the query did not, because it evaluates a term on more rows.
        with suppress(StatusError):
            finding = (
                await self._try_reversed_direction() or await self._diagnose_values() or finding
            )
        if diagnostics:
            # An earlier error may have caused these values, so suggest only its fixes.
            message = f"{finding.message} Earlier in the query: {diagnostics[0].message}"
            return replace(finding, message=message.lstrip(), fixes=fixes)
        return finding

    def _build_reversal_fix(self, relationship: ast.RelationshipPattern) -> Fix:
        return build_direction_fix(self.text, relationship, relationship.direction.reverse())

    async def _try_reversed_direction(self) -> EmptyResultCause | None:
        relationship = self.prefixes[-1].added_syntax
        if not isinstance(relationship, ast.RelationshipPattern) or not _is_directed(relationship):
            return None
        text = apply_edits(self.text, fix := self._build_reversal_fix(relationship))
        query = parse_statement(text).body
        assert isinstance(query, ast.Query)
        prefix = split_into_prefixes(text, query.parts[self.part_index])[len(self.prefixes) - 1]
        if row_count := await self.prober.count_rows(prefix.text):
            message = (
                "With the relationship direction reversed, this step returns "
                f"{format_row_count(row_count)}."
            )
            return EmptyResultCause(DiagnosticCode.WRONG_DIRECTION, message, fixes=(fix,))
        return None

    async def _diagnose_values(self) -> EmptyResultCause | None:
        findings = [
            await self._diagnose_predicate(predicate) for predicate in self._iter_predicates()
        ]
        return max(findings, key=lambda finding: bool(finding.fixes), default=None)

    async def _diagnose_predicate(self, predicate: ConstantPredicate) -> EmptyResultCause:
        comparisons = collect_schema_references(
            self.query, get_pattern_index(self.catalog)
        ).comparisons
        reference = next(
            (
                comparison.reference
                for comparison in comparisons
                if comparison.value is predicate.constant
            ),
            None,
        )
        if (
            reference
            and predicate.operator == "="
            and await self._is_value_stored(predicate, reference)
        ):
            relationships = find_nodes(self.prefixes[-1].clause, ast.RelationshipPattern)
            return EmptyResultCause(
                DataCauseCode.NO_MATCH,
                "The compared value is stored, but not on an entity that the rest of the query "
                "matches.",
                fixes=tuple(map(self._build_reversal_fix, filter(_is_directed, relationships))),
            )
        finding = await diagnose_value_mismatch(
            self.prober, self.text, self.prefixes[-2].text, predicate
        )
        if reference and not finding.fixes:
            return await self._search_other_properties(predicate, reference) or finding
        return finding

    def _iter_predicates(self) -> Iterator[ConstantPredicate]:
        prefix = self.prefixes[-1]
        if isinstance(prefix.added_syntax, ast.MapEntry) and prefix.subject:
            if not any(find_nodes(prefix.added_syntax.value, ast.Variable)):
                yield ConstantPredicate(prefix.subject, "=", prefix.added_syntax.value, prefix.span)
            return
        terms = (
            prefix.added_syntax.operands
            if isinstance(prefix.added_syntax, ast.Logical)
            else [prefix.added_syntax]
        )
        yield from filter(None, (ConstantPredicate.from_term(self.text, term) for term in terms))

    def _is_string_property(self, element: ElementBinding, key: str) -> bool:
        entity_index = get_pattern_index(self.catalog).by_kind[element.kind]
        return "STRING" in entity_index.get_value_types(element.candidates, key)

    async def _is_value_stored(
        self, predicate: ConstantPredicate, reference: PropertyReference
    ) -> bool:
        """Return whether the constant is stored, so a similar value would be another entity."""
        element = reference.element
        if not element.names or not self._is_string_property(element, reference.key.text):
            return False
        name, key = quote_name(min(element.names)), quote_name(reference.key.text)
        pattern = f"(x:{name})" if element.kind is EntityKind.NODE else f"()-[x:{name}]->()"
        value = get_source_text(self.text, predicate.constant)
        return await self.prober.count_rows(f"MATCH {pattern} WHERE x.{key} = ({value})") > 0

    async def _search_other_properties(
        self, predicate: ConstantPredicate, reference: PropertyReference
    ) -> EmptyResultCause | None:
        """Search for the constant in the other string properties of the query's variables."""
        if not isinstance(reference.syntax, ast.Property) or not self._is_string_property(
            reference.element, reference.key.text
        ):
            return None
        other_properties = [
            f"{quote_name(variable)}.{quote_name(key)}"
            for variable, element in reference.scope.items()
            if isinstance(variable, str) and element and element.candidates and not element.is_list
            for key in get_pattern_index(self.catalog)
            .by_kind[element.kind]
            .list_keys(element.candidates)
            if self._is_string_property(element, key)
        ]
        previous_prefix, value = (
            self.prefixes[-2].text,
            get_source_text(self.text, predicate.constant),
        )
        for other_property in other_properties[:_MAX_KEYS_SEARCHED]:
            with suppress(StatusError):  # WITH may have dropped the variable
                if await self.prober.count_rows(
                    f"{previous_prefix} WITH * WHERE {other_property} {predicate.operator} "
                    f"({value})"
                ):
                    message = f"The compared value is stored in {other_property}."
                    fix = (TextEdit(reference.syntax.span, other_property),)
                    return EmptyResultCause(DataCauseCode.NO_SUCH_VALUE, message, fixes=(fix,))
        return None


def _is_directed(relationship: ast.RelationshipPattern) -> bool:
    return relationship.direction is not ast.Direction.EITHER
