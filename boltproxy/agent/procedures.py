"""The signatures and entry points of the engine-independent `og.*` procedures."""

from boltproxy import __version__
from boltproxy.agent import cost, explain
from boltproxy.agent.empty_result import diagnosis
from boltproxy.agent.schema import payloads
from boltproxy.agent.schema.sample_cache import get_sampled_schema
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.og_convention import OG
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.values import Value
from boltproxy.values.types import BOOLEAN, FLOAT, INTEGER, MAP, STRING, build_list_type

_MAP_LIST, _STRING_LIST = build_list_type(MAP), build_list_type(STRING)


@procedure(
    "og.schema",
    {"token_budget": (INTEGER, None)},
    {
        "graph": STRING,
        "schema_version": INTEGER,
        "entity_types": _MAP_LIST,
        "relation_types": _MAP_LIST,
        "notes": _STRING_LIST,
        "truncated": MAP,
        "examples": _STRING_LIST,
        "text": STRING,
    },
    convention=OG,
)
async def describe_schema(context: ProcedureContext, token_budget: int | None) -> NamedRow:
    """The labels, relationship types and properties that the graph holds, within a token budget."""
    return payloads.build_schema_overview(
        await get_sampled_schema(context), context.database, token_budget
    )


@procedure(
    "og.schema_for",
    {"question": STRING, "token_budget": (INTEGER, None)},
    {
        "graph": STRING,
        "question": STRING,
        "matched_types": _MAP_LIST,
        "fallback": STRING,
        "schema_version": INTEGER,
        "truncated": MAP,
        "text": STRING,
    },
    convention=OG,
)
async def describe_schema_for_question(
    context: ProcedureContext, question: str, token_budget: int | None
) -> NamedRow:
    """The connected part of the schema that is relevant to a question, within a token budget."""
    return payloads.build_schema_excerpt(
        await get_sampled_schema(context), context.database, question, token_budget
    )


@procedure(
    "og.cypher_check",
    {"query": STRING},
    {"ok": BOOLEAN, "write": BOOLEAN, "message": STRING},
    convention=OG,
)
async def check_cypher(context: ProcedureContext, query: str) -> NamedRow:
    """Whether a query parses, and whether it writes."""
    return explain.check_syntax(query, context.procedures)


@procedure(
    "og.explain_error",
    {"query": STRING, "params": (MAP, {})},
    {
        "ok": BOOLEAN,
        "code": STRING,
        "stage": STRING,
        "message": STRING,
        "suggestions": _STRING_LIST,
        "position": MAP,
        "problems": _MAP_LIST,
        "fixed_query": STRING,
    },
    convention=OG,
)
async def explain_error(
    context: ProcedureContext, query: str, parameters: dict[str, Value]
) -> NamedRow:
    """The errors in a query, and the corrected query. The query is not run."""
    catalog = await context.get_catalog()
    return explain.explain_query(query, parameters, context.procedures, context.database, catalog)


@procedure(
    "og.diagnose_empty",
    {"query": STRING, "params": (MAP, {})},
    {"graph": STRING, "steps": _MAP_LIST, "cause": MAP, "fixed_query": STRING},
    convention=OG,
)
async def diagnose_empty_result(
    context: ProcedureContext, query: str, parameters: dict[str, Value]
) -> NamedRow:
    """The clause or term that makes a query's result empty, and a fix verified to return rows."""
    result = await diagnosis.diagnose_empty_result(
        context, query, parameters, diagnosis.TIMEOUT_SECONDS
    )
    return {"graph": context.database, **result.to_payload()}


@procedure(
    "og.estimate",
    {"query": STRING, "params": (MAP, {})},
    {
        "estimated_rows": FLOAT,
        "estimated_cost": FLOAT,
        "sql": STRING,
        "advice": _STRING_LIST,
        "would_run": BOOLEAN,
    },
    convention=OG,
)
async def estimate_query(
    context: ProcedureContext, query: str, parameters: dict[str, Value]
) -> NamedRow:
    """Estimate the cost of a query without running it, and suggest optimizations."""
    return await cost.estimate_query_cost(context, query, parameters)


@procedure("og.cypher_sql", {"query": STRING}, {"sql": STRING}, convention=OG)
async def translate_to_sql(context: ProcedureContext, query: str) -> NamedRow:
    """The SQL that a query would send to PostgreSQL."""
    return {"sql": cost.format_sql(await context.estimate_cost(query, {}))}


@procedure("og.version", {}, {"version": STRING, "engine": STRING}, convention=OG)
async def get_version(context: ProcedureContext) -> NamedRow:
    """The version of boltproxy, and the engine that runs this session's queries."""
    return {"version": __version__, "engine": context.engine}
