"""The results of `og.schema` and `og.schema_for`."""

from collections.abc import Sequence

from boltproxy.agent.schema import describe
from boltproxy.agent.schema.budget import DetailLevel, Payload, fit_to_budget
from boltproxy.agent.schema.examples import build_example_queries
from boltproxy.agent.schema.sample_cache import SampledSchema
from boltproxy.agent.schema.summary import TypeSummary

_NOTES = (
    "Direction matters: write each arrow from source to target, as shown.",
    "Names are case-sensitive. A node with several labels matches each of them.",
    "Pass values as $parameters.",
    "Count a pattern with COUNT { (a)-->() }, and test a property with IS NOT NULL.",
)
_SUBTYPES_NOTE = (
    "A type matches all that extend it. Create the most specific, never an abstract one."
)
_MAX_CACHED_OVERVIEWS = 16


def build_schema_overview(sampled_schema: SampledSchema, graph: str, budget: int | None) -> Payload:
    notes = list(_NOTES)
    if any(summary.extends for summary in sampled_schema.types.values()):
        notes.append(_SUBTYPES_NOTE)

    def build_payload(included_types: Sequence[TypeSummary], detail: DetailLevel) -> Payload:
        entities, relations, text = [], [], []
        for summary in _sort_labels_first(included_types):
            properties = describe.describe_properties(
                summary, sampled_schema.samples[summary.type_name], detail
            )
            text += describe.format_patterns(summary, properties, detail)
            fields = {
                "name": summary.type_name.name,
                "abstract": summary.abstract,
                "extends": list(summary.extends),
                "instances": summary.instance_count,
                "properties": properties,
            }
            if summary.type_name.is_label:
                entities.append(fields)
                continue
            fields["roles"] = (
                describe.describe_roles(summary, detail) if detail.include_guidance else []
            )
            fields["connects"] = [
                {"source": source, "target": target, "count": count}
                for source, target, count in describe.select_endpoint_pairs(summary, detail)
            ]
            relations.append(fields)
        return {
            "graph": graph,
            "schema_version": sampled_schema.catalog.schema_version,
            "entity_types": entities,
            "relation_types": relations,
            "notes": notes if detail.include_guidance else [],
            "truncated": _describe_truncation(
                len(included_types), len(sampled_schema.types), "instances", detail
            ),
            "examples": build_example_queries(sampled_schema.types)
            if detail.include_guidance
            else [],
            "text": "\n".join(text) if detail.include_redundant_fields else "",
        }

    if budget not in sampled_schema.overviews:
        if len(sampled_schema.overviews) >= _MAX_CACHED_OVERVIEWS:
            sampled_schema.overviews.clear()
        sampled_schema.overviews[budget] = fit_to_budget(
            build_payload, list(sampled_schema.types.values()), budget
        )
    return sampled_schema.overviews[budget]


def build_schema_excerpt(
    sampled_schema: SampledSchema, graph: str, question: str, budget: int | None
) -> Payload:
    relevance = sampled_schema.selector.select_types(question)

    def build_payload(included_types: Sequence[TypeSummary], detail: DetailLevel) -> Payload:
        properties = {
            summary.type_name: describe.describe_properties(
                summary, sampled_schema.samples[summary.type_name], detail
            )
            for summary in included_types
        }
        return {
            "graph": graph,
            "question": question if detail.include_redundant_fields else None,
            "matched_types": [
                {
                    "name": summary.type_name.name,
                    "kind": "entity" if summary.type_name.is_label else "relation",
                    "relevance": round(relevance[summary.type_name], 2),
                    "extends": list(summary.extends),
                    "properties": properties[summary.type_name],
                    "roles": describe.describe_roles(summary, detail)
                    if detail.include_guidance
                    else [],
                }
                for summary in included_types
            ],
            "fallback": None if relevance else "No type matched. Call og.schema() for all types.",
            "schema_version": sampled_schema.catalog.schema_version,
            "truncated": _describe_truncation(
                len(included_types), len(relevance), "relevance", detail
            ),
            "text": "\n".join(
                line
                for summary in _sort_labels_first(
                    included_types if detail.include_redundant_fields else ()
                )
                for line in describe.format_patterns(summary, properties[summary.type_name], detail)
            ),
        }

    return fit_to_budget(
        build_payload, [sampled_schema.types[type_name] for type_name in relevance], budget
    )


def _sort_labels_first(types: Sequence[TypeSummary]) -> list[TypeSummary]:
    return sorted(types, key=lambda summary: not summary.type_name.is_label)


def _describe_truncation(
    included_count: int, total_count: int, ordered_by: str, detail: DetailLevel
) -> Payload | None:
    if not total_count or not detail.omitted:
        return None
    hint = (
        "Raise token_budget for "
        f"{'more types' if included_count < total_count else detail.omitted}."
    )
    return {"shown": included_count, "total": total_count, "ordered_by": ordered_by, "hint": hint}
