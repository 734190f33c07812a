"""The `procedure` decorator, which declares every procedure, and the registry that it fills."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from inspect import getdoc
from typing import Any

from boltproxy.cypher.signatures import Field, ProcedureMode, ProcedureSignature
from boltproxy.executor.procedure import Procedure, ProcedureRows
from boltproxy.values import Value
from boltproxy.values.types import CypherType

Parameter = CypherType | tuple[CypherType, Value]  # a type, or a type and a default
Parameters = Mapping[str, Parameter]
NamedRow = dict[str, Value]  # values by column name; a missing column is null
CallBatch = list[Sequence[Value]]  # the arguments of each call


class CallingConvention:
    """How a family of procedures checks its arguments and reports its errors.

    This default adds nothing to the executor's type check, so any argument may be null.
    """

    def build_public_parameters(self, parameters: tuple[Field, ...]) -> tuple[Field, ...]:
        """Return the parameters that analysis and SHOW use for the declared `parameters`."""
        return parameters

    def bind_arguments(
        self, signature: ProcedureSignature, context: Any, values: Sequence[Value]
    ) -> Sequence[Any]:
        """Return the body's arguments for one call's `values`, one per public parameter."""
        return values

    async def invoke_body[Result](
        self, signature: ProcedureSignature, context: Any, call: Callable[[], Awaitable[Result]]
    ) -> Result:
        """Return the result of `call`, which binds the arguments and runs the body."""
        return await call()


@dataclass(frozen=True, slots=True)
class Declaration:
    """A procedure's interface. As a decorator, it registers a body that implements it."""

    signature: ProcedureSignature
    convention: CallingConvention
    batched: bool
    fetches: bool

    def __call__[Body: Callable[..., Awaitable[Any]]](self, body: Body) -> Body:
        run = self._run_batch if self.batched else self._run_call

        @wraps(body)
        def invoke_body(context: Any, *arguments: Any) -> Awaitable[Any]:
            call = partial(run, body, context, arguments)
            return self.convention.invoke_body(self.signature, context, call)

        public_signature = replace(
            self.signature,
            parameters=self.convention.build_public_parameters(self.signature.parameters),
            description=" ".join((getdoc(body) or "").split()),
        )
        _REGISTRY.append(
            (self, Procedure(public_signature, invoke_body, self.batched, self.fetches))
        )
        return body

    async def _run_call(
        self, body: Callable[..., Awaitable[Any]], context: Any, values: Sequence[Value]
    ) -> ProcedureRows:
        result = await body(
            context, *self.convention.bind_arguments(self.signature, context, values)
        )
        rows: Iterable[Any] = [result] if isinstance(result, dict) else result or ()
        columns = [column.name for column in self.signature.outputs]
        return [list(map(row.get, columns)) if isinstance(row, dict) else row for row in rows]

    async def _run_batch(
        self, body: Callable[..., Awaitable[Any]], context: Any, arguments: Sequence[Any]
    ) -> Any:
        # An `EntityFetcher` or `SearchRequirements` precedes the argument columns.
        column_start = 1 if self.fetches or self.signature.ranked_by else 0
        calls = [
            self.convention.bind_arguments(self.signature, context, values)
            for values in zip(*arguments[column_start:], strict=True)
        ]
        return await body(context, *arguments[:column_start], calls)


_DEFAULT_CONVENTION = CallingConvention()
_REGISTRY: list[tuple[Declaration, Procedure]] = []


def procedure(
    name: str,
    parameters: Parameters,
    columns: Mapping[str, CypherType],
    mode: ProcedureMode = ProcedureMode.READ,
    *,
    convention: CallingConvention = _DEFAULT_CONVENTION,
    batched: bool = False,
    fetches: bool = False,
    ranked_by: str = "",
    sets_property: bool = False,
) -> Declaration:
    """Return a decorator that registers the procedure `name`. The body's docstring describes it.

    The body receives the context and one argument per parameter, as `convention` binds them. It
    returns rows, each a sequence in the order of `columns` or a dict by column name. It may return
    a single dict for one row, or None for no row.

    A `batched` body receives the context and a `CallBatch`, and returns the `ProcedureRows` of each
    call. It must have a parameter. Before the batch, it receives an `EntityFetcher` if it
    `fetches`, or `SearchRequirements` if it is `ranked_by` a column. `ProcedureSignature` defines
    `ranked_by` and `sets_property`.
    """
    signature = ProcedureSignature(
        name,
        build_fields(parameters),
        build_fields(columns),
        mode,
        ranked_by=ranked_by,
        sets_property=sets_property,
    )
    return Declaration(signature, convention, batched, fetches)


def get_declaration(name: str) -> Declaration:
    """Return the declaration of the procedure `name`, to decorate another backend's body."""
    return {declaration.signature.name: declaration for declaration, _ in _REGISTRY}[name]


def list_procedures(*module_names: str) -> tuple[Procedure, ...]:
    """Return the procedures whose bodies are in the imported modules or packages `module_names`."""
    return tuple(
        registered
        for module_name in module_names
        for _, registered in _REGISTRY
        if f"{registered.body.__module__}.".startswith(f"{module_name}.")
    )


def build_fields(parameters: Parameters) -> tuple[Field, ...]:
    """Convert `parameters`, or the columns of a procedure, to the fields of a signature."""
    return tuple(
        Field(name, *parameter) if isinstance(parameter, tuple) else Field(name, parameter)
        for name, parameter in parameters.items()
    )
