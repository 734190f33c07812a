"""The comparison tolerates what a query leaves unspecified, and nothing else."""

import pytest

from tests.support.unordered_comparison import list_disagreements
from tests.support.values import parametrize_cases

ROWS = "UNWIND $rows AS r WITH r[0] AS k, r[1] AS v"
REFERENCE_ROWS = [[1, "a"], [1, "b"], [2, "c"]]
SWAPPED = [[1, "b"], [1, "a"], [2, "c"]]
CHANGED = [[1, "x"], [1, "b"], [2, "c"]]
RANKED = [[1, "b"], [0, "c"], [1, "a"]]


class FixedRowsSession:
    """A session that passes `rows` as a parameter to every query, in place of a graph."""

    def __init__(self, session, rows):
        self.run = lambda query, _: session.run(query, rows=rows)


@parametrize_cases(
    ("tail", "actual_rows", "should_agree"),
    {
        "no-order": ("RETURN v", SWAPPED, True),
        "another-value": ("RETURN v", CHANGED, False),
        "another-type": ("RETURN k", [[1.0, "a"], *REFERENCE_ROWS[1:]], False),
        "ties": ("RETURN v ORDER BY k", SWAPPED, True),
        "wrong-order": ("RETURN v ORDER BY k", RANKED, False),
        "wrong-inherited-order": ("ORDER BY k RETURN v", RANKED, False),
        "cut-among-ties": ("RETURN v ORDER BY k SKIP 1 LIMIT 1", SWAPPED, True),
        "cut-elsewhere": ("RETURN v ORDER BY k LIMIT 1", RANKED, False),
        "cut-with-no-order": ("RETURN v LIMIT 1", RANKED, True),
        "cut-of-other-rows": ("RETURN v LIMIT 1", CHANGED, False),
        "row-twice": ("RETURN v LIMIT 2", [REFERENCE_ROWS[0]] * 3, False),
        "earlier-cut": ("WITH k, v ORDER BY k LIMIT 1 RETURN toUpper(v)", SWAPPED, True),
        "wrong-earlier-cut": ("WITH k, v ORDER BY k LIMIT 1 RETURN toUpper(v)", CHANGED, False),
        "collected": ("RETURN collect(v)", RANKED, True),
        "collected-in-order": ("ORDER BY k RETURN collect(v)", RANKED, False),
        "first-collected": ("RETURN collect(v)[0]", SWAPPED, True),
        "literal-list": ("RETURN [k, 3 - k] ORDER BY v LIMIT 1", [[2, "a"]], False),
        "last-bit-of-a-sum": ("RETURN sum(k * 1.0)", [[4.000000000000001, ""]], True),
        "other-sum": ("RETURN sum(k * 1.0)", [[4.000001, ""]], False),
        "last-bit-elsewhere": ("RETURN max(k * 1.0)", [[2.0000000000000004, ""]], False),
    },
)
def test_tolerates_only_unspecified_differences(session, tail, actual_rows, should_agree):
    mismatches = list_disagreements(
        FixedRowsSession(session, actual_rows),
        FixedRowsSession(session, REFERENCE_ROWS),
        f"{ROWS} {tail}",
    )
    assert (not mismatches) == should_agree, mismatches


@pytest.fixture(scope="module")
def session(shared_server):
    with shared_server.create_driver() as driver, driver.session() as session:
        yield session
