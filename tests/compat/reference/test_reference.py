import neo4j
import pytest

pytestmark = pytest.mark.compat


def test_reference_is_neo4j_5_26_community(reference):
    with reference.create_driver() as driver:
        (kernel,) = driver.execute_query("CALL dbms.components()").records
    assert (kernel["versions"], kernel["edition"]) == (["5.26.30"], "community")


def test_reference_rejects_wrong_password(reference):
    with reference.create_driver() as driver, pytest.raises(neo4j.exceptions.AuthError):
        driver.execute_query("RETURN 1", auth_=("neo4j", "not the password"))
