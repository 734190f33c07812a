"""Read graph privileges from PostgreSQL's system catalogs, and manage user roles.

CREATE USER marks its role with a comment. Only marked roles are altered, dropped or granted access
to new graphs; boltproxy does not manage the server's other roles.
"""

from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from boltproxy.postgres.connection import Connection, PostgresError
from boltproxy.postgres.quoting import quote_identifier, quote_literal
from boltproxy.store.graph import SCHEMA_PREFIX, DatabaseNotFoundError, Graph, get_table_names
from boltproxy.store.graph_ddl import create_graph, drop_graph, grant_access, list_graphs
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.transaction import get_cells

_INSUFFICIENT_PRIVILEGE = "42501"
_ROLE_COMMENT_PREFIX = "boltproxy user of "
_IS_MANAGED = (
    f"shobj_description(r.oid, 'pg_authid') = '{_ROLE_COMMENT_PREFIX}' || current_database()"
)
_GRAPH_TABLES = f"""
    SELECT t.oid, t.relnamespace, nspname
    FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
    WHERE t.relname IN ('node', 'relationship') AND starts_with(nspname, '{SCHEMA_PREFIX}')
      AND EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'graph_state')"""
_CAN_READ = """has_schema_privilege(r.oid, t.relnamespace, 'USAGE')
    AND has_table_privilege(r.oid, t.oid, 'SELECT')"""


class AccessLevel(Enum):
    NONE = "none"
    SOME_ROWS = "some rows"  # row-level security applies
    ALL_ROWS = "all rows"


class UserInfo(NamedTuple):
    is_administrator: bool
    is_managed: bool


async def fetch_access_level(connection: Connection, tables: TableNames) -> AccessLevel:
    """Return the access level of the role of `connection`, or `NONE` for a dropped graph.

    Forced row-level security also hides rows from the owner, so its caches are incomplete and no
    role gets `ALL_ROWS`.
    """
    return AccessLevel(
        get_cells(await connection.execute(_build_access_level_sql(tables)))[0].decode()
    )


async def refresh_and_fetch_access_level(
    connection: Connection, graph: Graph
) -> AccessLevel | None:
    """Refresh `graph` and return the role's access level, in one round trip.

    Returns None, after a failed statement, if the role cannot read the change log.
    """
    try:
        access_level = await graph.refresh_and_evaluate(
            connection, _build_access_level_sql(graph.tables)
        )
    except DatabaseNotFoundError:
        return None
    except PostgresError as error:
        if error.sqlstate != _INSUFFICIENT_PRIVILEGE:
            raise
        return None
    assert access_level
    return AccessLevel(access_level.decode())


@lru_cache(maxsize=256)
def _build_access_level_sql(tables: TableNames) -> str:
    return f"""SELECT CASE
            WHEN bool_and(has_schema_privilege(relnamespace, 'USAGE')
                          AND has_table_privilege(oid, 'SELECT')) IS NOT TRUE THEN 'none'
            WHEN bool_or(relrowsecurity AND (relforcerowsecurity OR row_security_active(oid)))
            THEN 'some rows' ELSE 'all rows' END
        FROM pg_class WHERE relname IN ('node', 'relationship')
            AND relnamespace = to_regnamespace({quote_literal(quote_identifier(tables.schema))})"""


async def list_readable_graphs(connection: Connection, role: str) -> dict[str, int]:
    """Return the schema OID of each graph that `role` can read, by graph name."""
    result = await connection.execute(
        f"SELECT nspname, relnamespace FROM ({_GRAPH_TABLES}) t, pg_roles r "
        f"WHERE rolname = $1 GROUP BY 1, 2 HAVING bool_and({_CAN_READ})",
        [role],
    )
    return {
        schema.decode().removeprefix(SCHEMA_PREFIX): int(oid)
        for schema, oid in zip(get_cells(result, 0), get_cells(result, 1), strict=True)
    }


