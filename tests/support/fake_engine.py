"""A fake engine that has canned results, records events, and can block on demand."""

import itertools
import queue
from collections import Counter

import trio

from boltproxy.counters import Counters
from boltproxy.engine.interface import Summary
from boltproxy.errors import (
    CypherArithmeticError,
    CypherSyntaxError,
    Notification,
    Span,
    StatusError,
    TextPosition,
)
from boltproxy.session.login_rate_limit import LoginRateLimiter
from boltproxy.session.session import SessionManager
from boltproxy.status import Status
from boltproxy.values import Node, Path, Relationship

AUTH = ("neo4j", "secret")

RETURN_ONE_QUERY = "RETURN 1"
ECHO_QUERY = "RETURN $x"
RANGE_QUERY = "UNWIND range(1, $n) AS x RETURN x"
DIVIDE_BY_ZERO_QUERY = "UNWIND [1, 0] AS x RETURN 1 / x"
INVALID_QUERY = "RETRN 1"
CREATE_QUERY = "CREATE ()"
UNKNOWN_LABEL_QUERY = "MATCH (n:Persn) RETURN n"
PATH_QUERY = "MATCH p = ()-->()<--() RETURN p"
BLOCK_ON_FETCH_QUERY = "stall"
BLOCK_ON_RUN_QUERY = "stall at start"
INFINITE_QUERY = "endless"
INTERNAL_ERROR_QUERY = "fault"

UNKNOWN_LABEL = Notification(
    code="Neo.ClientNotification.Statement.UnknownLabelWarning",
    gql_status="01N50",
    title="No such label.",
    description="Did you mean Person?",
    classification="UNRECOGNIZED",
    position=TextPosition(9, 1, 10),
)
_NODES = tuple(Node(id_, ("Person",), {"n": id_}) for id_ in (1, 2, 3))
_PATH = Path(_NODES, (Relationship(7, "KNOWS", 1, 2, {}), Relationship(8, "KNOWS", 3, 2, {})))


def create_session_manager(engine):
    return SessionManager(engine, LoginRateLimiter(Counter()))


class FakeEngine:
    def __init__(self):
        self.transactions = []
        self.event_counts = Counter()
        self.commit_allowed = trio.Event()
        self.commit_allowed.set()
        self._events = queue.SimpleQueue()

    def record_event(self, event):
        self.event_counts[event] += 1
        self._events.put(event)

    def wait_for_event(self, event):
        """Block the test thread until the server thread records `event`."""
        while self._events.get(timeout=30) != event:
            pass

    async def authenticate_user(self, user, password):
        await trio.lowlevel.checkpoint()
        if password != AUTH[1]:
            raise StatusError("Wrong password", status=Status.UNAUTHORIZED)
        return FakeLogin(self, user)


class FakeLogin:
    def __init__(self, engine, user):
        self.engine, self.user = engine, user

    async def resolve_database(self, options):
        if options.database not in (None, "neo4j"):
            raise StatusError("No such database", status=Status.DATABASE_NOT_FOUND)
        return "neo4j"

    async def begin_transaction(self, options):
        transaction = FakeTransaction(self, options, await self.resolve_database(options))
        self.engine.transactions.append(transaction)
        return transaction


class FakeTransaction:
    has_changes = True

    def __init__(self, login, options, database):
        self.engine, self.user = login.engine, login.user
        self.options, self.database = options, database
        self.outcome = self.result = self.limit_violation = None

    async def run_query(self, query, parameters):
        self._assert_idle()
        await trio.lowlevel.checkpoint()
        if query == BLOCK_ON_RUN_QUERY:
            await trio.sleep_forever()
        if query == INVALID_QUERY:
            error = CypherSyntaxError("Invalid input 'RETRN'", span=Span(0, 5))
            error.attach_position(query)
            raise error
        self.result = FakeResult(self.engine, query, parameters)
        return self.result

    async def commit(self):
        self._assert_idle()
        self.engine.record_event("committing")
        await self.engine.commit_allowed.wait()
        self._finish("commit")
        return "bookmark"

    def find_limit_violation(self):
        return self.limit_violation

    async def rollback(self, reason=None):
        await trio.lowlevel.checkpoint()
        self._finish("rollback")

    def _finish(self, outcome):
        self.outcome = self.outcome or outcome
        self.engine.record_event(outcome)

    def _assert_idle(self):
        assert self.outcome is None
        assert self.result is None or self.result.is_summarized


class FakeResult:
    def __init__(self, engine, query, parameters):
        self.engine, self.query = engine, query
        self.columns = () if query == CREATE_QUERY else ("x",)
        self.is_summarized = False
        self._batches = _generate_batches(query, parameters)

    async def fetch_batch(self):
        if self.query == BLOCK_ON_FETCH_QUERY:
            self.engine.record_event("stalled")
            await trio.sleep_forever()
        self.engine.event_counts["fetch"] += 1
        return next(self._batches, [])

    async def get_summary(self):
        assert not self.is_summarized
        self.is_summarized = True
        if self.query == CREATE_QUERY:
            return Summary("w", Counters(nodes_created=1))
        return Summary(
            "r", notifications=[UNKNOWN_LABEL] if self.query == UNKNOWN_LABEL_QUERY else []
        )


def _generate_batches(query, parameters):
    if query == RETURN_ONE_QUERY:
        yield [[1]]
    elif query == ECHO_QUERY:
        yield [[parameters["x"]]]
    elif query == PATH_QUERY:
        yield [[_PATH]]
    elif query == RANGE_QUERY:
        numbers = iter(range(1, parameters["n"] + 1))
        while batch := [(number,) for number in itertools.islice(numbers, 300)]:
            yield batch
    elif query == DIVIDE_BY_ZERO_QUERY:
        yield [[1]]
        raise CypherArithmeticError("/ by zero")
    elif query == INFINITE_QUERY:
        yield from itertools.repeat([["x" * 1000]] * 100)
    elif query == INTERNAL_ERROR_QUERY:
        raise KeyError("a secret")
