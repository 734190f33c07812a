"""Score stored vectors in batches, and fetch the entities that remain afterwards."""

from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from boltproxy.cache.search.embeddings import EmbeddingEntry
from boltproxy.concurrency.watchdog import map_computation, run_computation
from boltproxy.cypher import functions
from boltproxy.errors import StatusError
from boltproxy.executor.context import Batches, BatchStream, ExecutionContext, OuterRows
from boltproxy.executor.row.expressions import Row
from boltproxy.planner.logical import rule_operators
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.postgres.quoting import quote_literal
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.sources.encoding import decode_values, decode_vectors
from boltproxy.values import Value

if TYPE_CHECKING:
    from boltproxy.cypher.functions.similarity import Float32Array, SimilarityMeasure

_CHUNK_ROWS = 2048


class _QueryGroup(NamedTuple):
    """The rows that are scored against one value."""

    query_value: Value
    rows: list[Row]


async def compute_similarity(
    execution: ExecutionContext,
    operator: rule_operators.Similarity,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    from boltproxy.cypher.functions.similarity import SIMILARITY_MEASURES

    measure = SIMILARITY_MEASURES[operator.function.rpartition(".")[2]]
    async for batch in source:
        for start in range(0, len(batch), _CHUNK_ROWS):
            rows = batch[start : start + _CHUNK_ROWS]
            vectors = await _load_vectors(execution, operator, measure, rows)
            unscored: list[Row] = []
            for query_value, group in await run_computation(
                partial(_group_by_query_value, execution, operator, rows)
            ):
                unscored += _score_batch(operator, measure, group, vectors, query_value)
            await _score_row_by_row(execution, operator, unscored)
            await execution.yield_if_due()
        yield batch


async def fetch_entities(
    execution: ExecutionContext,
    operator: rule_operators.FetchEntities,
    source: BatchStream,
    outer_rows: OuterRows,
) -> Batches:
    """Fetch each row's entity, and drop the rows whose entity was concurrently deleted."""
    name, sql_type = (
        operator.entity.name,
        SqlType.RELATIONSHIP if operator.is_relationship else SqlType.NODE,
    )
    properties = execution.prepared.plan.required.get_fetch_set(operator.name)
    async for batch in source:
        loaded = await execution.load_entities(
            sql_type, (row[name].id for row in batch), properties
        )
        for row in batch:
            row[operator.name] = loaded.get(row[name].id)
        if existing_rows := [row for row in batch if row[operator.name]]:
            yield existing_rows


async def _load_vectors(
    execution: ExecutionContext,
    operator: rule_operators.Similarity,
    measure: SimilarityMeasure,
    rows: list[Row],
) -> dict[int, Float32Array]:
    """Return the prepared vectors by entity id, for the entities that have a valid one."""
    cache = execution.procedure_context.cache
    entry = cache.get(EmbeddingEntry, operator.function) or EmbeddingEntry(cache.budget_bytes)
    digests = {row[operator.entity.name].id: row[operator.digest.name] for row in rows}
    get_cached = entry.vectors.get
    vectors = {
        id_: vector for id_, digest in digests.items() if (vector := get_cached(digest)) is not None
    }
    missing_ids = digests.keys() - vectors.keys()
    with cache.track_build() if any(map(digests.get, missing_ids)) else nullcontext():
        for id_, digest, value in await _fetch_stored_values(execution, operator, missing_ids):
            if (vector := measure.prepare_vector(value)) is not None:
                vectors[id_] = vector
                if digest:
                    entry.add_vector(digest, vector)
    cache.put(operator.function, entry)
    return vectors


async def _fetch_stored_values(
    execution: ExecutionContext, operator: rule_operators.Similarity, ids: set[int]
) -> list[tuple[int, str | None, Value]]:
    if not ids:
        return []
    tables, key = execution.prepared.tables, quote_literal(operator.key)
    connection = await execution.transaction.get_connection()
    result_set = await connection.execute(
        f"SELECT id, properties -> {key} -> 'embedding', "
        f"coalesce(embeddings -> {key}, properties -> {key}) "
        f"FROM {tables.relationship if operator.is_relationship else tables.node} "
        "WHERE id = ANY ($1::bigint[])",
        [format_integer_array(ids)],
    )
    found_ids, digests, values = result_set.columns
    return list(
        zip(decode_values(found_ids), decode_values(digests), decode_vectors(values), strict=True)
    )


def _group_by_query_value(
    execution: ExecutionContext, operator: rule_operators.Similarity, rows: list[Row]
) -> list[_QueryGroup]:
    closure = execution.prepared.get_compiled_expression(operator.other).closure
    groups: dict[int, _QueryGroup] = {}
    for row in rows:
        try:
            query_value = closure(row, execution.environment)
        except StatusError:
            query_value = None
        group = groups.get(id(query_value)) or groups.setdefault(
            id(query_value), _QueryGroup(query_value, [])
        )
        group.rows.append(row)
    return list(groups.values())


def _score_batch(
    operator: rule_operators.Similarity,
    measure: SimilarityMeasure,
    rows: list[Row],
    vectors: dict[int, Float32Array],
    query_value: Value,
) -> list[Row]:
    """Score `rows` in place. Return those without two valid vectors of equal dimension."""
    if (query := measure.prepare_vector(query_value)) is None:
        return rows
    valid_rows, invalid_rows, valid_vectors = [], [], []
    for row in rows:
        vector = vectors.get(row[operator.entity.name].id)
        if vector is not None and len(vector) == len(query):
            valid_rows.append(row)
            valid_vectors.append(vector)
        else:
            invalid_rows.append(row)
    for row, score in zip(valid_rows, measure.score_vectors(valid_vectors, query), strict=True):
        row[operator.name] = score
    return invalid_rows


async def _score_row_by_row(
    execution: ExecutionContext, operator: rule_operators.Similarity, rows: list[Row]
) -> None:
    """Score `rows` with the scalar function, which determines the null or error for each."""
    function = functions.bind_function(operator.function, 2)
    evaluate_query_value = execution.prepared.get_compiled_expression(operator.other).closure
    stored = await _fetch_stored_values(
        execution, operator, {row[operator.entity.name].id for row in rows}
    )
    values = {id_: v.tolist() if digest else v for id_, digest, v in stored}

    def score_row(row: Row) -> None:
        try:
            pair = (
                values.get(row[operator.entity.name].id),
                evaluate_query_value(row, execution.environment),
            )
            row[operator.name] = function(*(reversed(pair) if operator.is_swapped else pair))
        except StatusError as error:
            row[operator.name] = error

    await map_computation(score_row, rows)