async def is_administrator(connection: Connection, role: str, owner: str) -> bool:
    membership_sql = (
        "SELECT FROM pg_roles WHERE rolname = $1 AND pg_has_role(oid, $2::name, 'USAGE')"
    )
    return bool(await connection.execute(membership_sql, (role, owner)))


async def list_users(connection: Connection, owner: str) -> dict[str, UserInfo]:
    """Return the login roles with access to a graph, excluding superusers and `owner`."""
    result = await connection.execute(
        f"""SELECT rolname, pg_has_role(r.oid, $1::name, 'USAGE'), ({_IS_MANAGED}) IS TRUE
        FROM pg_roles r
        WHERE rolcanlogin AND NOT rolsuper AND rolname <> $1 AND (
            {_IS_MANAGED} OR pg_has_role(r.oid, $1::name, 'USAGE')
            OR EXISTS (SELECT FROM ({_GRAPH_TABLES}) t WHERE {_CAN_READ}))""",
        [owner],
    )
    rows = zip(get_cells(result, 0), get_cells(result, 1), get_cells(result, 2), strict=True)
    return {
        name.decode(): UserInfo(is_administrator == b"t", is_managed == b"t")
        for name, is_administrator, is_managed in rows
    }


async def is_existing_role(connection: Connection, name: str) -> bool:
    return bool(await connection.execute("SELECT FROM pg_roles WHERE rolname = $1", [name]))


async def lock_access_changes(connection: Connection) -> None:
    """Serialize user and graph creation, so that concurrent ones do not miss a grant."""
    await connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('boltproxy', 0))")


async def create_user(owner: Connection, name: str, password: str) -> None:
    """Create a role that can read and write every graph, and that administrators may act as."""
    role = quote_identifier(name)
    owner.defer(f"CREATE ROLE {role} LOGIN PASSWORD {_build_verifier_literal(owner, password)}")
    owner.defer(f"GRANT {role} TO CURRENT_USER")
    await owner.execute(
        f"COMMENT ON ROLE {role} IS {quote_literal(_ROLE_COMMENT_PREFIX + owner.database)}"
    )
    for graph in await list_graphs(owner):
        await grant_access(owner, get_table_names(graph), name, write=True)


async def set_password(connection: Connection, name: str, password: str) -> None:
    verifier = _build_verifier_literal(connection, password)
    await connection.execute(f"ALTER ROLE {quote_identifier(name)} PASSWORD {verifier}")


async def drop_user(owner: Connection, name: str) -> None:
    role = quote_identifier(name)
    for graph in await list_graphs(owner):
        schema = f"SCHEMA {quote_identifier(get_table_names(graph).schema)}"
        for objects in ("ALL TABLES IN", "ALL SEQUENCES IN", "ALL FUNCTIONS IN", ""):
            owner.defer(f"REVOKE ALL ON {objects} {schema} FROM {role}")
    await owner.execute(f"DROP ROLE {role}")


async def create_shared_graph(owner: Connection, name: str, replace: bool = False) -> int:
    """Create a graph and grant each user their lowest privilege on the existing graphs.

    Returns the number of graphs dropped and created: 0 if `name` exists and `replace` is false.
    """
    users = await owner.execute(
        f"""SELECT rolname, bool_and(has_table_privilege(r.oid, t.oid, 'INSERT')) IS NOT FALSE
        FROM pg_roles r LEFT JOIN ({_GRAPH_TABLES}) t ON true
        WHERE {_IS_MANAGED} GROUP BY rolname HAVING bool_and({_CAN_READ}) IS NOT FALSE"""
    )
    was_dropped = replace and await drop_graph(owner, name)
    if not await create_graph(owner, name):
        return 0
    for user, can_write in zip(get_cells(users, 0), get_cells(users, 1), strict=True):
        await grant_access(owner, get_table_names(name), user.decode(), write=can_write == b"t")
    return 1 + was_dropped


def _build_verifier_literal(connection: Connection, password: str) -> str:
    """Return the SCRAM verifier of `password` as a SQL literal.

    Role commands take no bind parameters and their text may be logged, so they get only the hash.
    """
    return quote_literal(connection.compute_scram_verifier(password))
