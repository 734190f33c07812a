"""Graphs as PostgreSQL schemas: lifecycle, dumps and privileges."""

from contextlib import closing

import pytest
import trio
from psycopg.conninfo import make_conninfo

from boltproxy.errors import StatusError
from boltproxy.postgres.embedded.binaries import ensure_binaries_installed
from boltproxy.postgres.pool import ConnectionPool, Role
from boltproxy.status import Status
from boltproxy.store.admin import server_tables
from boltproxy.store.change_log import entries
from boltproxy.store.graph import DatabaseNotFoundError, Graph
from boltproxy.store.graph_ddl import create_graph, drop_graph, grant_access, list_graphs
from boltproxy.store.write.transaction import get_cells
from boltproxy.store.write.writer import GraphWriter
from tests.store.samples import EMBEDDING
from tests.store.support import (
    GraphHarness,
    create_node,
    create_schema_object,
    make_constraint,
    make_stub,
)
from tests.support.cluster import run_as_superuser, temporary_database


async def test_create_list_and_drop(pool, connection):
    assert await create_graph(connection, 'my-"graph"')
    assert not await create_graph(connection, 'my-"graph"')
    assert await list_graphs(connection) == ['my-"graph"']
    harness = GraphHarness(pool, await Graph.open(pool, 'my-"graph"'))
    await harness.create_schema_object(make_constraint("L", "k"))
    await harness.add_node("L", k=[1])
    assert await drop_graph(connection, 'my-"graph"')
    assert not await drop_graph(connection, 'my-"graph"')
    with pytest.raises(DatabaseNotFoundError):
        await Graph.open(pool, 'my-"graph"')
    with pytest.raises(DatabaseNotFoundError):
        await harness.graph.refresh()


async def test_rejects_name_that_postgresql_would_truncate(pool, connection):
    await create_graph(connection, "x" * 57)
    with pytest.raises(StatusError, match="1 to 57 bytes"):
        await create_graph(connection, "x" * 58)
    with pytest.raises(DatabaseNotFoundError):
        await Graph.open(pool, "x" * 58)


async def test_concurrent_creation_creates_one_graph(pool, connection):
    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(GraphHarness.create, pool)
    assert await list_graphs(connection) == ["neo4j"]


async def test_rejects_newer_graph_format(harness):
    await harness.execute_sql("UPDATE @graph_state SET format = 99")
    with pytest.raises(StatusError, match="format 99"):
        await harness.open_second_proxy()


async def test_rejects_newer_server_format(connection):
    for _ in range(2):
        await server_tables.create_server_tables(connection)
    await connection.execute("UPDATE boltproxy_server.server_state SET format = 99")
    with pytest.raises(StatusError, match="format 99"):
        await server_tables.create_server_tables(connection)


async def test_deletes_work_under_publication_of_all_tables(harness, cluster, connection):
    await server_tables.create_server_tables(connection)
    run_as_superuser(cluster, "CREATE PUBLICATION every FOR ALL TABLES", connection.database)
    owned_tables_sql = (
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE tableowner = current_user"
    )
    tables = get_cells(await connection.execute(owned_tables_sql))
    assert b"graph_neo4j.change" in tables
    for table in tables:
        await connection.execute(f"DELETE FROM {table.decode()}")


async def test_a_dump_restores_with_its_indexes_and_constraints(harness, cluster, postgres_url):
    await harness.create_schema_object(make_constraint("L", "k", type="KEY"))
    values = [EMBEDDING, ["a\0"], -0.0]
    for value in values:
        await harness.add_node("L", k=value)
    binary_directory = ensure_binaries_installed()
    dump = await trio.run_process(
        [binary_directory / "pg_dump", "-Fc", postgres_url], capture_stdout=True
    )
    with temporary_database(cluster) as url:
        await trio.run_process(
            [binary_directory / "pg_restore", "-e", "-d", url], stdin=dump.stdout
        )
        with closing(await ConnectionPool.open(url)) as pool:
            restored = GraphHarness(pool, await Graph.open(pool, "neo4j"))
            assert repr(await restored.fetch_nodes()) == repr(await harness.fetch_nodes())
            for value in (*values, None):
                with pytest.raises(StatusError, match=r"already exists|must have"):
                    await restored.add_node("L", k=value)
            await restored.add_node("L", k="new")
            await restored.assert_catalog_is_exact()


@pytest.fixture
async def writer_role(harness, cluster, postgres_url, connection):
    """A role that has write access to the graph but does not own it."""
    name = f"guest of {connection.database}"
    run_as_superuser(cluster, f"CREATE ROLE \"{name}\" LOGIN PASSWORD 'secret'")
    await grant_access(connection, harness.graph.tables, name, write=True)
    return Role(name, make_conninfo(postgres_url, user=name, password="secret"))


async def test_non_owner_can_write_and_index_but_not_read_change_log(harness, writer_role):
    async with harness.write(writer_role) as writer:
        await create_schema_object(writer, make_constraint("L", "k", type="KEY"))
    async with harness.write(writer_role) as writer:
        a, b = (create_node(writer, ["L"], {"k": [k]}) for k in (1, 2))
        writer.create_relationship("R", a, b, {})
        await writer.flush()
        writer.add_label(a, "M")
        await writer.delete_entities([b], [], detach=True)
    await harness.assert_catalog_is_exact()
    async with harness.pool.use_connection(writer_role) as connection:
        tables, start = harness.graph.tables, entries.LogPosition()
        assert (await entries.fetch_changes(connection, tables, start))[0]
        assert (await entries.fetch_changes(connection, tables, start, with_entities=True))[
            0
        ] is None
        with pytest.raises(StatusError, match="permission denied"):
            await connection.execute(f"SELECT FROM {tables.qualify_name('change')}")


async def test_a_reader_can_neither_write_nor_index(harness, writer_role, connection):
    await grant_access(connection, harness.graph.tables, writer_role.name, write=False)
    async with harness.pool.use_connection(writer_role) as reader:
        assert await harness.graph.refresh(reader) is harness.graph.catalog
        writer = GraphWriter(harness.graph, reader)
        for operation in (
            lambda: writer.reserve_ids(1, 0),
            lambda: create_schema_object(writer, make_constraint("L", "k")),
        ):
            with pytest.raises(StatusError) as raised:
                await operation()
            assert raised.value.status is Status.FORBIDDEN


async def test_hidden_rows_are_neither_orphaned_nor_miscounted(harness, writer_role):
    a, secret = await harness.add_node("A"), await harness.add_node("Secret")
    await harness.add_relationship(a, secret, hidden=True)
    b = await harness.add_node("B")
    await harness.add_relationship(b, secret)
    for table, visible in (
        ("node", "'Secret' <> ALL (labels)"),
        ("relationship", "properties = '{}'"),
    ):
        await harness.execute_sql(f"ALTER TABLE @{table} ENABLE ROW LEVEL SECURITY")
        await harness.execute_sql(f"CREATE POLICY visible ON @{table} USING ({visible})")

    with pytest.raises(StatusError, match="still has relationships"):
        async with harness.write(writer_role) as writer:
            await writer.delete_entities([make_stub(a)], [], detach=True)
    for node in (a, b):
        with pytest.raises(StatusError, match="row-level security"):
            async with harness.write(writer_role) as writer:
                await writer.lock_entities([node], relabel=True)
                writer.add_label(node, "New")
    async with harness.pool.use_connection(writer_role) as connection:
        assert (
            await entries.fetch_changes(connection, harness.graph.tables, entries.LogPosition())
        )[0] is None
    await harness.assert_catalog_is_exact()
