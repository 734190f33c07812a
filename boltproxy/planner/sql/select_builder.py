"""A SELECT under construction, with the SQL expression of each variable."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from boltproxy.cypher import ast
from boltproxy.planner.logical.estimates import PropertyTypeEstimate
from boltproxy.planner.logical.internal_expressions import is_volatile
from boltproxy.planner.logical.joins import is_filter_only_join, is_large_nested_loop_join
from boltproxy.planner.logical.operators import OperatorSequence, SubqueryExpression
from boltproxy.planner.logical.required_properties import RequiredProperties
from boltproxy.planner.settings import PlannerSettings
from boltproxy.planner.sql.parameters import BindParameter
from boltproxy.planner.sql.tree import (
    FENCE_OFFSET,
    NO_MEMOIZE_CONDITION,
    Placeholder,
    Select,
    Sql,
    format_sql,
)
from boltproxy.planner.sql.typed_expression import (
    NATIVE_TYPES,
    NULL,
    NotTranslatableError,
    SqlType,
    TypedExpression,
)
from boltproxy.store.sources.table_names import TableNames

MAX_COLUMNS = 1500  # PostgreSQL allows 1,664, including sort keys


class SortKey(NamedTuple):
    key: Sql
    descending: bool = False

    @property
    def sql(self) -> Sql:
        return format_sql("{} DESC", self.key) if self.descending else self.key


@dataclass(slots=True)
class CompilerContext:
    """State shared by all the builders of one statement."""

    tables: TableNames
    settings: PlannerSettings
    required: RequiredProperties
    infer_type: Callable[[ast.Expression], SqlType | None]  # of a parameter, in the current rows
    translate: Callable[[SelectBuilder, OperatorSequence], None]
    property_types: Mapping[str, PropertyTypeEstimate] | None  # by key; None disables speculation
    defined: set[str] = field(default_factory=set)  # any other variable is in the input
    low_locality_ids: set[Sql] = field(default_factory=set)  # ids that rarely repeat across rows
    alias_numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def generate_alias(self, prefix: str) -> str:
        return f"{prefix}{next(self.alias_numbers)}"

    def is_bind_parameter(self, expression: ast.Expression) -> bool:
        """Return whether Python can evaluate `expression` before the statement runs."""
        return not is_volatile(expression) and not any(
            type(part) is SubqueryExpression
            or (type(part) is ast.Variable and part.name in self.defined)
            for part in ast.walk_tree(expression)
        )

    def bind_parameter(self, expression: ast.Expression) -> TypedExpression:
        sql_type = self.infer_type(expression)
        if sql_type is None:
            raise NotTranslatableError
        if sql_type is SqlType.NULL:
            return NULL
        as_json = (
            Placeholder(BindParameter(expression, SqlType.VALUE))
            if sql_type in NATIVE_TYPES
            else None
        )
        return TypedExpression(sql_type, Placeholder(BindParameter(expression, sql_type)), as_json)


@dataclass(slots=True)
class SelectBuilder:
    context: CompilerContext
    # The variables and rows of enclosing builders. They stay visible after `reset_source`.
    outer: dict[str, TypedExpression] = field(default_factory=dict)
    outer_row_aliases: dict[tuple[SqlType, Sql], str] = field(default_factory=dict)
    scope: dict[str, TypedExpression] = field(default_factory=dict)
    # An entity's row, by its id.
    row_aliases: dict[tuple[SqlType, Sql], str] = field(default_factory=dict)
    sources: list[Sql] = field(default_factory=list)
    where: list[Sql] = field(default_factory=list)
    order: list[SortKey] = field(default_factory=list)
    # Without `order`: whether the rows have an order that a query can rely on, such as a list's.
    has_implicit_order: bool = False
    implied: tuple[Sql, ...] = ()  # conditions that `where` already implies
    # Maps the property of an index-ordered scan to the index key, which becomes the first sort key.
    index_order: dict[Sql, Sql] = field(default_factory=dict)

    @property
    def is_ordered(self) -> bool:
        return bool(self.order) or self.has_implicit_order

    def copy(self) -> SelectBuilder:
        return replace(
            self,
            scope=dict(self.scope),
            row_aliases=dict(self.row_aliases),
            sources=list(self.sources),
            where=list(self.where),
        )

    def create_child(self) -> SelectBuilder:
        """Return a builder for a subquery that is evaluated for each row of this one."""
        return SelectBuilder(
            self.context, self.outer | self.scope, self.outer_row_aliases | self.row_aliases
        )

    def can_decorrelate(self, operators: OperatorSequence) -> bool:
        """Return whether PostgreSQL may turn the subquery `operators` into a hash join."""
        return not self.has_implicit_order and is_filter_only_join(operators)

    def build_subquery(
        self, operators: OperatorSequence, *, is_decorrelated: bool = False
    ) -> SelectBuilder:
        """Translate `operators` as a subquery, which runs per row unless `is_decorrelated`."""
        if not is_decorrelated and is_large_nested_loop_join(operators, self.context.settings):
            # The runtime sends a batch of rows instead, which PostgreSQL hashes.
            raise NotTranslatableError
        child = self.create_child()
        self.context.translate(child, operators)
        return child

    def define_variable(self, name: str, expression: TypedExpression) -> None:
        self.context.defined.add(name)
        self.scope[name] = expression

    def resolve_variable(self, name: str) -> TypedExpression:
        if expression := self.scope.get(name) or self.outer.get(name):
            return expression
        if name in self.context.defined:
            raise NotTranslatableError
        return self.context.bind_parameter(ast.Variable(name))

    def add_condition(self, condition: Sql) -> None:
        if condition not in self.where and condition not in self.implied:
            self.where.append(condition)

    def join_source(
        self, source: Sql, prefix: str, *, optional: bool = False, lookup_key: Sql = ""
    ) -> str:
        """Join `source` laterally and return its alias. `lookup_key` is the id that it looks up."""
        alias = self.context.generate_alias(prefix)
        if isinstance(source, Select):
            source = format_sql("({})", source)
        join_condition = (
            NO_MEMOIZE_CONDITION.format(alias)
            if lookup_key in self.context.low_locality_ids
            else "true"
        )
        if optional:
            self.sources = self.sources or [f"(SELECT) AS {self.context.generate_alias('one')}"]
            template = "LEFT JOIN LATERAL {0} AS {1} ON {2}"
        elif self.sources:
            template = "JOIN LATERAL {0} AS {1} ON {2}"
        else:
            template = "{0} AS {1}"
        self.sources.append(format_sql(template, source, alias, join_condition))
        return alias

    def get_table_name(self, sql_type: SqlType) -> str:
        tables = self.context.tables
        return tables.node if sql_type is SqlType.NODE else tables.visible_relationship

    def ensure_row_alias(self, entity: TypedExpression) -> str:
        """Return the alias of the row of `entity`, joining its table on first use."""
        if entity.sql_type not in (SqlType.NODE, SqlType.RELATIONSHIP):
            raise NotTranslatableError
        key = entity.sql_type, entity.sql
        alias = self.row_aliases.get(key) or self.outer_row_aliases.get(key)
        if alias is None:
            table = self.get_table_name(entity.sql_type)
            lookup = Select(
                ["*"], [table], [format_sql("id = {}", entity.sql)], offset=FENCE_OFFSET
            )
            prefix = entity.sql_type.value[0]
            alias = self.row_aliases[key] = self.join_source(
                lookup, prefix, optional=True, lookup_key=entity.sql
            )
        return alias

    def build_select(self, columns: Iterable[Sql]) -> Select:
        """Return a SELECT of `columns` from the current state.

        Iterating `columns` may add sources.
        """
        aliased_columns: list[Sql] = [
            format_sql("{} AS {}", sql, f"c{i}") for i, sql in enumerate(columns)
        ]
        if len(aliased_columns) + len(self.order) > MAX_COLUMNS:
            raise NotTranslatableError
        return Select(
            aliased_columns, self.sources, self.where, order=[key.sql for key in self.order]
        )

    def reset_source(self, select: Select) -> str:
        """Make `select` the only source, clear the scope, and return the source's alias."""
        self.scope, self.row_aliases, self.index_order = {}, {}, {}
        self.sources, self.where, self.order = [], [], []
        return self.join_source(select, "s")

    def define_from_columns(self, alias: str, expressions: Mapping[str, TypedExpression]) -> None:
        """Define variables from the leading columns of `alias`, which contain `expressions`."""
        for index, (name, expression) in enumerate(expressions.items()):
            self.define_variable(name, expression.with_column(f"{alias}.c{index}"))

    def remap_order(self, alias: str, first_column: int) -> list[SortKey]:
        """Return the sort keys as references to the columns of `alias`, from `first_column` on."""
        return [
            SortKey(f"{alias}.c{index}", key.descending)
            for index, key in enumerate(self.order, first_column)
        ]
