"""A small sample graph for the agent tests, as a catalog and as a loaded server."""

import re

import pytest

from boltproxy.catalog.statistics import Catalog
from tests.support.cluster import temporary_database
from tests.support.server import ServerThread

CREATE_LIBRARY_GRAPH = """
CREATE (mary:Author {name: 'Mary Shelley', born: date('1797-08-30')}),
       (jane:Author:Reader {name: 'Jane Austen', born: date('1775-12-16')}),
       (ann:Reader {name: 'Ann', card: '17'}),
       (first:Book {title: 'Frankenstein', year: 1818, tags: ['gothic'], isbn: 'a1'}),
       (second:Book {title: 'The Last Man', year: 1826, tags: ['plague'], isbn: 'a2'}),
       (third:Book {title: 'Emma', year: 1815, tags: ['comic'], isbn: 'a3'}),
       (:Book {title: 'Persuasion', year: 1817, isbn: 'a4',
               vector: [0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125]}),
       (press:Publisher {companyName: 'Lackington'}), (city:City {name: 'London'}),
       (mary)-[:WROTE]->(first), (mary)-[:WROTE]->(second), (jane)-[:WROTE]->(third),
       (ann)-[:REVIEWED {stars: 4}]->(first), (jane)-[:REVIEWED {stars: 2}]->(second),
       (mary)-[:ADMIRES]->(jane), (press)-[:PUBLISHED]->(first), (press)-[:BASED_IN]->(city)
"""


@pytest.fixture(scope="session")
def catalog():
    author, reader, book, publisher, city = (
        frozenset({label}) for label in ("Author", "Reader", "Book", "Publisher", "City")
    )
    author_and_reader = author | reader
    properties = {
        author: {"name": "STRING", "born": "DATE"},
        author_and_reader: {"name": "STRING", "born": "DATE"},
        reader: {"name": "STRING", "card": "STRING"},
        book: {"title": "STRING", "year": "INTEGER", "tags": "LIST<STRING>"},
        publisher: {"companyName": "STRING"},
        city: {"name": "STRING"},
    }
    triples = (
        (author, "WROTE", book),
        (author_and_reader, "WROTE", book),
        (reader, "REVIEWED", book),
        (author_and_reader, "REVIEWED", book),
        (author, "ADMIRES", author_and_reader),
        (publisher, "PUBLISHED", book),
        (publisher, "BASED_IN", city),
    )
    return Catalog(
        nodes=dict.fromkeys(properties, 1),
        node_properties={
            (label_set, *key_and_type): 1
            for label_set, keys in properties.items()
            for key_and_type in keys.items()
        },
        relationships=dict.fromkeys(triples, 1),
        relationship_properties={("REVIEWED", "stars", "INTEGER"): 2},
    )


@pytest.fixture(scope="package")
def library_server(cluster):
    with temporary_database(cluster) as url, ServerThread(url) as server:
        with server.create_driver() as driver:
            driver.execute_query("CREATE CONSTRAINT FOR (b:Book) REQUIRE b.isbn IS UNIQUE")
            driver.execute_query(CREATE_LIBRARY_GRAPH)
        yield server


@pytest.fixture
def library_session(library_server):
    """A session on the loaded graph. Tests must not modify the graph."""
    with library_server.create_driver() as driver, driver.session() as session:
        yield session


@pytest.fixture
def session(server):
    """A session on an empty graph."""
    with server.create_driver() as driver, driver.session() as session:
        yield session


@pytest.fixture(scope="session")
def split_marked_query():
    """A function that splits a query marked with «wrong¦right» into (invalid, corrected)."""
    return lambda marked_query: [
        re.sub("(?s)«(.*?)¦(.*?)»", group, marked_query) for group in (r"\1", r"\2")
    ]
