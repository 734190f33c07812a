"""Check for hops that no stored relationship matches: a wrong direction or endpoint."""

from collections.abc import Iterator

from boltproxy.agent.checks.pattern_index import (
    CandidateLabelSets,
    DirectedTriple,
    PatternIndex,
    RelationshipTriple,
    list_names,
)
from boltproxy.agent.checks.schema_references import ElementBinding, PatternHop, SchemaReferences
from boltproxy.agent.diagnostics import Diagnostic
from boltproxy.agent.edits import Fix, TextEdit, build_direction_fix, build_insertion
from boltproxy.catalog.statistics import EntityKind, LabelSet
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.pattern_elements import get_label_expression
from boltproxy.cypher.ast import Direction
from boltproxy.errors import DiagnosticCode
from boltproxy.values.formatting import quote_name

_MAX_LISTED = 3


def check_relationship_directions(
    text: str, references: SchemaReferences, pattern_index: PatternIndex
) -> Iterator[Diagnostic]:
    for hop in references.unmatched_hops:
        source, target = hop.left.candidates, hop.right.candidates
        if hop.relationship.direction is Direction.LEFT:
            source, target = target, source
        if reversed_triples := list(pattern_index.find_triples(target, hop.types, source)):
            yield Diagnostic(
                DiagnosticCode.WRONG_DIRECTION,
                "This relationship has the wrong direction. The graph has "
                f"{_format_triples(reversed_triples)} "
                "and none in the opposite direction, so reverse the arrow.",
                hop.relationship.span,
                fix=build_direction_fix(
                    text, hop.relationship, hop.relationship.direction.reverse()
                ),
            )
        else:
            yield _diagnose_wrong_endpoint(text, hop, references, pattern_index)


def _diagnose_wrong_endpoint(
    text: str, hop: PatternHop, references: SchemaReferences, pattern_index: PatternIndex
) -> Diagnostic:
    """Return the diagnostic for a `hop` that matches in neither direction.

    The cause can be the type, either label or a missing hop. Only an unambiguous case gets a `fix`.
    """
    left, right = hop.left.candidates, hop.right.candidates
    direct_triples = pattern_index.find_directed_triples(left, None, right)
    type_names = "|".join(list_names(hop.types or ()))
    message = f"No {type_names} relationship" if type_names else "No relationship"
    message += f" joins {_format_endpoint(left)} and {_format_endpoint(right)}."
    if hop.types:
        message += (
            " The graph has "
            f"{_format_triples(list(pattern_index.find_triples(None, hop.types, None)))}."
        )
    if direct_triples and left and right:
        message += (
            " These labels are connected by "
            f"{_format_triples([triple for triple, _ in direct_triples])}."
        )

    type_fixes = _build_type_fixes(text, hop, direct_triples) if left and right else []
    label_fixes = list(dict.fromkeys(_generate_label_fixes(text, hop, references, pattern_index)))
    hop_fixes = (
        []
        if direct_triples
        else list(dict.fromkeys(_generate_missing_hop_fixes(text, hop, pattern_index)))
    )
    best_fixes = hop_fixes or [*type_fixes, *label_fixes]
    return Diagnostic(
        DiagnosticCode.WRONG_ENDPOINT,
        message,
        hop.relationship.span,
        tuple(dict.fromkeys(triple.type for triple, _ in direct_triples))[:_MAX_LISTED],
        fix=best_fixes[0] if len(best_fixes) == 1 else (),
        speculative_fixes=(*hop_fixes, *type_fixes, *label_fixes),
    )


def _build_type_fixes(
    text: str, hop: PatternHop, direct_triples: list[DirectedTriple]
) -> list[Fix]:
    if hop.relationship.types is None:
        return []
    fixes = (
        (
            TextEdit(hop.relationship.types.span, quote_name(triple.type)),
            *build_direction_fix(text, hop.relationship, direction),
        )
        for triple, direction in direct_triples
    )
    return list(dict.fromkeys(fixes))


