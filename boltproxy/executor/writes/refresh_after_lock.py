"""After acquiring a lock, reload the entities whose values later clauses write.

`MATCH (lock), (n) SET lock.x = 1 WITH n, n.c AS c SET n.c = c + 1` loses no update in Neo4j, which
reads a property when it is used. Here the MATCH fetched `n` before the lock wait. Every alias of a
locked entity is updated too, however it is used.
"""

from boltproxy.cypher import ast
from boltproxy.executor.context import ExecutionContext
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.logical.required_properties import (
    ItemRequirement,
    RequiredProperties,
    list_dereferenced_variables,
)
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.values import Entity, Node, Relationship
from boltproxy.values.graph import map_entities


async def reload_stale_entities(
    execution: ExecutionContext,
    operator: ops.LogicalOperator,
    rows: list[Row],
    locked: list[Entity],
) -> None:
    """Reload stale entities in `rows` after `operator` has locked and reloaded `locked`."""
    prepared, locked_ids = execution.prepared, set(map(id, locked))
    writer = await execution.transaction.get_writer()
    for name in prepared.get_cached_analysis(_list_partially_fetched_variables, prepared.plan.root):
        for row in rows:  # maps are built in Python, from fully fetched entities
            if type(value := row.get(name)) is not dict and id(value) not in locked_ids:
                map_entities(value, writer.refresh_copy)
    last_reads, positions = prepared.get_cached_analysis(
        _index_reads_and_operators, prepared.plan.root
    )
    names = [name for name in rows[0] if last_reads.get(name, -1) > positions[id(operator)]]
    if not names:
        return
    for sql_type, type_ in ((SqlType.NODE, Node), (SqlType.RELATIONSHIP, Relationship)):
        bound = (row.get(name) for name in names for row in rows)
        stale = [value for value in bound if type(value) is type_ and id(value) not in locked_ids]
        current = await execution.load_entities(
            sql_type, (entity.id for entity in stale), untracked=True
        )
        for entity in stale:
            if current_entity := current.get(entity.id):
                entity.properties = current_entity.properties
                if isinstance(entity, Node):
                    entity.labels = current_entity.labels


def _list_partially_fetched_variables(plan: ops.Branch) -> list[str]:
    """Return the variables that may hold a tracked entity's copy with only the keys read."""
    return [
        name
        for name, properties in RequiredProperties.from_nodes([plan]).reads.items()
        if not {str, ItemRequirement}.isdisjoint(map(type, properties))
    ]


def _index_reads_and_operators(plan: ops.Branch) -> tuple[dict[str, int], dict[int, int]]:
    """Return two maps of operator indexes in `plan`.

    The first gives each variable's last content read up to the last write. The second is by
    operator id.
    """
    operators = [node for node in ast.walk_tree(plan) if isinstance(node, ops.LogicalOperator)]
    last_write_index = max(
        index for index, operator in enumerate(operators) if ops.has_writes(operator)
    )
    last_reads: dict[str, int] = {}
    for index, operator in enumerate(operators[: last_write_index + 1]):
        expressions = [
            node for node in ast.get_children(operator) if not isinstance(node, ops.LogicalOperator)
        ]
        last_reads |= dict.fromkeys(list_dereferenced_variables(*expressions), index)
    return last_reads, {id(operator): index for index, operator in enumerate(operators)}
