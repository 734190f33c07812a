"""`apoc.periodic.iterate`: run an action on the rows of a query, one transaction per batch.

A failed batch is counted and the remaining batches still run. Batches run sequentially in the
caller's task, so canceling the caller cancels them.
"""

import re
import time
from collections import Counter
from dataclasses import dataclass, field

from boltproxy.counters import Counters
from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import CypherArgumentError, StatusError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.postgres.errors import CommitOutcomeUnknownError
from boltproxy.procedures.apoc.convention import APOC, Map, get_option
from boltproxy.procedures.apoc.cypher_fragments import build_with_clause
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.values.types import BOOLEAN, INTEGER, MAP, STRING

_TOTAL_COLUMNS = ("batches", "total", "timeTaken", "committedOperations", "failedOperations")
_REPORT_COLUMNS = {
    **dict.fromkeys((*_TOTAL_COLUMNS, "failedBatches", "retries"), INTEGER),
    **dict.fromkeys(("errorMessages", "batch", "operations"), MAP),
    "wasTerminated": BOOLEAN,
    **dict.fromkeys(("failedParams", "updateStatistics"), MAP),
}


@dataclass(slots=True)
class _IterationProgress:
    batches: int = 0
    rows: int = 0
    committed_rows: int = 0
    failed_rows: int = 0  # summed over all attempts
    retries: int = 0
    errors: Counter[str] = field(default_factory=Counter)  # from all attempts
    batch_errors: Counter[str] = field(default_factory=Counter)  # from final attempts
    failed_parameters: Map = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)


@procedure(
    "apoc.periodic.iterate",
    {"cypherIterate": STRING, "cypherAction": STRING, "config": MAP},
    _REPORT_COLUMNS,
    ProcedureMode.WRITE,
    convention=APOC,
)
async def iterate_in_batches(
    context: ProcedureContext, source: str, action: str, config: Map
) -> NamedRow:
    """Run the second query on the rows of the first, committing every `batchSize` rows."""
    batch_size = get_option(config, "batchSize", INTEGER, 10_000)
    if batch_size < 1:
        raise CypherArgumentError(f"batchSize parameter must be > 0, got {batch_size}")
    retries = get_option(config, "retries", INTEGER, 0)
    failed_parameter_limit = get_option(config, "failedParams", INTEGER, -1)
    parameters = get_option(config, "params", MAP, {})
    start_time, progress = time.monotonic(), _IterationProgress()
    rows = await context.execute_query(source, parameters)
    query, is_per_row = _build_action_query(action, list(rows[0] if rows else ()), config)
    for start in range(0, len(rows), batch_size):
        batch = rows[start : start + batch_size]
        batch_parameters = parameters | {"_batch": batch, "_count": start}
        parameter_maps = (
            [batch_parameters | row for row in batch] if is_per_row else [batch_parameters]
        )
        failure_count = await _commit_batch(context, query, parameter_maps, retries, progress)
        progress.failed_rows += failure_count * len(batch)
        progress.committed_rows += len(batch) if failure_count <= max(retries, 0) else 0
        if failure_count and failed_parameter_limit >= 0:
            progress.failed_parameters[str(start // batch_size)] = batch[
                : failed_parameter_limit + 1
            ]
    progress.rows, progress.batches = len(rows), max(1, -(-len(rows) // batch_size))
    return _build_report(progress, int(time.monotonic() - start_time))


def _build_action_query(action: str, columns: list[str], config: Map) -> tuple[str, bool]:
    """Return the query for `action` and whether it runs once per row, as parameters."""
    default = "BATCH" if get_option(config, "iterateList", BOOLEAN, True) else "SINGLE"
    names = "|".join(map(re.escape, columns))
    if re.search(rf"\$({names})\s+AS\s", action, re.IGNORECASE):
        return action, True
    match get_option(config, "batchMode", STRING, default).upper():
        case "SINGLE":
            return build_with_clause(columns, "$") + action, True
        case "BATCH" if not re.search(r"UNWIND\s+\$_batch\s+AS\s", action, re.IGNORECASE):
            return (
                f"UNWIND $_batch AS _batch {build_with_clause(columns, '_batch.')}{action}",
                False,
            )
        case "BATCH" | "BATCH_SINGLE":
            return action, False
    raise CypherArgumentError(
        f"batchMode must be BATCH, SINGLE or BATCH_SINGLE, got {config['batchMode']!r}"
    )


async def _commit_batch(
    context: ProcedureContext,
    query: str,
    parameter_maps: list[Map],
    retries: int,
    progress: _IterationProgress,
) -> int:
    """Commit one batch, retrying up to `retries` times. Return the number of failures."""
    failure_count = 0
    while True:
        try:
            progress.counters.add(await context.commit_autonomously(query, parameter_maps))
            return failure_count
        except CommitOutcomeUnknownError:
            raise
        except StatusError as error:
            failure_count += 1
            progress.errors[error.message] += 1
            if failure_count > retries:
                progress.batch_errors[error.message] += 1
                return failure_count
            progress.retries += 1


def _build_report(progress: _IterationProgress, seconds: int) -> NamedRow:
    counters, failed_batches = progress.counters, progress.batch_errors.total()
    return {
        "batches": progress.batches,
        "total": progress.rows,
        "timeTaken": seconds,
        "committedOperations": progress.committed_rows,
        "failedOperations": progress.failed_rows,
        "failedBatches": failed_batches,
        "retries": progress.retries,
        "errorMessages": dict(progress.errors),
        "batch": {
            "total": progress.batches,
            "committed": progress.batches - failed_batches,
            "failed": failed_batches,
            "errors": dict(progress.batch_errors),
        },
        "operations": {
            "total": progress.rows,
            "committed": progress.committed_rows,
            "failed": progress.failed_rows,
            "errors": dict(progress.errors),
        },
        "wasTerminated": False,
        "failedParams": progress.failed_parameters,
        "updateStatistics": {
            "nodesCreated": counters.nodes_created,
            "nodesDeleted": counters.nodes_deleted,
            "relationshipsCreated": counters.relationships_created,
            "relationshipsDeleted": counters.relationships_deleted,
            "propertiesSet": counters.properties_set,
            "labelsAdded": counters.labels_added,
            "labelsRemoved": counters.labels_removed,
        },
    }
