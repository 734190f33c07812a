"""Procedures that TCK scenarios declare, each as a lookup table from arguments to results."""

import re

from boltproxy.cypher.signatures import Field, ProcedureSignature
from boltproxy.executor.procedure import Procedure
from boltproxy.values import types
from tests.tck import notation


def build_procedure(signature, table):
    name, parameters, outputs = re.fullmatch(r"(\S+)\((.*)\) :: \((.*)\)", signature).groups()
    rows = [[notation.parse_value(cell) for cell in row] for row in table[1:]]

    async def look_up_rows(_context, *arguments):
        argument_count = len(arguments)
        return [row[argument_count:] for row in rows if tuple(row[:argument_count]) == arguments]

    return Procedure(
        ProcedureSignature(name, _parse_fields(parameters), _parse_fields(outputs)), look_up_rows
    )


def _parse_fields(text):
    return tuple(
        Field(name, getattr(types, type_)) for name, type_ in re.findall(r"(\w+) :: (\w+)\?", text)
    )
