"""Check for property keys that are misspelled or belong to another label or type."""

from collections.abc import Iterator

from boltproxy.agent.checks.pattern_index import PatternIndex, list_names
from boltproxy.agent.checks.schema_references import (
    ElementBinding,
    PropertyReference,
    SchemaReferences,
)
from boltproxy.agent.checks.unknown_labels import (
    build_rename_fixes,
    format_name_list,
    is_misspelling,
    suggest_names,
)
from boltproxy.agent.diagnostics import Diagnostic
from boltproxy.agent.edits import (
    Fix,
    TextEdit,
    build_entry_removal,
    build_insertion,
    build_variable_insertion,
    generate_variable_name,
    get_source_text,
)
from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.errors import DiagnosticCode
from boltproxy.suggestions import format_suggestions
from boltproxy.values.formatting import quote_name

# The common keys for an entity's display name. Language models confuse them.
CAPTION_KEYS = ("name", "title")


def check_property_keys(
    text: str, query: ast.Query, references: SchemaReferences, pattern_index: PatternIndex
) -> Iterator[Diagnostic]:
    if references.created.has_dynamic_key:
        return
    for reference in references.keys:
        key = reference.key.text
        if key in references.created.keys or _has_property(reference.element, key, pattern_index):
            continue
        element_keys = pattern_index.by_kind[reference.element.kind].list_keys(
            reference.element.candidates
        )
        suggestions = suggest_names(key, element_keys)
        intended_keys = [candidate for candidate in suggestions if is_misspelling(key, candidate)]
        if key in CAPTION_KEYS and not intended_keys:
            intended_keys = [candidate for candidate in CAPTION_KEYS if candidate in element_keys]
            suggestions = tuple(intended_keys) or suggestions
        message = f"No {_describe_element(reference.element)} has the property `{key}`."
        if owners := _format_owners(key, pattern_index):
            message += f" It exists on {owners}."
        message += format_suggestions(suggestions) or format_name_list(
            "The available properties are", element_keys
        )

        rename_fixes = build_rename_fixes(reference.key.span, intended_keys)
        move_fixes = tuple(_generate_move_fixes(text, query, reference, pattern_index))
        # Every label has a caption key, so finding one on a neighbor is no evidence of intent.
        fixes = (
            (*rename_fixes, *move_fixes) if key in CAPTION_KEYS else (*move_fixes, *rename_fixes)
        )
        yield Diagnostic(
            DiagnosticCode.UNKNOWN_PROPERTY,
            message,
            reference.key.span,
            suggestions,
            fixes[0] if fixes else (),
            (*fixes, *build_rename_fixes(reference.key.span, suggestions)),
        )


def _has_property(element: ElementBinding, key: str, pattern_index: PatternIndex) -> bool:
    return bool(pattern_index.by_kind[element.kind].get_value_types(element.candidates, key))


def _describe_element(element: ElementBinding) -> str:
    noun = element.kind.lower()
    if element.names:
        return f"`{':'.join(sorted(element.names))}` {noun}"
    return f"{noun} that matches this pattern" if element.candidates else noun


def _format_owners(key: str, pattern_index: PatternIndex) -> str:
    owners = [
        f"(:{quote_name(name)})" if kind is EntityKind.NODE else f"[:{quote_name(name)}]"
        for kind in EntityKind
        for name in list_names(pattern_index.by_kind[kind].property_types.get(key, ()))
    ]
    return ", ".join(owners[:5]) + (" and others" if len(owners) > 5 else "")


def _generate_move_fixes(
    text: str, query: ast.Query, reference: PropertyReference, pattern_index: PatternIndex
) -> Iterator[Fix]:
    """Yield fixes that read the property from another element of the query, nearest first."""
    element_offset = reference.element.pattern.span.start if reference.element.pattern else 0
    owners = [
        (abs(element.pattern.span.start - element_offset), scope_key, element.pattern)
        for scope_key, element in reference.scope.items()
        if element and element.pattern and element.candidates and not element.is_list
        if _has_property(element, reference.key.text, pattern_index)
    ]
    for _, scope_key, pattern in sorted(owners, key=lambda owner: owner[0]):
        if isinstance(reference.syntax, ast.MapEntry):
            assert reference.parent_pattern and isinstance(
                reference.parent_pattern.properties, ast.MapLiteral
            )
            if insertion := _build_entry_insertion(
                text, pattern, get_source_text(text, reference.syntax)
            ):
                yield (
                    build_entry_removal(
                        reference.parent_pattern.properties, reference.syntax, text
                    ),
                    insertion,
                )
        elif reference.syntax.subject.span.end < reference.syntax.span.start:
            continue  # the .key of a map projection, whose subject is shared
        elif isinstance(scope_key, str):
            yield (TextEdit(reference.syntax.subject.span, quote_name(scope_key)),)
        else:
            name = generate_variable_name(pattern, query)
            yield (
                build_variable_insertion(text, pattern, name),
                TextEdit(reference.syntax.subject.span, name),
            )


def _build_entry_insertion(
    text: str, pattern: ast.NodePattern | ast.RelationshipPattern, entry: str
) -> TextEdit | None:
    if isinstance(pattern.properties, ast.MapLiteral) and pattern.properties.entries:
        return build_insertion(pattern.properties.entries[-1].span.end, f", {entry}")
    closing_index = get_source_text(text, pattern).rfind(
        ")" if isinstance(pattern, ast.NodePattern) else "]"
    )
    if pattern.properties or pattern.where or closing_index < 0:
        return None
    return build_insertion(pattern.span.start + closing_index, f" {{{entry}}}")
