"""Find a query's first empty prefix, then try fixes until the query returns rows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from boltproxy.agent.compile_result import CompileFailure, CompileSuccess, compile_query
from boltproxy.agent.diagnostics import build_position_fields
from boltproxy.agent.edits import apply_edits, get_source_text
from boltproxy.agent.empty_result.causes import DiagnosisContext
from boltproxy.agent.empty_result.findings import DataCauseCode, EmptyResultCause
from boltproxy.agent.empty_result.prober import QueryProber, format_row_count
from boltproxy.agent.empty_result.query_prefixes import QueryPrefix, split_into_prefixes
from boltproxy.agent.repair import repair_query
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.errors import Span, StatusError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.values import Value

TIMEOUT_SECONDS = 3.0
_MAX_FIX_DEPTH = 4
_MAX_FIXES_PER_CAUSE = 6


@dataclass(slots=True)
class Diagnosis:
    """A diagnosis, filled in incrementally so that a timeout keeps partial results."""

    text: str
    steps: list[dict[str, Value]] = field(default_factory=list)
    summary: str = ""
    cause: EmptyResultCause | None = None
    span: Span | None = None
    fixed_query: str | None = None
    stopped_early: bool = False

    def to_payload(self) -> dict[str, Value]:
        cause = self.cause and {
            "code": self.cause.code.value,
            "text": self.span and self.text[self.span.start : self.span.end],
            "position": build_position_fields(self.text, self.span),
            "message": self.cause.message,
            "suggestions": list(self.cause.suggestions),
        }
        summary = {
            "verdict": self.summary,
            "hint": self.cause and self.cause.message,
            "stopped_early": self.stopped_early,
        }
        return {"steps": [*self.steps, summary], "cause": cause, "fixed_query": self.fixed_query}


async def diagnose_empty_result(
    context: ProcedureContext, text: str, parameters: Mapping[str, Value], timeout_seconds: float
) -> Diagnosis:
    """Diagnose why the query `text` returns no rows, within `timeout_seconds`."""
    diagnoser = _Diagnoser(
        context, QueryProber(context, parameters, timeout_seconds), await context.get_catalog()
    )
    diagnosis = Diagnosis(text)
    compile_result = compile_query(text, context.procedures)
    try:
        if isinstance(compile_result, CompileFailure):
            diagnostic, compiled = repair_query(compile_result, context.procedures)
            diagnosis.summary, diagnosis.span = "The query does not compile.", diagnostic.span
            diagnosis.cause = EmptyResultCause(
                diagnostic.code, diagnostic.message, diagnostic.suggestions
            )
            if compiled and not compiled.writes:
                diagnosis.fixed_query = await diagnoser.verify_or_repair(
                    compiled.text, _MAX_FIX_DEPTH, 0
                )
        else:
            await diagnoser.analyze_query(compile_result, diagnosis)
            if diagnosis.cause and not compile_result.writes:
                diagnosis.fixed_query = await diagnoser.try_fixes(diagnosis, _MAX_FIX_DEPTH)
    except TimeoutError:
        diagnosis.stopped_early = True
        diagnosis.summary = (
            f"{diagnosis.summary} Stopped early: the diagnosis timed out after "
            f"{timeout_seconds:g} s."
        ).lstrip()
    except StatusError as error:
        diagnosis.summary, diagnosis.span = "The query fails at run time.", None
        diagnosis.cause = EmptyResultCause(error.code, error.message, error.suggestions)
    return diagnosis


@dataclass(frozen=True, slots=True)
class _Diagnoser:
    context: ProcedureContext
    prober: QueryProber
    catalog: Catalog

    async def analyze_query(self, compiled: CompileSuccess, diagnosis: Diagnosis) -> None:
        """Record the steps in `diagnosis` and, if the result is empty, the cause."""
        query, text = compiled.statement.body, compiled.text
        if not isinstance(query, ast.Query):
            diagnosis.summary = "This is a command, which has no clauses to diagnose."
            return
        empty_branches: list[tuple[int, list[QueryPrefix], int | None]] = []
        for index, part in enumerate(query.parts):
            prefixes, input_row_count = await self._find_empty_prefix(text, part, diagnosis)
            if (
                prefixes is None
                and not compiled.writes
                and not await self._has_result_rows(text, part)
            ):
                last_clause = part.clauses[-1]
                prefixes = [QueryPrefix("", last_clause.span, last_clause, last_clause)]
                _record_step(diagnosis, last_clause.span, 0)
            if prefixes is None:
                diagnosis.summary = (
                    "The query's write clauses receive at least one row."
                    if compiled.writes
                    else "The query returns rows."
                )
                return
            empty_branches.append((index, prefixes, input_row_count))

        index, prefixes, input_row_count = empty_branches[0]
        diagnosis.span = span = prefixes[-1].span
        source_text = " ".join(text[span.start : span.end].split())
        diagnosis.summary = f"The result becomes empty at: {source_text}"
        summary = f"Nothing matches `{source_text}`."
        if input_row_count is not None:
            summary = (
                f"{format_row_count(input_row_count)} reached `{source_text}` and none matched it."
            )
        diagnosis.cause = EmptyResultCause(DataCauseCode.NO_MATCH, summary)
        finding = await DiagnosisContext(
            self.prober, self.catalog, text, query, index, prefixes
        ).find_cause()
        diagnosis.cause = replace(finding, message=f"{summary} {finding.message}".rstrip())

    async def _find_empty_prefix(
        self, text: str, part: ast.SingleQuery, diagnosis: Diagnosis
    ) -> tuple[list[QueryPrefix] | None, int | None]:
        """Return the prefixes up to the first empty one, or None, and that prefix's input row
        count.
        """
        prefixes, input_row_count = split_into_prefixes(text, part), None
        for index, prefix in enumerate(prefixes):
            try:
                row_count = await self.prober.count_rows(prefix.text)
            except StatusError:
                # A prefix can refer to a variable that is bound later. The last prefix cannot.
                if prefix is prefixes[-1] and prefix.clause is not part.clauses[-1]:
                    raise
                _record_step(diagnosis, prefix.span, None)
                continue
            _record_step(diagnosis, prefix.span, row_count)
            if row_count == 0:
                return prefixes[: index + 1], input_row_count
            input_row_count = row_count
        return None, input_row_count

    async def _has_result_rows(self, text: str, part: ast.SingleQuery) -> bool:
        last_clause = part.clauses[-1]
        needs_limit = isinstance(last_clause, ast.Return) and last_clause.projection.limit is None
        return bool(
            await self.prober.fetch_rows(get_source_text(text, part) + "\nLIMIT 1" * needs_limit)
        )

    async def try_fixes(self, diagnosis: Diagnosis, depth: int) -> str | None:
        assert diagnosis.cause
        for fix in diagnosis.cause.fixes[:_MAX_FIXES_PER_CAUSE]:
            if fixed_query := await self.verify_or_repair(
                apply_edits(diagnosis.text, fix), depth - 1, len(diagnosis.steps)
            ):
                return fixed_query
        return None

    async def verify_or_repair(self, text: str, depth: int, previous_step_count: int) -> str | None:
        """Return `text` if it returns rows, and otherwise try further fixes.

        Returns None if none works, or if `text` becomes empty in fewer than `previous_step_count`
        steps.
        """
        compiled = compile_query(text, self.context.procedures)
        if isinstance(compiled, CompileFailure) or not isinstance(
            compiled.statement.body, ast.Query
        ):
            return None
        diagnosis = Diagnosis(text)
        with suppress(StatusError):
            await self.analyze_query(compiled, diagnosis)
            if diagnosis.span is None:
                return text
            if depth and len(diagnosis.steps) >= previous_step_count:
                return await self.try_fixes(diagnosis, depth)
        return None


def _record_step(diagnosis: Diagnosis, span: Span, row_count: int | None) -> None:
    description = diagnosis.text[span.start : span.end]
    diagnosis.steps.append(
        {"elements": len(diagnosis.steps) + 1, "description": description, "rows": row_count}
    )
