"""Temporary databases with the real extension, on the BOLTPROXY_TEST_ONTOLOGICAL server."""

import os
import secrets
from contextlib import contextmanager

import psycopg
from psycopg.conninfo import make_conninfo

SUPERUSER_URL = os.environ.get("BOLTPROXY_TEST_ONTOLOGICAL")

SMALL_GRAPH = """
CREATE (ann:Person {name: 'Ann', born: 1970, height: 2.0, id: 'a-1'}),
       (bob:Person:Critic {name: 'Bob', born: 985}),
       (cy:Person {name: 'Cy'}),
       (film:Movie {title: 'Up', released: 2009}),
       (ann)-[:ACTED_IN {roles: ['Ellie']}]->(film),
       (bob)-[:REVIEWED {rating: 90}]->(film),
       (cy)-[:FOLLOWS]->(bob)
"""


@contextmanager
def create_extension_database():
    """Yield the URL of a new database with the extension and the graph `default`."""
    name = f"boltproxy_test_{secrets.token_hex(4)}"
    with psycopg.connect(SUPERUSER_URL, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            url = make_conninfo(SUPERUSER_URL, dbname=name)
            execute_sql(
                url, "CREATE EXTENSION ontological CASCADE; SELECT og_create_graph('default')"
            )
            yield url
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def execute_sql(url, statement, parameters=None):
    """Execute `statement` and return its first column, or None if it has no result."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.description and [row[0] for row in cursor]


def call_og_cypher(url, query):
    """Return the extension's result for `query`, bypassing the proxy."""
    return execute_sql(url, "SELECT og_cypher('default', %s)", [query])
