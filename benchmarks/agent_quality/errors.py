"""The detection, repair and false rejection rates of `og.explain_error`."""

import csv
import json
import re

from neo4j.exceptions import ClientError

from benchmarks.agent_quality import graphs
from benchmarks.agent_quality.measurements import call_procedure, measure_rate, measure_violations
from tests.support.datasets import clear_graph, create_nodes
from tests.support.reference import ReferenceServer

RELATIONSHIP_CODES = {"WRONG_DIRECTION", "WRONG_ENDPOINT"}


def collect_codes(payload):
    return {diagnostic["code"] for diagnostic in payload["problems"]}


def is_rejected(payload):
    return any(diagnostic["severity"] == "error" for diagnostic in payload["problems"])


def run_direction_cases(session, data_directory):
    """Yield (statement, whether the fixed query is as expected) for each direction case."""
    with (data_directory / "direction" / "examples.csv").open(encoding="utf-8", newline="") as file:
        cases = list(csv.DictReader(file))
    for schema in dict.fromkeys(case["schema"] for case in cases):
        clear_graph(session)
        triples = re.findall(r"\((\w+), *(\w+), *(\w+)\)", schema)
        for label in {label for source, _, target in triples for label in (source, target)}:
            create_nodes(session, label, [{}])
        for triple in triples:
            graphs.create_relationship(session, *triple)
        for case in (case for case in cases if case["schema"] == schema):
            payload = call_procedure(session, "explain_error", case["statement"])
            default_query = "" if collect_codes(payload) & RELATIONSHIP_CODES else case["statement"]
            yield (
                case["statement"],
                (payload["fixed_query"] or default_query) == case["correct_query"],
            )


def load_neo4j_rejections(queries, cache_path):
    """Return the `queries` that Neo4j fails to plan. Its results are cached in `cache_path`."""
    if not cache_path.exists():
        with (
            ReferenceServer() as neo4j,
            neo4j.create_driver() as driver,
            driver.session() as session,
        ):
            lines = [
                json.dumps({"query": query, "code": _fetch_error_code(session, query)})
                for query in queries
            ]
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_text("\n".join(lines), encoding="utf-8")
    records = map(json.loads, cache_path.read_text(encoding="utf-8").splitlines())
    return {record["query"] for record in records if record["code"]}


def _fetch_error_code(session, query):
    try:
        session.run(f"EXPLAIN {query}").consume()
    except ClientError as error:
        return error.code
    return None


def run_measurements(session, options):
    outcomes = run_direction_cases(session, options.data)
    yield measure_rate("direction cases correct", (is_correct for _, is_correct in outcomes), 1)

    schemas, questions = graphs.read_text2cypher(options.data)
    rejected_queries = load_neo4j_rejections({row["cypher"] for row in questions}, options.verdicts)
    explanations = []
    for database, schema in schemas.items():
        clear_graph(session)
        graphs.load_schema(session, schema)
        rows = {row["cypher"]: row for row in questions if row["database"] == database}
        explanations += (
            (row, call_procedure(session, "explain_error", query)) for query, row in rows.items()
        )

    rejected = [payload for row, payload in explanations if row["cypher"] in rejected_queries]
    accepted = [payload for row, payload in explanations if row["cypher"] not in rejected_queries]
    yield measure_rate("queries that Neo4j rejects: detected", map(is_rejected, rejected), 0.95)
    detected = filter(is_rejected, rejected)
    yield measure_rate(
        "detected queries: with a fixed_query",
        (payload["fixed_query"] for payload in detected),
        0.8,
    )
    yield measure_violations("queries that Neo4j accepts: rejected", map(is_rejected, accepted))
    yield measure_rate(
        "queries with rows in the published data set: with a warning",
        (not payload["ok"] for row, payload in explanations if row.get("returns_results")),
    )
    for code in sorted({code for payload in accepted for code in collect_codes(payload)}):
        fixes = (payload["fixed_query"] for payload in accepted if payload["code"] == code)
        yield measure_rate(f"accepted, first problem {code}: fixed", fixes)
