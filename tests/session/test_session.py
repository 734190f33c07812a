"""A session on the real engine, without any network protocol."""

from collections import Counter
from contextlib import aclosing

import pytest

from boltproxy.engine.factory import open_engine
from boltproxy.engine.interface import TransactionOptions
from boltproxy.engine.settings import EngineSettings
from boltproxy.errors import StatusError
from boltproxy.postgres.logins import Authenticator, Credentials
from boltproxy.session.login_rate_limit import LoginRateLimiter, RejectionReason
from boltproxy.session.session import Session, SessionManager
from boltproxy.status import Status
from tests.support.server import AUTH


async def fetch_records(session, query, **parameters):
    async with session.interruptible():
        cursor, records = await session.run_query(query, parameters), []
        while await cursor.fill_buffer():
            records += map(list, cursor.take_records(2))
    return records


async def test_login_query_and_timeout_without_bolt(pool, nursery):
    logins = await Authenticator.open(pool, Credentials(*AUTH), None)
    engine, rejection_counts = await open_engine(pool, logins, EngineSettings(), nursery), Counter()
    manager = SessionManager(engine, LoginRateLimiter(rejection_counts))
    nursery.start_soon(manager.timer.run)
    async with aclosing(Session(manager, "localhost")) as session:
        with pytest.raises(StatusError) as failure:
            await session.log_in(AUTH[0], "wrong")
        assert failure.value.status is Status.UNAUTHORIZED
        assert rejection_counts == {RejectionReason.WRONG_PASSWORD: 1}
        await session.log_in(*AUTH)

        await session.begin_transaction(TransactionOptions())
        create_query = "UNWIND range(1, $count) AS x CREATE (n:Number {x: x}) RETURN n.x"
        assert await fetch_records(session, create_query, count=3) == [[1], [2], [3]]
        assert (await session.commit()).startswith("boltproxy:")

        await session.begin_transaction(TransactionOptions(timeout=0.2))
        endless_query = (
            "CREATE (:Number) WITH 1 AS one UNWIND range(1, 100000) AS x "
            "UNWIND range(1, 100000) AS y RETURN sum(x % y)"
        )
        with pytest.raises(StatusError) as failure:
            await fetch_records(session, endless_query)
        assert failure.value.status is Status.TRANSACTION_TIMED_OUT_CLIENT_CONFIGURATION
        with pytest.raises(StatusError) as commit_failure:
            await session.commit()
        assert commit_failure.value is failure.value
        await session.roll_back()

        await session.begin_transaction(TransactionOptions())
        assert await fetch_records(session, "MATCH (n:Number) RETURN count(n)") == [[3]]
