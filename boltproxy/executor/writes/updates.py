"""CREATE, SET, REMOVE and DELETE. Each receives all its input rows, and returns them."""

from collections.abc import Iterator
from itertools import groupby

from boltproxy.cypher import ast
from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.executor.context import ExecutionContext, iter_batches
from boltproxy.executor.row.expressions import Row
from boltproxy.executor.writes.batch_evaluation import MIN_BATCH_ROWS, try_evaluate_batch
from boltproxy.executor.writes.set_items import SetItemExecutor, to_property_map
from boltproxy.executor.writes.subquery_batching import INVOCATION
from boltproxy.planner.logical import operators as ops
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Node, Path, Relationship, Value
from boltproxy.values.formatting import describe_value


async def execute_create(
    execution: ExecutionContext, operator: ops.Create, rows: list[Row]
) -> list[Row]:
    writer = await execution.transaction.get_writer()
    async for batch in iter_batches(rows):
        await reserve_ids(writer, operator, len(batch))
        await create_elements(execution, writer, operator, batch)
        await execution.yield_if_due()
    return rows


async def reserve_ids(writer: GraphWriter, operator: ops.Create, row_count: int) -> None:
    node_count = sum(isinstance(element, ops.NewNode) for element in operator.elements)
    await writer.reserve_ids(
        node_count * row_count, (len(operator.elements) - node_count) * row_count
    )


async def create_elements(
    execution: ExecutionContext, writer: GraphWriter, operator: ops.Create, rows: list[Row]
) -> None:
    for element in operator.elements:
        maps = await _evaluate_properties(execution, element.properties, rows)
        created: list[Value] = []
        if isinstance(element, ops.NewNode):
            for names, row_range in _iter_label_ranges(
                await evaluate_labels(execution, element.labels, rows)
            ):
                created += writer.create_nodes(names, maps[row_range])
        else:
            types = await evaluate_labels(execution, (element.type,), rows)
            sources = await evaluate_endpoints(execution, element.source, rows)
            targets = await evaluate_endpoints(execution, element.target, rows)
            for names, row_range in _iter_label_ranges(types):
                if len(names) != 1:
                    raise CypherArgumentError(
                        "Exactly one relationship type must be specified, got "
                        f"{describe_value(list(names))}"
                    )
                created += writer.create_relationships(
                    names[0], sources[row_range], targets[row_range], maps[row_range]
                )
        name = element.name
        for row, entity in zip(rows, created, strict=True):
            row[name] = entity


async def _evaluate_properties(
    execution: ExecutionContext, properties: ast.Expression | None, rows: list[Row]
) -> list[dict[str, Value]]:
    if properties is None:
        return [{}] * len(rows)
    can_batch = len(rows) >= MIN_BATCH_ROWS and isinstance(properties, ast.MapLiteral)
    if can_batch and (maps := await try_evaluate_batch(execution, properties, rows)):
        return maps
    return list(map(to_property_map, await execution.evaluate_expression(properties, rows)))


def _iter_label_ranges(labels: list[list[str]]) -> Iterator[tuple[list[str], slice]]:
    """Yield each range of consecutive rows with equal `labels`, as (labels, slice)."""
    end = 0
    for names, group in groupby(labels):
        start, end = end, end + len(list(group))
        yield names, slice(start, end)


async def evaluate_labels(
    execution: ExecutionContext, labels: tuple[ast.Expression, ...], rows: list[Row]
) -> list[list[str]]:
    """Return the names that `labels` evaluate to for each of `rows`."""
    static_labels = [str(label.value) for label in labels if isinstance(label, ast.Literal)]
    names = [static_labels] * len(rows)
    for label in labels:
        if not isinstance(label, ast.Literal):
            dynamic_labels = await execution.evaluate_expression(label, rows)
            names = [
                row_labels + extra_labels
                for row_labels, extra_labels in zip(names, dynamic_labels, strict=True)
            ]
    return names


async def evaluate_endpoints(
    execution: ExecutionContext, endpoint: ast.Expression, rows: list[Row]
) -> list[Node]:
    nodes = await execution.evaluate_expression(endpoint, rows)
    if not all(nodes):
        raise CypherArgumentError(
            f"Failed to create a relationship: one of its nodes is null in {nodes.count(None)} of "
            f"{len(nodes)} rows. Filter them out with IS NOT NULL."
        )
    return nodes


async def execute_update(
    execution: ExecutionContext, operator: ops.Update, rows: list[Row]
) -> list[Row]:
    executor = SetItemExecutor(
        execution, await execution.transaction.get_writer(), operator, operator.changes
    )
    await executor.lock_subjects(rows)
    async for batch in iter_batches(rows):
        await executor.apply_to_rows(batch)
        await execution.yield_if_due()
    return rows


async def execute_delete(
    execution: ExecutionContext, operator: ops.Delete, rows: list[Row]
) -> list[Row]:
    nodes: list[Node] = []
    relationships: list[Relationship] = []
    for target in operator.targets:
        for value in await execution.evaluate_expression(target, rows):
            if type(value) is Node:
                nodes.append(value)
            elif type(value) is Relationship:
                relationships.append(value)
            elif type(value) is Path:
                nodes += value.nodes
                relationships += value.relationships
            elif value is not None:
                raise CypherTypeError(
                    f"Expected a Node, Relationship or Path, but got {describe_value(value)}"
                )
    if execution.conflict_detector:
        execution.conflict_detector.check_deletions(
            [row[INVOCATION] for row in rows], relationships
        )
    writer = await execution.transaction.get_writer()
    await writer.delete_entities(nodes, relationships, operator.detach)
    return rows
