"""Tests with real replicas and proxies. Writes use a proxy that has no replica configured."""

from contextlib import ExitStack

import neo4j
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from boltproxy.postgres.embedded.postmaster import PORT
from boltproxy.postgres.logins import Credentials
from tests.support.driver_helpers import assert_raises_status, fetch_rows, wait_until
from tests.support.process import ServerProcess, run_server
from tests.support.replicas import run_primary, run_standby

pytestmark = pytest.mark.slow

PASSWORD = "first-password"
ADMIN = ("chief", PASSWORD)
READ_OPTIONS = {"default_access_mode": neo4j.READ_ACCESS}

# With this policy, each server returns only the node named after its role.
SERVER_MARKER_POLICY_SQL = """
    ALTER TABLE graph_signs.node ENABLE ROW LEVEL SECURITY;
    CREATE POLICY here ON graph_signs.node
        USING ((properties ->> 'name' = 'replica') = pg_is_in_recovery())"""


class ReplicatedDeployment:
    def __init__(self, stack, standby_count=1):
        enter = self.enter = stack.enter_context
        self.primary = enter(run_primary())
        self.primary.ensure_administrator(Credentials(*ADMIN))
        self.standbys = [enter(run_standby(self.primary)) for _ in range(standby_count)]
        self.standby = self.standbys[0]
        hosts = [
            conninfo_to_dict(server_url)["host"]
            for server_url in (self.standby.url, self.primary.get_url())
        ]
        url = make_conninfo(self.primary.get_url(), host=",".join(hosts), port=f"{PORT},{PORT}")
        self.writer = enter(enter(run_server("--postgres", url)).create_driver(ADMIN))
        fetch_rows(self.writer, "CREATE USER ada SET PASSWORD $p", {"p": PASSWORD})
        fetch_rows(self.writer, "CREATE DATABASE signs")
        fetch_rows(self.writer, "USE signs CREATE ({name: 'primary'}), ({name: 'replica'})")
        self.execute_sql(SERVER_MARKER_POLICY_SQL)
        replicas = (f"--replica={standby.url}" for standby in self.standbys)
        self.proxy = enter(run_server("--postgres", url, *replicas))
        self.reader = enter(self.proxy.create_driver(("ada", PASSWORD)))

    def execute_sql(self, statement):
        with psycopg.connect(self.primary.get_url(), autocommit=True) as owner:
            owner.execute(statement)

    def write(self, *queries):
        with self.writer.session() as session:
            for query in queries:
                session.run(query).consume()
            return session.last_bookmarks()

    def read(self, query, bookmarks=None):
        return fetch_rows(self.reader, query, bookmarks=bookmarks, **READ_OPTIONS)

    def get_serving_role(self, driver=None, **options):
        """Return "primary" or "replica", depending on which server executes a read."""
        options = READ_OPTIONS | {"database": "signs"} | options
        ((name,),) = fetch_rows(driver or self.reader, "MATCH (n) RETURN n.name", **options)
        return name

    def wait_until_on_replica(self, **options):
        wait_until(lambda: self.get_serving_role(**options) == "replica")


@pytest.fixture(scope="module")
def shared_deployment():
    with ExitStack() as stack:
        yield ReplicatedDeployment(stack)


@pytest.fixture
def deployment(shared_deployment):
    shared_deployment.wait_until_on_replica(
        bookmarks=shared_deployment.write("MATCH (n) DETACH DELETE n")
    )
    return shared_deployment


def test_only_reads_go_to_the_replica(deployment):
    assert deployment.get_serving_role(default_access_mode=neo4j.WRITE_ACCESS) == "primary"
    with assert_raises_status("AccessMode"):
        deployment.read("CREATE ()")


