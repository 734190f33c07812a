"""Check for comparisons of a property with a value of a type that it is never stored as."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from boltproxy.agent.checks.pattern_index import PatternIndex
from boltproxy.agent.checks.schema_references import PropertyComparison, SchemaReferences
from boltproxy.agent.diagnostics import Diagnostic
from boltproxy.agent.edits import Fix, TextEdit, get_source_text
from boltproxy.cypher import ast
from boltproxy.errors import DiagnosticCode
from boltproxy.values import Value
from boltproxy.values.formatting import format_literal

_ORDERING_OPERATORS = frozenset({"<", "<=", ">", ">="})
_STRING_OPERATORS = frozenset({"CONTAINS", "STARTS WITH", "ENDS WITH"})
_NUMERIC_TYPES = frozenset({"INTEGER", "FLOAT"})
_LITERAL_TYPES = {bool: "BOOLEAN", int: "INTEGER", float: "FLOAT", str: "STRING"}
_CONSTRUCTORS = {"DATE": "date", "ZONED DATETIME": "datetime", "LOCAL DATETIME": "localdatetime"}
_TYPES_BY_CONSTRUCTOR = {function: name for name, function in _CONSTRUCTORS.items()}
_NUMBER_PATTERN = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_YEAR_PATTERN = re.compile(r"[0-9]{4}")
_DATE_PATTERN = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T.+)?")


def check_comparison_types(
    text: str,
    references: SchemaReferences,
    pattern_index: PatternIndex,
    parameters: Mapping[str, Value],
) -> Iterator[Diagnostic]:
    for original in references.comparisons:
        comparison = _bind_parameter(original, parameters)
        element, key = comparison.reference.element, comparison.reference.key.text
        value_type = _infer_value_type(comparison.value)
        if value_type is None or comparison.operator not in {
            "=",
            *_ORDERING_OPERATORS,
            *_STRING_OPERATORS,
        }:
            continue
        stored_types = pattern_index.by_kind[element.kind].get_value_types(element.candidates, key)
        if (
            not stored_types
            or value_type in stored_types
            or (value_type in _NUMERIC_TYPES and stored_types & _NUMERIC_TYPES)
        ):
            continue
        if references.created.has_dynamic_key or key in references.created.keys:
            continue
        yield Diagnostic(
            DiagnosticCode.TYPE_MISMATCH,
            f"`{key}` is stored as {' or '.join(sorted(stored_types))}, so this comparison with "
            f"{'an' if value_type == 'INTEGER' else 'a'} {value_type} is never true.",
            comparison.syntax.span,
            fix=_build_conversion_fix(text, comparison, min(stored_types), value_type),
        )


def _bind_parameter(
    comparison: PropertyComparison, parameters: Mapping[str, Value]
) -> PropertyComparison:
    value = comparison.value
    if isinstance(value, ast.Parameter) and type(parameters.get(value.name)) in _LITERAL_TYPES:
        return replace(comparison, value=ast.Literal(parameters[value.name], span=value.span))
    return comparison


def _infer_value_type(value: ast.Expression) -> str | None:
    match value:
        case ast.Literal():
            return _LITERAL_TYPES.get(type(value.value))
        case ast.FunctionCall(name=name):
            return _TYPES_BY_CONSTRUCTOR.get(name.text.lower())
    return None


def _build_conversion_fix(
    text: str, comparison: PropertyComparison, stored_type: str, value_type: str
) -> Fix:
    """Return a fix that converts the value if that is lossless, and otherwise the property."""
    if (value := _convert_literal(comparison, stored_type)) is not None:
        return (TextEdit(comparison.value.span, value),)
    if not isinstance(comparison.reference.syntax, ast.Property):
        list_edit = TextEdit(comparison.value.span, f"[{get_source_text(text, comparison.value)}]")
        return (list_edit,) if stored_type == f"LIST<{value_type}>" else ()
    subject, value = (
        get_source_text(text, comparison.reference.syntax),
        get_source_text(text, comparison.value),
    )
    operator = comparison.operator
    if stored_type == f"LIST<{value_type}>":
        if operator == "=":
            return (TextEdit(comparison.syntax.span, f"{value} IN {subject}"),)
        return (
            TextEdit(
                comparison.syntax.span, f"any(each IN {subject} WHERE each {operator} {value})"
            ),
        )
    if operator in _STRING_OPERATORS and not stored_type.startswith("LIST"):
        converted = f"toString({subject})"
    elif stored_type in _CONSTRUCTORS and _YEAR_PATTERN.fullmatch(value):
        converted = f"{subject}.year"
    elif stored_type == "STRING" and value_type in _NUMERIC_TYPES:
        converted = f"toFloat({subject})"
    elif value_type in _CONSTRUCTORS and (stored_type == "STRING" or stored_type in _CONSTRUCTORS):
        converted = f"{_CONSTRUCTORS[value_type]}({subject})"
    else:
        return ()
    return (TextEdit(comparison.reference.syntax.span, converted),)


def _convert_literal(comparison: PropertyComparison, stored_type: str) -> str | None:
    if not isinstance(comparison.value, ast.Literal) or comparison.operator in _STRING_OPERATORS:
        return None
    value = comparison.value.value
    if not isinstance(value, str):
        if stored_type == "STRING" and comparison.operator == "=":
            return format_literal(str(value).lower())
        return str(bool(value)).lower() if stored_type == "BOOLEAN" and value in (0, 1) else None
    if stored_type in _NUMERIC_TYPES and _NUMBER_PATTERN.fullmatch(value):
        return value
    if stored_type == "BOOLEAN" and value.lower() in ("true", "false"):
        return value.lower()
    if stored_type in _CONSTRUCTORS and _DATE_PATTERN.fullmatch(value):
        text = value[:10] if stored_type == "DATE" else value
        return f"{_CONSTRUCTORS[stored_type]}({format_literal(text)})"
    return None
