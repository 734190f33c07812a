"""A single write transaction: stored data, counters and validation errors."""

import re
from itertools import product, repeat

import pytest

from boltproxy.counters import Counters
from boltproxy.errors import StatusError
from boltproxy.status import Status
from boltproxy.store.graph_ddl import drop_graph
from boltproxy.store.write.batch import get_labels
from boltproxy.store.write.write_sql import get_write_sql
from boltproxy.store.write.writer import UniqueViolationError
from tests.store.samples import EMBEDDING
from tests.store.support import GraphHarness, create_node, make_constraint, make_stub


async def test_a_subgraph_is_two_inserts(harness):
    async with harness.write() as writer:
        statements = []
        writer.connection.on_statement = statements.append
        a, b = (create_node(writer, ["A", "B", "A"], {"k": 1, "gone": None}) for _ in "ab")
        r = writer.create_relationship("R", a, b, {"w": 2})
        writer.set_property(a, "k", "later")
        await writer.flush()
        await writer.flush()
        assert [sql.split()[0] for sql in statements if sql != "BEGIN"] == ["INSERT", "INSERT"]
        assert writer.counters == Counters(
            nodes_created=2, relationships_created=1, labels_added=4, properties_set=4
        )
    stored = (await harness.fetch_nodes())[a.id]
    assert (stored.labels, stored.properties) == (("A", "B"), {"k": "later"})
    assert repr((await harness.fetch_relationships())[r.id]) == repr(r)
    await harness.assert_catalog_is_exact()


async def test_properties_are_counted_as_neo4j_counts_them(harness):
    await harness.add_node(known=1)
    node = await harness.add_node(a=1, b=2)
    await harness.graph.refresh()
    for change, count, expected_properties in [
        (lambda w, n: w.set_property(n, "a", 1), 1, {"a": 1, "b": 2}),
        (lambda w, n: w.set_property(n, "known", None), 0, {"a": 1, "b": 2}),
        (lambda w, n: w.set_property(n, "a", None), 1, {"b": 2}),
        (lambda w, n: w.set_properties(n, {"c": 3, "known": None, "new": None}, False), 2, None),
        (lambda w, n: w.set_properties(n, {"d": 4}, True), 3, {"d": 4}),
        (lambda w, n: w.set_properties(n, n.properties, True), 1, {"d": 4}),
    ]:
        async with harness.write() as writer:
            await writer.lock_entities([tracked := make_stub(node)])
            change(writer, tracked)
        assert writer.counters == Counters(properties_set=count)
        assert (await harness.fetch_nodes())[node.id].properties == (
            expected_properties or {"b": 2, "c": 3}
        )
    await harness.assert_catalog_is_exact()


async def test_relabeling_recounts_attached_relationships(harness):
    a, b = await harness.add_node("A", k=1), await harness.add_node("B")
    for endpoints in ((a, b), (b, a), (a, a)):
        await harness.add_relationship(*endpoints)
    async with harness.write() as writer:
        await writer.lock_entities([a], relabel=True)
        for label in "AC":
            writer.add_label(a, label)
        for label in "AZ":
            writer.remove_label(a, label)
        writer.create_relationship("R", a, make_stub(b), {})
    assert (writer.counters.labels_added, writer.counters.labels_removed) == (1, 1)
    await harness.assert_catalog_is_exact()
    assert harness.graph.catalog.labels == {"B": 1, "C": 1}


async def test_relabeling_adjacent_nodes_keeps_counts_exact(harness):
    a, b, c, d = nodes = [await harness.add_node(label) for label in "AABB"]
    for endpoints in product(nodes, repeat=2):
        await harness.add_relationship(*endpoints)
    async with harness.write() as writer:
        await writer.lock_entities(nodes, relabel=True)
        writer.add_label(a, "X")
        writer.add_label(b, "Y")
        writer.remove_label(c, "B")
        writer.set_property(d, "k", 1)
    await harness.assert_catalog_is_exact()


