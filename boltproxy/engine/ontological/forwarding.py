"""Execute the forwarded part of a query, and convert the extension's rows to records."""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

import msgspec

from boltproxy.counters import Counters
from boltproxy.engine.ontological.dialect import BindingKind
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError
from boltproxy.engine.ontological.ontology import Ontology
from boltproxy.engine.ontological.transaction import ExtensionTransaction
from boltproxy.engine.ontological.translation import ForwardedColumn, Translation
from boltproxy.engine.ontological.values import (
    build_path,
    decode_property,
    decode_value,
    encode_parameters,
)
from boltproxy.executor.procedure import CostEstimate
from boltproxy.store.write.transaction import get_cells
from boltproxy.values import Entity, Value
from boltproxy.values.graph import map_entities

Records = list[list[Value]]


async def forward_query(
    transaction: ExtensionTransaction,
    translation: Translation,
    parameters: Mapping[str, Value],
    counters: Counters,
) -> AsyncGenerator[Records]:
    """Yield the records of `translation`.

    A read is streamed. A write completes, and updates `counters`, before the first record.
    """
    validator, columns = translation.validator, translation.columns
    validator.validate_parameters(parameters)
    encoded_parameters = encode_parameters(
        {name: parameters[name] for name in translation.parameters}
    )
    previous_ontology = await transaction.refresh_ontology()
    if validator.unlabeled_pattern_span and transaction.has_other_graphs:
        reason = "the extension would match it in all its graphs, and there are several"
        raise UnsupportedByExtensionError(
            "a pattern with no label or type", reason, validator.unlabeled_pattern_span
        )
    async with aclosing(
        transaction.stream_cypher(translation.forwarded_query, encoded_parameters)
    ) as batches:
        if not translation.writes:
            async for batch in batches:
                yield await _decode_records(transaction, columns, batch)
            return
        rows = [row async for batch in batches for row in batch]
    counters.add(await transaction.fetch_counters())
    _check_column_changes(previous_ontology, await transaction.refresh_ontology())
    if rows:
        yield await _refresh_entities(
            transaction, await _decode_records(transaction, columns, rows)
        )


async def estimate_forwarded_query(
    transaction: ExtensionTransaction, translation: Translation, parameters: Mapping[str, Value]
) -> CostEstimate:
    """Return PostgreSQL's estimate for the reading part of `translation`."""
    if translation.read_query is None:
        return CostEstimate(1.0, 1.0, ())
    encoded_parameters = encode_parameters(
        {name: parameters.get(name) for name in translation.parameters}
    )
    await transaction.refresh_ontology()
    sql = await transaction.compile_query(translation.read_query)
    explain = f"EXPLAIN (FORMAT JSON) WITH typed AS (SELECT $1::jsonb) SELECT FROM ({sql}) AS query"
    (document,) = get_cells(
        await (await transaction.get_connection()).execute(explain, [encoded_parameters])
    )
    plan = msgspec.json.decode(document)[0]["Plan"]
    return CostEstimate(plan["Plan Rows"], sum(_iter_row_estimates(plan)), (sql,))


def _check_column_changes(before: Ontology, after: Ontology) -> None:
    """Raise an error, which rolls back the write, if it corrupted a property column.

    That is a changed column type, or two keys in one column. Both affect every instance of the
    type.
    """
    if after is before:
        return
    previous_types = {
        (property_.type, property_.key): property_.sql_type for property_ in before.properties
    }
    keys_by_column: dict[tuple[str, str], str] = {}
    for property_ in after.properties:
        previous_type = previous_types.get((property_.type, property_.key))
        if previous_type not in (None, property_.sql_type):
            reason = (
                f"its column type is {previous_type}, and the extension would convert all its "
                "values to strings"
            )
            raise UnsupportedByExtensionError(
                f"a value of another type in {property_.type}.{property_.key}", reason
            )
        first_key = keys_by_column.setdefault((property_.type, property_.column), property_.key)
        if previous_type is None and first_key != property_.key:
            reason = "the extension would keep them in one column"
            raise UnsupportedByExtensionError(
                f"the keys {first_key} and {property_.key} on {property_.type}", reason
            )


def _iter_row_estimates(plan: dict[str, Any]) -> Iterator[float]:
    yield plan["Plan Rows"]
    for child in plan.get("Plans", ()):
        yield from _iter_row_estimates(child)


async def _decode_records(
    transaction: ExtensionTransaction, columns: Sequence[ForwardedColumn], rows: list[Any]
) -> Records:
    ontology, records = transaction.ontology, list[list[Value]]([] for _ in rows)
    for name, kind, property_ in columns:
        raw_values = [row[name] for row in rows]
        if kind is BindingKind.PATH:
            values = await _decode_paths(transaction, raw_values)
        elif kind is BindingKind.RELATIONSHIPS:
            relationships = await transaction.fetch_entities(id for ids in raw_values for id in ids)
            values = [[relationships[id] for id in ids] for ids in raw_values]
        elif property_:
            values = [decode_property(*property_, raw_value, ontology) for raw_value in raw_values]
        else:
            values = [decode_value(raw_value, ontology) for raw_value in raw_values]
        for record, value in zip(records, values, strict=True):
            record.append(value)
    return records


async def _decode_paths(transaction: ExtensionTransaction, raw_values: list[Any]) -> list[Value]:
    """Convert `raw_values` to paths.

    Each value is a start node id and, for each hop, a relationship id or a list of them.
    """
    path_ids = [
        (start, [id for hop in hops for id in (hop if type(hop) is list else [hop])])
        for start, hops in raw_values
    ]
    relationships = await transaction.fetch_entities(id for _, ids in path_ids for id in ids)
    endpoint_ids = [
        id
        for relationship in relationships.values()
        for id in (relationship.source, relationship.target)
    ]
    nodes = await transaction.fetch_entities([*endpoint_ids, *(start for start, _ in path_ids)])
    return [build_path(start, [relationships[id] for id in ids], nodes) for start, ids in path_ids]


async def _refresh_entities(transaction: ExtensionTransaction, records: Records) -> Records:
    """Reload the entities in `records`, which the extension returns stale after some SETs."""
    ids: list[int] = []

    def collect_id(entity: Entity) -> Entity:
        ids.append(entity.id)
        return entity

    map_entities(records, collect_id)
    current_entities = await transaction.fetch_entities(ids)
    refreshed: Records = map_entities(
        records, lambda entity: current_entities.get(entity.id, entity)
    )
    return refreshed
