import neo4j
import pytest
from psycopg.conninfo import conninfo_to_dict

from boltproxy.errors import unwrap_exception_group
from tests.support.cluster import run_as_superuser
from tests.support.driver_helpers import assert_raises_status, fetch_rows
from tests.support.server import ServerThread


def run_and_get_bookmark(driver, query):
    with driver.session() as session:
        session.run(query).consume()
        (bookmark,) = session.last_bookmarks().raw_values
    return bookmark


def count_nodes_after(driver, *bookmarks):
    driver_bookmarks = neo4j.Bookmarks.from_raw_values(bookmarks)
    return fetch_rows(driver, "MATCH (n) RETURN count(n)", bookmarks=driver_bookmarks)


def test_each_write_advances_bookmark_and_any_proxy_accepts_it(server):
    with (
        ServerThread(server.postgres_url) as other,
        server.create_driver() as driver,
        other.create_driver() as other_driver,
    ):
        bookmarks = [run_and_get_bookmark(driver, "CREATE ()") for _ in range(3)]
        offsets = [int(bookmark.rpartition(":")[2], 16) for bookmark in bookmarks]
        assert offsets == sorted(set(offsets))
        assert count_nodes_after(other_driver, *bookmarks) == [[3]]


@pytest.mark.parametrize("mode", [neo4j.READ_ACCESS, neo4j.WRITE_ACCESS])
def test_proxy_accepts_own_bookmarks_without_querying_postgres(server, mode):
    with server.create_driver() as driver, driver.session(default_access_mode=mode) as session:
        session.run("RETURN 1").consume()
        server.statements.clear()
        session.run("RETURN 1").consume()
    assert server.statements == []


@pytest.mark.parametrize(
    ("template", "code", "reason"),
    [
        pytest.param("FB:kcwQ", "InvalidBookmark", "not issued by boltproxy", id="neo4j"),
        pytest.param("boltproxy:{}:{}:{}\n", "InvalidBookmark", "not issued by", id="trailing"),
        pytest.param("boltproxy:7:{1}:{2}", "InvalidBookmark", "another Postgre", id="cluster"),
        pytest.param("boltproxy:{}:{}:{}0000", "InvalidBookmark", "were lost", id="future"),
        pytest.param(
            "boltproxy:{0}:9:1", "DatabaseUnavailable", "previous primary", id="later-timeline"
        ),
    ],
)
def test_unreachable_bookmark_fails_immediately(server, template, code, reason):
    with server.create_driver() as driver:
        valid_bookmark = run_and_get_bookmark(driver, "CREATE ()")
        with assert_raises_status(code, reason):
            count_nodes_after(
                driver, valid_bookmark, template.format(*valid_bookmark.split(":")[1:])
            )


def revoke_execute(cluster, url, function):
    revocation = f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC"
    run_as_superuser(cluster, revocation, conninfo_to_dict(url)["dbname"])


@pytest.mark.parametrize("function", ["pg_control_system", "pg_current_wal_flush_lsn"])
def test_only_replicas_require_wal_functions(cluster, postgres_url, function):
    revoke_execute(cluster, postgres_url, function)
    with ServerThread(postgres_url) as server, server.create_driver() as driver:
        assert count_nodes_after(driver, run_and_get_bookmark(driver, "CREATE ()")) == [[1]]
        with assert_raises_status("InvalidBookmark", "another Postgre"):
            count_nodes_after(driver, "boltproxy:7:1:1")
    with pytest.raises(ExceptionGroup) as caught:
        ServerThread(postgres_url, replicas=[postgres_url]).__enter__()
    assert f"{function}. --replica" in str(unwrap_exception_group(caught.value))


def test_commit_with_unreadable_bookmark_is_durable_and_not_retryable(cluster, postgres_url):
    with ServerThread(postgres_url) as server, server.create_driver() as driver:
        assert count_nodes_after(driver) == [[0]]
        revoke_execute(cluster, postgres_url, "pg_walfile_name")
        with assert_raises_status("TransactionCommitFailed", "pg_walfile_name"):
            fetch_rows(driver, "CREATE ()")
        assert count_nodes_after(driver) == [[1]]
