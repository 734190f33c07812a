"""Function and procedure signatures, as used by analysis and SHOW."""

from dataclasses import dataclass
from enum import Enum, StrEnum

from boltproxy.values import Value
from boltproxy.values.types import CypherType


class RequiredMarker(Enum):
    """A sentinel for a parameter without a default, since null is a valid default."""

    REQUIRED = "required"


@dataclass(frozen=True, slots=True)
class Field:
    """A parameter, or a procedure's output column."""

    name: str
    type: CypherType
    default: Value = RequiredMarker.REQUIRED

    @property
    def required(self) -> bool:
        return self.default is RequiredMarker.REQUIRED


class ProcedureMode(StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    SCHEMA = "SCHEMA"
    DBMS = "DBMS"


@dataclass(frozen=True, slots=True)
class ProcedureSignature:
    name: str
    parameters: tuple[Field, ...]
    outputs: tuple[Field, ...]  # empty for a void procedure, which passes input rows through
    mode: ProcedureMode = ProcedureMode.READ
    description: str = ""
    ranked_by: str = ""  # an output column by which each call's rows are sorted in descending order
    sets_property: bool = False  # it only sets the key in its second argument on its first argument
