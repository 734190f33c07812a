"""`apoc.schema.*`: list indexes and constraints, or synchronize them with a specification."""

from collections.abc import Iterator

from boltproxy.catalog.statistics import Catalog, Constraint, EntityKind, Index
from boltproxy.cypher.index_types import RANGE
from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, CONFIG, NAME_LIST, Map, get_option
from boltproxy.procedures.registry import procedure
from boltproxy.store.schema import schema_ddl
from boltproxy.store.schema.schema_format import format_constraint_type
from boltproxy.values import Value
from boltproxy.values.formatting import quote_with_backticks
from boltproxy.values.types import (
    ANY,
    BOOLEAN,
    FLOAT,
    INTEGER,
    LIST,
    MAP,
    STRING,
    build_list_type,
    convert_to_list,
)

_SAMPLE_SIZE = 10_000  # nodes sampled to estimate an index's selectivity

_KEYS = build_list_type(STRING)
_NODE_COLUMNS = {
    "name": STRING,
    "label": ANY,
    "properties": _KEYS,
    "status": STRING,
    "type": STRING,
    "failure": STRING,
    "populationProgress": FLOAT,
    "size": INTEGER,
    "valuesSelectivity": FLOAT,
    "userDescription": STRING,
}
_RELATIONSHIP_COLUMNS = {
    "name": STRING,
    "type": STRING,
    "properties": _KEYS,
    "status": STRING,
    "relationshipType": ANY,
}
_ASSERT_COLUMNS = {"label": ANY, "key": STRING, "keys": _KEYS, "unique": BOOLEAN, "action": STRING}


IndexOrConstraint = Index | Constraint


@procedure("apoc.schema.nodes", {"config": CONFIG}, _NODE_COLUMNS, convention=APOC)
async def list_node_schema(context: ProcedureContext, config: Map) -> ProcedureRows:
    """List the constraints and indexes on nodes."""
    catalog = await context.get_catalog()
    rows = []
    for schema_object in _select_schema_objects(
        catalog, EntityKind.NODE, config, "labels", "excludeLabels"
    ):
        if isinstance(schema_object, Index):
            statistics = [
                100.0,
                *await _estimate_size_and_selectivity(context, catalog, schema_object),
            ]
        else:
            statistics = [0.0, 0, 0.0]
        rows.append(
            [
                _format_name(schema_object),
                _format_labels(schema_object),
                list(schema_object.keys),
                _get_status(schema_object),
                _get_type_name(schema_object),
                "NO FAILURE",
                *statistics,
                _format_description(schema_object),
            ]
        )
    return rows


@procedure("apoc.schema.relationships", {"config": CONFIG}, _RELATIONSHIP_COLUMNS, convention=APOC)
async def list_relationship_schema(context: ProcedureContext, config: Map) -> ProcedureRows:
    """List the constraints and indexes on relationships."""
    catalog, kind = await context.get_catalog(), EntityKind.RELATIONSHIP
    return [
        [
            _format_name(schema_object),
            _get_type_name(schema_object),
            list(schema_object.keys),
            _get_status(schema_object),
            _format_labels(schema_object),
        ]
        for schema_object in _select_schema_objects(
            catalog, kind, config, "relationships", "excludeRelationships"
        )
    ]


@procedure(
    "apoc.schema.properties.distinct",
    {"label": STRING, "key": STRING},
    {"value": LIST},
    convention=APOC,
)
async def list_distinct_values(context: ProcedureContext, label: str, key: str) -> ProcedureRows:
    """Return the distinct values of an indexed property of a label."""
    if not any(
        index.entity is EntityKind.NODE and label in index.labels and key in index.keys
        for index in (await context.get_catalog()).indexes
    ):
        return [[[]]]
    query = f"{_build_values_query(label, (key,))} RETURN DISTINCT value0 ORDER BY value0"
    return [[[row["value0"] for row in await context.execute_query(query, {})]]]


@procedure(
    "apoc.schema.assert",
    {"indexes": MAP, "constraints": MAP, "dropExisting": (BOOLEAN, True)},
    _ASSERT_COLUMNS,
    ProcedureMode.SCHEMA,
    convention=APOC,
)
async def assert_schema(
    context: ProcedureContext, indexes: Map, constraints: Map, drop_others: bool
) -> ProcedureRows:
    """Create the listed range indexes and uniqueness constraints, and drop the others."""
    catalog, writer = await context.get_catalog(), await context.transaction.get_writer()
    node = EntityKind.NODE
    requested: list[IndexOrConstraint] = [
        *(Index("", RANGE.name, node, (label,), keys) for label, keys in _iter_label_keys(indexes)),
        *(
            Constraint("", "UNIQUE", node, label, keys)
            for label, keys in _iter_label_keys(constraints)
        ),
    ]
    missing = {_get_definition_key(schema_object): schema_object for schema_object in requested}
    existing: list[IndexOrConstraint] = [
        *(index for index in catalog.indexes if len(index.labels) == 1 and not index.constraint),
        *catalog.constraints,
    ]
    rows = []
    for schema_object in existing:
        is_retained = missing.pop(_get_definition_key(schema_object), None) or not drop_others
        if not is_retained:
            drop = (
                schema_ddl.drop_index
                if isinstance(schema_object, Index)
                else schema_ddl.drop_constraint
            )
            await drop(writer, schema_object.name, True)
        rows.append(_build_assert_row(schema_object, "KEPT" if is_retained else "DROPPED"))
    for schema_object in missing.values():
        if isinstance(schema_object, Index):
            await schema_ddl.create_index(writer, schema_object, False)
        else:
            await schema_ddl.create_constraint(writer, schema_object, False)
        rows.append(_build_assert_row(schema_object, "CREATED"))
    return rows