@pytest.mark.parametrize("name", ["lock_relationships", "delete_relationships", "count_attached"])
async def test_plan_for_small_table_uses_index_of_each_endpoint(harness, name):
    await harness.add_relationship(await harness.add_node(), await harness.add_node())
    await harness.execute_sql("ANALYZE @relationship")
    sql = getattr(get_write_sql(harness.graph.tables), name)
    async with harness.begin() as writer:
        await writer.connection.execute_script(f"PREPARE probe AS {sql}")
        plan = await writer.connection.execute("EXPLAIN (COSTS OFF) EXECUTE probe('{}', '{}')")
    text = b" ".join(plan.columns[0]).decode()
    scans = re.findall(r"relationship_(source|target)\b[^:]*: \((\w*)", text)
    assert sorted(scans) == [("source", "source"), ("target", "target")]


async def test_updating_other_properties_does_not_rewrite_embedding(harness):
    node = await harness.add_node(e=EMBEDDING * 10, k=1)
    toast_size_sql = (
        "SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE oid = '@node'::regclass"
    )
    initial_size = await harness.fetch_scalar(toast_size_sql)
    async with harness.write() as writer:
        await writer.lock_entities([node])
        for k in range(5):
            writer.set_property(node, "k", k)
            await writer.flush()
    assert await harness.fetch_scalar(toast_size_sql) == initial_size != b"0"
    assert (await harness.fetch_nodes())[node.id].properties == {"e": EMBEDDING * 10, "k": 4}

    async with harness.write() as writer:
        await writer.lock_entities([node])
        writer.set_property(node, "e", "plain")
    assert await harness.fetch_scalar("SELECT embeddings FROM @node") is None


async def test_detach_delete_marks_and_counts_each_entity_once(harness):
    a, b = await harness.add_node("A", k=1), await harness.add_node("B")
    r, loop = await harness.add_relationship(a, b, w=1), await harness.add_relationship(a, a)
    async with harness.write() as writer:
        writer.track_entity(loop)
        await writer.delete_entities([a, a], [r], detach=True)
        await writer.delete_entities([a], [r, loop], detach=True)
    assert writer.counters == Counters(nodes_deleted=1, relationships_deleted=2)
    assert (a.deleted, r.deleted, loop.deleted, b.deleted) == (True, True, True, False)
    await harness.assert_catalog_is_exact()


async def test_a_deleted_node_may_keep_relationships_only_until_the_commit(harness):
    a, b = await harness.add_node("A"), await harness.add_node("B")
    r = await harness.add_relationship(a, b)
    with pytest.raises(StatusError, match=f"node<{a.id}>, because it still has") as raised:
        async with harness.write() as writer:
            await writer.delete_entities([make_stub(a)], [], detach=False)
    assert raised.value.status is Status.CONSTRAINT_VALIDATION_FAILED

    async with harness.write() as writer:
        await writer.delete_entities([make_stub(a)], [], detach=False)
        writer.start_query()
        await writer.lock_entities([b], relabel=True)
        writer.add_label(b, "C")
        await writer.delete_entities([], [r], detach=False)
    await harness.assert_catalog_is_exact()


async def test_deleted_node_ignores_property_writes_and_rejects_other_writes(harness):
    async with harness.write() as writer:
        node = create_node(writer, [], {})
        await writer.delete_entities([node], [], detach=False)
        writer.set_property(node, "k", 1)
        with pytest.raises(StatusError, match="Unable to load NODE"):
            writer.add_label(node, "A")
        with pytest.raises(StatusError, match="Unable to load NODE"):
            writer.create_relationship("R", make_stub(node), make_stub(node), {})
    assert await harness.fetch_nodes() == {}


async def test_rollback_to_savepoint_restores_counts_and_counters(harness):
    async with harness.write() as writer:
        retained_node = create_node(writer, ["Kept"], {})
        await writer.flush()
        counters = writer.start_query()
        writer.create_savepoint()
        savepoint = writer.create_savepoint()
        for _ in range(2):
            writer.create_relationship(
                "R", make_stub(retained_node), create_node(writer, ["Lost"], {"k": 1}), {}
            )
            await writer.flush()
            assert writer.apply_to_catalog(harness.graph.catalog).labels == {"Kept": 1, "Lost": 1}
            await writer.rollback_to(savepoint)
        assert counters == Counters()
    await harness.assert_catalog_is_exact()


