"""Concurrent transactions. Each race is deterministic: one blocks on the other's lock."""

import random

import trio

from boltproxy.errors import StatusError
from boltproxy.status import Status
from boltproxy.store.change_log import entries
from tests.store.samples import EMBEDDING
from tests.store.support import create_node, make_stub


async def run_race(harness, first, second):
    """Run `second` until it blocks on `first`, then commit both.

    Return its error status, if any.
    """
    failures = []

    async def run_second():
        try:
            async with harness.write() as writer:
                await second(writer)
        except StatusError as error:
            failures.append(error)

    async with harness.begin() as writer, trio.open_nursery() as nursery:
        await first(writer)
        await writer.flush()
        nursery.start_soon(run_second)
        await harness.wait_until_blocked()
        await writer.commit()
    await harness.assert_catalog_is_exact()
    return failures[0].status if failures else None


def make_increment(node):
    async def apply(writer):
        await writer.lock_entities([tracked := make_stub(node)])
        writer.set_property(tracked, "n", tracked.properties.get("n", 0) + 1)

    return apply


def make_relabel(node):
    async def apply(writer):
        await writer.lock_entities([tracked := make_stub(node)], relabel=True)
        writer.add_label(tracked, "New")

    return apply


def make_relate(source, target):
    async def apply(writer):
        writer.create_relationship("R", make_stub(source), make_stub(target), {})

    return apply


def make_delete(nodes=(), relationships=(), detach=True):
    async def apply(writer):
        await writer.delete_entities(map(make_stub, nodes), relationships, detach)

    return apply


RACES = {
    "relabel-neighbours": lambda a, b, r: (make_relabel(a), make_relabel(b), None),
    "relabel-then-relate": lambda a, b, r: (make_relabel(a), make_relate(a, b), None),
    "relate-then-relabel": lambda a, b, r: (make_relate(a, b), make_relabel(a), None),
    "relabel-then-unrelate": lambda a, b, r: (make_relabel(a), make_delete([], [r]), None),
    "unrelate-then-relabel": lambda a, b, r: (make_delete([], [r]), make_relabel(a), None),
    "relabel-then-delete-neighbour": lambda a, b, r: (make_relabel(a), make_delete([b]), None),
    "delete-then-relabel-neighbour": lambda a, b, r: (make_delete([b]), make_relabel(a), None),
    "delete-neighbours": lambda a, b, r: (make_delete([a]), make_delete([b]), None),
    "delete-twice": lambda a, b, r: (make_delete([a]), make_delete([a]), None),
    "delete-then-set": lambda a, b, r: (make_delete([a]), make_increment(a), None),
    "set-then-delete": lambda a, b, r: (make_increment(a), make_delete([a]), None),
    "relate-then-detach": lambda a, b, r: (make_relate(a, b), make_delete([a]), None),
    "delete-then-relate": lambda a, b, r: (make_delete([a]), make_relate(a, b), Status.OUTDATED),
    "relate-then-delete": lambda a, b, r: (
        make_relate(a, b),
        make_delete([a], [r], detach=False),
        Status.CONSTRAINT_VALIDATION_FAILED,
    ),
}


async def test_races_leave_no_dangling_relationship_and_exact_counts(harness):
    for name, build_race in RACES.items():
        a, b = await harness.add_node("A"), await harness.add_node("B")
        first, second, expected_status = build_race(a, b, await harness.add_relationship(a, b, w=1))
        assert await run_race(harness, first, second) is expected_status, name


async def test_no_update_is_lost(harness):
    node = await harness.add_node()
    await run_race(harness, make_increment(node), make_increment(node))
    assert (await harness.fetch_nodes())[node.id].properties == {"n": 2}


async def test_concurrent_relate_then_set_on_one_node_does_not_deadlock(harness):
    hub = await harness.add_node()
    async with harness.begin() as first, harness.begin() as second:
        for writer in (first, second):
            await make_relate(hub, hub)(writer)
            await writer.flush()
        for writer in (first, second):
            await make_increment(hub)(writer)
            await writer.commit()
    assert (await harness.fetch_nodes())[hub.id].properties == {"n": 2}


async def write_randomly(rng, harness, writer):
    nodes, relationships = (
        list((await harness.fetch_nodes()).values()),
        await harness.fetch_relationships(),
    )
    value = rng.choice([1, 2.5, "s", [1], EMBEDDING, None])
    for _ in range(rng.randint(1, 3)):
        writer.start_query()
        sampled_nodes = [make_stub(node) for node in rng.sample(nodes, min(2, len(nodes)))]
        sampled_relationships = rng.sample(list(relationships.values()), min(1, len(relationships)))
        match rng.randrange(8) if sampled_nodes else 0:
            case 0 | 1:
                create_node(writer, rng.sample("ABC", rng.randint(0, 2)), {"k": value})
            case 2 | 3:
                writer.create_relationship(
                    rng.choice("RS"), sampled_nodes[0], sampled_nodes[-1], {"k": value}
                )
            case 4:
                await writer.lock_entities(sampled_nodes + sampled_relationships)
                for entity in sampled_nodes + sampled_relationships:
                    writer.set_property(entity, rng.choice("jk"), value)
            case 5 | 6:
                await writer.lock_entities(sampled_nodes, relabel=True)
                writer.add_label(sampled_nodes[0], rng.choice("ABC"))
                writer.remove_label(sampled_nodes[-1], rng.choice("ABC"))
            case 7:
                await writer.delete_entities(
                    sampled_nodes[: rng.randint(0, 1)],
                    sampled_relationships,
                    detach=rng.random() < 0.7,
                )
        await writer.flush()


async def test_catalogs_equal_a_recount_after_random_writes(harness):
    harnesses = [harness, await harness.open_second_proxy()]
    expected_statuses = (
        Status.DEADLOCK_DETECTED,
        Status.ENTITY_NOT_FOUND,
        Status.OUTDATED,
        Status.CONSTRAINT_VALIDATION_FAILED,
    )

    async def run_worker(harness, rng):
        versions = []
        for _ in range(25):
            try:
                async with harness.write() as writer:
                    await write_randomly(rng, harness, writer)
                    versions.append((await harness.graph.refresh(writer.connection)).schema_version)
            except StatusError as error:
                assert error.status in expected_statuses
            if rng.random() < 0.1:
                async with harness.pool.use_connection(harness.pool.owner) as owner:
                    await entries.compact_change_log(
                        owner, harness.graph.tables, harness.graph.position.xmin
                    )
        assert versions == sorted(versions)

    async with trio.open_nursery() as nursery:
        for worker in range(4):
            nursery.start_soon(run_worker, harnesses[worker % 2], random.Random(worker))
    for proxy_harness in harnesses:
        await proxy_harness.assert_catalog_is_exact()
    assert harnesses[0].graph.catalog.schema_version == harnesses[1].graph.catalog.schema_version
    assert harness.graph.catalog.relationship_count > 0