def _iter_label_keys(by_label: Map) -> Iterator[tuple[str, tuple[str, ...]]]:
    for label in by_label:
        for keys in get_option(
            by_label, label, build_list_type(STRING.as_not_null() | NAME_LIST.as_not_null()), ()
        ):
            yield label, tuple(convert_to_list(keys))


def _get_definition_key(schema_object: IndexOrConstraint) -> object:
    return schema_object.type, schema_object.entity, _get_labels(schema_object), schema_object.keys


def _build_assert_row(schema_object: IndexOrConstraint, action: str) -> list[Value]:
    key = schema_object.keys[0] if len(schema_object.keys) == 1 else None
    return [
        _format_labels(schema_object),
        key,
        list(schema_object.keys),
        schema_object.type in ("UNIQUE", "KEY"),
        action,
    ]


def _select_schema_objects(
    catalog: Catalog, entity: EntityKind, config: Map, include_option: str, exclude_option: str
) -> list[IndexOrConstraint]:
    included, excluded = (
        set(get_option(config, key, NAME_LIST, ())) for key in (include_option, exclude_option)
    )
    schema_objects: list[IndexOrConstraint] = [*catalog.constraints, *catalog.indexes]
    return sorted(
        (
            schema_object
            for schema_object in schema_objects
            if schema_object.entity is entity
            and excluded.isdisjoint(_get_labels(schema_object))
            and not (included and included.isdisjoint(_get_labels(schema_object)))
        ),
        key=lambda schema_object: (
            isinstance(schema_object, Index),
            sorted(_get_labels(schema_object)),
        ),
    )


def _get_labels(schema_object: IndexOrConstraint) -> tuple[str, ...]:
    return schema_object.labels if isinstance(schema_object, Index) else (schema_object.label,)


def _format_labels(schema_object: IndexOrConstraint) -> str | list[str]:
    if not (labels := sorted(_get_labels(schema_object))):
        return "<any-labels>" if schema_object.entity is EntityKind.NODE else "<any-types>"
    return labels if len(labels) > 1 else labels[0]


def _format_name(schema_object: IndexOrConstraint) -> str:
    subject = _format_labels(schema_object)
    owner = subject if isinstance(subject, str) else f"[{', '.join(subject)}],"
    return f":{owner}({','.join(schema_object.keys)})"


def _get_status(schema_object: IndexOrConstraint) -> str:
    return "ONLINE" if isinstance(schema_object, Index) else ""


def _get_type_name(schema_object: IndexOrConstraint) -> str:
    if isinstance(schema_object, Index):
        return schema_object.type
    return format_constraint_type(schema_object)


def _format_description(schema_object: IndexOrConstraint) -> str:
    keys = f" {{{', '.join(schema_object.keys)}}}" if schema_object.keys else ""
    return (
        f"{type(schema_object).__name__}( id={schema_object.id}, name='{schema_object.name}', "
        f"type='{_get_type_name(schema_object)}', "
        f"schema=(:{':'.join(convert_to_list(_format_labels(schema_object)))}{keys}) )"
    )


def _build_values_query(label: str, keys: tuple[str, ...]) -> str:
    """Return clauses that bind `value0`, `value1`, ... for each `label` node with all `keys`."""
    properties = [f"n.{quote_with_backticks(key)}" for key in keys]
    not_null_predicate = " AND ".join(f"{expression} IS NOT NULL" for expression in properties)
    items = ", ".join(
        f"{expression} AS value{position}" for position, expression in enumerate(properties)
    )
    return f"MATCH (n:{quote_with_backticks(label)}) WHERE {not_null_predicate} WITH {items}"


async def _estimate_size_and_selectivity(
    context: ProcedureContext, catalog: Catalog, index: Index
) -> tuple[int, float]:
    """Return the size and selectivity of `index`.

    They are exact up to `_SAMPLE_SIZE` nodes and estimated above it, as in Neo4j.
    """
    size = sum(
        min(sum(catalog.properties_by_label.get(label, {}).get(key, {}).values()) for key in keys)
        for label in index.labels
        if (keys := index.keys)
    )
    if not size or index.index_type is not RANGE or (index.constraint and len(index.keys) == 1):
        return size, 1.0
    values = ", ".join(f"value{position}" for position in range(len(index.keys)))
    query = (
        f"{_build_values_query(index.labels[0], index.keys)} LIMIT {_SAMPLE_SIZE} "
        f"WITH {values}, count(*) AS frequency "
        "RETURN sum(frequency) AS sample_count, count(*) AS distinct_count, "
        "count(CASE frequency WHEN 1 THEN 1 END) AS singleton_count"
    )
    (row,) = await context.execute_query(query, {})
    sample_count, distinct_count, singleton_count = row.values()
    if sample_count < _SAMPLE_SIZE:
        return sample_count, distinct_count / sample_count if sample_count else 1.0
    # Haas-Stokes estimator: more singletons in the sample imply more unsampled distinct values.
    return size, sample_count * distinct_count / (
        sample_count - singleton_count + singleton_count * sample_count / size
    ) / size
