"""CREATE and DROP for indexes and constraints."""

from collections.abc import Mapping

from boltproxy.cache.search.index_options import build_index_config
from boltproxy.catalog.statistics import Constraint, EntityKind, Index
from boltproxy.cypher import ast
from boltproxy.cypher.index_types import INDEX_TYPES, RANGE
from boltproxy.engine.statement_routing import SchemaCommand
from boltproxy.errors import CypherTypeError, Notification, StatusError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.store.schema import schema_ddl
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import normalize_type


async def execute_schema_command(
    context: ProcedureContext,
    text: str,
    command: SchemaCommand,
    parameters: Mapping[str, Value],
) -> list[Notification]:
    options = await _evaluate_options(context, text, command, parameters)
    writer = await context.transaction.get_writer()
    name: Value = (
        parameters[command.name.name] if isinstance(command.name, ast.Parameter) else command.name
    )
    if command.name is not None and type(name) is not str:
        raise CypherTypeError(f"A name must be a STRING, not {describe_value(name)}")
    match command:
        case ast.DropIndex():
            notice = await schema_ddl.drop_index(writer, name, command.if_exists)
        case ast.DropConstraint():
            notice = await schema_ddl.drop_constraint(writer, name, command.if_exists)
        case ast.CreateIndex():
            config = build_index_config(INDEX_TYPES[command.type], options)
            index = Index(
                name or "",
                command.type,
                _get_entity_kind(command),
                command.labels,
                command.keys,
                config,
            )
            notice = await schema_ddl.create_index(writer, index, command.if_not_exists)
        case ast.CreateConstraint():
            build_index_config(RANGE, options)
            property_type = (
                str(normalize_type(command.property_type)) if command.property_type else None
            )
            constraint = Constraint(
                name or "",
                command.type,
                _get_entity_kind(command),
                command.label,
                command.keys,
                property_type,
            )
            notice = await schema_ddl.create_constraint(writer, constraint, command.if_not_exists)
    if notice is None:
        return []
    is_drop = isinstance(command, ast.DropIndex | ast.DropConstraint)
    return [
        Notification(
            "Neo.ClientNotification.Schema.IndexOrConstraint"
            + ("DoesNotExist" if is_drop else "AlreadyExists"),
            "00NA1" if is_drop else "00NA0",
            "The command has no effect.",
            notice,
            "INFORMATION",
            "SCHEMA",
        )
    ]


async def _evaluate_options(
    context: ProcedureContext,
    text: str,
    command: SchemaCommand,
    parameters: Mapping[str, Value],
) -> Value:
    if not isinstance(command, ast.CreateIndex | ast.CreateConstraint) or command.options is None:
        return {}
    query = f"RETURN {text[slice(*command.options.span)]} AS options"
    try:
        return (await context.execute_query(query, parameters))[0]["options"]
    except StatusError as error:
        error.span = command.options.span
        raise


def _get_entity_kind(command: ast.CreateIndex | ast.CreateConstraint) -> EntityKind:
    return EntityKind.RELATIONSHIP if command.relationship else EntityKind.NODE
