"""Index and constraint commands, and constraint enforcement on writes."""

import math
import random

import pytest
import trio

from boltproxy.catalog.statistics import Index
from boltproxy.errors import StatusError
from boltproxy.postgres.quoting import quote_literal
from boltproxy.status import Status
from boltproxy.store.schema import schema_ddl
from boltproxy.store.schema.schema_conflicts import check_conflicts, check_definition
from boltproxy.store.schema.schema_objects import SchemaObject
from boltproxy.store.sources.table_names import build_index_predicate
from boltproxy.store.write.writer import UniqueViolationError
from tests.store.samples import EMBEDDING
from tests.store.support import (
    NODE,
    RELATIONSHIP,
    create_node,
    create_schema_object,
    make_constraint,
    make_index,
)


def make_schema_object(name, type, *keys, id=0):
    return SchemaObject(name, type, NODE, ("L",), keys, id=id)


EXISTING = [
    make_schema_object("c", "UNIQUE", "u", id=4),
    make_schema_object("i", "RANGE", "r", id=6),
]
CONSTRAINT_C = "`CONSTRAINT c FOR (e:L) REQUIRE (e.u) IS UNIQUE` already exists."
INDEX_C = "`RANGE INDEX c FOR (e:L) ON (e.u)` already exists."
INDEX_I = "`RANGE INDEX i FOR (e:L) ON (e.r)` already exists."


@pytest.mark.parametrize(
    ("new", "status", "notice"),
    [
        (make_schema_object("c", "UNIQUE", "u"), "EquivalentSchemaRuleAlreadyExists", CONSTRAINT_C),
        (make_schema_object("x", "UNIQUE", "u"), "ConstraintAlreadyExists", CONSTRAINT_C),
        (make_schema_object("c", "UNIQUE", "x"), "ConstraintWithNameAlreadyExists", CONSTRAINT_C),
        (make_schema_object("x", "KEY", "u"), "ConstraintAlreadyExists", None),
        (make_schema_object("i", "UNIQUE", "x"), "IndexWithNameAlreadyExists", None),
        (make_schema_object("x", "UNIQUE", "r"), "IndexAlreadyExists", None),
        (make_schema_object("i", "RANGE", "r"), "EquivalentSchemaRuleAlreadyExists", INDEX_I),
        (make_schema_object("x", "RANGE", "r"), "IndexAlreadyExists", INDEX_I),
        (make_schema_object("i", "RANGE", "x"), "IndexWithNameAlreadyExists", INDEX_I),
        (make_schema_object("x", "RANGE", "u"), "ConstraintAlreadyExists", INDEX_C),
        (make_schema_object("c", "RANGE", "x"), "ConstraintWithNameAlreadyExists", INDEX_C),
    ],
    ids=lambda case: (
        f"{case.name}-{case.type}-{case.keys[0]}" if type(case) is SchemaObject else ""
    ),
)
def test_schema_conflicts_match_neo4j(new, status, notice):
    if notice:
        assert check_conflicts(EXISTING, new, if_not_exists=True) == notice
    with pytest.raises(StatusError) as raised:
        check_conflicts(EXISTING, new, if_not_exists=not notice)
    assert raised.value.status == f"Neo.ClientError.Schema.{status}"


def test_rejects_repeated_key():
    with pytest.raises(StatusError, match=r"Index on \(:L {k, k}\) includes a property more"):
        check_definition(make_schema_object("i", "RANGE", "k", "k"))


async def test_seek_uses_index_with_special_characters_in_names(harness):
    label, key = "it's %s\\", 'a "key"; --'
    await harness.create_schema_object(make_index(label, key, "b", name="'); DROP"))
    await harness.create_schema_object(make_constraint(label, key, entity=RELATIONSHIP, type="KEY"))
    seek = f"@index_key(properties -> {quote_literal(key)}) COLLATE \"C\" = @index_key('1')"
    *_, on_nodes, on_relationships = (await harness.graph.refresh()).indexes
    for table, created_index in (("@node", on_nodes), ("@relationship", on_relationships)):
        plan = await harness.execute_sql(
            f"EXPLAIN SELECT id FROM {table} AS e WHERE "
            f"{build_index_predicate(created_index, 'e')} AND {seek}"
        )
        text = b"".join(plan.columns[0])
        assert b" rule_" in text and b"Index Cond" in text


