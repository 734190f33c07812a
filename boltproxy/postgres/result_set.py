"""Statements and result sets, in PostgreSQL's text format."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from psycopg.pq.abc import PGresult

SqlParameter = bytes | str | int | None
ResultColumn = list[bytes | None]


class SqlStatement(NamedTuple):
    sql: str
    parameters: Sequence[SqlParameter] = ()


class ResultSet:
    """Rows in column-major order, so that a whole column can be decoded in one call."""

    __slots__ = ("_row_count", "affected_row_count", "columns")

    def __init__(
        self, columns: list[ResultColumn], row_count: int, affected_row_count: int = 0
    ) -> None:
        self.columns = columns
        self.affected_row_count = affected_row_count
        self._row_count = row_count  # a SELECT may have rows and no columns

    @classmethod
    def from_result(cls, result: PGresult) -> ResultSet:
        row_count, get_value = result.ntuples, result.get_value
        if row_count == 1:
            columns = [[get_value(0, column)] for column in range(result.nfields)]
        else:
            row_indexes = range(row_count)
            columns = [
                list(map(get_value, row_indexes, repeat(column)))
                for column in range(result.nfields)
            ]
        return cls(columns, row_count, result.command_tuples or 0)

    def __len__(self) -> int:
        return self._row_count

    def to_rows(self) -> list[tuple[bytes | None, ...]]:
        return list(zip(*self.columns, strict=True)) if self.columns else [()] * self._row_count
