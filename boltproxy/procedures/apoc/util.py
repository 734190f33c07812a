"""`apoc.util.*`, `apoc.version` and `apoc.create.uuid`."""

import hashlib
import uuid

import trio

from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.apoc.convention import APOC, function
from boltproxy.procedures.apoc.java_format import format_java_template, to_java_string
from boltproxy.procedures.registry import procedure
from boltproxy.values import Value
from boltproxy.values.types import BOOLEAN, INTEGER, LIST, STRING


@function("version", STRING)
def get_version() -> str:
    """Return the APOC version that this implementation is compatible with."""
    return "5.26.0"


@function("create.uuid", STRING, volatile=True)
def generate_uuid() -> str:
    """Generate a random UUID."""
    return str(uuid.uuid4())


@function(
    "util.validatePredicate",
    BOOLEAN,
    nulls="predicate message params",
    volatile=True,
    predicate=BOOLEAN,
    message=STRING,
    params=LIST,
)
def validate_predicate(
    should_fail: bool | None, message: str | None, values: list[Value] | None
) -> bool:
    """Fail with the formatted message if the predicate is true; otherwise return true."""
    if should_fail is None:
        raise CypherArgumentError("The argument `predicate` must not be null: expected BOOLEAN")
    if should_fail:
        text = format_java_template(message, values) if message and values else message
        # Clients extract their message by the Java exception name that precedes it.
        raise CypherArgumentError(f"java.lang.RuntimeException: {text}")
    return True


@procedure(
    "apoc.util.validate",
    {"predicate": BOOLEAN, "message": STRING, "params": LIST},
    {},
    convention=APOC,
)
async def validate_condition(
    context: ProcedureContext, should_fail: bool, message: str, values: list[Value]
) -> None:
    """Fail with the formatted message if the predicate is true."""
    validate_predicate(should_fail, message, values)


@procedure("apoc.util.sleep", {"duration": INTEGER}, {}, convention=APOC)
async def sleep_milliseconds(context: ProcedureContext, milliseconds: int) -> None:
    """Sleep for `duration` milliseconds."""
    await trio.sleep(max(milliseconds, 0) / 1000)


def _register_digest_function(algorithm: str) -> None:
    def compute_digest(values: list[Value]) -> str:
        text = "".join(to_java_string(value) for value in values if value is not None)
        return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()

    compute_digest.__doc__ = (
        f"Return the hexadecimal {algorithm.upper()} digest of the concatenated values."
    )
    function(f"util.{algorithm}", STRING, values=LIST)(compute_digest)


for _algorithm in ("md5", "sha1", "sha256", "sha384", "sha512"):
    _register_digest_function(_algorithm)
