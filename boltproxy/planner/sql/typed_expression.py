"""A Cypher value in SQL: an expression and its static type. Null is always NULL."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from boltproxy.planner.logical.estimates import PropertyTypeEstimate
from boltproxy.planner.sql.tree import Sql, format_sql, join_sql


class NotTranslatableError(Exception):
    """Raised for a construct for which PostgreSQL cannot guarantee Cypher's result."""


class SqlType(Enum):
    """The representation of a Cypher value in SQL."""

    NULL = "null"
    BOOLEAN = "boolean"
    INTEGER = "integer"
    STRING = "string"  # a string that the store's encoding leaves unescaped
    NUMBER = "finite number"
    VALUE = "value"  # any property value, in the store's encoding
    LIST = "list"  # a VALUE that is a JSON array
    COLLECTED = "collected"  # an array of VALUEs; an embedding is not packed, as in a LIST
    RESULT = "result"  # JSON that only Python reads
    NODE = "node"
    RELATIONSHIP = "relationship"
    NODES = "nodes"
    RELATIONSHIPS = "relationships"
    PATH = "path"  # the ids of its nodes, then those of its relationships


NATIVE_TYPES = frozenset({SqlType.BOOLEAN, SqlType.INTEGER, SqlType.STRING})
SCALAR_TYPES = NATIVE_TYPES | {SqlType.NUMBER}
STORABLE_TYPES = SCALAR_TYPES | {SqlType.VALUE, SqlType.LIST, SqlType.NULL}
LIST_TYPES = {SqlType.NODE: SqlType.NODES, SqlType.RELATIONSHIP: SqlType.RELATIONSHIPS}
ITEM_TYPES = {list_type: item_type for item_type, list_type in LIST_TYPES.items()}

_POSTGRES_TYPES = {
    SqlType.BOOLEAN: "boolean",
    SqlType.STRING: "text",
    **dict.fromkeys((SqlType.INTEGER, *LIST_TYPES), "int8"),
    **dict.fromkeys((SqlType.PATH, *ITEM_TYPES), "int8[]"),
}


def get_postgres_type(sql_type: SqlType) -> str:
    return _POSTGRES_TYPES.get(sql_type, "jsonb")


@dataclass(frozen=True, slots=True)
class TypedExpression:
    sql_type: SqlType
    sql: Sql
    # The value as jsonb, where that is cheaper than converting `sql`. For a property it does not
    # read an embedding, so it is valid only for scalar comparisons and seeks.
    inline_json: Sql | None = None
    text: Sql | None = None  # of a string property: its text, read without building jsonb
    # Of a fixed-length entity list or path: the ids of its elements.
    ids: tuple[Sql, ...] | None = None
    # The remaining fields are used by type speculation.
    type_estimate: PropertyTypeEstimate | None = None
    float_sql: Sql | None = None  # the value as a float8
    original_text: Sql | None = None  # of a toLower() result: its argument

    def require_type(self, sql_type: SqlType) -> Sql:
        """Return the SQL as `sql_type`. Raises `NotTranslatableError` if the type differs."""
        if self.sql_type is SqlType.NULL:
            return f"NULL::{get_postgres_type(sql_type)}"
        if self.sql_type is not sql_type:
            raise NotTranslatableError
        return self.sql

    @property
    def json(self) -> Sql:
        if self.sql_type not in STORABLE_TYPES:
            raise NotTranslatableError
        if self.sql_type in NATIVE_TYPES:
            return self.inline_json or format_sql("to_jsonb({})", self.sql)
        return self.sql

    @property
    def comparable_json(self) -> Sql:
        return self.inline_json or self.json

    @property
    def plain_text(self) -> Sql:
        """The value as text. Valid only if the value is a JSON string."""
        return self.text or format_sql("({} ->> 0)", self.comparable_json)

    def with_column(self, column: Sql) -> TypedExpression:
        return TypedExpression(self.sql_type, column, type_estimate=self.type_estimate)


NULL = TypedExpression(SqlType.NULL, "NULL::jsonb")


def build_boolean(template: str, *operands: Sql) -> TypedExpression:
    return TypedExpression(SqlType.BOOLEAN, format_sql(template, *operands))


def build_id_array(sql_type: SqlType, ids: Iterable[Sql]) -> TypedExpression:
    """Return an entity list or a path of `sql_type` from non-null `ids`."""
    id_tuple = tuple(ids)
    return TypedExpression(
        sql_type, format_sql("(ARRAY[{}]::int8[])", join_sql(", ", id_tuple)), ids=id_tuple
    )


def unify_types(expressions: list[TypedExpression]) -> tuple[SqlType, list[Sql]]:
    """Return a common type for `expressions`, and the SQL of each as that type."""
    sql_types = {expression.sql_type for expression in expressions} - {SqlType.NULL}
    if len(sql_types) == 1:
        sql_type = sql_types.pop()
        return sql_type, [expression.require_type(sql_type) for expression in expressions]
    return SqlType.VALUE, [expression.json for expression in expressions]