CREATE_CHAIN_QUERY = (
    "UNWIND range(1, 2) AS i CREATE (:A {i: i})-[:R]->(:B)-[:R]->(:C {t: 'fox', v: [1.0, 0.0]})"
)
READ_YOUR_WRITES_CASES = {
    "statement": ([CREATE_CHAIN_QUERY], "MATCH (a:A) RETURN sum(a.i)", 3),
    "one-node": (["CREATE (:A {i: 3})"], "MATCH (a:A) RETURN a.i", 3),
    "catalog-count": ([CREATE_CHAIN_QUERY], "MATCH (:A)-[r:R]->() RETURN count(r)", 2),
    "labels": (
        [CREATE_CHAIN_QUERY],
        "CALL db.labels() YIELD label RETURN collect(label)",
        ["A", "B", "C"],
    ),
    "repetition": ([CREATE_CHAIN_QUERY], "MATCH (:A)-[:R*]->(n) RETURN count(DISTINCT n)", 4),
    "statement-then-catalog": (
        [CREATE_CHAIN_QUERY],
        "MATCH (a:A) CALL db.labels() YIELD label RETURN count(a.i)",
        6,
    ),
    "inner-transactions": (
        ["UNWIND [1, 2] AS i CALL (i) { CREATE (:A {i: i}) } IN TRANSACTIONS OF 1 ROW"],
        "MATCH (a:A) RETURN sum(a.i)",
        3,
    ),
    "periodic-iterate": (
        ["CALL apoc.periodic.iterate('UNWIND [1, 2] AS i RETURN i', 'CREATE (:A {i: i})', {})"],
        "MATCH (a:A) RETURN sum(a.i)",
        3,
    ),
    "full-text": (
        ["CREATE FULLTEXT INDEX words FOR (c:C) ON EACH [c.t]", CREATE_CHAIN_QUERY],
        "CALL db.index.fulltext.queryNodes('words', 'fox') YIELD node RETURN count(node.t)",
        2,
    ),
    "vector": (
        ["CREATE VECTOR INDEX near FOR (c:C) ON c.v", CREATE_CHAIN_QUERY],
        "CALL db.index.vector.queryNodes('near', 5, [1.0, 0.1]) YIELD node RETURN count(node.t)",
        2,
    ),
    "new-database": (
        ["CREATE DATABASE fresh", "USE fresh CREATE ({i: 3})"],
        "USE fresh MATCH (n) RETURN n.i",
        3,
    ),
}


@pytest.mark.parametrize(
    ("writes", "query", "expected"), READ_YOUR_WRITES_CASES.values(), ids=READ_YOUR_WRITES_CASES
)
def test_client_reads_own_writes_despite_replica_lag(deployment, writes, query, expected):
    with deployment.standby.suspend_replay():
        assert deployment.read(query, deployment.write(*writes)) == [[expected]]


def test_a_database_that_the_replica_lacks_is_read_from_the_primary(deployment):
    with deployment.standby.suspend_replay():
        deployment.write("CREATE DATABASE unseen")
        assert deployment.read("USE unseen MATCH (n) RETURN n") == []


def test_read_propagates_its_bookmark(deployment):
    with deployment.standby.suspend_replay():
        bookmarks = deployment.write("CREATE (:A {i: 1})")
        with deployment.reader.session(bookmarks=bookmarks, **READ_OPTIONS) as session:
            for _ in range(2):
                assert session.run("MATCH (a:A) RETURN a.i").value() == [1]


def test_lagging_replica_is_excluded_until_current(deployment):
    with deployment.standby.suspend_replay():
        assert deployment.get_serving_role(bookmarks=deployment.write("CREATE ()")) == "primary"
        wait_until(lambda: deployment.get_serving_role() == "primary")
    deployment.wait_until_on_replica()


def test_unreplicated_declarations_do_not_block_read(deployment):
    deployment.wait_until_on_replica(bookmarks=deployment.write("CREATE (:A)-[:SUB]->()"))
    with deployment.standby.suspend_replay():
        deployment.write(
            "CALL og.create_type('SUPER', 'relation')",
            "CALL og.create_type('SUB', 'relation', ['SUPER'])",
        )
        deployment.read("CALL db.labels()")  # refreshes the proxy's declarations
        assert deployment.read("MATCH ()-[r:SUPER]->() RETURN type(r)") == [["SUB"]]


def test_the_catalog_misses_no_commit_that_began_early(deployment):
    with deployment.writer.session() as session, session.begin_transaction() as early_transaction:
        early_transaction.run("CREATE (:A)").consume()
        deployment.wait_until_on_replica(bookmarks=deployment.write("CREATE (:A)"))
        # So that the next new query refreshes the catalog.
        fetch_rows(deployment.reader, "CREATE (:B)")
        deployment.read("MATCH (n:A) RETURN n AS first_seen")
        early_transaction.commit()
    assert deployment.read("MATCH (a:A) RETURN count(a)") == [[2]]


def test_a_user_that_the_replica_lacks_reads_from_the_primary(deployment):
    with deployment.standby.suspend_replay():
        deployment.write(f"CREATE USER bob SET PASSWORD '{PASSWORD}'")
        bob = deployment.enter(deployment.proxy.create_driver(("bob", PASSWORD)))
        assert deployment.get_serving_role(bob) == "primary"
    deployment.wait_until_on_replica(driver=bob)


def test_rejects_old_password_that_replica_still_accepts(deployment):
    deployment.wait_until_on_replica(
        bookmarks=deployment.write(f"CREATE USER cy SET PASSWORD '{PASSWORD}'")
    )
    with deployment.standby.suspend_replay():
        deployment.write("ALTER USER cy SET PASSWORD 'second-password'")
        with assert_raises_status("Unauthorized"):
            deployment.get_serving_role(
                deployment.enter(deployment.proxy.create_driver(("cy", PASSWORD)))
            )


def test_impersonation_applies_on_replica(deployment):
    deployment.wait_until_on_replica(
        driver=deployment.enter(deployment.proxy.create_driver(ADMIN)), impersonated_user="ada"
    )


