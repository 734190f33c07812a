"""One large query for each feature that the main benchmark's workloads do not cover.

They run in this order on one graph of `$size` people, so a write must not change what later
features read, and deletions come last. Results are small aggregates, to exclude driver time.
"""

import subprocess
from collections.abc import Callable
from typing import NamedTuple

from tests.support.process import COMMAND


class Feature(NamedTuple):
    name: str
    action: str | Callable  # a query, or a function of the server, a session and the parameters
    setup: tuple[str, ...] = ()  # untimed
    boltproxy_only: bool = False  # not in Neo4j Community


GRAPH_STATEMENTS = (
    "CREATE CONSTRAINT FOR (p:Person) REQUIRE p.id IS UNIQUE",
    """UNWIND range(0, $size - 1) AS i CALL (i) {
        CREATE (:Person {
            id: i, code: i * 7919 % $size, name: 'person ' + i * 7919 % $size, age: i % 80,
            town: 'town ' + i % 100, tags: ['a' + i % 7, 'b' + i % 11],
            born: date('1950-01-01') + duration({days: i % 20000}),
            home: point({x: i % 250, y: i / 250})
        })
    } IN TRANSACTIONS OF 10000 ROWS""",
    """UNWIND range(0, 4 * $size - 1) AS i CALL (i) {
        MATCH (a:Person {id: i / 4}), (b:Person {id: (i * i % 1000003 * 31 + i) % $size})
        CREATE (a)-[:KNOWS {id: i, weight: i % 10}]->(b)
    } IN TRANSACTIONS OF 10000 ROWS""",
)

_MATCH_ALL = "MATCH (p:Person)"
_MATCH_TENTH = "MATCH (p:Person) WHERE p.id % 10 = 0"
_UNWIND_ALL = "UNWIND range(0, $size - 1) AS i"
_UNWIND_TENTH = "UNWIND range(0, $size - 1, 10) AS i"
_UNWIND_HUNDREDTH = "UNWIND range(0, $size - 1, 100) AS i"
_LOAD_CSV = "LOAD CSV WITH HEADERS FROM $csv AS row"


def _make_index_action(command):
    def build(server, session, parameters):
        session.run(command).consume()
        session.run("CALL db.awaitIndexes()").consume()

    return build


