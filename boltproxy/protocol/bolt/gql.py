"""The GQL statuses that newer Bolt versions send alongside Neo4j status codes."""

from boltproxy.errors import Notification, StatusError
from boltproxy.status import Status

SUCCESS = {"gql_status": "00000", "status_description": "note: successful completion"}
OMITTED_RESULT = {
    "gql_status": "00001",
    "status_description": "note: successful completion - omitted result",
}
NO_DATA = {"gql_status": "02000", "status_description": "note: no data"}

_UNEXPECTED_ERROR = "50N42", "error: general processing exception - unexpected error"
_TERMINATION = "25N14", "transaction termination client error"
_STATUS_CLASSES = {
    "08": "connection exception",
    "22": "data exception",
    "25": "invalid transaction state",
    "42": "syntax error or access rule violation",
    "50": "general processing exception",
    "52": "procedure exception",
}
# A Neo4j code that spans several GQL statuses maps to the generic status of their class, or is
# omitted.
_CONDITIONS = {
    Status.REQUEST_INVALID: ("08N06", "protocol error"),
    Status.REQUEST_INVALID_FORMAT: ("08N06", "protocol error"),
    Status.ARGUMENT_ERROR: ("22000", ""),
    Status.ARITHMETIC_ERROR: ("22000", ""),
    Status.TYPE_ERROR: ("22G03", "invalid value type"),
    Status.TERMINATED: _TERMINATION,
    Status.TRANSACTION_TIMED_OUT: _TERMINATION,
    Status.TRANSACTION_TIMED_OUT_CLIENT_CONFIGURATION: _TERMINATION,
    Status.SYNTAX_ERROR: ("42001", "invalid syntax"),
    Status.PROCEDURE_NOT_FOUND: ("42001", "invalid syntax"),
    Status.PARAMETER_MISSING: ("42N81", "missing request parameter"),
    Status.UNAUTHORIZED: ("42NFF", "permission/access denied"),
    Status.FORBIDDEN: ("42NFF", "permission/access denied"),
    Status.DEADLOCK_DETECTED: ("50N05", "deadlock detected"),
    Status.PROCEDURE_CALL_FAILED: ("52000", ""),
}
_WARNING_TITLES = {
    "01N50": "label does not exist",
    "01N51": "relationship type does not exist",
    "01N52": "property key does not exist",
    "03N90": "cartesian product",
    "03N91": "unbounded variable length pattern",
}


def describe_error(error: StatusError) -> tuple[str, str]:
    """Return the GQL status and description of `error`.

    Cypher Shell prints the description instead of the message.
    """
    if error.status not in _CONDITIONS:
        return _UNEXPECTED_ERROR  # Cypher Shell prints the message only for this status
    status, detail = _CONDITIONS[error.status]
    condition = " - ".join(filter(None, (_STATUS_CLASSES[status[:2]], detail)))
    return status, f"error: {condition}. {error.message}"


def describe_notification(notification: Notification) -> str:
    """Format `notification` as one line that Neo4j Browser can parse.

    Newer drivers show only this text.
    """
    level = "warn" if notification.severity == "WARNING" else "info"
    title = _WARNING_TITLES.get(notification.gql_status) or notification.title.rstrip(".")
    return f"{level}: {title}. {notification.description}".replace("\n", " ")
