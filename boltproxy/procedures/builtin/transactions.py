"""Show and terminate this proxy's open transactions.

An administrator can access all transactions, and other users only their own.
"""

import re
import time
from datetime import UTC, datetime

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.errors import StatusError
from boltproxy.executor.procedure import ProcedureRows
from boltproxy.procedures.builtin.show_command import ShowConvention, ShowFilter
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.procedures.server_context import ActiveTransaction, ServerContext
from boltproxy.status import Status
from boltproxy.values import Duration, Value
from boltproxy.values.types import DURATION, INTEGER, MAP, STRING, build_list_type

_TRANSACTION_ID_PATTERN = re.compile(r".+-transaction-[0-9]+")
_TIME_COLUMNS = ("elapsedTime", "cpuTime", "waitTime", "idleTime")
_COLUMNS = {
    **dict.fromkeys(("database", "transactionId", "currentQueryId", "outerTransactionId"), STRING),
    **dict.fromkeys(("connectionId", "clientAddress", "username"), STRING),
    "metaData": MAP,
    "currentQuery": STRING,
    "parameters": MAP,
    "planner": STRING,
    "runtime": STRING,
    "indexes": build_list_type(MAP),
    **dict.fromkeys(("startTime", "currentQueryStartTime", "protocol", "requestUri"), STRING),
    **dict.fromkeys(("status", "currentQueryStatus", "statusDetails"), STRING),
    "resourceInformation": MAP,
    "activeLockCount": INTEGER,
    "currentQueryActiveLockCount": INTEGER,
    **dict.fromkeys(_TIME_COLUMNS, DURATION),
    **{f"currentQuery{name[0].upper()}{name[1:]}": DURATION for name in _TIME_COLUMNS},
    **dict.fromkeys(("currentQueryAllocatedBytes", "allocatedDirectBytes"), INTEGER),
    **dict.fromkeys(("estimatedUsedHeapMemory", "pageHits", "pageFaults"), INTEGER),
    **dict.fromkeys(("currentQueryPageHits", "currentQueryPageFaults"), INTEGER),
    "initializationStackTrace": STRING,
}
_DEFAULT_COLUMNS = (
    *("database", "transactionId", "currentQueryId", "connectionId", "clientAddress"),
    *("username", "currentQuery", "startTime", "status", "elapsedTime"),
)


@procedure(
    "SHOW TRANSACTIONS",
    {},
    _COLUMNS,
    convention=ShowConvention(verbose_columns=_COLUMNS.keys() - _DEFAULT_COLUMNS),
)
async def show_transactions(context: ServerContext, show_filter: ShowFilter) -> list[NamedRow]:
    return [
        _build_transaction_row(transaction)
        for transaction in await _list_visible_transactions(context)
        if show_filter.matches_name(transaction.id)
    ]


@procedure(
    "SHOW TERMINATE TRANSACTIONS",
    {},
    dict.fromkeys(("transactionId", "username", "message"), STRING),
    convention=ShowConvention(),
)
async def terminate_transactions(context: ServerContext, show_filter: ShowFilter) -> list[NamedRow]:
    if not show_filter.names:
        raise StatusError(
            "Missing transaction id to terminate: `SHOW TRANSACTIONS` lists them.",
            status=Status.SEMANTIC_ERROR,
        )
    if not all(map(_TRANSACTION_ID_PATTERN.fullmatch, show_filter.names)):
        raise StatusError(
            "Could not parse id (expected format: <databasename>-transaction-<id>), got "
            f"{', '.join(show_filter.names)}",
            status=Status.INVALID_ARGUMENTS,
        )
    by_id = {
        transaction.id: transaction for transaction in await _list_visible_transactions(context)
    }
    rows: list[NamedRow] = []
    for name in show_filter.names:
        if target := by_id.get(name):
            target.terminate()
        message = "Transaction terminated." if target else "Transaction not found."
        rows.append({"transactionId": name, "username": target and target.user, "message": message})
    return rows


@procedure("tx.getMetaData", {}, {"metadata": MAP}, ProcedureMode.DBMS)
async def get_metadata(context: ServerContext) -> ProcedureRows:
    """Return the metadata of the calling transaction."""
    return [[dict(context.current_transaction.metadata)]]


@procedure("tx.setMetaData", {"data": MAP}, {}, ProcedureMode.DBMS)
async def set_metadata(context: ServerContext, data: dict[str, Value] | None) -> None:
    """Replace the metadata that SHOW TRANSACTIONS reports for the calling transaction."""
    context.current_transaction.metadata = data or {}


async def _list_visible_transactions(context: ServerContext) -> list[ActiveTransaction]:
    is_administrator = await context.admin.is_administrator()
    return [
        transaction
        for transaction in context.active_transactions
        if is_administrator or transaction.user == context.user
    ]


def _build_transaction_row(transaction: ActiveTransaction) -> NamedRow:
    row: dict[str, Value] = {
        "database": transaction.database,
        "transactionId": transaction.id,
        "connectionId": transaction.connection_id,
        "clientAddress": transaction.client_address,
        "username": transaction.user,
        "metaData": dict(transaction.metadata),
        "startTime": _format_timestamp(transaction.start_time_ns),
        "protocol": "bolt",
        "requestUri": transaction.server_address,
        "status": f"Terminated with reason: {Status.TERMINATED}"
        if transaction.is_terminated
        else "Running",
        "elapsedTime": _measure_elapsed_time(transaction.start_time_ns),
        "resourceInformation": {},
        **dict.fromkeys(("outerTransactionId", "statusDetails", "initializationStackTrace"), ""),
        **dict.fromkeys(("currentQueryId", "currentQuery", "currentQueryStartTime"), ""),
        "currentQueryStatus": "",
    }
    if query := transaction.query:
        row |= {
            "currentQueryId": f"query-{query.number}",
            "currentQuery": query.text,
            "parameters": dict(query.parameters),
            "currentQueryStartTime": _format_timestamp(query.start_time_ns),
            "currentQueryStatus": "running",
            "currentQueryElapsedTime": _measure_elapsed_time(query.start_time_ns),
        }
    return row


def _format_timestamp(nanoseconds: int) -> str:
    timestamp = datetime.fromtimestamp(nanoseconds / 1e9, UTC)
    return timestamp.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _measure_elapsed_time(nanoseconds: int) -> Duration:
    return Duration(0, 0, *divmod(time.time_ns() - nanoseconds, 10**9))