@pytest.mark.parametrize("name", ["", "a\0", "x" * 3000], ids=["empty", "nul", "too-long"])
async def test_rejects_invalid_label(harness, name):
    with pytest.raises(StatusError) as raised:
        await harness.add_node(name)
    assert raised.value.status is Status.TOKEN_NAME_ERROR


async def test_a_commit_whose_outcome_is_unknown_is_not_transient(harness):
    async with harness.begin() as writer:
        create_node(writer, [], {})
        await writer.flush()
        backend = (await writer.connection.execute("SELECT pg_backend_pid()")).columns[0][0]
        await harness.execute_sql("SELECT pg_terminate_backend($1, 10000)", backend)
        with pytest.raises(StatusError) as raised:
            await writer.commit()
    assert raised.value.status is Status.TRANSACTION_COMMIT_FAILED


async def test_reserved_ids_are_discarded_when_graph_is_recreated(harness):
    await harness.add_node()
    async with harness.pool.use_connection(harness.pool.owner) as owner:
        await drop_graph(owner, "neo4j")
    recreated = await GraphHarness.create(harness.pool)
    assert (await recreated.add_node()).id == 0
    await harness.assert_catalog_is_exact()


async def test_lock_reloads_stub_of_node_locked_by_earlier_query(harness):
    async with harness.write() as writer:
        node = create_node(writer, ["A"], {"k": 1})
        await writer.flush()
        writer.start_query()
        await writer.lock_entities([node_stub := make_stub(node)])
    assert (node_stub.labels, node_stub.properties) == (("A",), {"k": 1})


async def test_multi_chunk_batch_is_stored_and_counted_exactly(harness):
    names = ["A", 'a "b", {c}\\', "NULL", "line\nbreak"]
    values = [1, "two\nlines", -0.0, "\0", EMBEDDING, [], "null"]
    count = 1500
    async with harness.write(id_count=count) as writer:
        nodes = [
            create_node(writer, names[: i % 5], {names[i % 4]: values[i % 7]}) for i in range(count)
        ]
        relationships = [
            writer.create_relationship(names[i % 4], node, nodes[0], {"k": values[i % 7]})
            for i, node in enumerate(nodes)
        ]
    async with harness.write() as writer:
        await writer.lock_entities([*nodes, *relationships], relabel=True)
        for i, entity in enumerate([*nodes, *relationships]):
            writer.set_properties(entity, {names[i % 3]: values[i % 5]}, replace=bool(i % 2))
        for node in nodes[::3]:
            writer.add_label(node, names[1])
    stored = [
        *(await harness.fetch_nodes()).values(),
        *(await harness.fetch_relationships()).values(),
    ]
    assert {stored_entity: _get_contents(stored_entity) for stored_entity in stored} == {
        e: _get_contents(e) for e in [*nodes, *relationships]
    }
    await harness.assert_catalog_is_exact()


def _get_contents(entity):
    return get_labels(entity), repr(sorted(entity.properties.items()))


async def test_unique_values_can_be_swapped_across_chunks_but_not_duplicated(harness):
    await harness.create_schema_object(make_constraint("A", "k"))
    count = 2000
    async with harness.write(id_count=count) as writer:
        nodes = writer.create_nodes(["A"], [{"k": k} for k in range(count)])
    async with harness.write() as writer:
        await writer.lock_entities(nodes)
        writer.set_properties_in_bulk(
            nodes, [{"k": k} for k in reversed(range(count))], repeat(False)
        )
    with pytest.raises(UniqueViolationError, match=rf"Node\({nodes[-1].id}\) already .* `k` = 0"):
        async with harness.write(id_count=count) as writer:
            writer.create_nodes(["A"], [{"k": -k} for k in reversed(range(count))])
    assert len(await harness.fetch_nodes()) == count


async def test_encoding_error_leaves_no_pending_result(harness):
    async with harness.begin(id_count=2000) as writer:
        writer.create_nodes([], [{"k": "text"}] * 1999 + [{"k": "\ud800"}])
        with pytest.raises(StatusError, match="lone surrogate"):
            await writer.flush()
        assert (await writer.connection.execute("SELECT 1")).columns == [[b"1"]]
