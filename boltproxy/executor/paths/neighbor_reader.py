"""Expand one iteration of a pattern from many nodes, by SQL or from the adjacency cache."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import batched
from typing import TYPE_CHECKING

from boltproxy.algorithms.breadth_first import Ids
from boltproxy.concurrency.watchdog import map_computation
from boltproxy.cypher import ast
from boltproxy.executor.context import OUTER_INDEX, ExecutionContext
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.internal_expressions import collect_variable_names
from boltproxy.planner.logical.required_properties import EntityFetchLevel
from boltproxy.planner.sql.result_columns import create_stubs
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.values import Value

if TYPE_CHECKING:
    from boltproxy.algorithms.adjacency import Adjacency

Expansion = tuple[Ids, Ids]  # the relationship ids and reached node ids of one iteration

MAX_NODES_PER_STATEMENT = 2000  # so that a wide level can switch to the adjacency cache

_STATEMENT_COST = 50  # in traversed relationships


class AdjacencyCacheAccess:
    """One query's access to the adjacency cache for `types`.

    The cache is used once the recorded cost of SQL traversal justifies it.
    """

    def __init__(self, execution: ExecutionContext, types: tuple[str, ...]) -> None:
        self._execution = execution
        self._cache = execution.procedure_context.cache.adjacency
        self._types = types
        self._is_allowed = True
        self._traversal_cost = 0
        self._adjacency: Adjacency | None = None

    def record_statement(self, relationship_count: int) -> None:
        self._traversal_cost += relationship_count + _STATEMENT_COST
        self._cache.record_traversal(self._types, relationship_count + _STATEMENT_COST)

    async def get_adjacency(self) -> Adjacency | None:
        cache, types, cost = self._cache, self._types, self._traversal_cost
        if not self._adjacency and self._is_allowed and cache.should_use(types, cost):
            if snapshot := await self._execution.acquire_snapshot():
                self._adjacency = await cache.get_current_adjacency(snapshot, types, cost)
            self._is_allowed = snapshot is not None
        return self._adjacency


class NeighborReader:
    def __init__(
        self,
        execution: ExecutionContext,
        operator: ops.VarExpand,
        opposite: NeighborReader | None = None,
    ) -> None:
        """`opposite` reads the same relationships in reverse, and shares its cache access."""
        self.operator = operator
        self._execution = execution
        expand = next(child for child in operator.body if isinstance(child, ops.Expand))
        self.directions = to_direction_flags(expand.direction)
        self._cache_access: AdjacencyCacheAccess | None = None
        if len(operator.body) == 1:
            self._cache_access = (
                opposite._cache_access
                if opposite
                else AdjacencyCacheAccess(execution, expand.types)
            )

    def is_dependent_on(self, row: Row) -> bool:
        return not self._execution.prepared.get_cached_analysis(
            _list_body_variables, self.operator
        ).isdisjoint(row)

    async def get_cached_adjacency(self) -> Adjacency | None:
        return await self._cache_access.get_adjacency() if self._cache_access else None

    async def require_adjacency(self) -> Adjacency:
        """Return the cached adjacency, which must be available."""
        adjacency = await self.get_cached_adjacency()
        assert adjacency
        return adjacency

    async def expand_nodes(self, row_nodes: list[tuple[Row, int]]) -> list[list[Expansion]]:
        """Return the one-iteration expansions of each (row, node id) in `row_nodes`."""
        if (expansions := await self.expand_by_sql(row_nodes)) is not None:
            return expansions
        return await _expand_from_cache(
            await self.require_adjacency(), [node for _, node in row_nodes], *self.directions
        )

    async def expand_by_sql(self, row_nodes: list[tuple[Row, int]]) -> list[list[Expansion]] | None:
        """Return the result of `expand_nodes` by SQL, or None once the cache is available."""
        is_row_dependent = bool(row_nodes) and self.is_dependent_on(row_nodes[0][0])
        keys: list[Hashable] = [
            (id(row), node) if is_row_dependent else node for row, node in row_nodes
        ]
        distinct = dict(zip(keys, row_nodes, strict=True))
        results: list[list[Expansion]] = []
        for chunk in batched(distinct.values(), MAX_NODES_PER_STATEMENT, strict=False):
            if await self.get_cached_adjacency():
                return None
            results += (expansions := await self._expand_chunk(chunk))
            if self._cache_access:
                self._cache_access.record_statement(sum(map(len, expansions)))
        by_key = dict(zip(distinct, results, strict=True))
        return [by_key[key] for key in keys]

    async def _expand_chunk(self, row_nodes: Sequence[tuple[Row, int]]) -> list[list[Expansion]]:
        execution, operator = self._execution, self.operator
        entries = await load_required_entities(
            execution, SqlType.NODE, [operator.entry], (node for _, node in row_nodes)
        )
        rows = [row | {operator.entry: entries[node]} for row, node in row_nodes]

        def get_ids(row: Row, variables: tuple[ast.Variable, ...]) -> Ids:
            return tuple([row[variable.name].id for variable in variables])

        # Not `collect_subquery`, which would buffer a row per relationship of a high-degree node.
        expansions: list[list[Expansion]] = [[] for _ in rows]
        async with execution.stream_subquery(operator.body, rows) as stream:
            async for batch in stream:
                for row in batch:
                    expansion = (
                        get_ids(row, operator.iteration_relationships),
                        get_ids(row, operator.iteration_nodes),
                    )
                    expansions[row[OUTER_INDEX]].append(expansion)
        return expansions


def to_direction_flags(direction: ast.Direction) -> tuple[bool, bool]:
    """Return whether `direction` includes outgoing and incoming relationships."""
    return direction is not ast.Direction.LEFT, direction is not ast.Direction.RIGHT


async def _expand_from_cache(
    adjacency: Adjacency, nodes: list[int], outgoing: bool, incoming: bool
) -> list[list[Expansion]]:
    adjacency, dense_ids = adjacency.assign_dense_ids(nodes)
    view, ids = adjacency.get_view(outgoing, incoming), adjacency.ids.data

    def expand_node(node: int) -> list[Expansion]:
        hops = zip(view.get_relationship_ids(node), view.get_neighbors(node), strict=True)
        return [((relationship,), (ids[end],)) for relationship, end in hops]

    distinct = list(set(dense_ids))
    results = dict(zip(distinct, await map_computation(expand_node, distinct), strict=True))
    return [results[node] for node in dense_ids]


def _list_body_variables(operator: ops.VarExpand) -> set[str]:
    return collect_variable_names(ops.Branch(operator.body, ()))


async def load_required_entities(
    execution: ExecutionContext, sql_type: SqlType, variables: list[str], ids: Iterable[int]
) -> dict[int, Value]:
    """Return the entities in `ids` by id: stubs, unless the query reads from `variables`."""
    distinct = list(set(ids))
    entities = dict(zip(distinct, create_stubs(sql_type, distinct), strict=True))
    required = execution.prepared.plan.required
    if any(required.get_requirements(name) - {EntityFetchLevel.IDENTITY} for name in variables):
        entities |= await execution.load_entities(sql_type, distinct)
    return entities