async def test_commands_count_drop_and_roll_back(harness):
    vector = Index("v", "VECTOR", NODE, ("L",), ("e",), {"vector.dimensions": 3})
    async with harness.begin() as writer:
        await create_schema_object(writer, make_index("L", "lost"))
    async with harness.write() as writer:
        for schema_object in (
            make_index("L", "a", name="i"),
            vector,
            make_constraint("L", "b", name="c", type="KEY"),
        ):
            await create_schema_object(writer, schema_object)
    assert (writer.counters.indexes_added, writer.counters.constraints_added) == (2, 1)
    indexes = (await harness.graph.refresh()).indexes[2:]
    assert [(i.name, i.constraint) for i in indexes] == [("i", None), ("v", None), ("c", "c")]
    assert indexes[1].options == vector.options

    async with harness.write() as writer:
        for drop, name, message in (
            (schema_ddl.drop_index, "c", "Index belongs to constraint"),
            (schema_ddl.drop_index, "x", "There is no such index"),
            (schema_ddl.drop_constraint, "i", "No such constraint"),
        ):
            with pytest.raises(StatusError, match=message) as raised:
                await drop(writer, name, False)
            assert ".DatabaseError." in raised.value.status
        assert await schema_ddl.drop_index(writer, "x", True) == "`x` does not exist."
        await schema_ddl.drop_index(writer, "i", False)
        await schema_ddl.drop_constraint(writer, "c", False)
    assert (writer.counters.indexes_removed, writer.counters.constraints_removed) == (1, 1)
    await harness.add_node("L")
    assert not await harness.execute_sql("SELECT FROM pg_indexes WHERE indexname ~ '^rule_[0-9]'")


async def test_uniqueness_is_cyphers_equality(harness):
    long_text = random.Random(1).randbytes(5000).hex()
    await harness.create_schema_object(make_constraint("L", "k"))
    for value in (
        long_text + "a",
        long_text + "b",
        [*EMBEDDING, 1.0],
        [*EMBEDDING, 2.0],
        "1",
        2**53 + 1,
    ):
        await harness.add_node("L", k=value)
    for value in (math.nan, None):
        await harness.add_node("L", k=value)
        await harness.add_node("L", k=value)
    for stored, duplicate in (
        (1, 1.0),
        (0.0, -0.0),
        (2**53, 2.0**53),
        (long_text, long_text),
        (EMBEDDING,) * 2,
    ):
        existing_node = await harness.add_node("L", k=stored)
        with pytest.raises(
            UniqueViolationError, match=rf"^Node\({existing_node.id}\) already exists with"
        ):
            await harness.add_node("L", k=duplicate)


async def test_the_widest_composite_key_fits(harness):
    rng = random.Random(1)
    wide_properties = {
        key: "".join(chr(rng.randrange(0x10000, 0x20000)) for _ in range(300)) for key in "abcdef"
    }
    await harness.create_schema_object(make_constraint("L", *wide_properties))
    await harness.add_node("L", **wide_properties)
    await harness.add_node("L", **wide_properties | {"f": 1})
    with pytest.raises(UniqueViolationError):
        await harness.add_node("L", **wide_properties)


async def test_unique_violation_names_stored_or_buffered_entity(harness):
    stale_harness = await harness.open_second_proxy()
    await harness.create_schema_object(make_constraint("L", "a", "b"))
    await harness.create_schema_object(make_constraint("R", "k", entity=RELATIONSHIP))
    existing_node = await harness.add_node("L", a=1, b="x")
    with pytest.raises(UniqueViolationError) as raised:
        await stale_harness.add_node("L", a=1, b="x")
    assert raised.value.message == (
        f"Node({existing_node.id}) already exists with label `L` and properties `a` = 1, `b` = 'x'"
    )

    conflict_keys = set()
    for flush_between in (False, True):
        async with harness.begin() as writer:
            savepoint = writer.create_savepoint()
            first = writer.create_relationship("R", existing_node, existing_node, {"k": 1})
            if flush_between:
                await writer.flush()
            writer.create_relationship("R", existing_node, existing_node, {"k": 1})
            with pytest.raises(UniqueViolationError) as raised:
                await writer.flush()
            await writer.rollback_to(savepoint)
            await writer.commit()
        assert raised.value.message == (
            f"Relationship({first.id}) already exists with type `R` and property `k` = 1"
        )
        conflict_keys.add(raised.value.conflict_key)
    assert len(conflict_keys) == 1


async def test_uniqueness_check_is_independent_of_row_order(harness):
    await harness.create_schema_object(make_constraint("L", "k"))
    nodes = [await harness.add_node("L", k=k) for k in range(4)]
    unlabeled_node = await harness.add_node(k=0)
    for shift in (1, -1):
        async with harness.write() as writer:
            await writer.lock_entities(nodes)
            for node in nodes:
                writer.set_property(node, "k", node.properties["k"] + shift)
    async with harness.write() as writer:
        await writer.lock_entities([unlabeled_node, nodes[0]], relabel=True)
        writer.add_label(unlabeled_node, "L")
        writer.remove_label(nodes[0], "L")
        await writer.delete_entities([nodes[1]], [], detach=False)
        create_node(writer, ["L"], {"k": 1})
    with pytest.raises(UniqueViolationError, match=rf"Node\({nodes[3].id}\)"):
        async with harness.write() as writer:
            await writer.lock_entities([nodes[2]])
            writer.set_property(nodes[2], "k", 3)
    await harness.assert_catalog_is_exact()


