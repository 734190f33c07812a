from contextlib import ExitStack
from itertools import count

import psycopg
import pytest

from boltproxy.postgres.logins import Credentials
from tests.support.cluster import temporary_database
from tests.support.driver_helpers import fetch_rows
from tests.support.server import ServerThread

PASSWORD = "first-password"

_name_counter = count()


class Deployment:
    """A server whose logins are PostgreSQL's roles, with an administrator logged in."""

    password = PASSWORD

    def __init__(self, server, owner, stack):
        self.server = server
        self.execute_sql = owner.execute
        self._stack = stack
        self.admin = self.log_in("chief")

    def log_in(self, user, password=PASSWORD):
        return self._stack.enter_context(self.server.create_driver(auth=(user, password)))

    def generate_name(self):
        """Return an unused name. Roles are cluster-wide, so names are never reused."""
        return f"name{next(_name_counter)}"

    def create_user(self):
        name = self.generate_name()
        fetch_rows(self.admin, "CREATE USER $name SET PASSWORD $p", {"name": name, "p": PASSWORD})
        return name, self.log_in(name)

    def create_role(self, **limits):
        name = self.generate_name()
        fetch_rows(
            self.admin, "CALL og.create_role($name, $limits)", {"name": name, "limits": limits}
        )
        return name

    def create_limited_user(self, **limits):
        name, driver = self.create_user()
        fetch_rows(self.admin, f"CALL og.assign_role('{name}', '{self.create_role(**limits)}')")
        return name, driver

    def set_setting(self, key, value):
        """Change a setting until the test ends."""
        fetch_rows(self.admin, "CALL og.set_setting($key, $value)", {"key": key, "value": value})
        self._stack.callback(
            fetch_rows, self.admin, "CALL og.set_setting($key, null)", {"key": key}
        )

    def create_database(self):
        name = self.generate_name()
        fetch_rows(self.admin, f"CREATE DATABASE {name}")
        self._stack.callback(fetch_rows, self.admin, f"DROP DATABASE {name} IF EXISTS")
        return name


@pytest.fixture(scope="session")
def role_auth_server(cluster):
    cluster.ensure_administrator(Credentials("chief", PASSWORD))
    with temporary_database(cluster) as url, ServerThread(url, auth=None) as server:
        yield server


@pytest.fixture
def deployment(role_auth_server):
    with ExitStack() as stack:
        url = role_auth_server.postgres_url
        owner = stack.enter_context(psycopg.connect(url, autocommit=True))
        instance = Deployment(role_auth_server, owner, stack)
        fetch_rows(instance.admin, "MATCH (n) DETACH DELETE n")
        yield instance
