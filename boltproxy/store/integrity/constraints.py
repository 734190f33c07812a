"""Check that the rows satisfy the constraints and declarations, and that triggers enforce them."""

import msgspec

from boltproxy.postgres.connection import Connection, PostgresError
from boltproxy.postgres.quoting import quote_literal
from boltproxy.status import Status
from boltproxy.store.integrity.queries import IntegrityMessages, iter_rows, set_scan_method
from boltproxy.store.schema.schema_objects import UNIQUE_TYPES, SchemaObject
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.violations import describe_duplicate, describe_violation


async def check_constraints(connection: Connection, tables: TableNames) -> IntegrityMessages:
    sql = "SELECT rule, rule_predicate(rule, '') FROM rule ORDER BY id"
    for fields, predicate in [row async for row in iter_rows(connection, sql)]:
        schema_object = msgspec.convert(fields, SchemaObject)
        if not schema_object.is_constraint:
            continue
        from_clause = f"FROM {tables.get_table(schema_object.entity)} WHERE {predicate}"
        if schema_object.type in UNIQUE_TYPES:
            values = [f"properties -> {quote_literal(key)}" for key in schema_object.keys]
            key_expressions = [
                f"{function_name}({value})"
                for value in values
                for function_name in ("index_key", "tiebreak")
            ]
            names = ", ".join(f"part{index}" for index in range(len(key_expressions)))
            async for (pair,) in iter_rows(
                connection,
                "SELECT (array_agg(id ORDER BY id))[1:2] "
                f"FROM (SELECT id, {', '.join(key_expressions)} {from_clause} OFFSET 0) AS keyed "
                f"(id, {names}) "
                f"WHERE ({names}) IS NOT NULL GROUP BY {names} HAVING count(*) > 1",
            ):
                yield _format_violation(
                    schema_object, describe_duplicate(schema_object.constraint, pair, None)
                )
        if schema_object.type != "UNIQUE":
            keys, allowed_types = (
                f"(SELECT {column} FROM rule WHERE id = {schema_object.id})"
                for column in ("keys", "allowed_types")
            )
            async for id, actual_type in iter_rows(
                connection,
                f"SELECT id, type_name(properties -> {quote_literal(schema_object.keys[0])}) "
                f"{from_clause} "
                f"AND breaks(properties, {keys}, {allowed_types})",
            ):
                yield _format_violation(
                    schema_object, describe_violation(schema_object.constraint, id, actual_type)
                )


async def check_triggers(connection: Connection, tables: TableNames) -> IntegrityMessages:
    async for (name,) in iter_rows(
        connection,
        "SELECT name FROM rule WHERE type IN ('KEY', 'EXISTS', 'TYPE') AND NOT EXISTS ("
        "SELECT FROM pg_trigger WHERE tgname = 'rule_' || rule.id AND tgenabled IN ('O', 'A') "
        """AND tgrelid = lower(entity COLLATE "C")::regclass)""",
    ):
        yield f"The constraint `{name}` is not enforced: its trigger is missing or disabled."


async def check_declarations(connection: Connection, tables: TableNames) -> IntegrityMessages:
    """Yield each type's first violation, using the SQL function that validates new declarations."""
    names = [name async for (name,) in iter_rows(connection, "SELECT name FROM declared_type")]
    set_scan_method(connection, "indexscan")  # the function looks up each node's relationships
    connection.defer("SAVEPOINT declarations")
    for name in names:
        try:
            await connection.execute(
                f"SELECT {tables.qualify_name('check_declared_type')}($1)", [name]
            )
        except PostgresError as error:
            if error.status is not Status.CONSTRAINT_VALIDATION_FAILED:
                raise
            await connection.execute("ROLLBACK TO declarations")
            yield f"`{name}` is violated. {error.message}"


def _format_violation(schema_object: SchemaObject, cause: str) -> str:
    return f"`{schema_object.name}` is violated. {cause.removesuffix('.')}."