def _generate_label_fixes(
    text: str, hop: PatternHop, references: SchemaReferences, pattern_index: PatternIndex
) -> Iterator[Fix]:
    """Yield fixes that relabel one endpoint to match the relationship type.

    The new label must have the properties that the query reads from that endpoint.
    """
    node_index = pattern_index.by_kind[EntityKind.NODE]
    for fixed_end, changed_end in (hop.left, hop.right), (hop.right, hop.left):
        label = get_label_expression(changed_end.pattern) if changed_end.pattern else None
        if not isinstance(label, ast.Label) or hop.types is None:
            continue
        keys = _collect_referenced_keys(changed_end, references) & set(
            node_index.list_keys(changed_end.candidates)
        )
        for triple, direction in pattern_index.find_directed_triples(
            fixed_end.candidates, hop.types, None
        ):
            label_set = _get_opposite_labels(triple, direction)
            if label_set and all(
                node_index.get_value_types(frozenset({label_set}), key) for key in keys
            ):
                pattern_direction = direction if fixed_end is hop.left else direction.reverse()
                if hop.relationship.direction in (pattern_direction, Direction.EITHER):
                    yield (TextEdit(label.span, quote_name(min(label_set))),)


def _generate_missing_hop_fixes(
    text: str, hop: PatternHop, pattern_index: PatternIndex
) -> Iterator[Fix]:
    """Yield fixes that keep both labels and the type, and insert the missing hop."""
    if not (hop.left.candidates and hop.right.candidates and hop.types):
        return
    for anchor_end, opposite_end in (hop.left, hop.right), (hop.right, hop.left):
        for triple, direction in pattern_index.find_directed_triples(
            anchor_end.candidates, hop.types, None
        ):
            middle_labels = _get_opposite_labels(triple, direction)
            for added_triple, added_direction in pattern_index.find_directed_triples(
                frozenset({middle_labels}), None, opposite_end.candidates
            ):
                if anchor_end is hop.left:
                    insertion = build_insertion(
                        hop.relationship.span.end,
                        _format_node(middle_labels)
                        + _format_relationship(added_triple.type, added_direction),
                    )
                    yield *build_direction_fix(text, hop.relationship, direction), insertion
                else:
                    hop_text = _format_relationship(
                        added_triple.type, added_direction.reverse()
                    ) + _format_node(middle_labels)
                    insertion = build_insertion(hop.relationship.span.start, hop_text)
                    yield (
                        insertion,
                        *build_direction_fix(text, hop.relationship, direction.reverse()),
                    )


def _collect_referenced_keys(element: ElementBinding, references: SchemaReferences) -> set[str]:
    return {
        reference.key.text
        for reference in references.keys
        if reference.element.pattern is element.pattern
    }


def _get_opposite_labels(triple: RelationshipTriple, direction: Direction) -> LabelSet:
    return triple.target if direction is Direction.RIGHT else triple.source


def _format_node(label_set: LabelSet) -> str:
    return f"({''.join(f':{quote_name(label)}' for label in sorted(label_set))})"


def _format_relationship(name: str, direction: Direction) -> str:
    body = f"-[:{quote_name(name)}]-"
    return f"{body}>" if direction is Direction.RIGHT else f"<{body}"


def _format_endpoint(candidates: CandidateLabelSets) -> str:
    if candidates is None:
        return "any node"
    return " or ".join(sorted(map(_format_node, candidates))[:_MAX_LISTED])


def _format_triples(triples: list[RelationshipTriple]) -> str:
    patterns = dict.fromkeys(
        _format_node(triple.source)
        + _format_relationship(triple.type, Direction.RIGHT)
        + _format_node(triple.target)
        for triple in sorted(triples, key=lambda triple: (-triple.instance_count, triple.type))
    )
    overflow_suffix = (
        f" and {len(patterns) - _MAX_LISTED} more" if len(patterns) > _MAX_LISTED else ""
    )
    return ", ".join(list(patterns)[:_MAX_LISTED]) + overflow_suffix
