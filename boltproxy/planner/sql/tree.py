"""An SQL syntax tree and its rendering.

A ``str`` in the tree is trusted: an internal name or a quoted literal. Values are placeholders.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from string import Formatter
from typing import NamedTuple


class SqlTemplate(NamedTuple):
    """An SQL template with ``{0}``, ``{1}``... as placeholders for its operands."""

    template: str
    operands: tuple[Sql, ...]
    length: int  # approximate rendered length; repeated operands can make it exponential


@dataclass(frozen=True, slots=True)
class Placeholder:
    source: Hashable


@dataclass(slots=True, eq=False)
class Select:
    columns: list[Sql]
    sources: list[Sql] = field(default_factory=list)  # each after the first starts with JOIN
    where: list[Sql] = field(default_factory=list)
    group: list[Sql] = field(default_factory=list)
    order: list[Sql] = field(default_factory=list)
    limit: Sql | None = None
    offset: Sql | None = None


type Sql = str | SqlTemplate | Placeholder | Select

# An optimization fence: PostgreSQL plans a subquery with this offset separately. Joined laterally,
# it is an index lookup per row, regardless of the statistics.
FENCE_OFFSET = "0"
# A fence that allows parallel workers: with no cast to fold, the offset is known to be zero.
PARALLEL_FENCE_OFFSET = "'0'"

# PostgreSQL memoizes such lookups because it overestimates how often their keys repeat, and a cache
# miss costs 50% more. This join condition disables Memoize: it is always true and calls nothing,
# but is classified as volatile.
NO_MEMOIZE_CONDITION = "({0}.id IS NOT NULL OR random() > 1)"

_PLACEHOLDER_LENGTH = len("$1::jsonb")


def format_sql(template: str, *operands: Sql) -> SqlTemplate:
    operand_length = sum(
        [estimate_length(operands[index]) for index in _parse_operand_indexes(template)]
    )
    return SqlTemplate(template, operands, len(template) + operand_length)


@lru_cache(maxsize=1024)
def _parse_operand_indexes(template: str) -> tuple[int, ...]:
    fields = [name for _, name, _, _ in Formatter().parse(template) if name is not None]
    return tuple(int(name or index) for index, name in enumerate(fields))


def estimate_length(node: Sql) -> int:
    if isinstance(node, SqlTemplate):
        return node.length
    if isinstance(node, Select):
        return sum(map(estimate_length, (*node.columns, *node.sources, *node.where, *node.order)))
    return len(node) if isinstance(node, str) else _PLACEHOLDER_LENGTH


def join_sql(separator: str, items: Iterable[Sql]) -> SqlTemplate:
    operands = tuple(items)
    template = separator.join(["{}"] * len(operands))
    return SqlTemplate(template, operands, len(template) + sum(map(estimate_length, operands)))


def build_call(function: str, *arguments: Sql) -> SqlTemplate:
    return format_sql("{}({})", function, join_sql(", ", arguments))


def render_sql(node: Sql, render_placeholder: Callable[[Hashable], str]) -> str:
    def render_node(part: Sql) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, SqlTemplate):
            return part.template.format(*map(render_node, part.operands))
        if isinstance(part, Placeholder):
            return render_placeholder(part.source)
        clauses = (
            ("", ", ", part.columns),
            ("FROM ", " ", part.sources),
            ("WHERE ", " AND ", part.where),
            ("GROUP BY ", ", ", part.group),
            ("ORDER BY ", ", ", part.order),
            ("LIMIT ", "", [part.limit] if part.limit else []),
            ("OFFSET ", "", [part.offset] if part.offset else []),
        )
        rendered_clauses = (
            keyword + separator.join(map(render_node, items))
            for keyword, separator, items in clauses
            if items
        )
        return " ".join(("SELECT", *rendered_clauses))

    return render_node(node)
