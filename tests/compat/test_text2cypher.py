"""Model-generated queries, including invalid ones."""

import pytest

from tests.support.datasets import load_movies, load_northwind, read_json_lines
from tests.support.server_pair import open_session_pair
from tests.support.unordered_comparison import list_disagreements
from tests.support.values import parametrize_cases

pytestmark = pytest.mark.compat


@parametrize_cases(
    ("database", "load"),
    {"movies": ("movies", load_movies), "northwind": ("northwind", load_northwind)},
)
def test_query_results_match_neo4j(cluster, reference, data_dir, database, load):
    questions = read_json_lines(data_dir / "text2cypher" / "questions.jsonl")
    queries = dict.fromkeys(
        question["cypher"] for question in questions if question["database"] == database
    )
    assert queries
    with open_session_pair(
        cluster, reference, lambda session: load(session, data_dir), default_access_mode="READ"
    ) as sessions:
        failures = {
            query: mismatches
            for query in queries
            if (mismatches := list_disagreements(*sessions, query))
        }
    assert failures == {}
