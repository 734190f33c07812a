"""Complete the SQL statement of a fragment: its result columns, text and bind parameters."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

import msgspec

from boltproxy.cypher import ast
from boltproxy.planner.logical.internal_expressions import is_row_independent
from boltproxy.planner.logical.required_properties import (
    EntityFetchLevel,
    ItemRequirement,
    RequiredProperties,
    Requirement,
)
from boltproxy.planner.sql.parameters import BindParameter, get_encoder
from boltproxy.planner.sql.result_columns import ColumnReader, EntityTracker, build_result_columns
from boltproxy.planner.sql.select_builder import MAX_COLUMNS, SelectBuilder
from boltproxy.planner.sql.tree import Select, Sql, render_sql
from boltproxy.planner.sql.typed_expression import NotTranslatableError, get_postgres_type
from boltproxy.postgres.result_set import ResultSet, SqlParameter
from boltproxy.values import Value

_MAX_PARAMETERS = 65_000


@dataclass(frozen=True, slots=True)
class SqlStatement:
    """The text of a statement, with the encoders of its parameters and readers of its result."""

    sql: str
    bind_parameters: tuple[BindParameter, ...]
    readers: Mapping[str, tuple[ColumnReader, slice]]  # by variable, with the columns that it reads
    is_batched: bool  # several input rows; the first result column is the input row index

    def encode_parameters(
        self, evaluate: Callable[[ast.Expression], list[Value]], row_count: int
    ) -> list[SqlParameter]:
        parameters: list[SqlParameter] = [row_count] if self.is_batched else []
        for expression, parameter_type in self.bind_parameters:
            encode = get_encoder(parameter_type)
            texts = [None if value is None else encode(value) for value in evaluate(expression)]
            is_per_row = self.is_batched and not is_row_independent(expression)
            parameters.append(msgspec.json.encode(texts) if is_per_row else texts[0])
        return parameters

    def read_columns(self, result_set: ResultSet, track: EntityTracker) -> dict[str, list[Value]]:
        columns = result_set.columns
        return {name: read(columns[span], track) for name, (read, span) in self.readers.items()}


def build_statement(
    builder: SelectBuilder,
    required: RequiredProperties,
    modified_keys: frozenset[str] | None,
    is_batched: bool,
) -> SqlStatement:
    """Return the statement that selects the `required` values from `builder`.

    `modified_keys` are the keys that the query may set, or None for any key. Raises
    `NotTranslatableError` if the statement has too many columns or parameters.
    """
    columns: list[Sql] = ["input.position"] if is_batched else []
    readers = {}
    for name, expression in list(builder.scope.items()):
        if requirements := required.get_requirements(name):
            is_modified = _can_be_modified(requirements, modified_keys)
            result_columns = build_result_columns(
                builder, expression, {EntityFetchLevel.FULL} if is_modified else requirements
            )
            readers[name] = (
                result_columns.read,
                slice(len(columns), len(columns) + len(result_columns.columns)),
            )
            columns += result_columns.columns
    sql, bind_parameters = _render_statement(builder.build_select(columns), is_batched)
    return SqlStatement(sql, bind_parameters, readers, is_batched)


def _can_be_modified(requirements: set[Requirement], modified_keys: frozenset[str] | None) -> bool:
    """Return whether the query may write to any of `requirements`.

    If so, the full entity is fetched, as the single object that the query's writes apply to.
    """
    if modified_keys is None:
        return requirements != {EntityFetchLevel.IDENTITY}
    return bool(modified_keys) and any(
        type(requirement) is ItemRequirement or requirement in modified_keys
        for requirement in requirements
    )


def _render_statement(select: Select, is_batched: bool) -> tuple[str, tuple[BindParameter, ...]]:
    """Return the SQL text of `select` and its bind parameters.

    With `is_batched`, the first parameter is the number of input rows.
    """
    numbers: dict[BindParameter, int] = {}
    per_row_types: dict[int, str] = {}  # the type of each parameter that varies by input row

    def render_placeholder(parameter: Hashable) -> str:
        assert isinstance(parameter, BindParameter)
        number = numbers.setdefault(parameter, len(numbers) + 1 + is_batched)
        if not is_batched or is_row_independent(parameter.expression):
            return f"${number}::{get_postgres_type(parameter.sql_type)}"
        per_row_types[number] = get_postgres_type(parameter.sql_type)
        return f"input.a{number}"

    sql = render_sql(select, render_placeholder)
    if len(numbers) > _MAX_PARAMETERS or len(per_row_types) > MAX_COLUMNS:
        raise NotTranslatableError
    if is_batched:
        # Each per-row parameter is a JSON array with the text of its value in each input row.
        names = "".join(f", a{number}" for number in per_row_types)
        casts = "".join(f", a{number}::{type_}" for number, type_ in per_row_types.items())
        arrays = "".join(f", json_array_elements_text(${number}::json)" for number in per_row_types)
        sql = (
            f"WITH input AS MATERIALIZED (SELECT position{casts} FROM ROWS FROM"
            f" (generate_series(0, $1::int - 1){arrays}) AS given (position{names})) {sql}"
        )
    return sql, tuple(numbers)
