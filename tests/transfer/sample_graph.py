"""A sample graph of edge cases that a copy could lose, and a runner for `boltproxy copy`."""

from click.testing import CliRunner

from boltproxy import cli
from tests.support.bolt import BoltClient

SPECIAL_CHARACTER_NAME = "a `name` \\u0060 with 'quotes', $x and 😀"
SCHEMA_STATEMENTS = [
    "CREATE CONSTRAINT key FOR (n:Item) REQUIRE n.key IS UNIQUE",
    "CREATE CONSTRAINT `odd ``name` FOR ()-[r:NEXT]-() REQUIRE (r.a, r.`b b`) IS UNIQUE",
    "CREATE INDEX FOR (n:Item) ON (n.a, n.b)",
    r"CREATE INDEX `back\u005Cu0041` FOR (n:`slash\`) ON (n.`\u005Cu0060`)",
    "CREATE TEXT INDEX text FOR ()-[r:NEXT]-() ON (r.note)",
    "CREATE POINT INDEX place FOR (n:Item) ON (n.place)",
    "CREATE FULLTEXT INDEX words FOR (n:Item|Other) ON EACH [n.a, n.b] "
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'english'}}",
    "CREATE VECTOR INDEX near FOR (n:Item) ON n.embedding OPTIONS {indexConfig: "
    "{`vector.dimensions`: 70, `vector.similarity_function`: 'euclidean'}}",
]
_EDGE_CASE_VALUES = """{
    integers: [-9223372036854775808, 9223372036854775807], one: 1.0, zero: -0.0, nan: 0.0 / 0,
    infinite: [1.0 / 0, -1.0 / 0], empty: [], yes: true, text: $text, bytes: $bytes,
    embedding: [x IN range(1, 70) | 1.0 / x], ancient: date('-999999999-01-01'),
    far: localdatetime('+12345-01-01T00:00:00.000000001'), local: localtime('23:59:59.999999999'),
    odd_offset: time({hour: 12, timezone: '+01:02:03'}),
    twice: [datetime('2020-10-25T02:30+02:00[Europe/Paris]'),
    datetime('2020-10-25T02:30+01:00[Europe/Paris]'), datetime('1850-01-01T00:00[Europe/Paris]')],
    span: duration('P1M-2DT-0.000000003S'), place: point({longitude: 1, latitude: 2, height: 3})
}"""


def load_sample_graph(server):
    with BoltClient(server.uri).log_in(server.auth) as client:
        for statement in SCHEMA_STATEMENTS:
            client.run(statement)
        client.run(
            f"WITH {_EDGE_CASE_VALUES} AS values CREATE (a:Item:Other:$($name) {{key: 0}}), (b), "
            "(a)-[r:$($name)]->(b), (a)-[:LOOP]->(a), (b)-[:TWIN]->(a), (b)-[:TWIN]->(a) "
            "SET a += values, r = values, b[$name] = 1",
            {"name": SPECIAL_CHARACTER_NAME, "text": "nul \0 and é", "bytes": b"\x00\xff"},
        )
        client.run("UNWIND range(1, 30) AS key CREATE (:Item {key: key})")
        client.run("MATCH (n:Item) WHERE n.key % 7 = 1 DELETE n")  # leaves gaps in the ids
        client.run("MATCH (a:Item), (b:Item {key: a.key + 1}) CREATE (a)-[:NEXT {a: a.key}]->(b)")


def dump_database(server):
    """Return the Bolt-level contents of `server`, independent of ids and row order."""

    def normalize(item):
        if isinstance(item, dict):
            return sorted((key, normalize(value)) for key, value in item.items())
        return repr(item)

    queries = [
        "MATCH (a) UNWIND labels(a) AS label RETURN a.key, label",
        "MATCH (a) OPTIONAL MATCH (a)-[r]->(b) "
        "RETURN properties(a), type(r), properties(r), properties(b)",
        "SHOW INDEXES YIELD type, name, createStatement WHERE type <> 'LOOKUP'",
        "SHOW CONSTRAINTS YIELD createStatement",
    ]
    with BoltClient(server.uri).log_in(server.auth) as client:
        return [
            sorted(repr(list(map(normalize, row))) for row in client.run(query))
            for query in queries
        ]


def run_copy(source, target, *options):
    endpoint_options = [
        (f"--{side}", server.uri, f"--{side}-auth", "/".join(server.auth))
        for side, server in (("from", source), ("to", target))
    ]
    return CliRunner().invoke(
        cli.main, ["copy", *endpoint_options[0], *endpoint_options[1], *options]
    )
