"""Print the fraction of valid text2cypher reads that execute as one SQL statement.

    python -m benchmarks.pushdown_rate DATA

A query counts if it sent at most one statement and its profile has at most one PostgreSQL operator.
It is valid if it runs without an error.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
import neo4j

from benchmarks.agent_quality.graphs import load_schema, read_text2cypher
from boltproxy.cli.serve import RECURSION_LIMIT
from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from boltproxy.values.formatting import quote_name
from tests.support.cluster import NON_DURABLE_SETTINGS, temporary_database
from tests.support.datasets import clear_graph, load_movies, load_northwind
from tests.support.server import ServerThread

_LOADERS = {"movies": load_movies, "northwind": load_northwind}
_GRAPH_READ_PATTERN = re.compile(r"(SELECT|WITH) .*\.(node|relationship)\b", re.DOTALL)
_TIMEOUT_SECONDS = 2


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--verbose", is_flag=True, help="Also print each query that needs several statements."
)
def main(data, verbose):
    sys.setrecursionlimit(RECURSION_LIMIT)
    schemas, questions = read_text2cypher(data)
    totals = Counter()
    with (
        tempfile.TemporaryDirectory(prefix="boltproxy-bench-") as data_directory,
        EmbeddedCluster.run(Path(data_directory), settings=NON_DURABLE_SETTINGS) as cluster,
        temporary_database(cluster) as url,
        ServerThread(url) as server,
        server.create_driver(notifications_min_severity="OFF") as driver,
        driver.session() as write_session,
        driver.session(default_access_mode="READ") as read_session,
    ):
        for name, schema in schemas.items():
            clear_graph(write_session)
            _LOADERS[name](write_session, data) if name in _LOADERS else _generate_graph(
                write_session, schema
            )
            counts = Counter()
            for query in dict.fromkeys(
                question["cypher"] for question in questions if question["database"] == name
            ):
                category = _classify_query(server, read_session, query)
                counts[category] += 1
                if verbose and category not in ("one", "invalid"):
                    print(f"  {category}: {' '.join(query.split())}")
            _print_report(name, counts)
            totals += counts
    _print_report("all", totals)


def _generate_graph(session, schema):
    """Load `schema` and connect a third of the node pairs per type, so that most patterns match."""
    load_schema(session, schema)
    for relationship in schema["relationships"]:
        start, type_, end = (quote_name(relationship[key]) for key in ("start", "type", "end"))
        session.run(
            f"MATCH (:{start})-[model:{type_}]->(:{end}), (a:{start}), (b:{end}) "
            f"WHERE (id(a) + id(b)) % 3 = 0 CREATE (a)-[r:{type_}]->(b) SET r = properties(model)"
        ).consume()


def _classify_query(server, session, query):
    server.statements.clear()
    try:
        profile = (
            session.run(neo4j.Query(f"PROFILE {query}", timeout=_TIMEOUT_SECONDS)).consume().profile
        )
    except neo4j.exceptions.Neo4jError as error:
        if "TimedOut" in error.code:
            return "timed out"
        return "crashed" if error.code.endswith("UnknownError") else "invalid"
    statement_count = sum(bool(_GRAPH_READ_PATTERN.match(sql)) for sql in server.statements)
    return "one" if max(statement_count, _count_sql_operators(profile)) <= 1 else "several"


def _count_sql_operators(operator):
    child_count = sum(map(_count_sql_operators, operator["children"]))
    return child_count + (operator["operatorType"] == "PostgreSQL")


def _print_report(name, counts):
    valid_count = counts.total() - counts["invalid"]
    other_counts = ", ".join(
        f"{count} {category}" for category, count in sorted(counts.items()) if category != "one"
    )
    print(
        f"{name:16}{counts['one'] / valid_count:7.1%} of {valid_count:5,} ({other_counts})",
        flush=True,
    )


if __name__ == "__main__":
    main()
