"""Describe one label or relationship type at a detail level, as fields and as text."""

from collections.abc import Sequence
from itertools import islice

from boltproxy.agent.schema.budget import DetailLevel, Payload
from boltproxy.agent.schema.samples import TypeSample
from boltproxy.agent.schema.summary import EndpointPair, TypeSummary
from boltproxy.values.formatting import format_literal, quote_name

_MIN_ENDPOINT_PAIRS = 4


def describe_properties(
    summary: TypeSummary, sample: TypeSample, detail: DetailLevel
) -> list[Payload]:
    descriptions = []
    for key, types in islice(summary.properties.items(), detail.max_properties):
        fields: Payload = {"name": key, "type": " | ".join(sorted(types))}
        if detail.include_statistics:
            fields |= {
                "required": key in summary.required,
                "key": key in summary.unique,
                "indexed": key in summary.indexed,
                "count": sum(types.values()),
            }
        if detail.include_values:
            fields |= sample.details.get(key, {})
        descriptions.append(fields)
    return descriptions


def select_endpoint_pairs(summary: TypeSummary, detail: DetailLevel) -> Sequence[EndpointPair]:
    if detail.max_properties is None:
        return summary.endpoint_pairs
    return summary.endpoint_pairs[: max(detail.max_properties, _MIN_ENDPOINT_PAIRS)]


def describe_roles(summary: TypeSummary, detail: DetailLevel) -> list[Payload]:
    """Return the roles of a relationship type.

    An endpoint with no declared role gets an unbounded role for each label observed there.
    """
    descriptions = []
    for ordinal, position in enumerate(("source", "target")):
        declared = [
            (role.name, role.player, role.min, role.max)
            for role in summary.roles
            if role.ordinal == ordinal
        ]
        players = [
            pair[ordinal] for pair in select_endpoint_pairs(summary, detail) if pair.instance_count
        ]
        observed = [(position, player, 0, None) for player in dict.fromkeys(players)]
        descriptions += [
            {
                "name": name,
                "player_type": player,
                "position": position,
                "min": min_count,
                "max": max_count,
            }
            for name, player, min_count, max_count in declared or observed
        ]
    return descriptions


def format_patterns(
    summary: TypeSummary, descriptions: Sequence[Payload], detail: DetailLevel
) -> list[str]:
    """Return the type as Cypher patterns, with each property's type instead of a value."""
    entries = [_format_property(fields) for fields in descriptions]
    if entries and len(entries) < len(summary.properties):
        entries.append(f"+{len(summary.properties) - len(entries)} more")
    name = quote_name(summary.type_name.name)
    body = f"{name} {{{', '.join(entries)}}}" if entries else name
    patterns = [
        f"{format_node(pair.source)}-[:{name if index else body}]->{format_node(pair.target)}"
        for index, pair in enumerate(select_endpoint_pairs(summary, detail))
    ]
    first, *rest = patterns or [f"(:{body})"]
    if summary.abstract:
        first += " abstract"
    if summary.extends:
        first += f" extends {', '.join(map(quote_name, summary.extends))}"
    return [first, *rest]


def format_node(label: str | None, variable: str = "") -> str:
    return f"({variable})" if label is None else f"({variable}:{quote_name(label)})"


def _format_property(fields: Payload) -> str:
    entry = f"{quote_name(fields['name'])}: {fields['type']}"
    if fields.get("key"):
        entry += " unique"
    if "dimension" in fields:
        return f"{entry} embedding of {fields['dimension']}"
    if "range" in fields:
        return f"{entry} {' to '.join(map(format_literal, fields['range']))}"
    if "examples" in fields:
        return f"{entry} e.g. {format_literal(fields['examples'][0])}"
    return entry