def test_reads_fail_over_to_primary(deployment):
    with deployment.standby.suspend_server():
        assert [deployment.get_serving_role() for _ in range(3)] == ["primary"] * 3
    deployment.wait_until_on_replica()


def test_drivers_retry_a_conflict_with_recovery(deployment):
    bookmarks = deployment.write(f"UNWIND range(1, 20000) AS i CREATE (:A {{t: '{'x' * 200}'}})")
    failures = []

    def read(transaction):
        try:
            serving_role = transaction.run("USE signs MATCH (n) RETURN n.name").single()[0]
            result = transaction.run("MATCH (a:A) RETURN a.t")  # too large for the socket
            result.peek()
            if serving_role == "replica" and not failures:
                deployment.execute_sql("BEGIN; LOCK graph_neo4j.node; COMMIT")
                deployment.write("CREATE ()")  # which flushes the lock's record
            assert len(result.values()) == 20000
        except neo4j.exceptions.Neo4jError as error:
            failures.append(error)
            raise

    deployment.wait_until_on_replica(bookmarks=bookmarks)
    deployment.standby.configure("max_standby_streaming_delay", "0")
    with deployment.reader.session(bookmarks=bookmarks, initial_retry_delay=0.01) as session:
        wait_until(lambda: session.execute_read(read) or failures)
    deployment.standby.configure("max_standby_streaming_delay", "30s")
    assert {type(failure) for failure in failures} == {neo4j.exceptions.TransientError}


def test_bookmarks_are_validated_after_promotion():
    with ExitStack() as stack:
        deployment = ReplicatedDeployment(stack, standby_count=2)
        promoted_standby, diverged_standby = deployment.standbys
        replicated_bookmarks = deployment.write("CREATE (:A {i: 1})")
        promoted_standby.wait_for_replay()
        promoted_standby.configure("primary_conninfo", "")
        wait_until(
            lambda: not promoted_standby.fetch_value("SELECT count(*) FROM pg_stat_wal_receiver")
        )
        lost_bookmarks = deployment.write("UNWIND range(1, 5000) AS i CREATE (:Lost {i: i})")
        # To a greater offset than the new timeline's, on the old one.
        diverged_standby.wait_for_replay()
        deployment.primary._postmaster.stop()
        with assert_raises_status("DatabaseUnavailable"):
            deployment.enter(deployment.proxy.create_driver(ADMIN)).verify_connectivity()
        assert promoted_standby.fetch_value("SELECT pg_promote()")

        later_bookmarks = deployment.write("CREATE (:A {i: 2})")
        for bookmarks in (
            later_bookmarks,
            replicated_bookmarks + later_bookmarks,
            replicated_bookmarks,
        ):
            assert deployment.read("MATCH (n) RETURN n.i ORDER BY n.i", bookmarks)[:1] == [[1]]
        assert deployment.read("MATCH (n) RETURN n.i ORDER BY n.i", later_bookmarks) == [[1], [2]]
        with assert_raises_status("InvalidBookmark", "lost in a promotion"):
            deployment.read("RETURN 1", lost_bookmarks)


def test_uses_replica_of_promoted_primary():
    with ExitStack() as stack:
        deployment = ReplicatedDeployment(stack, standby_count=2)
        promoted_standby, follower = deployment.standbys
        deployment.primary._postmaster.stop()
        assert promoted_standby.fetch_value("SELECT pg_promote()")
        upstream = make_conninfo(
            deployment.primary.get_url("postgres"),
            host=promoted_standby.postmaster.socket_directory,
        )
        follower.configure("primary_conninfo", upstream)
        later_bookmarks = deployment.write("CREATE ()")
        promoted_standby.fetch_value("CHECKPOINT")
        wait_until(
            lambda: (
                follower.fetch_value("CHECKPOINT")
                or deployment.get_serving_role(bookmarks=later_bookmarks) == "replica"
            )
        )


@pytest.mark.parametrize(
    ("login", "reason"),
    [
        pytest.param({}, "replicates a different cluster", id="another-cluster"),
        pytest.param({"user": "other"}, "the primary's user and database", id="another-user"),
    ],
)
def test_rejects_incompatible_replica_at_startup(shared_deployment, login, reason):
    password = conninfo_to_dict(shared_deployment.primary.get_url())["password"]
    with run_primary() as other:
        with psycopg.connect(other.get_url(), autocommit=True) as owner:
            owner.execute(f"ALTER ROLE CURRENT_USER PASSWORD '{password}'")
        url = make_conninfo(other.get_url(), password=password)
        replica = make_conninfo(shared_deployment.standby.url, **login)
        with ServerProcess("--postgres", url, "--replica", replica) as process:
            assert process.wait(60) == 1
            assert reason in process.stderr.read()
