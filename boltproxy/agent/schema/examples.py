"""Example queries. They contain no stored values, so the counts prove that each returns rows."""

from collections.abc import Mapping

from boltproxy.agent.checks.properties import CAPTION_KEYS
from boltproxy.agent.schema.describe import format_node
from boltproxy.agent.schema.summary import TypeName, TypeSummary
from boltproxy.catalog.statistics import EntityKind
from boltproxy.values.formatting import quote_name


def build_example_queries(types: Mapping[TypeName, TypeSummary]) -> list[str]:
    def format_caption(label: str | None, variable: str) -> str:
        keys = types[TypeName(EntityKind.NODE, label)].properties if label else {}
        string_keys = [key for key in (*CAPTION_KEYS, *keys) if "STRING" in keys.get(key, ())]
        return (
            f"{variable}.{quote_name(string_keys[0])}" if string_keys else f"elementId({variable})"
        )

    queries = []
    populated_types = [summary for summary in types.values() if summary.instance_count]
    if label := next(
        (summary.type_name.name for summary in populated_types if summary.type_name.is_label), None
    ):
        queries.append(
            f"MATCH {format_node(label, 'n')} RETURN {format_caption(label, 'n')} LIMIT 5"
        )
    if relation := next((summary for summary in populated_types if summary.endpoint_pairs), None):
        source, target, _ = relation.endpoint_pairs[0]
        match = (
            "MATCH "
            f"{format_node(source, 'a')}-[:{quote_name(relation.type_name.name)}"
            f"]->{format_node(target, 'b')}"
        )
        source_caption, target_caption = format_caption(source, "a"), format_caption(target, "b")
        queries += (
            f"{match} RETURN {source_caption}, {target_caption} LIMIT 5",
            f"{match} RETURN {target_caption}, count(a) AS total ORDER BY total DESC LIMIT 5",
        )
    return queries
