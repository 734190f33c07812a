"""False positives and empty results, for model-generated queries on the Movie graph."""

from collections import Counter

from neo4j.exceptions import Neo4jError

from benchmarks.agent_quality import graphs
from benchmarks.agent_quality.errors import RELATIONSHIP_CODES
from benchmarks.agent_quality.measurements import (
    Measurement,
    call_procedure,
    measure_rate,
    measure_violations,
)
from boltproxy.agent.ast_queries import find_nodes
from boltproxy.agent.edits import get_source_text
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.pattern_elements import iter_elements
from boltproxy.cypher.parser import parse_statement
from tests.support.datasets import load_movies


def _has_rows(session, query):
    """Return whether `query` has rows, or None if it fails. Its writes are rolled back."""
    try:
        with session.begin_transaction() as transaction:
            rows = list(transaction.run(query))
            transaction.rollback()
    except Neo4jError:
        return None
    return bool(rows)


def _has_match_for_flagged_hop(session, query, offset):
    """Run only the hop at `offset`, with the endpoint labels from `query`, and test for rows."""
    tree = parse_statement(query)

    def format_endpoint(node):
        occurrences = [
            occurrence
            for occurrence in find_nodes(tree, ast.NodePattern)
            if occurrence.variable == node.variable
        ]
        label_expressions = [
            occurrence.labels
            for occurrence in (occurrences if node.variable else [node])
            if occurrence.labels
        ]
        return f"(:{get_source_text(query, label_expressions[0])})" if label_expressions else "()"

    for path in find_nodes(tree, ast.PathPattern):
        elements = list(iter_elements(path))
        for left, relationship, right in zip(elements, elements[1:], elements[2:], strict=False):
            if relationship.span.start == offset:
                hop = (
                    f"-[:{get_source_text(query, relationship.types)}]-"
                    if relationship.types
                    else "--"
                )
                hop = {"->": f"{hop}>", "<-": f"<{hop}", "-": hop}[relationship.direction.value]
                return _has_rows(
                    session,
                    f"MATCH {format_endpoint(left)}{hop}{format_endpoint(right)} RETURN 1 LIMIT 1",
                )
    raise LookupError(f"No arrow at offset {offset} of {query}")


def _has_false_positive(session, query):
    return any(
        _has_match_for_flagged_hop(session, query, diagnostic["position"]["offset"])
        for diagnostic in call_procedure(session, "explain_error", query)["problems"]
        if diagnostic["code"] in RELATIONSHIP_CODES
    )


def run_measurements(session, options):
    load_movies(session, options.data)
    _, questions = graphs.read_text2cypher(options.data)
    queries = dict.fromkeys(row["cypher"] for row in questions if row["database"] == "movies")
    outcomes = {query: _has_rows(session, query) for query in queries}

    yield measure_violations(
        "queries with rows: false direction warnings",
        (_has_false_positive(session, query) for query, has_rows in outcomes.items() if has_rows),
    )
    diagnoses = [
        call_procedure(session, "diagnose_empty", query)
        for query, has_rows in outcomes.items()
        if has_rows is False
    ]
    cause_texts = (diagnosis["cause"] and diagnosis["cause"]["text"] for diagnosis in diagnoses)
    yield measure_rate("empty results: failing clause or predicate identified", cause_texts, 0.95)
    fixes = [diagnosis["fixed_query"] for diagnosis in diagnoses]
    yield measure_rate("empty results: with a fixed_query", fixes)
    yield measure_violations(
        "fixed queries that return no rows",
        (not _has_rows(session, query) for query in fixes if query),
    )
    causes = Counter(diagnosis["cause"]["code"] for diagnosis in diagnoses if diagnosis["cause"])
    for code, count in causes.most_common():
        fixed_count = sum(
            diagnosis["cause"]["code"] == code
            for diagnosis in diagnoses
            if diagnosis["fixed_query"]
        )
        yield Measurement(f"cause {code}", f"{count} ({fixed_count} fixed)")
