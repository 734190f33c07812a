"""The results of `og.check_cypher` and `og.explain_error`."""

from collections.abc import Mapping
from dataclasses import replace

from boltproxy.agent.ast_queries import find_nodes, has_writes
from boltproxy.agent.checks import check_against_schema
from boltproxy.agent.compile_result import CompileSuccess, ProcedureSignatures, compile_query
from boltproxy.agent.diagnostics import build_position_fields
from boltproxy.agent.repair import apply_schema_fixes, repair_query
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher import ast
from boltproxy.values import Value

_EMPTY_DIAGNOSTIC_FIELDS: dict[str, Value] = dict.fromkeys(
    ("code", "stage", "message", "position")
) | {"suggestions": []}


def check_syntax(text: str, procedures: ProcedureSignatures) -> dict[str, Value]:
    compile_result = compile_query(text, procedures)
    if isinstance(compile_result, CompileSuccess):
        return {"ok": True, "write": compile_result.writes, "message": None}
    if compile_result.statement is None:
        compile_result.error.attach_position(text)
        return {"ok": False, "write": None, "message": compile_result.error.message}
    writes = isinstance(compile_result.statement.body, ast.Command) or has_writes(
        compile_result.statement
    )
    return {"ok": True, "write": writes, "message": None}


def explain_query(
    text: str,
    parameters: Mapping[str, Value],
    procedures: ProcedureSignatures,
    database: str,
    catalog: Catalog,
) -> dict[str, Value]:
    """Return the diagnostics for the query `text`, and the fixed query if there is one.

    A query for another database is only compiled, because `catalog` does not describe that
    database.
    """
    compile_result = compile_query(text, procedures)
    errors, warnings = [], []
    if isinstance(compile_result, CompileSuccess):
        compiled: CompileSuccess | None = compile_result
    else:
        diagnostic, compiled = repair_query(compile_result, procedures)
        errors.append(diagnostic)
    tree = compile_result.statement or (compiled and compiled.statement)
    uses_current_database = not tree or all(
        use.database.text.lower() == database for use in find_nodes(tree, ast.Use)
    )
    if compile_result.statement and uses_current_database:
        warnings = check_against_schema(text, compile_result.statement, catalog, parameters)
    elif compiled and uses_current_database:
        diagnostics = check_against_schema(compiled.text, compiled.statement, catalog, parameters)
        warnings = [replace(diagnostic, span=None) for diagnostic in diagnostics]

    diagnostic_fields = [
        {
            "code": diagnostic.code.value,
            "stage": "compile" if compile_result.statement or severity == "warning" else "parse",
            "severity": severity,
            "message": diagnostic.message,
            "suggestions": list(diagnostic.suggestions),
            "position": build_position_fields(text, diagnostic.span),
        }
        for severity, group in (("error", errors), ("warning", warnings))
        for diagnostic in group
    ]
    fixed_query = compiled.text if compiled else text
    if compiled and uses_current_database:
        fixed_query = apply_schema_fixes(compiled, parameters, procedures, catalog)
    return {
        **(diagnostic_fields[0] if diagnostic_fields else _EMPTY_DIAGNOSTIC_FIELDS),
        "ok": not diagnostic_fields,
        "problems": diagnostic_fields,
        "fixed_query": None if fixed_query == text else fixed_query,
    }
