"""The `db.*` procedures that describe a database. All are exact, and none scans the graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from boltproxy.catalog.statistics import Catalog, EntityKind, LabelSet, PropertyCounts
from boltproxy.errors import StatusError
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.registry import procedure
from boltproxy.procedures.server_context import ServerContext
from boltproxy.status import Status
from boltproxy.store.schema.schema_format import format_create_constraint
from boltproxy.values import Node, Value
from boltproxy.values.graph import create_virtual_relationship
from boltproxy.values.types import BOOLEAN, INTEGER, NODE, RELATIONSHIP, STRING, build_list_type

_PROPERTY_COLUMNS = {
    "propertyName": STRING,
    "propertyTypes": build_list_type(STRING),
    "mandatory": BOOLEAN,
}
_JAVA_TYPES = {
    "BOOLEAN": "Boolean",
    "INTEGER": "Long",
    "FLOAT": "Double",
    "STRING": "String",
    "DATE": "Date",
    "LOCAL TIME": "LocalTime",
    "ZONED TIME": "Time",
    "LOCAL DATETIME": "LocalDateTime",
    "ZONED DATETIME": "DateTime",
    "DURATION": "Duration",
    "POINT": "Point",
}
_JAVA_TYPES |= {f"LIST<{name}>": f"{java}Array" for name, java in _JAVA_TYPES.items()}
_JAVA_TYPES["LIST<NOTHING>"] = "StringArray"


@procedure("db.ping", {}, {"success": BOOLEAN})
async def check_availability(context: ProcedureContext) -> ProcedureRows:
    """Return true if the database is available."""
    return [[True]]


@procedure("db.info", {}, {"id": STRING, "name": STRING, "creationDate": STRING})
async def get_database_info(context: ServerContext) -> ProcedureRows:
    """Return the id and name of the database. The creation date is not stored."""
    ids = await context.admin.fetch_database_ids()
    return [[ids.get(context.database), context.database, None]]


@procedure("db.labels", {}, {"label": STRING})
async def list_labels(context: ProcedureContext) -> ProcedureRows:
    """List the labels in use."""
    return _to_sorted_rows((await context.get_catalog()).labels)


@procedure("db.relationshipTypes", {}, {"relationshipType": STRING})
async def list_relationship_types(context: ProcedureContext) -> ProcedureRows:
    """List the relationship types in use."""
    return _to_sorted_rows((await context.get_catalog()).types)


@procedure("db.propertyKeys", {}, {"propertyKey": STRING})
async def list_property_keys(context: ProcedureContext) -> ProcedureRows:
    """List the property keys in use, or named by an index or a constraint."""
    catalog = await context.get_catalog()
    schema_keys = [schema_object.keys for schema_object in catalog.indexes + catalog.constraints]
    return _to_sorted_rows(catalog.keys.union(*schema_keys))


@procedure("db.awaitIndex", {"indexName": STRING, "timeOutSeconds": (INTEGER, 300)}, {})
async def await_index(
    context: ServerContext, name: str | None, _timeout_seconds: int | None
) -> None:
    """Check that an index exists. An existing index is always online."""
    if all(index.name != name for index in (await context.fetch_schema_objects()).indexes):
        raise StatusError(f"No such index '{name}'", status=Status.INDEX_NOT_FOUND)


@procedure("db.awaitIndexes", {"timeOutSeconds": (INTEGER, 300)}, {})
async def await_indexes(context: ProcedureContext, _timeout_seconds: int | None) -> None:
    """Return immediately, because an index is online when its CREATE returns."""


@procedure(
    "db.schema.nodeTypeProperties",
    {},
    {"nodeType": STRING, "nodeLabels": build_list_type(STRING), **_PROPERTY_COLUMNS},
)
async def list_node_type_properties(context: ProcedureContext) -> ProcedureRows:
    """List the properties of each combination of labels, with their types."""
    catalog = await context.get_catalog()
    properties: dict[LabelSet, dict[str, dict[str, int]]] = defaultdict(dict)
    for (labels, key, value_type), count in catalog.node_properties.items():
        properties[labels].setdefault(key, {})[value_type] = count
    return [
        [_format_type_name(sorted(labels)), sorted(labels), *columns]
        for labels in sorted(catalog.nodes, key=sorted)
        for columns in _iter_property_columns(properties[labels], catalog.nodes[labels])
    ]


@procedure("db.schema.relTypeProperties", {}, {"relType": STRING, **_PROPERTY_COLUMNS})
async def list_relationship_type_properties(context: ProcedureContext) -> ProcedureRows:
    """List the properties of each relationship type, with their types."""
    catalog = await context.get_catalog()
    return [
        [_format_type_name([type_]), *columns]
        for type_, count in sorted(catalog.types.items())
        for columns in _iter_property_columns(catalog.properties_by_type.get(type_, {}), count)
    ]


@procedure(
    "db.schema.visualization",
    {},
    {"nodes": build_list_type(NODE), "relationships": build_list_type(RELATIONSHIP)},
)
async def build_schema_graph(context: ProcedureContext) -> ProcedureRows:
    """Return the schema as a graph: a node per label and the relationships between them."""
    catalog = await context.get_catalog()
    # Negative ids never collide with stored entities.
    nodes = {
        label: Node(-number, (label,), _summarize_label(label, catalog))
        for number, label in enumerate(sorted(catalog.labels), 1)
    }
    patterns = {
        pattern
        for sources, type_, targets in catalog.relationships
        for pattern in product([type_], sources, targets)
    }
    relationships = [
        create_virtual_relationship(-number, type_, nodes[source], nodes[target], {"name": type_})
        for number, (type_, source, target) in enumerate(sorted(patterns), 1)
    ]
    return [[list(nodes.values()), relationships]]


def _to_sorted_rows(names: Iterable[str]) -> ProcedureRows:
    return [[name] for name in sorted(names)]


def _format_type_name(names: list[str]) -> str:
    return "".join(f":`{name}`" for name in names)


def _iter_property_columns(properties: PropertyCounts, entity_count: int) -> Iterator[list[Value]]:
    if not properties:
        yield [None, None, False]
    for key, counts in sorted(properties.items()):
        types = sorted({_JAVA_TYPES[value_type] for value_type in counts})
        yield [key, types, sum(counts.values()) == entity_count]


def _summarize_label(label: str, catalog: Catalog) -> dict[str, Value]:
    return {
        "name": label,
        "indexes": [
            ",".join(index.keys)
            for index in catalog.indexes
            if index.entity is EntityKind.NODE and label in index.labels and not index.constraint
        ],
        "constraints": [
            format_create_constraint(constraint)
            for constraint in catalog.constraints
            if constraint.entity is EntityKind.NODE and constraint.label == label
        ],
    }
