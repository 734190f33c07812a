"""Build the metadata of SUCCESS and FAILURE messages for each dialect."""

from itertools import compress

from boltproxy import counters
from boltproxy.engine.interface import Summary
from boltproxy.errors import Notification, StatusError
from boltproxy.packstream import Packer
from boltproxy.packstream.chunks import END_OF_MESSAGE
from boltproxy.protocol.bolt import gql
from boltproxy.protocol.bolt.requests import NotificationFilter
from boltproxy.protocol.bolt.versions import SERVER_AGENT, BoltDialect
from boltproxy.server_identity import ROUTING_TTL_SECONDS, build_routing_servers
from boltproxy.values import Value

SUCCESS, IGNORED, FAILURE = 0x70, 0x7E, 0x7F

RECEIVE_TIMEOUT_SECONDS = 120  # the driver's read timeout

Metadata = dict[str, Value]

_MAX_CACHED_SUCCESSES = 1000
_MAX_CACHED_SUCCESS_BYTES = 1000
SuccessCache = dict[tuple[str, int], bytearray]  # shared by the connections of a worker

_STAT_NAMES = [name.replace("_", "-") for name in counters.COUNTER_NAMES]
_ERROR_CLASSIFICATIONS = {
    "ClientError": "CLIENT_ERROR",
    "TransientError": "TRANSIENT_ERROR",
    "DatabaseError": "DATABASE_ERROR",
}


def pack_success(packer: Packer, metadata: Metadata, cache: SuccessCache) -> bytearray:
    """Return a packed SUCCESS message with `metadata`.

    `cache` stores messages by `repr`, which is faster than packing, because most of them repeat.
    `metadata` has only primitive values, which every layout packs identically. Each write has a new
    bookmark, so the bookmark is packed last and only the bytes before its text are cached.
    """
    other_metadata = metadata.copy()
    bookmark = other_metadata.pop("bookmark", "")
    suffix: bytes = bookmark.encode() + END_OF_MESSAGE
    key = repr(other_metadata), len(suffix)
    if prefix := cache.get(key):
        return prefix + suffix
    packed = bytearray()
    packer.pack_message(
        packed, SUCCESS, other_metadata | {"bookmark": bookmark} if bookmark else metadata
    )
    if len(cache) >= _MAX_CACHED_SUCCESSES:
        cache.clear()
    if len(packed) <= _MAX_CACHED_SUCCESS_BYTES:
        cache[key] = packed[: -len(suffix)]
    return packed


def build_hello_metadata(dialect: BoltDialect, connection_id: str) -> Metadata:
    hints: Metadata = {"connection.recv_timeout_seconds": RECEIVE_TIMEOUT_SECONDS}
    if dialect.reports_home_database:
        hints["ssr.enabled"] = True  # saves a routing driver one ROUTE request per session
    metadata = {"server": SERVER_AGENT, "connection_id": connection_id, "hints": hints}
    if dialect.confirmed_version:
        metadata["protocol_version"] = dialect.confirmed_version
    return metadata


def build_routing_table(address: str, database: str) -> Metadata:
    return {
        "rt": {
            "servers": build_routing_servers(address),
            "ttl": ROUTING_TTL_SECONDS,
            "db": database,
        }
    }


def build_failure_metadata(dialect: BoltDialect, error: StatusError) -> Metadata:
    if not dialect.has_gql_failures:
        return {"code": error.status, "message": error.message}
    status, description = gql.describe_error(error)
    diagnostic_record: Metadata = {
        "_classification": _ERROR_CLASSIFICATIONS[error.status.split(".")[1]]
    }
    if error.position:
        diagnostic_record["_position"] = error.position._asdict()
    return {
        "neo4j_code": error.status,
        "message": error.message,
        "gql_status": status,
        "description": description,
        "diagnostic_record": diagnostic_record,
    }


def build_summary_metadata(
    dialect: BoltDialect,
    summary: Summary,
    notification_filter: NotificationFilter,
    *,
    has_columns: bool,
    has_records: bool,
) -> Metadata:
    metadata: Metadata = {"type": summary.query_type}
    if any(counts := counters.get_counter_values(summary.counters)):
        metadata["stats"] = _build_stats(counts)
    if summary.plan is not None:
        metadata["plan"] = summary.plan
    if summary.profile is not None:
        metadata["profile"] = summary.profile
    notifications = [
        notification
        for notification in summary.notifications
        if notification.severity in notification_filter.severities
        and notification.classification not in notification_filter.disabled_classifications
    ]
    if dialect.has_statuses:
        if not has_columns or summary.plan is not None:
            outcome = gql.OMITTED_RESULT
        else:
            outcome = gql.SUCCESS if has_records else gql.NO_DATA
        metadata["statuses"] = statuses = [outcome, *map(_build_gql_status, notifications)]
        if notifications:
            statuses.sort(key=_get_status_precedence)
    elif notifications:
        metadata["notifications"] = [
            _build_notification_metadata(notification) for notification in notifications
        ]
    return metadata


def _build_stats(counts: tuple[int, ...]) -> Metadata:
    stats: Metadata = dict(compress(zip(_STAT_NAMES, counts, strict=True), counts))
    if stats.keys() != {"system-updates"}:
        stats["contains-updates"] = True
    if "system-updates" in stats:
        stats["contains-system-updates"] = True
    return stats


def _get_status_precedence(status: Metadata) -> int:
    """Return the sort key of `status`: no data, warnings, success, then information."""
    return {"02": 0, "01": 1, "00": 2}.get(status["gql_status"][:2], 3)


def _build_gql_status(notification: Notification) -> Metadata:
    diagnostic_record: Metadata = {
        "_severity": notification.severity,
        "_classification": notification.classification,
    }
    if notification.position:
        diagnostic_record["_position"] = notification.position._asdict()
    return {
        "gql_status": notification.gql_status,
        "status_description": gql.describe_notification(notification),
        "neo4j_code": notification.code,
        "title": notification.title,
        "description": notification.description,
        "diagnostic_record": diagnostic_record,
    }


def _build_notification_metadata(notification: Notification) -> Metadata:
    metadata: Metadata = {
        "code": notification.code,
        "title": notification.title,
        "description": notification.description,
        "severity": notification.severity,
        "category": notification.classification,
    }
    if notification.position:
        metadata["position"] = notification.position._asdict()
    return metadata