async def test_existence_and_type_are_checked_at_commit_with_stale_catalog(harness):
    stale_harness = await harness.open_second_proxy()
    allowed = "STRING | LIST<INTEGER NOT NULL>"
    await harness.create_schema_object(make_constraint("E", "k", type="EXISTS"))
    await harness.create_schema_object(make_constraint("K", "a", "b", type="KEY"))
    await harness.create_schema_object(
        make_constraint("T", "k", type="TYPE", property_type=allowed)
    )
    async with stale_harness.write() as writer:
        node = create_node(writer, ["E"], {})
        await writer.flush()
        writer.set_property(node, "k", 1)
        for value in ("s", [], [1], None):
            create_node(writer, ["T"], {"k": value})
    for label, properties, message in (
        ("E", {}, "with label `E` must have the property `k`"),
        ("K", {"a": 1}, "with label `K` must have the properties (`a`, `b`)"),
        ("T", {"k": [1.5]}, f"of type `{allowed}`, but was of type `LIST<FLOAT>`."),
    ):
        with pytest.raises(StatusError) as raised:
            await stale_harness.add_node(label, **properties)
        assert raised.value.status is Status.CONSTRAINT_VALIDATION_FAILED
        assert raised.value.message.endswith(message)
    await harness.assert_catalog_is_exact()


async def test_constraint_creation_waits_for_open_writers_and_validates_their_rows(harness):
    async def assert_creation_fails(schema_object, message):
        with pytest.raises(StatusError, match=message) as raised:
            await harness.create_schema_object(schema_object)
        assert raised.value.status is Status.CONSTRAINT_CREATION_FAILED

    async with trio.open_nursery() as nursery, harness.write() as writer:
        for _ in range(2):
            create_node(writer, ["L"], {"k": 1})
        await writer.flush()
        nursery.start_soon(
            assert_creation_fails,
            make_constraint("L", "x", type="EXISTS"),
            "must have the property",
        )
        nursery.start_soon(
            assert_creation_fails,
            make_constraint("L", "k"),
            "Both Node.* and property `k` = 1. Note",
        )
        await harness.wait_until_blocked()
        await harness.add_node("Other")  # the waiting command does not block other writers


async def test_redundant_create_takes_no_lock(harness):
    await harness.create_schema_object(make_index("L", "k"))
    async with harness.begin() as other:
        await create_schema_object(other, make_index("L", "other"))
        assert await harness.create_schema_object(make_index("L", "k"), if_not_exists=True)


async def test_ddl_after_write_times_out_instead_of_deadlocking(harness, monkeypatch):
    monkeypatch.setattr(schema_ddl, "_LOCK_TIMEOUT_AFTER_WRITE_SECONDS", 0)
    async with trio.open_nursery() as nursery, harness.begin() as writer:
        create_node(writer, [], {})
        await writer.flush()
        nursery.start_soon(harness.create_schema_object, make_index("L", "a"))
        await harness.wait_until_blocked()
        with pytest.raises(StatusError) as raised:
            await create_schema_object(writer, make_index("L", "b"))
    assert raised.value.status is Status.LOCK_ACQUISITION_TIMEOUT
    assert [schema_object.keys for schema_object in harness.graph.catalog.indexes[2:]] == [("a",)]


async def test_parallel_commands_alongside_writes_all_succeed(harness):
    async with trio.open_nursery() as nursery:
        for key in "abcabc":
            nursery.start_soon(harness.create_schema_object, make_index("L", key), True)
            nursery.start_soon(harness.add_node, "L")
    assert len((await harness.graph.refresh()).indexes) == 5


async def test_large_graph_is_indexed_concurrently_and_abandoned_indexes_are_dropped(
    harness, monkeypatch
):
    monkeypatch.setattr(schema_ddl, "MIN_CONCURRENT_BUILD_ROWS", 0)
    index_count_sql = "SELECT count(*) FROM pg_index WHERE indisvalid AND indexprs IS NOT NULL"
    async with harness.begin(id_count=0) as writer:
        await create_schema_object(writer, make_index("L", "lost"))
        await harness.add_node("L")  # writers are not blocked
    async with trio.open_nursery() as nursery:
        for key in "ab":
            nursery.start_soon(harness.create_schema_object, make_index("L", key))
    assert await harness.fetch_scalar(index_count_sql) == b"3"
    await harness.run_maintenance()
    assert await harness.fetch_scalar(index_count_sql) == b"2"
