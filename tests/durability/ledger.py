"""Transfers between accounts, with the commit outcome that the client observed for each."""

from collections import Counter
from enum import Enum
from itertools import count

from neo4j.exceptions import DriverError, IncompleteCommit, Neo4jError

from boltproxy.status import Status

_ACCOUNT_COUNT = 50
_SETUP = (
    "CREATE CONSTRAINT FOR (n:Account) REQUIRE n.number IS UNIQUE",
    "CREATE CONSTRAINT FOR (n:Entry) REQUIRE n.serial IS NODE KEY",
    f"UNWIND range(1, {_ACCOUNT_COUNT}) AS number CREATE (:Account {{number: number, balance: 0}})",
)
# Lock the lower account number first, to avoid deadlocks.
_TRANSFER_QUERIES = (
    "MATCH (a:Account {number: $low}) SET a.balance = a.balance - $amount "
    "CREATE (a)-[:PAID]->(:Entry {serial: $serial, amount: $amount, memo: $memo})",
    "MATCH (b:Account {number: $high}), (e:Entry {serial: $serial}) "
    "SET b.balance = b.balance + $amount CREATE (e)-[:TO]->(b)",
)
_COMBINED_TRANSFER_QUERY = " WITH 1 AS paid ".join(_TRANSFER_QUERIES)
_ENTRIES_QUERY = """MATCH (e:Entry) RETURN e.serial, e.amount,
    [(a)-[:PAID]->(e) | a.number], [(e)-[:TO]->(b) | b.number]"""


class CommitOutcome(Enum):
    COMMITTED = "acknowledged"
    FAILED = "failed with a retryable error"
    UNKNOWN = "of unknown outcome"


class Ledger:
    def __init__(self, driver):
        self.outcomes = {}  # by serial
        self.acknowledged_count = 0
        self.errors = []
        self.stored_serials = set()
        self._serials = count()
        for query in _SETUP:
            driver.execute_query(query)

    def try_transfer(self, driver, rng):
        """Attempt one transfer, in auto-commit or explicit mode. Returns True if it committed."""
        serial = next(self._serials)
        low, high = sorted(rng.sample(range(1, _ACCOUNT_COUNT + 1), 2))
        memo = rng.choice([rng.randbytes(2000).hex(), [rng.random() for _ in range(64)], "short"])
        parameters = {
            "serial": serial,
            "low": low,
            "high": high,
            "amount": serial % 97 + 1,
            "memo": memo,
        }
        auto_commit = rng.random() < 0.5
        try:
            _send_transfer(driver, parameters, auto_commit)
        except Neo4jError as error:
            is_unknown = error.code == Status.TRANSACTION_COMMIT_FAILED
            assert error.is_retryable() != is_unknown, error
            self.errors.append(error)
        except (DriverError, OSError) as error:  # the proxy was killed
            is_unknown = auto_commit or isinstance(error, IncompleteCommit)
        else:
            self.outcomes[serial] = CommitOutcome.COMMITTED
            self.acknowledged_count += 1
            return True
        self.outcomes[serial] = CommitOutcome.UNKNOWN if is_unknown else CommitOutcome.FAILED
        return False

    def verify(self, driver):
        """Assert that the graph agrees with the observed outcomes. No client may be running."""
        with driver.session() as session:
            balances, entries = session.execute_write(_read_ledger)
        previous_serials, self.stored_serials = (
            self.stored_serials,
            {serial for serial, *_ in entries},
        )
        assert len(self.stored_serials) == len(entries), "a transfer was applied twice"
        assert previous_serials <= self.stored_serials, (
            f"previously stored transfers are missing: {previous_serials - self.stored_serials}"
        )
        for serial, outcome in self.outcomes.items():
            if outcome is not CommitOutcome.UNKNOWN:
                assert (serial in self.stored_serials) == (outcome is CommitOutcome.COMMITTED), (
                    f"{serial}: {outcome}"
                )
        count_records = driver.execute_query(
            "MATCH (:Account)-[r:PAID]->() RETURN count(r)"
        ).records
        assert count_records[0][0] == len(entries), (
            "the catalog's count differs from the stored rows"
        )
        expected = Counter()
        for serial, amount, payers, payees in entries:
            assert len(payers) == len(payees) == 1, f"transfer {serial} is only partially stored"
            expected[payers[0]] -= amount
            expected[payees[0]] += amount
        assert Counter(dict(balances)) == expected

    def summarize(self):
        parts = []
        for outcome_kind in CommitOutcome:
            serials = {
                serial for serial, outcome in self.outcomes.items() if outcome is outcome_kind
            }
            parts.append(
                f"{len(serials):,} {outcome_kind.value} ({len(serials & self.stored_serials):,} "
                "stored)"
            )
        return ", ".join(parts)


def _send_transfer(driver, parameters, auto_commit):
    with driver.session() as session:
        if auto_commit:
            session.run(_COMBINED_TRANSFER_QUERY, parameters).consume()
            return
        with session.begin_transaction() as transaction:
            for query in _TRANSFER_QUERIES:
                transaction.run(query, parameters).consume()


def _read_ledger(transaction):
    # The write blocks until any in-flight commit of a killed proxy has finished.
    balances_query = "MATCH (a:Account) SET a.audited = randomUUID() RETURN a.number, a.balance"
    return transaction.run(balances_query).values(), transaction.run(_ENTRIES_QUERY).values()
