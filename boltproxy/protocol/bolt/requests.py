"""Parse and validate the type, fields and options of client requests."""

from collections.abc import Mapping
from dataclasses import dataclass

from boltproxy.errors import StatusError
from boltproxy.packstream import MalformedInputError
from boltproxy.protocol.bolt.state_machine import RequestType
from boltproxy.protocol.bolt.versions import BoltDialect
from boltproxy.protocol.transport.channel import ClientDisconnectedError
from boltproxy.status import Status
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import infer_value_type

RequestOptions = Mapping[str, Value]
ALL_RECORDS = LATEST_RESULT_ID = -1  # for the `n` and `qid` options of PULL

_TYPE_NAMES = {str: "a string", int: "an integer", list: "a list", dict: "a map"}
_FIELD_TYPES: dict[RequestType, dict[str, type]] = {
    RequestType.HELLO: {"extra": dict},
    RequestType.LOGON: {"auth": dict},
    RequestType.RUN: {"query": str, "parameters": dict, "extra": dict},
    RequestType.BEGIN: {"extra": dict},
    RequestType.PULL: {"extra": dict},
    RequestType.DISCARD: {"extra": dict},
    RequestType.TELEMETRY: {"api": int},
    RequestType.ROUTE: {"routing": dict, "bookmarks": list, "extra": dict},
}
_SEVERITIES_BY_MINIMUM = {
    "INFORMATION": frozenset({"INFORMATION", "WARNING"}),
    "WARNING": frozenset({"WARNING"}),
    "OFF": frozenset[str](),
}
_CLASSIFICATIONS = frozenset(
    {"DEPRECATION", "GENERIC", "HINT", "PERFORMANCE", "SCHEMA", "SECURITY", "TOPOLOGY"}
    | {"UNRECOGNIZED", "UNSUPPORTED"}
)


def get_supported_requests(dialect: BoltDialect) -> dict[int, RequestType]:
    supported = set(RequestType)
    if not dialect.has_logon:
        supported -= {RequestType.LOGON, RequestType.LOGOFF}
    if not dialect.has_telemetry:
        supported.remove(RequestType.TELEMETRY)
    return {request.value: request for request in supported}


def parse_request_type(message: bytes, supported: Mapping[int, RequestType]) -> RequestType:
    """Return the request type of `message` without unpacking it, as it may be ignored."""
    if len(message) < 2 or message[0] >> 4 != 0xB:
        raise MalformedInputError(
            "A message must be a structure, with a marker 0xB0 to 0xBF and a tag, but starts "
            f"with {message[:2]!r}"
        )
    if message[1] not in supported:
        raise ClientDisconnectedError(
            f"0x{message[1]:02X} is not a request in the negotiated Bolt version"
        )
    return supported[message[1]]


def check_fields(request: RequestType, fields: list[Value]) -> None:
    expected = _FIELD_TYPES.get(request, {})
    if [*map(type, fields)] == [*expected.values()]:
        return
    if len(fields) != len(expected):
        raise MalformedInputError(
            f"{request.name} requires {len(expected)} fields, got {len(fields)}",
            status=Status.REQUEST_INVALID_FORMAT,
        )
    for value, (name, expected_type) in zip(fields, expected.items(), strict=True):
        if type(value) is not expected_type:
            raise MalformedInputError(
                f"The `{name}` of {request.name} must be {_TYPE_NAMES[expected_type]}, got "
                f"{infer_value_type(value).name}"
            )


def get_option[T](options: RequestOptions, name: str, expected_type: type[T]) -> T | None:
    value = options.get(name)
    if value is None or type(value) is expected_type:
        return value
    raise MalformedInputError(
        f"`{name}` must be {_TYPE_NAMES[expected_type]}, got {describe_value(value)}"
    )


def get_string_list(options: RequestOptions, name: str) -> list[str] | None:
    values = get_option(options, name, list)
    if values and any(type(value) is not str for value in values):
        raise MalformedInputError(
            f"`{name}` must be a list of strings, got {describe_value(values)}"
        )
    return values


def parse_credentials(auth: RequestOptions) -> tuple[str, str]:
    """Return the user and password in `auth`. Only the basic scheme is accepted, for any user."""
    scheme, user, password = map(auth.get, ("scheme", "principal", "credentials"))
    if scheme != "basic":
        reason = f"scheme {scheme!r} is not supported: log in with a user and a password"
    elif type(user) is not str or type(password) is not str:
        reason = "`principal` and `credentials` must both be strings"
    else:
        return user, password
    raise StatusError(f"Unsupported authentication token, {reason}", status=Status.UNAUTHORIZED)


def is_read_only(options: RequestOptions) -> bool:
    mode = get_option(options, "mode", str)
    if mode not in (None, "r", "w"):
        raise MalformedInputError(f"`mode` must be 'r' or 'w', not {mode!r}")
    return mode == "r"


def parse_timeout(options: RequestOptions) -> float | None:
    milliseconds = get_option(options, "tx_timeout", int)
    return milliseconds / 1000 if milliseconds and milliseconds > 0 else None


def parse_pull_options(options: RequestOptions) -> tuple[int, int]:
    """Return the record count and the result id of a PULL or DISCARD request."""
    count, result_id = get_option(options, "n", int), get_option(options, "qid", int)
    if count is None or (count < 1 and count != ALL_RECORDS):
        raise MalformedInputError(f"`n` must be at least 1, or -1 for all records, got {count}")
    return count, LATEST_RESULT_ID if result_id is None else result_id


@dataclass(frozen=True, slots=True)
class NotificationFilter:
    severities: frozenset[str] = _SEVERITIES_BY_MINIMUM["INFORMATION"]
    disabled_classifications: frozenset[str] = frozenset()

    def with_overrides(self, options: RequestOptions, dialect: BoltDialect) -> NotificationFilter:
        min_severity = get_option(options, "notifications_minimum_severity", str)
        names = get_string_list(options, dialect.disabled_notifications_key)
        if min_severity is None and names is None:
            return self
        severities = (
            self.severities
            if min_severity is None
            else _SEVERITIES_BY_MINIMUM.get(min_severity.upper())
        )
        if severities is None:
            raise MalformedInputError(
                f"{min_severity!r} is not a severity: use WARNING, INFORMATION or OFF"
            )
        disabled_classifications = (
            self.disabled_classifications if names is None else frozenset(map(str.upper, names))
        )
        if unknown := disabled_classifications - _CLASSIFICATIONS:
            raise MalformedInputError(
                f"{min(unknown)!r} is not a notification classification: use "
                f"{', '.join(sorted(_CLASSIFICATIONS))}"
            )
        return NotificationFilter(severities, disabled_classifications)
