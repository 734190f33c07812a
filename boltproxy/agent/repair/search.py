"""Apply the rules' proposals, one error at a time, until the query compiles."""

from collections.abc import Iterator, Mapping

from boltproxy.agent.checks import check_against_schema
from boltproxy.agent.compile_result import (
    CompileFailure,
    CompileSuccess,
    ProcedureSignatures,
    compile_query,
)
from boltproxy.agent.diagnostics import Diagnostic
from boltproxy.agent.edits import apply_edits
from boltproxy.agent.repair import (
    aggregates,
    legacy_syntax,
    query_extraction,
    sql,
    token_errors,
    variables,
)
from boltproxy.agent.repair.rule import AnalysisFailure, RepairProposal
from boltproxy.agent.repair.tokens import TokenSequence
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.errors import DiagnosticCode, StatusError
from boltproxy.values import Value

# Each attempt compiles the whole text and blocks the event loop.
_MAX_ATTEMPTS = 24
_MAX_COMPILED_CHARACTERS = 40_000


def build_repair_advice(
    text: str, error: StatusError, procedures: ProcedureSignatures, catalog: Catalog
) -> str:
    """Return the text to append to the message of `error`: the corrected query, or "" if none."""
    compile_result = compile_query(text, procedures) if _compute_attempt_limit(text) else None
    if not isinstance(compile_result, CompileFailure) or not (
        repair_result := _search_repairs(compile_result, procedures)
    ):
        return ""
    advice, compiled = repair_result
    fixed_query = apply_schema_fixes(compiled, {}, procedures, catalog)
    return f"{_format_new_advice(advice, error)} Corrected query:\n{fixed_query}".lstrip()


def repair_query(
    failure: CompileFailure, procedures: ProcedureSignatures
) -> tuple[Diagnostic, CompileSuccess | None]:
    """Return the error as a diagnostic with advice, and the repaired query if one was found."""
    advice, compiled = _search_repairs(failure, procedures) or ([], None)
    error = failure.error
    message = error.message
    if new_advice := _format_new_advice(advice, error):
        message += f"{'' if message.endswith(('.', '?')) else '.'} {new_advice}"
    return Diagnostic(error.code, message, error.span, error.suggestions), compiled


def apply_schema_fixes(
    compiled: CompileSuccess,
    parameters: Mapping[str, Value],
    procedures: ProcedureSignatures,
    catalog: Catalog,
) -> str:
    """Return the query text with the safe schema fixes applied.

    They are applied one at a time, because each can resolve or reveal other diagnostics.
    """
    seen_texts = {compiled.text}
    diagnostics = check_against_schema(compiled.text, compiled.statement, catalog, parameters)
    for _ in range(_compute_attempt_limit(compiled.text)):
        candidates = (apply_edits(compiled.text, diagnostic.fix) for diagnostic in diagnostics)
        if (
            text := next(
                (candidate for candidate in candidates if candidate not in seen_texts), None
            )
        ) is None:
            break
        seen_texts.add(text)
        if isinstance(compile_result := compile_query(text, procedures), CompileSuccess):
            remaining_diagnostics = check_against_schema(
                text, compile_result.statement, catalog, parameters
            )
            # A similar name that connects different endpoints is not the intended one.
            if _count_wrong_endpoints(remaining_diagnostics) <= _count_wrong_endpoints(diagnostics):
                compiled, diagnostics = compile_result, remaining_diagnostics
    return compiled.text


def _count_wrong_endpoints(diagnostics: list[Diagnostic]) -> int:
    return sum(diagnostic.code is DiagnosticCode.WRONG_ENDPOINT for diagnostic in diagnostics)


def _compute_attempt_limit(text: str) -> int:
    return min(_MAX_ATTEMPTS, _MAX_COMPILED_CHARACTERS // (len(text) + 1))


def _format_new_advice(advice: list[str], error: StatusError) -> str:
    return " ".join(sentence for sentence in dict.fromkeys(advice) if sentence not in error.message)


def _search_repairs(
    initial_failure: CompileFailure, procedures: ProcedureSignatures
) -> tuple[list[str], CompileSuccess] | None:
    """Search depth first, so that a repeated error is fixed within the attempt limit."""
    seen_texts = {initial_failure.text}

    def search_from_query(failure: CompileFailure) -> tuple[list[str], CompileSuccess] | None:
        for proposal in _generate_proposals(failure):
            text = apply_edits(failure.text, proposal.edits)
            if text in seen_texts or len(seen_texts) > _compute_attempt_limit(initial_failure.text):
                continue
            seen_texts.add(text)
            compile_result = compile_query(text, procedures)
            if isinstance(compile_result, CompileSuccess):
                return [proposal.advice], compile_result
            if _has_progressed(failure, compile_result) and (
                repair_result := search_from_query(compile_result)
            ):
                return [proposal.advice, *repair_result[0]], repair_result[1]
        return None

    return (
        search_from_query(initial_failure) if _compute_attempt_limit(initial_failure.text) else None
    )


def _has_progressed(before: CompileFailure, after: CompileFailure) -> bool:
    """Return whether an edit changed the error without introducing a parse error."""
    if before.statement and not after.statement:
        return False
    return (before.error.message, before.error.span) != (after.error.message, after.error.span)


def _generate_proposals(failure: CompileFailure) -> Iterator[RepairProposal]:
    text, error = failure.text, failure.error
    if failure.statement is None:
        yield from query_extraction.generate_proposals(text)
        try:
            tokens = TokenSequence(text)
        except StatusError:
            return
        error_offset = error.span.start if error.span else 0
        yield from sorted(
            (*sql.generate_proposals(tokens), *token_errors.generate_proposals(tokens, error)),
            key=lambda proposal: min(
                max(start - error_offset, error_offset - end, 0)
                for (start, end), _ in proposal.edits
            ),
        )
    elif isinstance(failure.statement.body, ast.Query):
        analysis_failure = AnalysisFailure(text, failure.statement.body, error)
        for rule_module in legacy_syntax, aggregates, variables:
            yield from rule_module.generate_proposals(analysis_failure)
