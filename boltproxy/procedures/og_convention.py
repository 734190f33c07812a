"""The calling convention of the `og.*` procedures, which accept an optional leading graph name.

The graph name shifts the other arguments, so their types are checked here instead of during
semantic analysis.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import override

from boltproxy.cypher.signatures import Field, ProcedureSignature
from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.registry import CallingConvention
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import ANY, FLOAT, STRING, is_instance_of


class _OgConvention(CallingConvention):
    @override
    def build_public_parameters(self, parameters: tuple[Field, ...]) -> tuple[Field, ...]:
        untyped_parameters = (replace(parameter, type=ANY) for parameter in parameters)
        return *untyped_parameters, Field("shifted", ANY, None)

    @override
    def bind_arguments(
        self, signature: ProcedureSignature, context: ProcedureContext, values: Sequence[Value]
    ) -> list[Value]:
        """Return `values` without the graph name, type-checked and with defaults applied."""
        name, parameters = signature.name, signature.parameters
        is_graph_name = type(values[0]) is str and values[0].lower() == context.database.lower()
        # If a string follows the leading STRING parameters, the graph name has shifted it there.
        leading_string_count = len(
            list(takewhile(lambda parameter: parameter.type == STRING, parameters))
        )
        may_be_string = leading_string_count < len(parameters) and is_instance_of(
            "", parameters[leading_string_count].type
        )
        if values[-1] is not None or (
            is_graph_name if may_be_string else type(values[leading_string_count]) is str
        ):
            graph, *values = values
            if not is_graph_name:
                raise CypherArgumentError(
                    f"{name} uses the session's database, `{context.database}`, but its first "
                    f"argument is {describe_value(graph)}. Open a session on that database."
                )
        arguments = []
        for parameter, value in zip(parameters, values, strict=False):
            if value is None and not parameter.required:
                value = parameter.default
            elif type(value) is int and parameter.type == FLOAT:
                value = float(value)
            elif not is_instance_of(value, parameter.type.as_not_null()):
                raise CypherTypeError(
                    f"The {parameter.name} of {name} must be of type {parameter.type}, "
                    f"not {describe_value(value)}"
                )
            arguments.append(value)
        return arguments


OG = _OgConvention()
