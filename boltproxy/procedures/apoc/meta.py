"""`apoc.meta.*`: the exact graph schema, read from the catalog without a scan.

Sampling options therefore have no effect. The catalog has no degree distribution, so degree
statistics are null or hold the relationship count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from boltproxy.catalog.statistics import Catalog, EntityKind
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, CONFIG, Map, function
from boltproxy.procedures.apoc.conversions import to_map
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.values import Value
from boltproxy.values.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    LIST,
    MAP,
    STRING,
    build_list_type,
    infer_value_type,
)

_TYPE_NAMES = {
    "LOCAL TIME": "LOCAL_TIME",
    "ZONED TIME": "TIME",
    "LOCAL DATETIME": "LOCAL_DATE_TIME",
    "ZONED DATETIME": "DATE_TIME",
}
_DATA_COLUMNS = {
    "label": STRING,
    "property": STRING,
    "count": INTEGER,
    "unique": BOOLEAN,
    "index": BOOLEAN,
    "existence": BOOLEAN,
    "type": STRING,
    "array": BOOLEAN,
    "sample": LIST,
    "left": INTEGER,
    "right": INTEGER,
    "other": build_list_type(STRING),
    "otherLabels": build_list_type(STRING),
    "elementType": STRING,
}
_STATS_COLUMNS = {
    **dict.fromkeys(
        ("labelCount", "relTypeCount", "propertyKeyCount", "nodeCount", "relCount"), INTEGER
    ),
    **dict.fromkeys(("labels", "relTypes", "relTypesCount", "stats"), MAP),
}


@dataclass(slots=True)
class RelationshipSummary:
    """The count and neighbor labels of the relationships of one type at one label."""

    count: int = 0
    neighbor_labels: set[str] = field(default_factory=set)


class LabelCatalog:
    """A view of a `Catalog` indexed by individual label instead of label set."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.outgoing: dict[str, dict[str, RelationshipSummary]] = defaultdict(
            lambda: defaultdict(RelationshipSummary)
        )
        self.incoming: dict[str, dict[str, RelationshipSummary]] = defaultdict(
            lambda: defaultdict(RelationshipSummary)
        )
        for (sources, type_, targets), count in catalog.relationships.items():
            orientations = ((self.outgoing, sources, targets), (self.incoming, targets, sources))
            for summaries, own_labels, other_labels in orientations:
                for label in own_labels:
                    summaries[label][type_].count += count
                    summaries[label][type_].neighbor_labels |= other_labels
        self._indexed = {
            (index.entity, label, key)
            for index in catalog.indexes
            for label in index.labels
            for key in index.keys
        }
        self._constrained = {
            (constraint.entity, constraint.label, key, constraint.type)
            for constraint in catalog.constraints
            for key in constraint.keys
        }
        self._cooccurring_labels: dict[str, set[str]] = defaultdict(set)
        for labels in catalog.nodes:
            for label in labels:
                self._cooccurring_labels[label] |= labels - {label}

    def list_cooccurring_labels(self, label: str) -> list[str]:
        return sorted(self._cooccurring_labels[label])

    def iter_properties(self, entity: EntityKind, name: str) -> Iterator[tuple[str, Map]]:
        """Yield each key of the label or type `name` with its most common type and schema flags."""
        catalog = self.catalog
        is_node = entity is EntityKind.NODE
        properties_by_owner = catalog.properties_by_label if is_node else catalog.properties_by_type
        for key, types in sorted(properties_by_owner.get(name, {}).items()):
            attributes = {
                "type": _find_most_common_type(types),
                "indexed": (entity, name, key) in self._indexed,
                "unique": (entity, name, key, "UNIQUE") in self._constrained,
                "existence": (entity, name, key, "EXISTS") in self._constrained,
            }
            yield key, attributes


def _find_most_common_type(types: Mapping[str, int]) -> str:
    counts: Counter[str] = Counter()
    for name, count in sorted(types.items()):
        counts["LIST" if name.startswith(("LIST", "BYTE")) else name] += count
    ((name, _),) = counts.most_common(1)
    return _TYPE_NAMES.get(name, name)


@procedure("apoc.meta.data", {"config": CONFIG}, _DATA_COLUMNS, convention=APOC)
async def list_metadata(context: ProcedureContext, config: Map) -> list[NamedRow]:
    """Return a row per property of each label and type, and per outgoing type of each label."""
    label_catalog = LabelCatalog(await context.get_catalog())
    rows_by_type: dict[str, list[NamedRow]] = {
        name: [] for name in sorted(label_catalog.catalog.types)
    }
    label_rows = []
    # APOC lists labels in order of first use, which is also the catalog's order.
    for label in dict.fromkeys(
        label for labels in label_catalog.catalog.nodes for label in sorted(labels)
    ):
        for type_, summary in sorted(label_catalog.outgoing[label].items()):
            label_rows.append(_build_relationship_row(label, type_, summary, "node"))
            rows_by_type[type_].append(
                _build_relationship_row(type_, label, summary, "relationship")
            )
        label_rows += _iter_property_rows(label_catalog, EntityKind.NODE, label)
    for type_, rows in rows_by_type.items():
        rows += _iter_property_rows(label_catalog, EntityKind.RELATIONSHIP, type_)
    return [*(row for rows in rows_by_type.values() for row in rows), *label_rows]


