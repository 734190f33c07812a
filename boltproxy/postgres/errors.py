"""PostgreSQL's errors and notices, with the Neo4j status that each SQLSTATE stands for."""

from typing import NamedTuple

from psycopg.pq import DiagnosticField
from psycopg.pq.abc import PGresult

from boltproxy.errors import StatusError
from boltproxy.status import Status

# A whole SQLSTATE wins over its two-character class.
_STATUSES = {
    "22003": Status.ARITHMETIC_ERROR,  # numeric_value_out_of_range
    "22012": Status.ARITHMETIC_ERROR,  # division_by_zero
    "22": Status.ARGUMENT_ERROR,
    "23": Status.CONSTRAINT_VALIDATION_FAILED,
    "25006": Status.ACCESS_MODE,  # read_only_sql_transaction
    "28": Status.UNAUTHORIZED,
    "40P01": Status.DEADLOCK_DETECTED,
    "40": Status.OUTDATED,
    "42501": Status.FORBIDDEN,  # insufficient_privilege
    "53100": Status.OUT_OF_DISK_SPACE,
    "53200": Status.OUT_OF_MEMORY,
    "53": Status.DATABASE_UNAVAILABLE,
    "55P03": Status.LOCK_ACQUISITION_TIMEOUT,
    "57014": Status.TERMINATED,  # query_canceled
}


class Notice(NamedTuple):
    severity: str
    sqlstate: str
    message: str
    detail: str | None
    hint: str | None

    @classmethod
    def of(cls, result: PGresult) -> Notice:
        return cls(
            _field(result, DiagnosticField.SEVERITY_NONLOCALIZED) or "",
            _field(result, DiagnosticField.SQLSTATE) or "",
            _field(result, DiagnosticField.MESSAGE_PRIMARY) or "",
            _field(result, DiagnosticField.MESSAGE_DETAIL),
            _field(result, DiagnosticField.MESSAGE_HINT),
        )


class PostgresError(StatusError):
    """A statement that PostgreSQL refused or could not finish."""

    def __init__(
        self, message: str, sqlstate: str, constraint: str | None = None, detail: str | None = None
    ) -> None:
        super().__init__(message, status=self._status_of(sqlstate))
        self.sqlstate = sqlstate
        self.constraint = constraint
        self.detail = detail
        self.answered = 0  # how many of its round trip's results came before it

    def _status_of(self, sqlstate: str) -> Status:
        return _STATUSES.get(sqlstate) or _STATUSES.get(sqlstate[:2], Status.EXECUTION_FAILED)


class ConnectionLost(PostgresError):
    """The connection is gone, or could not be made. A driver may retry."""

    def __init__(self, message: str, sqlstate: str = "08006") -> None:
        super().__init__(" ".join(message.split()), sqlstate)

    def _status_of(self, sqlstate: str) -> Status:
        return Status.DATABASE_UNAVAILABLE


class OutcomeUnknown(StatusError):
    """A commit went unanswered. To retry it, or to call it a failure, could do the work twice."""

    status = Status.TRANSACTION_COMMIT_FAILED

    def __init__(self, cause: PostgresError) -> None:
        super().__init__(f"The transaction may or may not have committed. {cause.message}")


class WalHidden(StatusError):
    """As on some hosted servers."""

    def __init__(self, cause: PostgresError) -> None:
        super().__init__(
            f"PostgreSQL does not show its place in the write-ahead log: {cause.message}. "
            "--replica and --postgres-direct need the URL's role and each user to have EXECUTE on "
            "pg_control_system, pg_current_wal_flush_lsn, pg_current_wal_insert_lsn, "
            "pg_last_wal_replay_lsn and pg_walfile_name."
        )


class LoginRefused(PostgresError):
    """PostgreSQL answered, and would not let this role in."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()), "28000")


def error_of(result: PGresult) -> PostgresError:
    severity, sqlstate, message, detail, _ = Notice.of(result)
    if not sqlstate:  # libpq's own report
        return ConnectionLost(f"Lost the connection to PostgreSQL: {result.get_error_message()}")
    if severity != "ERROR":
        return ConnectionLost(f"PostgreSQL closed the connection: {message}", sqlstate)
    return PostgresError(message, sqlstate, _field(result, DiagnosticField.CONSTRAINT_NAME), detail)


def _field(result: PGresult, field: DiagnosticField) -> str | None:
    value = result.error_field(field)
    return None if value is None else value.decode(errors="replace")
