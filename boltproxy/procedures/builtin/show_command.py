"""Rewrite a SHOW command as a query over a hidden procedure, to reuse the query executor."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import override

from boltproxy.cypher import ast
from boltproxy.cypher.signatures import Field, ProcedureSignature
from boltproxy.errors import CypherSyntaxError, CypherTypeError
from boltproxy.executor.procedure import Procedure, ProcedureContext
from boltproxy.procedures.registry import CallingConvention
from boltproxy.suggestions import find_similar_names
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import LIST, STRING, convert_to_list


@dataclass(frozen=True, slots=True)
class ShowFilter:
    """The type filter and names of a SHOW command, applied before YIELD and WHERE."""

    filter: str
    names: list[str]

    def matches_type(self, *types: str) -> bool:
        return self.filter in ("ALL", *types)

    def matches_name(self, name: str) -> bool:
        return not self.names or name in self.names


@dataclass(frozen=True, slots=True)
class ShowConvention(CallingConvention):
    """The convention of a hidden procedure `SHOW <subject>`. Its body receives a `ShowFilter`."""

    verbose_columns: Collection[str] = ()  # returned only with YIELD
    unfiltered_columns: Collection[str] = ()  # omitted if the command has a type filter

    @override
    def build_public_parameters(self, parameters: tuple[Field, ...]) -> tuple[Field, ...]:
        return Field("filter", STRING), Field("arguments", LIST)

    @override
    def bind_arguments(
        self, signature: ProcedureSignature, context: ProcedureContext, values: Sequence[Value]
    ) -> list[ShowFilter]:
        type_filter, arguments = values
        return [ShowFilter(type_filter, _parse_names(arguments))]


@dataclass(frozen=True, slots=True)
class ShowCommand:
    """A SHOW command and the hidden procedure that produces its rows."""

    procedure: Procedure
    convention: ShowConvention

    def build_query(self, show: ast.Show) -> ast.SingleQuery:
        signature, convention = self.procedure.signature, self.convention
        removed_columns = () if show.filter == "ALL" else convention.unfiltered_columns
        columns = [field.name for field in signature.outputs if field.name not in removed_columns]
        yielded = show.yielded or ast.Projection(
            _build_projection_items(
                column for column in columns if column not in convention.verbose_columns
            )
        )
        if yielded.star:
            yielded = replace(yielded, items=_build_projection_items(columns), star=False)
        call = ast.CallProcedure(
            ast.Name(signature.name),
            (ast.Literal(show.filter), ast.ListLiteral(show.arguments)),
            tuple(_build_yield_item(item, columns) for item in yielded.items),
        )
        items = _build_projection_items(item.name for item in yielded.items)
        returned = show.returned or ast.Projection(items)
        if returned.star:  # YIELD order, whereas a query's RETURN * is sorted
            explicit_names = {item.name for item in returned.items}
            star_items = tuple(item for item in items if item.name not in explicit_names)
            returned = replace(returned, items=star_items + returned.items, star=False)
        with_clause = ast.With(replace(yielded, items=items), show.where)
        return ast.SingleQuery((call, with_clause, ast.Return(returned, span=returned.span)))


def _parse_names(arguments: Value) -> list[str]:
    names = [name for argument in convert_to_list(arguments) for name in convert_to_list(argument)]
    for name in names:
        if type(name) is not str:
            raise CypherTypeError(
                f"Expected a string or a list of strings, got {describe_value(name)}"
            )
    return names


def _build_projection_items(names: Iterable[str]) -> tuple[ast.ProjectionItem, ...]:
    return tuple(ast.ProjectionItem(ast.Variable(name), name) for name in names)


def _build_yield_item(item: ast.ProjectionItem, columns: list[str]) -> ast.YieldItem:
    assert isinstance(item.expression, ast.Variable)
    column = item.expression.name
    if column not in columns:
        raise CypherSyntaxError(
            f"Trying to YIELD non-existing column: `{column}`. The columns are "
            f"{', '.join(columns)}.",
            span=item.expression.span,
            suggestions=find_similar_names(column, columns),
        )
    return ast.YieldItem(ast.Name(column), ast.Variable(item.name, span=item.span), span=item.span)
