from contextlib import closing

import pytest

from boltproxy.postgres.embedded.cluster import EmbeddedCluster
from boltproxy.postgres.logins import (
    LOGIN_CACHE_TTL_SECONDS,
    Authenticator,
    Credentials,
    UnauthorizedError,
)
from boltproxy.postgres.pool import ConnectionPool
from tests.support.cluster import NON_DURABLE_SETTINGS, run_as_superuser
from tests.support.sql import fetch_value

HBA_RULES = """
local all trusted trust
local all peered peer map=anyone
local all all scram-sha-256
"""
SPECIAL_CHARACTER_CREDENTIALS = Credentials('o\'d "né" host=x', "p\\ ' w=d")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A dedicated cluster in which two roles can log in without a password."""
    data_directory = tmp_path_factory.mktemp("logins")
    with EmbeddedCluster.run(data_directory, settings=NON_DURABLE_SETTINGS) as embedded_cluster:
        (data_directory / "cluster" / "pg_hba.conf").write_text(HBA_RULES)
        (data_directory / "cluster" / "pg_ident.conf").write_text("anyone /.* peered\n")
        run_as_superuser(embedded_cluster, "SELECT pg_reload_conf()")
        for user in ("ada", "fickle", "trusted", "peered", "x" * 63):
            embedded_cluster.ensure_administrator(Credentials(user, "right"))
        embedded_cluster.ensure_administrator(SPECIAL_CHARACTER_CREDENTIALS)
        yield embedded_cluster


@pytest.mark.parametrize(
    "credentials",
    [Credentials("ada", "right"), SPECIAL_CHARACTER_CREDENTIALS],
    ids=["plain", "odd"],
)
async def test_queries_run_as_the_role_that_logged_in(pool, credentials):
    role = await Authenticator(pool).verify_password(*credentials)
    async with pool.use_connection(role) as connection:
        assert await fetch_value(connection, "SELECT session_user") == role.name == credentials.user


@pytest.mark.parametrize(
    ("user", "password"),
    [
        pytest.param("ada", "wrong", id="wrong-password"),
        pytest.param("ada", "", id="empty-password"),
        pytest.param("ada", "right\0wrong", id="nul-in-password"),
        pytest.param("ada", "\ud800", id="surrogate-in-password"),
        pytest.param("ada\0x", "right", id="nul-in-name"),
        pytest.param("x" * 64, "right", id="name-that-postgres-would-cut"),
        pytest.param("", "right", id="empty-name"),
        pytest.param("nobody", "right", id="unknown-name"),
        pytest.param("boltproxy", "wrong", id="the-urls-own-role"),
    ],
)
async def test_rejects_invalid_credentials(pool, user, password, monkeypatch, tmp_path):
    password_file = tmp_path / "pgpass"
    password_file.touch(mode=0o600)
    password_file.write_text("*:*:*:*:right\n")
    for name, setting in {
        "PGPASSFILE": password_file,
        "PGPASSWORD": "right",
        "PGUSER": "ada",
    }.items():
        monkeypatch.setenv(name, str(setting))
    authenticator = Authenticator(pool)
    await authenticator.verify_password("ada", "right")
    with pytest.raises(UnauthorizedError, match="authentication failure"):
        await authenticator.verify_password(user, password)


@pytest.mark.parametrize("user", ["trusted", "peered"])
@pytest.mark.parametrize("password", ["wrong", "right"])
async def test_rejects_passwordless_role_and_suggests_fixes(pool, user, password):
    with pytest.raises(UnauthorizedError, match=r"pg_hba\.conf.*--auth"):
        await Authenticator(pool).verify_password(user, password)


async def test_cached_password_expires_after_ttl(cluster, pool, mock_clock):
    authenticator = Authenticator(pool)
    role = await authenticator.verify_password("fickle", "right")
    cluster.ensure_administrator(Credentials("fickle", "new"))
    assert await authenticator.verify_password("fickle", "right") is role
    mock_clock.jump(LOGIN_CACHE_TTL_SECONDS)
    with pytest.raises(UnauthorizedError):
        await authenticator.verify_password("fickle", "right")
    assert (await authenticator.verify_password("fickle", "new")).name == "fickle"


async def test_reverification_keeps_pooled_connections(pool, mock_clock):
    authenticator = Authenticator(pool)
    role = await authenticator.verify_password("ada", "right")
    mock_clock.jump(LOGIN_CACHE_TTL_SECONDS)
    assert await authenticator.verify_password("ada", "right") is role


async def test_a_single_login_runs_as_the_urls_role(cluster):
    with closing(await ConnectionPool.open(cluster.get_url(user="trusted"))) as pool:
        authenticator = Authenticator(pool, Credentials("app", "secret"))
        assert (await authenticator.verify_password("app", "secret")).name == "trusted"
        for invalid_credentials in [
            ("app", "wrong"),
            ("app", ""),
            ("ada", "right"),
            ("trusted", "secret"),
        ]:
            with pytest.raises(UnauthorizedError):
                await authenticator.verify_password(*invalid_credentials)
