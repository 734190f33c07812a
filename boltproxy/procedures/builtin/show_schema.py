"""SHOW INDEXES and SHOW CONSTRAINTS. Indexes are built synchronously, so all are ONLINE."""

from operator import attrgetter

from boltproxy.catalog.statistics import Constraint, Index
from boltproxy.procedures.builtin.show_command import ShowConvention, ShowFilter
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.procedures.server_context import ServerContext
from boltproxy.store.schema.schema_format import (
    format_constraint_type,
    format_create_constraint,
    format_create_index,
)
from boltproxy.values import Value
from boltproxy.values.types import FLOAT, INTEGER, MAP, STRING, ZONED_DATETIME, build_list_type

_SCHEMA_COLUMNS = {
    "type": STRING,
    "entityType": STRING,
    "labelsOrTypes": build_list_type(STRING),
    "properties": build_list_type(STRING),
}
_BY_NAME = attrgetter("name")


@procedure(
    "SHOW INDEXES",
    {},
    {
        "id": INTEGER,
        "name": STRING,
        "state": STRING,
        "populationPercent": FLOAT,
        **_SCHEMA_COLUMNS,
        "indexProvider": STRING,
        "owningConstraint": STRING,
        "lastRead": ZONED_DATETIME,
        "readCount": INTEGER,
        "trackedSince": ZONED_DATETIME,
        "options": MAP,
        "failureMessage": STRING,
        "createStatement": STRING,
    },
    convention=ShowConvention(
        verbose_columns=("trackedSince", "options", "failureMessage", "createStatement")
    ),
)
async def show_indexes(context: ServerContext, show_filter: ShowFilter) -> list[NamedRow]:
    catalog = await context.fetch_schema_objects()
    constraints_by_name = {constraint.name: constraint for constraint in catalog.constraints}
    return [
        {
            "id": index.id,
            "name": index.name,
            "state": "ONLINE",
            "populationPercent": 100.0,
            "type": index.type,
            "entityType": index.entity.value,
            "labelsOrTypes": list(index.labels) or None,
            "properties": list(index.keys) or None,
            "indexProvider": index.index_type.provider,
            "owningConstraint": index.constraint,
            "options": _build_options(index),
            "failureMessage": "",
            "createStatement": format_create_constraint(constraints_by_name[index.constraint])
            if index.constraint
            else format_create_index(index),
        }
        for index in sorted(catalog.indexes, key=_BY_NAME)
        if show_filter.matches_type(index.type)
    ]


@procedure(
    "SHOW CONSTRAINTS",
    {},
    {
        "id": INTEGER,
        "name": STRING,
        **_SCHEMA_COLUMNS,
        "ownedIndex": STRING,
        "propertyType": STRING,
        "options": MAP,
        "createStatement": STRING,
    },
    convention=ShowConvention(verbose_columns=("options", "createStatement")),
)
async def show_constraints(context: ServerContext, show_filter: ShowFilter) -> list[NamedRow]:
    catalog = await context.fetch_schema_objects()
    indexes_by_constraint = {index.constraint: index for index in catalog.indexes}
    return [
        _build_constraint_row(constraint, indexes_by_constraint.get(constraint.name))
        for constraint in sorted(catalog.constraints, key=_BY_NAME)
        if show_filter.matches_type(constraint.type, f"{constraint.entity} {constraint.type}")
    ]


def _build_constraint_row(constraint: Constraint, index: Index | None) -> NamedRow:
    return {
        "id": constraint.id,
        "name": constraint.name,
        "type": format_constraint_type(constraint),
        "entityType": constraint.entity.value,
        "labelsOrTypes": [constraint.label],
        "properties": list(constraint.keys),
        "ownedIndex": index and index.name,
        "propertyType": constraint.property_type,
        "options": index and _build_options(index),
        "createStatement": format_create_constraint(constraint),
    }


def _build_options(index: Index) -> Value:
    return {"indexConfig": dict(index.options), "indexProvider": index.index_type.provider}
