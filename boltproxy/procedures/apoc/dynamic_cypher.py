"""Procedures that run a query string within the calling query."""

import trio

from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, CONFIG, Map
from boltproxy.procedures.apoc.cypher_fragments import build_with_clause
from boltproxy.procedures.registry import CallBatch, procedure
from boltproxy.values.types import BOOLEAN, MAP, STRING

_VALUE = {"value": MAP}
_CALLS_PER_YIELD = 20  # a query that sends no SQL never yields to the event loop


@procedure("apoc.cypher.run", {"statement": STRING, "params": MAP}, _VALUE, convention=APOC)
async def run_read_query(context: ProcedureContext, query: str, parameters: Map) -> ProcedureRows:
    """Run a read-only query. Each parameter is also bound as a variable."""
    return [
        [row]
        for row in await context.execute_read_query(
            build_with_clause(parameters, "$") + query, parameters
        )
    ]


@procedure(
    "apoc.cypher.doIt",
    {"statement": STRING, "params": MAP},
    _VALUE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
@procedure(
    "apoc.cypher.runWrite",
    {"statement": STRING, "params": MAP},
    _VALUE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def run_write_query(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Run a query that may write. Each parameter is also bound as a variable."""
    results: list[ProcedureRows] = []
    for query, parameters in calls:  # one batch, so that all writes are flushed together
        rows = await context.execute_query(build_with_clause(parameters, "$") + query, parameters)
        results.append([[row] for row in rows])
        if not len(results) % _CALLS_PER_YIELD:
            await trio.lowlevel.checkpoint()
    return results


@procedure(
    "apoc.when",
    {"condition": BOOLEAN, "ifQuery": STRING, "elseQuery": (STRING, ""), "params": CONFIG},
    _VALUE,
    convention=APOC,
)
async def run_conditional_read(
    context: ProcedureContext, condition: bool, if_query: str, else_query: str, parameters: Map
) -> ProcedureRows:
    """Run one of two read-only queries, depending on a condition."""
    query = if_query if condition else else_query
    return await run_read_query(context, query, parameters) if query else [[{}]]


@procedure(
    "apoc.do.when",
    {"condition": BOOLEAN, "ifQuery": STRING, "elseQuery": STRING, "params": CONFIG},
    _VALUE,
    ProcedureMode.WRITE,
    convention=APOC,
    batched=True,
)
async def run_conditional_write(context: ProcedureContext, calls: CallBatch) -> list[ProcedureRows]:
    """Run one of two queries that may write, depending on a condition."""
    selected_calls = [
        [if_query if condition else else_query, parameters]
        for condition, if_query, else_query, parameters in calls
    ]
    results = iter(await run_write_query(context, [call for call in selected_calls if call[0]]))
    return [next(results) if query else [[{}]] for query, _ in selected_calls]
