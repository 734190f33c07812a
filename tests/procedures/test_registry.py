"""The `procedure` decorator: signatures, result shapes, batches and second bodies."""

from types import SimpleNamespace

import pytest

from boltproxy.cypher.signatures import Field
from boltproxy.errors import StatusError
from boltproxy.procedures.apoc.convention import APOC
from boltproxy.procedures.og_convention import OG
from boltproxy.procedures.registry import get_declaration, list_procedures, procedure
from boltproxy.status import Status
from boltproxy.values.types import ANY, INTEGER, STRING

CONTEXT = SimpleNamespace(database="neo4j")


@procedure("test.echo", {"result": (ANY, None)}, {"first": INTEGER, "second": INTEGER})
async def echo_result(_context, result):
    """Return the argument
    as the result."""
    return result


@procedure("test.batch", {"limit": (INTEGER, 7)}, {"limit": INTEGER}, convention=OG, batched=True)
async def echo_calls(_context, calls):
    return [[call] for call in calls]


@procedure("test.strict", {"name": STRING}, {}, convention=APOC)
async def accept_name(_context, _name):
    pass


@get_declaration("test.strict")
async def reject_name(_context, name):
    """Reject every name."""
    raise StatusError(f"Invalid name '{name}'", status=Status.SEMANTIC_ERROR)


ECHO, BATCH, STRICT, STRICT_OVERRIDE = list_procedures(__name__)


def test_signature_has_declared_fields_and_docstring():
    assert ECHO.signature.parameters == (Field("result", ANY, None),)
    assert ECHO.signature.outputs == (Field("first", INTEGER), Field("second", INTEGER))
    assert ECHO.signature.description == "Return the argument as the result."


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (None, []),
        ({"second": 2, "first": 1}, [[1, 2]]),
        ([{"second": 2}, [3, 4]], [[None, 2], [3, 4]]),
    ],
)
async def test_result_becomes_positional_rows(result, expected):
    assert await ECHO.body(CONTEXT, result) == expected


async def test_convention_binds_each_call_of_a_batch():
    assert await BATCH.body(CONTEXT, [1, None, "neo4j"], [None, None, 3]) == [[[1]], [[7]], [[3]]]


@pytest.mark.parametrize(("name", "cause"), [(None, "must not be null"), ("a", "Invalid name 'a'")])
async def test_second_body_shares_signature_and_convention(name, cause):
    assert STRICT_OVERRIDE.signature.parameters == STRICT.signature.parameters
    assert STRICT_OVERRIDE.signature.description == "Reject every name."
    with pytest.raises(StatusError) as raised:
        await STRICT_OVERRIDE.body(CONTEXT, name)
    assert raised.value.status is Status.PROCEDURE_CALL_FAILED
    assert cause in raised.value.message


def test_module_name_does_not_match_by_prefix():
    assert list_procedures("boltproxy.procedures.builtin.d") == ()
