"""Strict mode: turn an empty result into an error when the fix is known.

Agent frameworks show a model its errors, but not its notifications.
"""

from collections.abc import Mapping

from boltproxy.agent.empty_result.diagnosis import diagnose_empty_result
from boltproxy.errors import StatusError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.status import Status
from boltproxy.values import Value

# Any empty read can take this long, so it is shorter than the timeout of `og.diagnose_empty`.
_TIMEOUT_SECONDS = 1.0


async def check_empty_result(
    context: ProcedureContext, text: str, parameters: Mapping[str, Value]
) -> None:
    """Raise `StatusError` if a corrected form of the empty query `text` returns rows."""
    diagnosis = await diagnose_empty_result(context, text, parameters, _TIMEOUT_SECONDS)
    if diagnosis.cause and diagnosis.fixed_query:
        raise StatusError(
            f"The query matched nothing. {diagnosis.cause.message}\n"
            f"This query returns rows:\n{diagnosis.fixed_query}",
            status=Status.SEMANTIC_ERROR,
            suggestions=diagnosis.cause.suggestions,
        )
