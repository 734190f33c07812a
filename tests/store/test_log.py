"""Catalog refresh from the change log, and background maintenance."""

import pytest
import trio

from boltproxy.store import graph, maintenance
from boltproxy.store.change_log import change_record, entries
from boltproxy.store.change_log.change_record import ChangedEntities
from tests.store.support import create_node, create_schema_object, make_index


async def test_refresh_without_changes_returns_same_catalog(harness):
    await harness.add_node("A")
    assert harness.graph.is_stale
    catalog = await harness.graph.refresh()
    assert not harness.graph.is_stale
    assert await harness.graph.refresh() is catalog


async def test_refresh_sees_transaction_that_began_early_and_committed_late(harness):
    async with harness.write() as early_writer:
        create_node(early_writer, ["Early"], {})
        await early_writer.flush()
        await harness.add_node("Late")
        assert (await harness.graph.refresh()).labels == {"Late": 1}
    assert (await harness.graph.refresh()).labels == {"Late": 1, "Early": 1}


async def test_refresh_excludes_own_uncommitted_writes(harness):
    async with harness.write() as writer:
        create_node(writer, ["Own"], {})
        await writer.flush()
        await harness.add_node("Other")
        assert (await harness.graph.refresh(writer.connection)).labels == {"Other": 1}
        await harness.add_node("Other")
        assert (await harness.graph.refresh(writer.connection)).labels == {"Other": 2}
        await create_schema_object(writer, make_index("Own", "k"))
        assert len((await harness.graph.refresh(writer.connection)).indexes) == 2
        assert len(writer.apply_to_catalog(harness.graph.catalog).indexes) == 3
    await harness.assert_catalog_is_exact()
    assert len(harness.graph.catalog.indexes) == 3


async def test_schema_version_changes_only_with_schema_hash(harness):
    other = await harness.open_second_proxy()

    async def get_schema_version():
        (schema_version,) = {
            (await proxy_harness.graph.refresh()).schema_version
            for proxy_harness in (harness, other)
        }
        return schema_version

    empty = await get_schema_version()
    await harness.add_node("A", k=1)
    first = await get_schema_version()
    await other.add_node("A", k=2)
    assert await get_schema_version() == first > empty
    retyped_node = await other.add_node("A", k="text")
    retyped = await get_schema_version()
    async with harness.write() as writer:
        await writer.delete_entities([retyped_node], [], detach=False)
    restored_version = await get_schema_version()
    await harness.create_schema_object(make_index("A", "k"))
    assert await get_schema_version() > restored_version > retyped > first
    assert (
        await harness.open_second_proxy()
    ).graph.catalog.schema_version == await get_schema_version()


async def test_proxy_behind_compaction_watermark_reloads(harness, monkeypatch):
    monkeypatch.setattr(maintenance, "RETAINED_CHANGE_COUNT", 2)
    lagging = await harness.open_second_proxy()
    for label in "ABCDE":
        await harness.add_node(label)
    await harness.run_maintenance()
    assert await harness.fetch_scalar("SELECT count(*) FROM @change") == b"2"
    for proxy_harness in (harness, lagging):
        await proxy_harness.assert_catalog_is_exact()


@pytest.mark.parametrize(
    "restore_sql",
    ["UPDATE @change SET xid = '9000000000'", "UPDATE @graph_state SET horizon = '9000000000'"],
    ids=["changes", "horizon"],
)
async def test_transaction_ids_from_another_cluster_are_compacted(harness, restore_sql):
    await harness.add_node("A")
    await harness.execute_sql(restore_sql)
    harness = await harness.open_second_proxy()
    await harness.add_node("A")
    catalog = await harness.graph.refresh()
    assert catalog.labels == {"A": 2}
    assert await harness.graph.refresh() is catalog


async def test_change_log_lists_changed_entities(harness, monkeypatch):
    start = harness.graph.position
    a, b = await harness.add_node(v=[0.5]), await harness.add_node(k=1)
    r = await harness.add_relationship(a, b)
    record = r.id, "R", a.id, b.id
    position, changed_entities = await harness.graph.fetch_changed_entities(start)
    assert changed_entities == ChangedEntities(created=[record], nodes=[a.id])

    async with harness.write() as writer:
        await writer.lock_entities([b])
        writer.set_property(b, "k", 2)
        await writer.delete_entities([a], [], detach=True)
    position, changed_entities = await harness.graph.fetch_changed_entities(position)
    assert changed_entities == ChangedEntities(deleted=[record], nodes=[a.id])

    monkeypatch.setattr(change_record, "MAX_CHANGED_ENTITIES", 0)
    await harness.add_relationship(b, b)
    assert (await harness.graph.fetch_changed_entities(position))[1] == ChangedEntities(
        created=None
    )
    assert (await harness.graph.fetch_changed_entities(entries.LogPosition()))[
        1
    ] == ChangedEntities(None, None, None, None)


async def test_a_bulk_load_is_analyzed(harness):
    async with harness.write() as writer:
        await writer.reserve_ids(2500, 0)
        for _ in range(2500):
            create_node(writer, [], {})
    await harness.run_maintenance()
    assert (
        await harness.fetch_scalar("SELECT reltuples FROM pg_class WHERE oid = '@node'::regclass")
        == b"2500"
    )


async def test_maintenance_continues_after_failure(harness, monkeypatch, caplog):
    monkeypatch.setattr(graph, "_MAINTENANCE_INTERVAL_SECONDS", 0.001)
    await harness.add_node("A")
    await harness.execute_sql("ALTER FUNCTION @read_changes RENAME TO broken")
    with trio.fail_after(30):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(harness.graph.run_maintenance)
            while not caplog.records:
                await trio.sleep(0.001)
            await harness.execute_sql("ALTER FUNCTION @broken RENAME TO read_changes")
            while harness.graph.is_stale:
                await trio.sleep(0.001)
            nursery.cancel_scope.cancel()
    assert harness.graph.catalog.labels == {"A": 1}
    assert len(caplog.records) == 1
