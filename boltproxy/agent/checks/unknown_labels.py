"""Check for labels and relationship types that are not in the graph."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from rapidfuzz.distance import OSA

from boltproxy.agent import term_normalization
from boltproxy.agent.checks.pattern_index import PatternIndex, list_names
from boltproxy.agent.checks.schema_references import SchemaReferences
from boltproxy.agent.diagnostics import Diagnostic
from boltproxy.agent.edits import Fix, TextEdit
from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.pattern_elements import get_label_expression
from boltproxy.errors import DiagnosticCode, Span
from boltproxy.suggestions import find_similar_names, format_suggestions
from boltproxy.values.formatting import quote_name

_MAX_LISTED_NAMES = 8
_CODE_AND_NOUN_BY_KIND = {
    EntityKind.NODE: (DiagnosticCode.UNKNOWN_LABEL, "label"),
    EntityKind.RELATIONSHIP: (DiagnosticCode.UNKNOWN_RELATIONSHIP_TYPE, "relationship type"),
}


def check_labels_and_types(
    references: SchemaReferences, pattern_index: PatternIndex
) -> Iterator[Diagnostic]:
    if references.created.has_dynamic_name:
        return
    for kind, label in references.names:
        name = label.name
        defining_kinds = [
            entity_kind
            for entity_kind in EntityKind
            if name in pattern_index.by_kind[entity_kind].label_sets_by_name
        ]
        if (
            name in references.created.names
            or kind in defining_kinds
            or (defining_kinds and kind is None)
        ):
            continue
        existing_names = pattern_index.by_kind[kind or EntityKind.NODE].label_sets_by_name
        code, noun = _CODE_AND_NOUN_BY_KIND[kind or EntityKind.NODE]
        similar_names, implied_names = (
            suggest_names(name, existing_names),
            references.implied_names.get(label.span, []),
        )
        ranked = (
            *(candidate for candidate in similar_names if candidate in implied_names),
            *similar_names,
            *implied_names,
        )
        suggestions = tuple(dict.fromkeys(ranked))[:3]
        message = f"The {noun} `{name}` is not in the graph."
        if defining_kinds:
            message += f" It is a {_CODE_AND_NOUN_BY_KIND[defining_kinds[0]][1]}."
        message += format_suggestions(suggestions) or format_name_list(
            f"The {noun}s are", existing_names
        )
        fixes = build_rename_fixes(label.span, suggestions)
        is_unambiguous = suggestions and (
            is_misspelling(name, suggestions[0]) or implied_names == [suggestions[0]]
        )
        fix = fixes[0] if is_unambiguous else ()
        yield Diagnostic(
            code,
            message,
            label.span,
            suggestions,
            fix,
            (
                *fixes,
                *build_rename_fixes(
                    label.span, _find_names_by_lookup_key(label, references, pattern_index)
                ),
            ),
        )


def _find_names_by_lookup_key(
    label: ast.Label, references: SchemaReferences, pattern_index: PatternIndex
) -> list[str]:
    """Return the labels or types that have a property by which the element is looked up.

    Only running the query can confirm them.
    """
    for comparison in references.comparisons:
        element = comparison.reference.element
        if (
            comparison.operator == "="
            and element.pattern
            and get_label_expression(element.pattern) is label
        ):
            return list_names(
                pattern_index.by_kind[element.kind].property_types.get(
                    comparison.reference.key.text, ()
                )
            )
    return []


def suggest_names(name: str, existing_names: Collection[str]) -> tuple[str, ...]:
    """Return up to three of `existing_names`: misspellings of `name`, then names that share its
    words.
    """
    name_roots = _get_word_roots(name)
    overlaps = sorted(
        (len(name_roots ^ _get_word_roots(other)), other)
        for other in existing_names
        if _is_subset_or_superset(name_roots, _get_word_roots(other))
    )
    same_root_names = [other for difference_count, other in overlaps if not difference_count]
    ranked = (
        *same_root_names,
        *find_similar_names(name, existing_names),
        *(other for _, other in overlaps),
    )
    return tuple(dict.fromkeys(ranked))[:3]


def is_misspelling(name: str, other: str) -> bool:
    """Return whether `name` is close enough to `other` to be fixed automatically.

    This is stricter than the threshold for a suggestion.
    """
    edit_distance = OSA.distance(name.casefold(), other.casefold())
    return edit_distance <= max(1, len(name) // 4) or _is_subset_or_superset(
        _get_word_roots(name), _get_word_roots(other)
    )


def build_rename_fixes(span: Span, names: Collection[str]) -> tuple[Fix, ...]:
    return tuple((TextEdit(span, quote_name(name)),) for name in names)


def format_name_list(prefix: str, names: Collection[str]) -> str:
    """Return a sentence that lists `names`, or "" if there are none or more than
    `_MAX_LISTED_NAMES`.
    """
    if not 0 < len(names) <= _MAX_LISTED_NAMES:
        return ""
    return f" {prefix} {', '.join(f'`{name}`' for name in sorted(names))}."


def _is_subset_or_superset(first: frozenset[str], second: frozenset[str]) -> bool:
    return bool(first and second) and (first <= second or second <= first)


@lru_cache(maxsize=10_000)
def _get_word_roots(name: str) -> frozenset[str]:
    return frozenset(map(term_normalization.compute_root, term_normalization.extract_terms(name)))