def _make_transaction_action(query):
    def run(server, session, parameters):
        with session.begin_transaction(timeout=server.timeout) as transaction:
            return [transaction.run(query, i=i).values() for i in range(parameters["size"] // 100)]

    return run


def _pull_in_batches(server, session, parameters):
    """Read all rows through the driver, which pulls 1,000 rows at a time."""
    return sum(age for _, age in session.run(f"{_MATCH_ALL} RETURN p.name, p.age"))


def _run_command(server, *arguments):
    command = [*COMMAND, *arguments]
    subprocess.run(command, check=True, capture_output=True, timeout=server.timeout * 10)


def _run_check(server, session, parameters):
    _run_command(server, "check", "--data", server.data_directory, "--database", "neo4j")


def _run_copy(server, session, parameters):
    credentials = "/".join(server.auth)
    endpoint_options = (
        "--from",
        server.uri,
        "--from-auth",
        credentials,
        "--to",
        server.uri,
        "--to-auth",
        credentials,
    )
    _run_command(server, "copy", *endpoint_options, "--to-database", "duplicate")


_READ_FEATURES = {
    "OPTIONAL MATCH": (
        f"{_MATCH_ALL} OPTIONAL MATCH (p)-[:KNOWS {{weight: 1}}]->(f) RETURN sum(f.age)"
    ),
    "UNION": f"""CALL () {{ {_MATCH_ALL} RETURN p.name AS x UNION {_MATCH_ALL} RETURN p.town AS x }}
        RETURN count(*)""",
    "DISTINCT": f"{_MATCH_ALL}-[:KNOWS]->(f) WITH DISTINCT p.town AS t, f.age AS a RETURN count(*)",
    "collect and UNWIND": f"""{_MATCH_ALL} WITH p.town AS town, collect(p) AS people
        UNWIND people AS p RETURN sum(p.age)""",
    "percentiles": f"{_MATCH_ALL} RETURN percentileDisc(p.code, 0.9), round(stDev(p.age), 3)",
    "pattern comprehension": f"{_MATCH_ALL} RETURN sum(size([(p)-[:KNOWS]->(f) | f.name]))",
    "list comprehension and reduce": f"""{_MATCH_ALL}
        RETURN sum(reduce(n = 0, s IN [t IN p.tags WHERE t <> 'a1' | size(t)] | n + s))""",
    "map projection": f"{_MATCH_ALL} WITH p {{.name, .age}} AS m RETURN sum(size(keys(m)))",
    "regular expression": f"{_MATCH_ALL} WHERE p.name =~ '.*1[0-4]+' RETURN count(*)",
    "EXISTS": f"{_MATCH_ALL} WHERE NOT EXISTS {{ (p)-[:KNOWS]->({{age: 7}}) }} RETURN count(*)",
    "COUNT": f"{_MATCH_ALL} RETURN sum(COUNT {{ (p)-[:KNOWS]->(f) WHERE f.age > p.age }})",
    "COLLECT": f"""{_MATCH_ALL}
        RETURN sum(COLLECT {{ MATCH (p)-[:KNOWS]->(f) RETURN f.age ORDER BY f.age }}[0])""",
    "CALL that aggregates": f"""{_MATCH_ALL}
        CALL (p) {{ MATCH (p)-[:KNOWS]->(f) RETURN max(f.age) AS a }}
        RETURN sum(a)""",
    "CALL with a LIMIT": f"""{_MATCH_ALL}
        CALL (p) {{ MATCH (p)-[:KNOWS]->(f) RETURN f.age AS a ORDER BY a LIMIT 2 }}
        RETURN sum(a)""",
    "CALL with a UNION": f"""{_MATCH_TENTH} CALL (p) {{
        MATCH (p)-[:KNOWS]->(f) RETURN f UNION MATCH (p)<-[:KNOWS]-(f) RETURN f }}
        RETURN sum(f.age)""",
    "quantified path": f"""{_MATCH_TENTH}
        MATCH (p) ((a)-[r:KNOWS]->(b) WHERE r.weight < 5 AND a.age <> b.age){{1,3}} (f)
        RETURN count(*), sum(size(r))""",
    "nodes of a path": f"""{_MATCH_TENTH} MATCH path = (p)-[:KNOWS*2]->()
        RETURN sum(reduce(total = 0, n IN nodes(path) | total + n.age))""",
    "SHORTEST": f"""{_UNWIND_HUNDREDTH} MATCH (a:Person {{id: i}}), (b:Person {{id: i + 1}})
        MATCH path = ANY SHORTEST (a)-[:KNOWS]-+(b) RETURN sum(length(path))""",
    "SHORTEST 3": """MATCH path = SHORTEST 3 (:Person {id: 1})-[:KNOWS]-+(:Person {id: 99})
        RETURN sum(length(path))""",
    "join on a property": "MATCH (a:Person), (b:Person) WHERE a.age = b.code RETURN sum(b.id)",
    "join on an expression": """MATCH (a:Person), (b:Person)
        WHERE toUpper(a.name) = toUpper(b.name) RETURN count(*)""",
    "join on an expression with no SQL": """MATCH (a:Person), (b:Person)
        WHERE reverse(a.name) = reverse(b.name) RETURN count(*)""",
    "OPTIONAL MATCH with no index": f"""{_UNWIND_HUNDREDTH} OPTIONAL MATCH (p:Person {{code: i}})
        RETURN sum(p.age)""",
    "lookups with no index": f"{_UNWIND_HUNDREDTH} MATCH (p:Person {{code: i}}) RETURN sum(p.age)",
    "IN a long list, indexed": f"{_MATCH_ALL} WHERE p.id IN $ids RETURN sum(p.age)",
    "IN a long list": f"{_MATCH_ALL} WHERE p.code IN $ids RETURN sum(p.age)",
    "IN a collected list": f"""{_MATCH_TENTH} WITH collect(p) AS chosen
        MATCH (q:Person) WHERE NOT q IN chosen RETURN count(*)""",
    "by element id": f"""{_MATCH_TENTH} WITH collect(elementId(p)) AS ids
        UNWIND ids AS id MATCH (n) WHERE elementId(n) = id RETURN sum(n.age)""",
    "temporal components": f"{_MATCH_ALL} RETURN p.born.year AS year, count(*)",
    "temporal arithmetic": f"""{_MATCH_ALL} WHERE p.born + duration('P18Y') < date('2000-01-01')
        RETURN sum(duration.between(p.born, date('2020-01-01')).years)""",
    "temporal parsing": f"""{_UNWIND_ALL}
        RETURN max(datetime('2020-01-01T10:00:00.' + i + '+01:00')).nanosecond""",
    "PULL 1,000 at a time": _pull_in_batches,
    "small reads in one transaction": _make_transaction_action(
        "MATCH (p:Person {id: $i}) RETURN p.age"
    ),
    "apoc.coll": f"""{_MATCH_ALL} WITH collect(p.code) AS codes, collect(p.age) AS ages
        RETURN size(apoc.coll.toSet(codes)), size(apoc.coll.subtract(codes, ages)),
            size(apoc.coll.intersection(codes, codes)), size(apoc.coll.frequencies(codes)),
            apoc.coll.sort(codes)[9]""",
    "apoc.text and apoc.map": f"""{_MATCH_ALL} RETURN sum(apoc.text.distance(p.name, p.town)),
        sum(size(keys(apoc.map.removeKey(properties(p), 'age'))))""",
    "apoc.path.subgraphNodes": """MATCH (p:Person {id: 1})
        CALL apoc.path.subgraphNodes(p, {relationshipFilter: 'KNOWS>'}) YIELD node
        RETURN count(*)""",
    "apoc.path.expand": f"""{_UNWIND_HUNDREDTH} MATCH (p:Person {{id: i}})
        CALL apoc.path.expand(p, 'KNOWS>', null, 1, 2) YIELD path RETURN count(*)""",
    "apoc.cypher.run": f"""{_UNWIND_HUNDREDTH}
        CALL apoc.cypher.run('MATCH (p:Person {{id: $i}}) RETURN p.age AS age', {{i: i}})
        YIELD value RETURN sum(value.age)""",
}

_INDEX_FEATURES = {
    "create a range index": _make_index_action("CREATE INDEX FOR (p:Person) ON (p.code)"),
    "create an index of dates": _make_index_action("CREATE INDEX FOR (p:Person) ON (p.born)"),
    "create a composite index": _make_index_action(
        "CREATE INDEX FOR (p:Person) ON (p.town, p.age)"
    ),
    "create a text index": _make_index_action("CREATE TEXT INDEX FOR (p:Person) ON (p.name)"),
    "create a point index": _make_index_action("CREATE POINT INDEX FOR (p:Person) ON (p.home)"),
    "create a relationship index": _make_index_action("CREATE INDEX FOR ()-[r:KNOWS]-() ON (r.id)"),
    "create a uniqueness constraint": _make_index_action(
        "CREATE CONSTRAINT FOR (p:Person) REQUIRE (p.id, p.code) IS UNIQUE"
    ),
    "range lookups": (
        f"{_UNWIND_HUNDREDTH} {_MATCH_ALL} WHERE i <= p.code < i + 10 RETURN sum(p.age)"
    ),
    "a range of dates": f"""{_MATCH_ALL} WHERE date('1960-01-01') <= p.born < date('1960-02-01')
        RETURN count(*)""",
    "composite lookups": (
        f"{_UNWIND_HUNDREDTH} MATCH (p:Person {{town: 'town 3', age: i}}) RETURN count(*)"
    ),
    "relationship lookups": (
        f"{_UNWIND_TENTH} MATCH ()-[r:KNOWS {{id: i}}]->() RETURN sum(r.weight)"
    ),
    "STARTS WITH": (
        f"{_UNWIND_HUNDREDTH} {_MATCH_ALL} WHERE p.name STARTS WITH 'person 1' + i RETURN count(*)"
    ),
    "CONTAINS": f"{_MATCH_ALL} WHERE p.name CONTAINS '1234' RETURN count(*)",
    "within a distance": f"""{_MATCH_ALL} WHERE point.distance(p.home, point({{x: 9, y: 9}})) < 5
        RETURN count(*)""",
    "within a bounding box": f"""{_MATCH_ALL}
        WHERE point.withinBBox(p.home, point({{x: 1, y: 1}}), point({{x: 9, y: 9}}))
        RETURN count(*)""",
    "ORDER BY an index": (
        f"{_MATCH_ALL} WHERE p.code > 9 RETURN p.code ORDER BY p.code DESC LIMIT 10"
    ),
}

_WRITE_FEATURES = {
    "LOAD CSV": f"{_LOAD_CSV} RETURN sum(toInteger(row.id))",
    "LOAD CSV and CREATE": f"""{_LOAD_CSV}
        CALL (row) {{ CREATE (:Row {{id: toInteger(row.id), name: row.name}}) }} IN TRANSACTIONS""",
    "LOAD CSV and MERGE": f"""{_LOAD_CSV} MATCH (p:Person {{id: toInteger(row.id)}})
        MERGE (t:Town {{name: row.town}}) MERGE (p)-[:LIVES_IN]->(t)""",
    "SET a property": "MATCH (r:Row) SET r.rank = r.id % 7",
    "SET from a map": "MATCH (r:Row) SET r += {a: 1, b: r.name}",
    "REMOVE a property": "MATCH (r:Row) REMOVE r.a",
    "SET on relationships": f"{_MATCH_TENTH} MATCH (p)-[r:KNOWS]->() SET r.seen = true",
    "SET a label": f"{_MATCH_TENTH} SET p:Chosen",
    "REMOVE a label": "MATCH (p:Chosen) REMOVE p:Chosen",
    "FOREACH": f"{_MATCH_TENTH} FOREACH (tag IN p.tags | CREATE (p)-[:HAS]->(:Note {{tag: tag}}))",
    "FOREACH with MERGE": f"""{_MATCH_TENTH}
        FOREACH (tag IN p.tags | MERGE (t:Tag {{name: tag}}) MERGE (p)-[:TAGGED]->(t))""",
    "CALL that writes": f"""{_MATCH_TENTH}
        CALL (p) {{ MATCH (p)-[:KNOWS]->(f) WITH p, max(f.age) AS a SET p.eldest = a }}""",
    "CALL that updates a counter": f"""{_MATCH_TENTH}
        CALL (p) {{ MATCH (p)-[:LIVES_IN]->(t) SET t.tally = coalesce(t.tally, 0) + 1 }}""",
    "CALL that moves relationships": f"""{_UNWIND_HUNDREDTH} MATCH (p:Person {{id: i}})
        CALL (p) {{ MATCH (p)-[r:HAS]->(n) CREATE (p)-[:KEEPS]->(n) DELETE r }}""",
    "MERGE of a long pattern": f"{_MATCH_TENTH} MERGE (p)-[:OWNS]->(:Car)-[:MADE_BY]->(:Maker)",
    "small writes in one transaction": _make_transaction_action(
        "MATCH (p:Person {id: $i}) CREATE (p)-[:HAS]->(:Note)"
    ),
    "apoc.periodic.iterate": """CALL apoc.periodic.iterate(
        'MATCH (r:Row) RETURN r', 'SET r.done = true', {batchSize: 1000}) YIELD total, batches
        RETURN total, batches""",
    "apoc.create": f"""{_MATCH_TENTH} CALL apoc.create.node(['Made'], {{id: p.id}}) YIELD node
        CALL apoc.create.relationship(p, 'MADE', {{}}, node) YIELD rel RETURN count(*)""",
    "apoc.merge": f"""{_MATCH_TENTH} CALL apoc.merge.node(['Town'], {{name: p.town}}) YIELD node
        CALL apoc.merge.relationship(p, 'VISITED', {{}}, {{}}, node) YIELD rel RETURN count(*)""",
    "apoc.do.when": f"""{_UNWIND_HUNDREDTH} MATCH (p:Person {{id: i}})
        CALL apoc.do.when(p.age > 9, 'SET p.adult = true RETURN 1 AS n', 'RETURN 0 AS n', {{p: p}})
        YIELD value RETURN sum(value.n)""",
    "apoc.refactor.mergeNodes": """MATCH (m:Made) WHERE m.id % 100 < 20
        WITH m.id / 100 AS key, collect(m) AS twins
        CALL apoc.refactor.mergeNodes(twins) YIELD node RETURN count(*)""",
}

_EMPTY_RESULT_QUERY = "MATCH (p:Person)-[:KNOWS]->(f) WHERE f.town = 'Town 7' RETURN p"
_BOLTPROXY_FEATURES = {
    "create an existence constraint": "CREATE CONSTRAINT FOR (p:Person) REQUIRE p.age IS NOT NULL",
    "create a type constraint": "CREATE CONSTRAINT FOR (p:Person) REQUIRE p.name IS :: STRING",
    "og.diagnose_empty": f'CALL og.diagnose_empty("{_EMPTY_RESULT_QUERY}")',
    "og.estimate": f'CALL og.estimate("{_EMPTY_RESULT_QUERY}")',
    "declare a type": "CALL og.create_type('Record', 'entity')",
    "declare a parent": "CALL og.create_type('Row', 'entity', ['Record'])",
    "declare a key": "CALL og.add_property('Record', 'id', 'INTEGER', true, true)",
    "declare a role": "CALL og.add_role('LIVES_IN', 'resident', 'Person', 0, 0, 1)",
    "og.enable_history": "CALL og.enable_history('Row')",
    "SET with history": "MATCH (r:Row) SET r.rank = -1",
    "og.history": "MATCH (r:Row) CALL og.history(r) YIELD op RETURN count(*)",
    "og.as_of": "MATCH (r:Row) CALL og.as_of(r, datetime()) YIELD payload RETURN count(*)",
    "og.set_source": "MATCH (r:Row) CALL og.set_source(r, 'a file') RETURN count(*)",
    "og.source": "MATCH (r:Row) CALL og.source(r) YIELD source RETURN count(source)",
    "boltproxy check": _run_check,
}

_DELETE_FEATURES = {
    "DELETE relationships": "MATCH ()-[r:KNOWS {weight: 1}]->() DELETE r",
    "DETACH DELETE": f"{_MATCH_TENTH} DETACH DELETE p",
    "DETACH DELETE in transactions": f"{_MATCH_ALL} CALL (p) {{ DETACH DELETE p }} IN TRANSACTIONS",
}

FEATURES = [
    *(Feature(*entry) for entry in (_READ_FEATURES | _INDEX_FEATURES | _WRITE_FEATURES).items()),
    *(Feature(*entry, boltproxy_only=True) for entry in _BOLTPROXY_FEATURES.items()),
    Feature(
        "boltproxy copy", _run_copy, ("CREATE OR REPLACE DATABASE duplicate",), boltproxy_only=True
    ),
    *(Feature(*entry) for entry in _DELETE_FEATURES.items()),
]
