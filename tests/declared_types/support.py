from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import trio

from boltproxy.postgres.connection import Connection
from boltproxy.store.graph import get_table_names
from tests.support.driver_helpers import assert_raises_status, wait_until

VEHICLE_TYPES = """
CALL og.create_type('Vehicle', 'entity', [], true)
CALL og.create_type('Car', 'entity', ['Vehicle'])
CALL og.create_type('EV', 'entity', ['Car'])
"""
OWNERSHIP_TYPES = """
CALL og.create_type('HAS', 'relation', [], true)
CALL og.create_type('OWNS', 'relation', ['HAS'])
CALL og.create_type('LEASES', 'relation', ['HAS'])
"""


class GraphClient:
    def __init__(self, server, driver, database):
        self.server, self.driver, self.database = server, driver, database

    def __call__(self, query, /, **parameters):
        with self.open_session() as session:
            return session.run(query, parameters).values()

    def fetch_value(self, query, /, **parameters):
        ((value,),) = self(query, **parameters)
        return value

    def open_session(self):
        return self.driver.session(database=self.database)

    def execute_sql(self, text):
        """Execute `text` as the owner, with the graph's schema on the search path."""
        options = f"-c search_path=graph_{self.database}"
        with psycopg.connect(self.server.postgres_url, autocommit=True, options=options) as owner:
            cursor = owner.execute(text)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else None

    def run_as_owner(self, operation):
        """Run the store function `operation(connection, tables)` as the owner."""

        async def main():
            with closing(await Connection.open(self.server.postgres_url)) as connection:
                return await operation(connection, get_table_names(self.database))

        return trio.run(main)


def expect_violation(message):
    return assert_raises_status("ConstraintValidationFailed", message)


@contextmanager
def start_blocked_query(client, query):
    """Start `query` in a thread, wait until it blocks on a lock, and yield its future."""
    activity_sql = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
    executor = ThreadPoolExecutor(1)
    future = executor.submit(client, query)
    executor.shutdown(wait=False)  # so that a failing test can end the blocking transaction
    wait_until(
        lambda: future.done() or client.execute_sql(activity_sql + "AND wait_event_type = 'Lock'")
    )
    assert not future.done(), future.result()
    yield future
