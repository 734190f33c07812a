"""The extension's catalog for one graph: types, properties, roles and indexes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from boltproxy.catalog.declarations import Declarations, DeclaredRole, DeclaredType
from boltproxy.catalog.statistics import Catalog, Constraint, EntityKind, Index
from boltproxy.cypher.index_types import RANGE
from boltproxy.postgres.connection import Connection
from boltproxy.store.write.transaction import get_cells

TYPE_SHIFT, TYPE_MASK = 36, 2**18 - 1  # the position of the type id in an entity id

_GRAPH_JOIN_SQL = "JOIN og_catalog.type t ON t.type_id = {} WHERE t.graph_id = $1"
_ONTOLOGY_SQL = f"""SELECT jsonb_build_array(
    ARRAY(SELECT jsonb_build_array(type_id, name, kind = 'r', is_abstract, storage_table, ARRAY(
            SELECT p.name FROM og_catalog.type_parent e JOIN og_catalog.type p
            ON p.type_id = e.parent_id WHERE e.type_id = t.type_id ORDER BY p.type_id))
        FROM og_catalog.type t WHERE graph_id = $1 ORDER BY type_id),
    ARRAY(SELECT jsonb_build_array(t.name, p.name, column_name, data_type, required, is_key)
        FROM og_catalog.property p {_GRAPH_JOIN_SQL.format("p.type_id")} ORDER BY prop_id),
    ARRAY(SELECT jsonb_build_array(t.name, ordinal, r.name, p.name, card_min, card_max)
        FROM og_catalog.role r JOIN og_catalog.type p ON p.type_id = player_type_id
        {_GRAPH_JOIN_SQL.format("rel_type_id")} AND ordinal IN (0, 1) ORDER BY role_id),
    ARRAY(SELECT jsonb_build_array(name, kind, entity = 'r', type_name, props)
        FROM og_catalog.compat_index WHERE graph_id = $1 ORDER BY name))"""

_FLOAT_SQL_TYPES = ("float4", "float8", "numeric")


class ExtensionType(msgspec.Struct, array_like=True):
    id: int
    name: str
    is_relation: bool
    abstract: bool
    table: str | None
    parents: tuple[str, ...]

    @property
    def entity(self) -> EntityKind:
        return EntityKind.RELATIONSHIP if self.is_relation else EntityKind.NODE


class ExtensionProperty(msgspec.Struct, array_like=True):
    """A property column, created when a key is first written with a number, string or boolean."""

    type: str
    key: str
    column: str
    sql_type: str
    required: bool
    unique: bool


class _ExtensionSchemaObject(msgspec.Struct, array_like=True):
    name: str
    kind: str  # btree vector fulltext constraint
    on_relationship: bool
    type: str
    keys: tuple[str, ...]


_DECODER = msgspec.json.Decoder(
    tuple[
        list[ExtensionType], list[ExtensionProperty], list[list[Any]], list[_ExtensionSchemaObject]
    ]
)


@dataclass(frozen=True)
class Ontology:
    version: str = ""
    types: list[ExtensionType] = field(default_factory=list)
    properties: list[ExtensionProperty] = field(default_factory=list)
    roles: list[list[Any]] = field(default_factory=list)
    named_schema_objects: list[_ExtensionSchemaObject] = field(default_factory=list)

    @classmethod
    async def read(cls, connection: Connection, graph_id: int, version: str) -> Ontology:
        (document,) = get_cells(await connection.execute(_ONTOLOGY_SQL, [graph_id]))
        return cls(version, *_DECODER.decode(document))

    @cached_property
    def float_properties(self) -> frozenset[tuple[str, str]]:
        return frozenset(
            (property_.type, property_.key)
            for property_ in self.properties
            if property_.sql_type in _FLOAT_SQL_TYPES
        )

    @cached_property
    def vector_properties(self) -> frozenset[tuple[str, str]]:
        return frozenset(
            (property_.type, property_.key)
            for property_ in self.properties
            if property_.sql_type[:6] == "vector"
        )

    @cached_property
    def declarations(self) -> Declarations:
        types: dict[str, DeclaredType] = {}
        for type_ in self.types:  # a parent is created before its children
            inherited_ancestors = (
                name for parent in type_.parents for name in types[parent].ancestors
            )
            types[type_.name] = DeclaredType(
                type_.name,
                "relation" if type_.is_relation else "entity",
                type_.parents,
                type_.abstract,
                tuple(dict.fromkeys((*type_.parents, *inherited_ancestors))),
            )
        return Declarations(self.version, types, tuple(DeclaredRole(*role) for role in self.roles))

    @cached_property
    def schema_catalog(self) -> Catalog:
        """A catalog with indexes, constraints and declarations, but no counts."""
        entity_kinds = {type_.name: type_.entity for type_ in self.types}
        indexes, constraints = [], []
        for schema_object in self.named_schema_objects:
            entity = EntityKind.RELATIONSHIP if schema_object.on_relationship else EntityKind.NODE
            if schema_object.kind == "constraint":
                constraints.append(
                    Constraint(
                        schema_object.name, "UNIQUE", entity, schema_object.type, schema_object.keys
                    )
                )
            else:
                kind = RANGE.name if schema_object.kind == "btree" else schema_object.kind.upper()
                indexes.append(
                    Index(
                        schema_object.name, kind, entity, (schema_object.type,), schema_object.keys
                    )
                )
        for property_ in self.properties:
            for kind, is_declared in ("UNIQUE", property_.unique), ("EXISTS", property_.required):
                if is_declared:
                    name, entity = (
                        f"{property_.type}.{property_.key} {kind.lower()}",
                        entity_kinds[property_.type],
                    )
                    constraints.append(
                        Constraint(name, kind, entity, property_.type, (property_.key,))
                    )
        indexes += [constraint.index for constraint in constraints if constraint.type == "UNIQUE"]
        return Catalog(
            indexes=tuple(indexes), constraints=tuple(constraints), declarations=self.declarations
        )
