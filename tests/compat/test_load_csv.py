"""Verify the expected records of the LOAD CSV test files against Neo4j."""

import pytest

from tests.executor.csv_files import CSV_CASES, assert_csv_records
from tests.support.values import parametrize_cases

pytestmark = pytest.mark.compat


@parametrize_cases(("headers", "content", "expected"), CSV_CASES)
def test_neo4j_reads_expected_records(reference, tmp_path, headers, content, expected):
    path = tmp_path / "table.csv"
    path.write_bytes(content)
    with reference.create_driver() as driver, driver.session() as session:
        assert_csv_records(session, path.as_uri(), headers, expected)
