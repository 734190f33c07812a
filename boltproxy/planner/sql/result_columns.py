"""Result columns of a statement: what to select for a value, and how to decode it."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, pairwise

import msgspec

from boltproxy.planner.logical.required_properties import (
    FULL_ENTITY,
    EntityFetchLevel,
    ExcludedProperty,
    ItemRequirement,
    Requirement,
    RequirementSet,
    get_item_requirements,
)
from boltproxy.planner.sql.expressions import build_property_access
from boltproxy.planner.sql.select_builder import SelectBuilder
from boltproxy.planner.sql.tree import Select, Sql, format_sql, join_sql, render_sql
from boltproxy.planner.sql.typed_expression import (
    ITEM_TYPES,
    LIST_TYPES,
    SqlType,
    TypedExpression,
    build_id_array,
)
from boltproxy.postgres.quoting import quote_literal
from boltproxy.postgres.result_set import ResultColumn
from boltproxy.store.sources.encoding import decode_properties, decode_values
from boltproxy.store.sources.table_names import TableNames
from boltproxy.values import Entity, Node, Path, Relationship, Value

# Applied to each fully read entity. A write query substitutes the object that it tracks.
EntityTracker = Callable[[Entity], Entity] | None
ColumnReader = Callable[[Sequence[ResultColumn], EntityTracker], list[Value]]

_ENTITY_COLUMNS = {
    SqlType.NODE: ("{}.properties", "{}.embeddings", "to_json({}.labels)"),
    SqlType.RELATIONSHIP: (
        "{}.properties",
        "{}.embeddings",
        "to_json({}.type)",
        "{}.source",
        "{}.target",
    ),
}
_MAX_KEYS = 99  # above this, the full entity is fetched: a function takes 100 arguments
_MAX_UNROLLED_ITEMS = 5  # each item may need a join, and joins are slow to plan
_TABLE_DECODER = msgspec.json.Decoder(list[list[msgspec.Raw]])


@dataclass(frozen=True, slots=True)
class ResultColumns:
    columns: tuple[Sql, ...]
    read: ColumnReader


def build_result_columns(
    builder: SelectBuilder, expression: TypedExpression, requirements: set[Requirement]
) -> ResultColumns:
    """Return the columns that fetch the parts of `expression` in `requirements`."""
    sql_type = expression.sql_type
    if sql_type in LIST_TYPES:
        return _build_entity_columns(builder, expression, requirements)
    if sql_type in ITEM_TYPES:
        return _build_list_columns(builder, expression, get_item_requirements(requirements))
    if sql_type is SqlType.PATH:
        nodes, relationships = _split_path(expression)
        node_columns = _build_list_columns(
            builder, nodes, get_item_requirements(requirements, "nodes")
        )
        relationship_columns = _build_list_columns(
            builder, relationships, get_item_requirements(requirements, "relationships")
        )
        return _combine_columns([node_columns, relationship_columns], _build_path)
    as_json = (
        format_sql("to_json({})", expression.sql)
        if sql_type in (SqlType.STRING, SqlType.BOOLEAN)
        else expression.sql
    )
    return ResultColumns((as_json,), lambda columns, _: decode_values(columns[0]))


@lru_cache(maxsize=1024)
def build_fetch_statement(
    tables: TableNames, sql_type: SqlType, requirements: RequirementSet = FULL_ENTITY
) -> tuple[str, ColumnReader]:
    """Return the SQL that fetches `requirements` of the entities with ids in ``$1``, and its
    reader.
    """
    table = tables.node if sql_type is SqlType.NODE else tables.visible_relationship
    result_columns = _build_row_columns(sql_type, "e.id", "e", requirements)
    select = Select(list(result_columns.columns), [f"{table} AS e"], ["id = ANY ($1::int8[])"])
    return render_sql(select, str), result_columns.read


def _build_entity_columns(
    builder: SelectBuilder, entity: TypedExpression, requirements: set[Requirement]
) -> ResultColumns:
    sql_type = entity.sql_type
    if requirements == {EntityFetchLevel.IDENTITY}:
        return ResultColumns(
            (entity.sql,), lambda columns, _: create_stubs(sql_type, decode_values(columns[0]))
        )
    return _build_row_columns(sql_type, entity.sql, builder.ensure_row_alias(entity), requirements)


def _build_row_columns(
    sql_type: SqlType, id_: Sql, row: str, requirements: Set[Requirement | ExcludedProperty]
) -> ResultColumns:
    is_iterated = ItemRequirement in map(type, requirements)  # as a single-item list
    if (
        EntityFetchLevel.FULL in requirements
        or EntityFetchLevel.LABELS in requirements
        or is_iterated
        or len(requirements) > _MAX_KEYS
    ):
        entity_columns = [column.format(row) for column in _ENTITY_COLUMNS[sql_type]]
        for key in sorted(
            requirement.key for requirement in requirements if type(requirement) is ExcludedProperty
        ):
            entity_columns[:2] = (
                f"{column} - {quote_literal(key)}" for column in entity_columns[:2]
            )
        return ResultColumns((id_, *entity_columns), partial(_read_full_entities, sql_type))
    keys = sorted(requirement for requirement in requirements if isinstance(requirement, str))
    columns = (id_, *(build_property_access(row, key).sql for key in keys))
    return ResultColumns(columns, partial(_read_partial_entities, sql_type, keys))


def _split_path(path: TypedExpression) -> tuple[TypedExpression, TypedExpression]:
    """Return the nodes and the relationships of `path`."""
    if path.ids:
        node_count = len(path.ids) // 2 + 1
        return build_id_array(SqlType.NODES, path.ids[:node_count]), build_id_array(
            SqlType.RELATIONSHIPS, path.ids[node_count:]
        )
    return (
        TypedExpression(SqlType.NODES, format_sql("({0})[:cardinality({0}) / 2 + 1]", path.sql)),
        TypedExpression(
            SqlType.RELATIONSHIPS, format_sql("({0})[cardinality({0}) / 2 + 2:]", path.sql)
        ),
    )


def _combine_columns(
    components: list[ResultColumns], combine: Callable[..., Value]
) -> ResultColumns:
    """Return columns whose value is `combine` applied to one value from each of `components`."""
    spans = list(
        pairwise(accumulate((len(component.columns) for component in components), initial=0))
    )

    def read_values(columns: Sequence[ResultColumn], track: EntityTracker) -> list[Value]:
        component_spans = zip(components, spans, strict=True)
        return list(
            map(
                combine,
                *(
                    component.read(columns[start:stop], track)
                    for component, (start, stop) in component_spans
                ),
                strict=True,
            )
        )

    return ResultColumns(
        tuple(column for component in components for column in component.columns), read_values
    )


def _build_path(nodes: list[Node] | None, relationships: list[Relationship]) -> Path | None:
    return None if nodes is None else Path(tuple(nodes), tuple(relationships))


def _build_list_columns(
    builder: SelectBuilder, items: TypedExpression, requirements: set[Requirement]
) -> ResultColumns:
    """Return columns per entity for a short list, else one column of ids or of a JSON table."""
    sql_type, ids = ITEM_TYPES[items.sql_type], items.sql
    if items.ids and len(items.ids) <= _MAX_UNROLLED_ITEMS:
        item_columns = [
            _build_entity_columns(builder, TypedExpression(sql_type, id_), requirements)
            for id_ in items.ids
        ]
        return _combine_columns(item_columns, lambda *entities: list(entities))
    if requirements == {EntityFetchLevel.IDENTITY}:
        return ResultColumns((format_sql("to_json({})", ids),), partial(_read_id_lists, sql_type))
    inner = builder.create_child()
    inner.sources.append(format_sql("unnest({}) AS item (id)", ids))
    item = _build_entity_columns(inner, TypedExpression(sql_type, "item.id"), requirements)
    row = format_sql("json_build_array({})", join_sql(", ", item.columns))
    column = format_sql(
        "CASE WHEN {} IS NOT NULL THEN to_json(ARRAY({})) END", ids, inner.build_select([row])
    )
    return ResultColumns((column,), partial(_read_lists, item.read))


def create_stubs(sql_type: SqlType, ids: Sequence[int | None]) -> list[Value]:
    """Return placeholder entities in which only the ids are valid."""
    if sql_type is SqlType.NODE:
        return [None if id_ is None else Node(id_, (), {}) for id_ in ids]
    return [None if id_ is None else Relationship(id_, "", 0, 0, {}) for id_ in ids]


def _read_partial_entities(
    sql_type: SqlType, keys: list[str], columns: Sequence[ResultColumn], _: EntityTracker
) -> list[Value]:
    entities = create_stubs(sql_type, decode_values(columns[0]))
    for key, column in zip(keys, columns[1:], strict=True):
        for entity, value in zip(entities, decode_values(column), strict=True):
            if value is not None:
                entity.properties[key] = value
    return entities


def _read_full_entities(
    sql_type: SqlType, columns: Sequence[ResultColumn], track: EntityTracker
) -> list[Value]:
    """Decode full entities. An id without a row belongs to an entity that the query deleted."""
    ids, properties = decode_values(columns[0]), decode_properties(columns[1], columns[2])
    entities: list[Value]
    if sql_type is SqlType.NODE:
        entities = [
            None if id_ is None else Node(id_, _decode_labels(labels), property_map, labels is None)
            for id_, labels, property_map in zip(ids, columns[3], properties, strict=True)
        ]
    else:
        rows = zip(ids, properties, *map(decode_values, columns[3:]), strict=True)
        entities = [
            None
            if id_ is None
            else Relationship(id_, type_, source, target, property_map, type_ is None)
            for id_, property_map, type_, source, target in rows
        ]
    return [entity and track(entity) for entity in entities] if track else entities


@lru_cache(maxsize=4096)
def _decode_labels(cell: bytes | None) -> tuple[str, ...]:
    return tuple(msgspec.json.decode(cell)) if cell else ()


def _read_id_lists(
    sql_type: SqlType, columns: Sequence[ResultColumn], _: EntityTracker
) -> list[Value]:
    return [
        None if ids is None else create_stubs(sql_type, ids) for ids in decode_values(columns[0])
    ]


def _read_lists(
    read: ColumnReader, columns: Sequence[ResultColumn], track: EntityTracker
) -> list[Value]:
    tables = [None if cell is None else _TABLE_DECODER.decode(cell) for cell in columns[0]]
    rows = [row for table in tables for row in table or ()]
    cells = [[_to_cell(raw) for raw in column] for column in zip(*rows, strict=True)]
    entities = iter(read(cells, track) if rows else ())
    return [None if table is None else [next(entities) for _ in table] for table in tables]


def _to_cell(raw: msgspec.Raw) -> bytes | None:
    text = bytes(raw)
    return None if text == b"null" else text
