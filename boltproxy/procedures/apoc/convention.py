"""APOC's calling convention for procedures, its decorator for functions, and argument checks.

A query error inside a call reaches the client as ProcedureCallFailed, and a procedure's writes are
excluded from the query's counters.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, override

from boltproxy.cypher.functions import registry
from boltproxy.cypher.signatures import Field, ProcedureMode, ProcedureSignature
from boltproxy.errors import (
    CypherArgumentError,
    CypherTypeError,
    StatusError,
    UnsupportedFeatureError,
)
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.registry import CallingConvention, Parameter, build_fields
from boltproxy.status import QUERY_ERROR_PREFIXES, Status
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.subscripts import get_properties
from boltproxy.values.types import (
    ANY,
    LIST,
    MAP,
    NODE,
    RELATIONSHIP,
    STRING,
    CypherType,
    build_list_type,
    is_instance_of,
)

Map = dict[str, Value]

NAME_LIST = build_list_type(STRING.as_not_null())
CONFIG: Parameter = (MAP, {})

_MAX_RESULT_LENGTH = 20_000_000  # characters or elements


def function[Body: Callable[..., Any]](
    name: str,
    returns: CypherType,
    /,
    nulls: str = "",
    volatile: bool = False,
    **parameters: Parameter,
) -> Callable[[Body], Body]:
    """Return a decorator that registers the function `apoc.<name>`.

    Each of `parameters` is a type, or a type and a default.
    A null argument makes the result null, unless its type is ANY or its name is in `nulls`.
    """
    name, fields = f"apoc.{name}", build_fields(parameters)
    map_indexes = [index for index, field in enumerate(fields) if field.type == MAP]
    non_null_indexes = [
        index
        for index, field in enumerate(fields)
        if field.type != ANY and field.name not in nulls.split()
    ]
    typed_lists = [(index, field) for index, field in enumerate(fields) if _is_typed_list(field)]

    def register_body(body: Body) -> Body:
        @wraps(body)
        def call_body(*arguments: Value) -> Value:
            for index in non_null_indexes:
                if arguments[index] is None:
                    return None
            for index, field in typed_lists:
                _check_elements(field, arguments[index])
            try:
                values = list(arguments)
                for index in map_indexes:
                    values[index] = get_properties(values[index])
                return body(*values)
            except StatusError as error:
                _wrap_error(error, "function", name)
                raise

        registry.function(
            name,
            _widen_map_fields(fields),
            returns,
            category="",
            null_in_null_out=False,
            volatile=volatile,
        )(call_body)
        return body

    return register_body


class _ApocConvention(CallingConvention):
    """A null map or list is passed as an empty one. Otherwise only the type ANY accepts null."""

    @override
    def build_public_parameters(self, parameters: tuple[Field, ...]) -> tuple[Field, ...]:
        return _widen_map_fields(parameters)

    @override
    def bind_arguments(
        self, signature: ProcedureSignature, context: ProcedureContext, values: Sequence[Value]
    ) -> list[Value]:
        return list(map(_coerce_argument, signature.parameters, values, strict=True))

    @override
    async def invoke_body[Result](
        self,
        signature: ProcedureSignature,
        context: ProcedureContext,
        call: Callable[[], Awaitable[Result]],
    ) -> Result:
        try:
            if signature.mode is ProcedureMode.READ:
                return await call()
            writer = await context.transaction.get_writer()
            await writer.flush()
            initial_counters = replace(writer.counters)
            result = await call()
            await writer.flush()
        except StatusError as error:
            _wrap_error(error, "procedure", signature.name)
            raise
        except RecursionError:
            raise StatusError(
                f"Nested calls of `{signature.name}` exceed the recursion limit. Reduce the "
                "nesting depth.",
                status=Status.PROCEDURE_CALL_FAILED,
            ) from None
        writer.reset_counters(initial_counters)
        return result


APOC = _ApocConvention()


def get_option(
    config: Mapping[str, Value], key: str, expected: CypherType, default: Value
) -> Value:
    """Return `config[key]`, checked against `expected`, or `default` if it is null."""
    value = config.get(key)
    if value is None:
        return default
    if not is_instance_of(value, expected):
        raise CypherTypeError(f"The option `{key}` must be {expected}, not {describe_value(value)}")
    return value


def check_size(size: int) -> None:
    """Raise if a string or list of length `size` could exhaust the proxy's memory."""
    if size > _MAX_RESULT_LENGTH:
        raise CypherArgumentError(
            f"The result length {size:,} exceeds the maximum of {_MAX_RESULT_LENGTH:,}. Reduce "
            "the size of the input."
        )


def _widen_map_fields(fields: Iterable[Field]) -> tuple[Field, ...]:
    """Return `fields` with each map type widened to accept nodes and relationships."""
    map_like_type = MAP | NODE | RELATIONSHIP
    return tuple(
        replace(field, type=map_like_type) if field.type == MAP else field for field in fields
    )


def _is_typed_list(field: Field) -> bool:
    return field.type.name == "LIST" and field.type != LIST


def _check_elements(field: Field, value: Value) -> None:
    if not is_instance_of(value, field.type):
        raise CypherTypeError(f"`{field.name}` must be {field.type}, not {describe_value(value)}")


def _coerce_argument(field: Field, value: Value) -> Value:
    if value is not None:
        if _is_typed_list(field):
            _check_elements(field, value)
        return get_properties(value) if field.type == MAP else value
    match field.type.name:
        case "MAP":
            return {}
        case "LIST":
            return []
        case "ANY":
            return None
    raise CypherArgumentError(
        f"The argument `{field.name}` must not be null: expected {field.type}"
    )


def _wrap_error(error: StatusError, routine_type: str, name: str) -> None:
    """Convert `error` to ProcedureCallFailed for the function or procedure `name`.

    Mutates `error`, because the runtime uses its class to decide whether to retry.
    """
    error.span = None  # any span refers to an inner query
    # Other status codes are preserved: drivers retry or reauthenticate based on them.
    if error.status.startswith(QUERY_ERROR_PREFIXES) and not isinstance(
        error, UnsupportedFeatureError
    ):
        error.status = Status.PROCEDURE_CALL_FAILED
        error.message = f"Failed to invoke {routine_type} `{name}`: Caused by: {error.message}"
