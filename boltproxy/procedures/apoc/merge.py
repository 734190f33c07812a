"""`apoc.merge.*`: calls with the same pattern are batched as the rows of one MERGE.

Calls are reordered only if neither can observe the other's writes.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, CONFIG, NAME_LIST, Map
from boltproxy.procedures.registry import CallBatch, Parameters, procedure
from boltproxy.values import Value
from boltproxy.values.comparison import get_group_key
from boltproxy.values.formatting import quote_with_backticks
from boltproxy.values.types import MAP, NODE, RELATIONSHIP, STRING

_NODE: Parameters = {
    "labels": NAME_LIST,
    "identProps": MAP,
    "onCreateProps": CONFIG,
    "onMatchProps": CONFIG,
}
_RELATIONSHIP: Parameters = {
    "startNode": NODE,
    "relType": STRING,
    "identProps": MAP,
    "onCreateProps": MAP,
    "endNode": NODE,
    "onMatchProps": CONFIG,
}


class _MergeCall(NamedTuple):
    merge_clause: str  # binds `merged` from `row`
    identity: Map
    on_create: Map
    on_match: Map
    extra_fields: Map


@procedure(
    "apoc.merge.node", _NODE, {"node": NODE}, ProcedureMode.WRITE, convention=APOC, batched=True
)
@procedure(
    "apoc.merge.node.eager",
    _NODE,
    {"node": NODE},
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def merge_nodes(context: ProcedureContext, argument_lists: CallBatch) -> list[ProcedureRows]:
    """MERGE a node with dynamic labels and identifying properties."""
    calls = []
    for labels, identity, on_create, on_match in argument_lists:
        if not identity:
            raise CypherArgumentError(
                "At least one identifying property is required, but `identProps` is empty"
            )
        if not all(labels):
            raise CypherArgumentError(
                f"A label must not be empty, got {labels}. Pass an empty list for no labels."
            )
        pattern = "".join(
            f":{quote_with_backticks(label)}" for label in labels
        ) + _format_identity_map(identity)
        calls.append(_MergeCall(f"MERGE (merged{pattern})", identity, on_create, on_match, {}))
    label_sets = [frozenset(labels) for labels, *_ in argument_lists]
    return await _execute_merges(
        context, calls, await _compute_conflict_keys(context, calls, label_sets)
    )


@procedure(
    "apoc.merge.relationship",
    _RELATIONSHIP,
    {"rel": RELATIONSHIP},
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
@procedure(
    "apoc.merge.relationship.eager",
    _RELATIONSHIP,
    {"rel": RELATIONSHIP},
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def merge_relationships(
    context: ProcedureContext, argument_lists: CallBatch
) -> list[ProcedureRows]:
    """MERGE a relationship with a dynamic type and identifying properties."""
    calls, conflict_keys = [], []
    for source, type_, identity, on_create, target, on_match in argument_lists:
        if not type_:
            raise CypherArgumentError("The relationship type `relType` must not be empty")
        merge_clause = (
            "WITH row, row.source AS source, row.target AS target "
            f"MERGE (source)-[merged:$(row.type){_format_identity_map(identity)}]->(target)"
        )
        extra_fields = {"source": source, "type": type_, "target": target}
        calls.append(_MergeCall(merge_clause, identity, on_create, on_match, extra_fields))
        conflict_keys.append((source.id, target.id))
    return await _execute_merges(context, calls, conflict_keys)


def _format_identity_map(identity: Map) -> str:
    entries = (f"{key}: row.identity.{key}" for key in map(quote_with_backticks, sorted(identity)))
    return f" {{{', '.join(entries)}}}"


async def _compute_conflict_keys(
    context: ProcedureContext,
    calls: Sequence[_MergeCall],
    label_sets: Sequence[frozenset[str]],
) -> Iterable[Hashable]:
    """Return a key per call, such that calls with different keys never match the same node."""
    if len({call.merge_clause for call in calls}) == 1:
        return [None] * len(calls)
    keys = [key for key in calls[0].identity if all(_is_key_preserved(call, key) for call in calls)]
    distinct_label_sets = set(label_sets)
    candidate_label_sets = [*distinct_label_sets, *(await context.get_catalog()).nodes]
    labels_overlap = any(
        _matches_multiple_label_sets(labels, distinct_label_sets) for labels in candidate_label_sets
    )
    return [
        (labels_overlap or labels, *(get_group_key(call.identity[key]) for key in keys))
        for call, labels in zip(calls, label_sets, strict=True)
    ]


def _is_key_preserved(call: _MergeCall, key: str) -> bool:
    """Return whether `call` identifies its node by `key` and does not change that property."""
    if key not in call.identity:
        return False
    value = call.identity[key]
    changes = (call.on_create, call.on_match)
    return all(
        get_group_key(properties.get(key, value)) == get_group_key(value) for properties in changes
    )


def _matches_multiple_label_sets(labels: frozenset[str], label_sets: set[frozenset[str]]) -> bool:
    return sum(label_set <= labels for label_set in label_sets) > 1


async def _execute_merges(
    context: ProcedureContext, calls: Sequence[_MergeCall], conflict_keys: Iterable[Hashable]
) -> list[ProcedureRows]:
    # A call runs in the same round as the previous call with its conflict key, or in the next round
    # if their MERGE clauses differ.
    last_batch_keys: dict[Hashable, tuple[int, str]] = {}
    batches: dict[tuple[int, str], list[Map]] = {}
    for index, (call, conflict_key) in enumerate(zip(calls, conflict_keys, strict=True)):
        round_index, merge_clause = last_batch_keys.get(conflict_key, (0, call.merge_clause))
        last_batch_keys[conflict_key] = (
            round_index + (merge_clause != call.merge_clause),
            call.merge_clause,
        )
        row = {"identity": call.identity, "created": call.on_create, "matched": call.on_match}
        batches.setdefault(last_batch_keys[conflict_key], []).append(
            row | call.extra_fields | {"call_index": index}
        )
    results: list[list[list[Value]]] = [[] for _ in calls]
    for (_, merge_clause), rows in sorted(batches.items()):
        query = f"UNWIND $rows AS row {merge_clause} ON CREATE SET merged += row.created "
        if any(row["matched"] for row in rows):  # ON MATCH SET locks the matched entities
            query += "ON MATCH SET merged += row.matched "
        query += "RETURN row.call_index AS call_index, merged"
        for result_row in await context.execute_query(query, {"rows": rows}):
            results[result_row["call_index"]].append([result_row["merged"]])
    return list(results)