def _build_relationship_row(
    owner: str, name: str, summary: RelationshipSummary, element_type: str
) -> NamedRow:
    return {
        "label": owner,
        "property": name,
        "count": summary.count,
        "unique": False,
        "index": False,
        "existence": False,
        "type": "RELATIONSHIP",
        "other": sorted(summary.neighbor_labels),
        "otherLabels": [],
        "elementType": element_type,
    }


def _iter_property_rows(
    label_catalog: LabelCatalog, entity: EntityKind, owner: str
) -> Iterator[NamedRow]:
    for key, attributes in label_catalog.iter_properties(entity, owner):
        is_unique_node_property = attributes["unique"] and entity is EntityKind.NODE
        yield {
            "label": owner,
            "property": key,
            "count": 0,
            "unique": attributes["unique"],
            "index": attributes["indexed"],
            "existence": attributes["existence"],
            "type": attributes["type"],
            "array": attributes["type"] == "LIST",
            "left": 0,
            "right": 0,
            "other": [],
            "otherLabels": label_catalog.list_cooccurring_labels(owner)
            if is_unique_node_property
            else [],
            "elementType": entity.lower(),
        }


@procedure("apoc.meta.schema", {"config": CONFIG}, {"value": MAP}, convention=APOC)
async def describe_schema(context: ProcedureContext, config: Map) -> ProcedureRows:
    """Return a map that describes every label and relationship type."""
    label_catalog = LabelCatalog(await context.get_catalog())
    types = {
        name: _describe_type(label_catalog, name) for name in sorted(label_catalog.catalog.types)
    }
    value = {
        name: _describe_label(label_catalog, name, types)
        for name in sorted(label_catalog.catalog.labels)
    }
    for name, description in types.items():
        value[f"{name} (RELATIONSHIP)" if name in value else name] = description
    return [[value]]


def _describe_type(label_catalog: LabelCatalog, name: str) -> Map:
    properties = dict(label_catalog.iter_properties(EntityKind.RELATIONSHIP, name))
    for attributes in properties.values():
        del attributes["unique"]
        attributes["array"] = attributes["type"] == "LIST"
    return {
        "type": "relationship",
        "count": label_catalog.catalog.types[name],
        "properties": properties,
    }


def _describe_label(label_catalog: LabelCatalog, name: str, types: Mapping[str, Map]) -> Map:
    properties = dict(label_catalog.iter_properties(EntityKind.NODE, name))
    # Each type has one entry. If it is both incoming and outgoing, APOC reports it as outgoing.
    relationships = {
        type_: {
            "direction": direction,
            "count": summary.count,
            "labels": sorted(summary.neighbor_labels),
            "properties": types[type_]["properties"],
        }
        for direction, summaries in (
            ("in", label_catalog.incoming),
            ("out", label_catalog.outgoing),
        )
        for type_, summary in sorted(summaries[name].items())
        if summary.neighbor_labels or direction == "out"
    }
    has_unique_property = any(attributes["unique"] for attributes in properties.values())
    return {
        "type": "node",
        "count": label_catalog.catalog.labels[name],
        "labels": label_catalog.list_cooccurring_labels(name) if has_unique_property else [],
        "properties": properties,
        "relationships": relationships,
    }


@procedure("apoc.meta.stats", {}, _STATS_COLUMNS, convention=APOC)
async def get_statistics(context: ProcedureContext) -> ProcedureRows:
    """Return node and relationship counts, by label and by type."""
    catalog = await context.get_catalog()
    label_catalog = LabelCatalog(catalog)
    patterns = {f"()-[:{type_}]->()": count for type_, count in catalog.types.items()}
    for label in catalog.labels:
        for type_, summary in label_catalog.outgoing[label].items():
            patterns[f"(:{label})-[:{type_}]->()"] = summary.count
        for type_, summary in label_catalog.incoming[label].items():
            patterns[f"()-[:{type_}]->(:{label})"] = summary.count
    statistics = [
        *map(len, (catalog.labels, catalog.types, catalog.keys)),
        catalog.node_count,
        catalog.relationship_count,
        dict(catalog.labels),
        patterns,
    ]
    return [[*statistics, dict(catalog.types), dict(zip(_STATS_COLUMNS, statistics, strict=False))]]


@function("meta.cypher.type", STRING, value=ANY)
def get_type_name(value: Value) -> str:
    """Return APOC's name for the type of the value, such as INTEGER or LIST OF STRING."""
    if type(value) is not list:
        return "LIST OF INTEGER" if type(value) is bytes else _get_base_type_name(value)
    elements = set(map(_get_base_type_name, value[:10]))
    return f"LIST OF {elements.pop() if len(elements) == 1 else 'ANY'}"


@function("meta.cypher.isType", BOOLEAN, value=ANY, type=STRING)
def is_type(value: Value, name: str) -> bool:
    """Return whether the value has this APOC type name, ignoring case."""
    return get_type_name(value) == name.upper()


@function("meta.cypher.types", MAP, props=ANY)
def get_property_type_names(value: Value) -> dict[str, str]:
    """Return APOC's type name for each property of a map, node or relationship."""
    return {key: get_type_name(item) for key, item in (to_map(value) or {}).items()}


def _get_base_type_name(value: Value) -> str:
    name = infer_value_type(value).name
    return _TYPE_NAMES.get(name, name)
