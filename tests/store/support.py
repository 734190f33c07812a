"""A test harness for a graph, with an independent recount of its tables."""

import json
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass

import trio

from boltproxy.catalog.statistics import Constraint, EntityKind, Index
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.store.graph import Graph
from boltproxy.store.graph_ddl import create_graph
from boltproxy.store.maintenance import GraphMaintenance
from boltproxy.store.schema import schema_ddl
from boltproxy.store.sources.encoding import decode_properties
from boltproxy.store.write.writer import GraphWriter
from boltproxy.values import Node, Relationship
from boltproxy.values.types import infer_value_type

NODE, RELATIONSHIP = EntityKind


def make_index(label, *keys, name="", type="RANGE", entity=NODE):
    return Index(name, type, entity, (label,), keys)


def make_constraint(label, *keys, name="", type="UNIQUE", entity=NODE, property_type=None):
    return Constraint(name, type, entity, label, keys, property_type)


def make_stub(node):
    return Node(node.id, (), {})


async def create_schema_object(writer, schema_object, if_not_exists=False):
    create = (
        schema_ddl.create_index
        if isinstance(schema_object, Index)
        else schema_ddl.create_constraint
    )
    return await create(writer, schema_object, if_not_exists)


@dataclass
class GraphHarness:
    """One proxy's connection pool and `Graph`, with helpers to write and read the graph."""

    pool: ConnectionPool
    graph: Graph

    @classmethod
    async def create(cls, pool, name="neo4j"):
        async with pool.use_connection(pool.owner) as owner:
            await create_graph(owner, name)
        return cls(pool, await Graph.open(pool, name))

    async def open_second_proxy(self):
        return GraphHarness(self.pool, await Graph.open(self.pool, self.graph.name))

    @asynccontextmanager
    async def begin(self, role=None, id_count=100):
        """Yield a writer whose transaction is rolled back unless the test commits it."""
        async with self.pool.use_connection(role or self.pool.owner) as connection:
            connection.defer("BEGIN")
            writer = GraphWriter(self.graph, connection)
            await writer.reserve_ids(id_count, id_count)
            yield writer

    @asynccontextmanager
    async def write(self, role=None, id_count=100):
        async with self.begin(role, id_count) as writer:
            yield writer
            await writer.commit()

    async def add_node(self, *labels, **properties):
        async with self.write() as writer:
            return create_node(writer, labels, properties)

    async def add_relationship(self, source, target, **properties):
        async with self.write() as writer:
            return writer.create_relationship("R", make_stub(source), make_stub(target), properties)

    async def create_schema_object(self, schema_object, if_not_exists=False):
        async with self.write(id_count=0) as writer:
            notice = await create_schema_object(writer, schema_object, if_not_exists)
        await self.graph.refresh()
        return notice

    async def execute_sql(self, text, *parameters):
        """Execute `text`, replacing `@` with the graph's schema prefix."""
        async with self.pool.use_connection(self.pool.owner) as owner:
            return await owner.execute(
                text.replace("@", self.graph.tables.qualify_name("")), parameters
            )

    async def fetch_scalar(self, text, *parameters):
        return (await self.execute_sql(text, *parameters)).columns[0][0]

    async def fetch_nodes(self):
        result = await self.execute_sql(
            "SELECT id, to_json(labels), properties, embeddings FROM @node"
        )
        ids, labels, *property_columns = result.columns
        rows = zip(
            map(int, ids),
            map(json.loads, labels),
            decode_properties(*property_columns),
            strict=True,
        )
        return {id: Node(id, tuple(labels), properties) for id, labels, properties in rows}

    async def fetch_relationships(self):
        result = await self.execute_sql(
            "SELECT json_build_array(id, type, source, target), properties, embeddings "
            "FROM @relationship"
        )
        heads, *property_columns = result.columns
        rows = zip(map(json.loads, heads), decode_properties(*property_columns), strict=True)
        return {head[0]: Relationship(*head, properties) for head, properties in rows}

    async def run_maintenance(self):
        maintenance = GraphMaintenance(self.graph.tables)
        for _ in range(2):
            catalog = await self.graph.refresh()
            async with self.pool.use_connection(self.pool.owner) as owner:
                await maintenance.run(owner, catalog, self.graph.position)

    async def wait_until_blocked(self):
        """Wait until a statement is blocked on a lock."""
        lock_waiters_sql = (
            "SELECT FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        with trio.fail_after(30):
            while not await self.execute_sql(lock_waiters_sql):
                await trio.sleep(0.002)

    async def assert_catalog_is_exact(self):
        nodes, relationships = await self.fetch_nodes(), (await self.fetch_relationships()).values()
        labels = {id: frozenset(node.labels) for id, node in nodes.items()}
        catalog = await self.graph.refresh()
        assert catalog.nodes == Counter(labels.values())
        assert catalog.node_properties == Counter(
            (labels[id], *key_and_type)
            for id, node in nodes.items()
            for key_and_type in _list_property_types(node)
        )
        assert catalog.relationships == Counter(
            (labels[r.source], r.type, labels[r.target]) for r in relationships
        )
        assert catalog.relationship_properties == Counter(
            (r.type, *key_and_type)
            for r in relationships
            for key_and_type in _list_property_types(r)
        )


def _list_property_types(entity):
    return [
        (k, str(infer_value_type(v)).replace(" NOT NULL", "")) for k, v in entity.properties.items()
    ]


def create_node(writer, labels, properties):
    return writer.create_nodes(labels, [properties])[0]
