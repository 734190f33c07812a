"""`GraphCache.acquire_snapshot` admits only transactions that may read the shared data."""

import pytest
from psycopg.conninfo import make_conninfo

from boltproxy.cache.manager import CacheManager, GraphCache
from boltproxy.postgres.pool import Role
from boltproxy.store.graph_ddl import grant_access
from boltproxy.store.graph_transaction import GraphTransaction
from tests.store.support import GraphHarness, create_node, create_schema_object, make_index
from tests.support.cluster import run_as_superuser


@pytest.fixture
async def harness(pool):
    return await GraphHarness.create(pool)


@pytest.fixture
async def transaction(harness, cluster, postgres_url, connection):
    """A transaction of a role that may write to the graph but does not own it."""
    name = f"guest of {connection.database}"
    run_as_superuser(cluster, f"CREATE ROLE \"{name}\" LOGIN PASSWORD 'secret'")
    await grant_access(connection, harness.graph.tables, name, write=True)
    role = Role(name, make_conninfo(postgres_url, user=name, password="secret"))
    graph_transaction = GraphTransaction(harness.graph, role)
    yield graph_transaction
    await graph_transaction.release()


async def check_eligibility(transaction):
    """Return whether `transaction` gets a snapshot without, and with, an overlay of its writes."""
    cache = GraphCache(CacheManager(1000), transaction.graph)
    return [
        await cache.acquire_snapshot(transaction, overlays_writes=overlays_writes) is not None
        for overlays_writes in (False, True)
    ]


async def test_check_and_catalog_refresh_take_one_round_trip(harness, transaction):
    await (await harness.open_second_proxy()).add_node("A")
    connection = await transaction.get_connection()
    round_trip_count = connection.round_trip_count
    assert await check_eligibility(transaction) == [True, True]
    assert (await transaction.get_catalog()).labels == {"A": 1}
    assert connection.round_trip_count == round_trip_count + 1


@pytest.mark.parametrize(
    "restriction",
    [
        "ALTER TABLE @node ENABLE ROW LEVEL SECURITY",
        "ALTER TABLE @relationship ENABLE ROW LEVEL SECURITY",
        'REVOKE SELECT ON @relationship FROM "{role}"',
    ],
)
async def test_restricted_role_gets_no_snapshot(harness, transaction, restriction):
    assert await check_eligibility(transaction) == [True, True]
    await transaction.release()  # as at the end of a query
    await harness.execute_sql(restriction.format(role=transaction.role.name))
    assert await check_eligibility(transaction) == [False, False]


async def test_uncommitted_write_requires_overlay(transaction):
    writer = await transaction.get_writer()
    await writer.reserve_ids(1, 0)
    create_node(writer, ["A"], {})
    assert await check_eligibility(transaction) == [False, True]
    await transaction.commit()
    assert await check_eligibility(transaction) == [True, True]


async def test_overlay_does_not_bypass_row_security(harness, transaction):
    await harness.execute_sql("ALTER TABLE @node ENABLE ROW LEVEL SECURITY")
    await transaction.get_writer()
    assert await check_eligibility(transaction) == [False, False]


async def test_uncommitted_schema_change_gets_no_snapshot(transaction):
    await create_schema_object(await transaction.get_writer(), make_index("A", "k"))
    assert await check_eligibility(transaction) == [False, False]
