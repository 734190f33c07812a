"""Decode one client's requests, execute them on its `Session`, and write a summary for each.

A failure rolls back immediately, before the client acknowledges it.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

from boltproxy.concurrency.watchdog import run_in_thread
from boltproxy.engine.interface import TransactionOptions
from boltproxy.errors import StatusError
from boltproxy.packstream import (
    MalformedInputError,
    Packer,
    StructureFormat,
    decode_parameter,
    unpack_message,
)
from boltproxy.protocol.bolt import replies, requests
from boltproxy.protocol.bolt.replies import Metadata
from boltproxy.protocol.bolt.requests import NotificationFilter, RequestOptions, get_option
from boltproxy.protocol.bolt.results import OpenResults
from boltproxy.protocol.bolt.state_machine import (
    INTERRUPTIBLE_REQUESTS,
    BoltStateMachine,
    RequestType,
    SessionState,
    StateEvent,
)
from boltproxy.protocol.bolt.versions import BoltDialect
from boltproxy.protocol.transport.channel import Channel, ClientDisconnectedError
from boltproxy.session.error_mapping import to_client_error
from boltproxy.session.session import LOGIN_TIMEOUT_SECONDS, Session
from boltproxy.values import Value

MAX_MESSAGE_SIZE_BEFORE_LOGIN = 8 * 1024

_MAX_CACHED_PULL_BYTES = 32
_LARGE_MESSAGE_BYTES = 4 * 1024 * 1024  # may take seconds to unpack
_RESET_MESSAGE = bytes((0xB0, RequestType.RESET))
_GOODBYE_MESSAGE = bytes((0xB0, RequestType.GOODBYE))


class PeerInfo(NamedTuple):
    connection_id: str
    client_address: str
    server_address: str


class BoltHandler:
    """The protocol state and open results of one Bolt connection."""

    def __init__(
        self,
        session: Session,
        dialect: BoltDialect,
        peer: PeerInfo,
        channel: Channel,
        max_message_bytes: int,
        success_cache: replies.SuccessCache,
    ) -> None:
        self.session = session
        self._max_message_bytes = max_message_bytes
        self._success_cache = success_cache
        self._dialect = dialect
        self._peer = peer
        self._channel = channel
        self._set_layout(dialect.layout)
        self._supported_requests = requests.get_supported_requests(dialect)
        self._state_machine = BoltStateMachine()
        self._notification_filter = NotificationFilter()
        self._routing_address = peer.server_address
        self._transaction_notification_filter = self._notification_filter
        self._is_auto_commit = False
        self._results = OpenResults(session)
        self._current_request: RequestType | None = None
        self._last_pull: tuple[bytes, list[Value]] = b"", []  # a client's PULLs mostly repeat

    @property
    def is_defunct(self) -> bool:
        return self._state_machine.state is SessionState.DEFUNCT

    @property
    def max_message_size(self) -> int:
        return (
            MAX_MESSAGE_SIZE_BEFORE_LOGIN if self.session.login is None else self._max_message_bytes
        )

    def handle_out_of_band(self, message: bytes) -> None:
        """Handle RESET and GOODBYE on arrival, before the messages queued ahead of them."""
        if message == _RESET_MESSAGE:
            self._state_machine.record_reset()
            if self._current_request in INTERRUPTIBLE_REQUESTS:
                self.session.terminate()
        elif message == _GOODBYE_MESSAGE:
            raise ClientDisconnectedError("the client sent GOODBYE")

    async def handle_message(self, message: bytes) -> None:
        """Execute `message` and write its response. Raises only `ClientDisconnectedError`."""
        try:
            request = requests.parse_request_type(message, self._supported_requests)
            if self._state_machine.accept_request(request):
                self._current_request = request
                if len(message) < _LARGE_MESSAGE_BYTES:
                    fields = self._unpack_fields(request, message)
                else:
                    fields = await run_in_thread(partial(self._unpack_fields, request, message))
                metadata = await _HANDLERS[request](self, *fields)
                self._current_request = None
                self._complete_request(request, metadata)
            else:
                self._packer.pack_message(self._channel.outgoing, replies.IGNORED)
        except ClientDisconnectedError:
            raise
        except Exception as error:
            await self._fail_request(error)

    async def handle_interruption(self, cause: StatusError) -> None:
        """Respond after `cause` cancelled the current request, or the wait for one."""
        request, self._current_request = self._current_request, None
        self._results.clear()
        if self.session.login is None:
            raise ClientDisconnectedError(
                f"the client did not log in within {LOGIN_TIMEOUT_SECONDS} s"
            )
        if request and self.session.in_transaction:
            await self._fail_request(cause)
        elif request:
            self._packer.pack_message(self._channel.outgoing, replies.IGNORED)

    def send_failure(self, error: Exception) -> None:
        failure = replies.build_failure_metadata(
            self._dialect, to_client_error(error, self._peer.connection_id)
        )
        self._packer.pack_message(self._channel.outgoing, replies.FAILURE, failure)

    async def aclose(self) -> None:
        self._results.clear()
        await self.session.aclose()

    def _unpack_fields(self, request: RequestType, message: bytes) -> list[Value]:
        if message == self._last_pull[0]:
            return self._last_pull[1]
        _, fields = unpack_message(message, self._build_parameter, self._max_message_bytes)
        requests.check_fields(request, fields)
        if request is RequestType.PULL and len(message) <= _MAX_CACHED_PULL_BYTES:
            self._last_pull = message, fields
        return fields

    def _complete_request(self, request: RequestType, metadata: Metadata) -> None:
        self._channel.outgoing += replies.pack_success(self._packer, metadata, self._success_cache)
        state_machine = self._state_machine
        state_machine.advance(request)
        if not self.session.in_transaction:
            if state_machine.state is SessionState.AUTO_COMMIT:
                state_machine.advance(StateEvent.AUTO_COMMITTED)
            elif request is RequestType.HELLO and self.session.login is not None:
                state_machine.advance(RequestType.LOGON)

    async def _fail_request(self, error: Exception) -> None:
        self._current_request = None
        await self._handle_rollback()
        self._state_machine.advance(StateEvent.FAILURE)
        self.send_failure(error)

    def _set_layout(self, layout: StructureFormat) -> None:
        self._packer = Packer(layout)
        self._build_parameter = partial(decode_parameter, layout)

    async def _handle_hello(self, extra: RequestOptions) -> Metadata:
        if get_option(extra, "user_agent", str) is None:
            raise MalformedInputError("HELLO must have a `user_agent`")
        self._notification_filter = self._notification_filter.with_overrides(extra, self._dialect)
        routing = get_option(extra, "routing", dict) or {}
        self._routing_address = get_option(routing, "address", str) or self._routing_address
        metadata = replies.build_hello_metadata(self._dialect, self._peer.connection_id)
        if self._dialect.accepts_utc_patch and "utc" in (
            get_option(extra, "patch_bolt", list) or ()
        ):
            self._set_layout(replace(self._dialect.layout, utc_datetimes=True))
            metadata["patch_bolt"] = ["utc"]
        if not self._dialect.has_logon:
            await self._handle_logon(extra)
        return metadata

    async def _handle_logon(self, auth: RequestOptions) -> Metadata:
        await self.session.log_in(*requests.parse_credentials(auth))
        return {}

    async def _handle_logoff(self) -> Metadata:
        self.session.log_out()
        return {}

    async def _handle_telemetry(self, _api: int) -> Metadata:
        return {}

    async def _handle_route(
        self, routing: RequestOptions, bookmarks: list[Value], extra: RequestOptions
    ) -> Metadata:
        assert self.session.login is not None
        address = get_option(routing, "address", str) or self._routing_address
        options = self._build_transaction_options({**extra, "bookmarks": bookmarks})
        return replies.build_routing_table(
            address, await self.session.login.resolve_database(options)
        )

    async def _handle_begin(self, extra: RequestOptions, *, auto_commit: bool = False) -> Metadata:
        self._transaction_notification_filter = self._notification_filter.with_overrides(
            extra, self._dialect
        )
        self._is_auto_commit = auto_commit
        options = self._build_transaction_options(extra, auto_commit)
        await self.session.begin_transaction(options)
        if options.database is None and self._dialect.reports_home_database:
            return {"db": self.session.database}
        return {}

    def _build_transaction_options(
        self, extra: RequestOptions, auto_commit: bool = False
    ) -> TransactionOptions:
        return TransactionOptions(
            database=get_option(extra, "db", str) or None,
            auto_commit=auto_commit,
            read_only=requests.is_read_only(extra),
            timeout=requests.parse_timeout(extra),
            metadata=get_option(extra, "tx_metadata", dict) or {},
            bookmarks=requests.get_string_list(extra, "bookmarks") or (),
            impersonated_user=get_option(extra, "imp_user", str) or None,
            connection_id=self._peer.connection_id,
            client_address=self._peer.client_address,
            server_address=self._routing_address,
        )

    async def _handle_run(
        self, query: str, parameters: RequestOptions, extra: RequestOptions
    ) -> Metadata:
        start_time = perf_counter()
        metadata = (
            {} if self.session.in_transaction else await self._handle_begin(extra, auto_commit=True)
        )
        result = await self._results.open_result(query, parameters, self._packer)
        metadata["fields"] = result.cursor.columns
        metadata["t_first"] = _get_elapsed_milliseconds(start_time)
        if not self._is_auto_commit:
            metadata["qid"] = result.id
        return metadata

    async def _handle_pull(self, extra: RequestOptions, *, discard: bool = False) -> Metadata:
        start_time = perf_counter()
        count, result_id = requests.parse_pull_options(extra)
        result = self._results.find_result(result_id)
        summary = await result.stream_records(count, None if discard else self._channel)
        if summary is None:
            return {"has_more": True}
        self._results.close_result(result)
        metadata = replies.build_summary_metadata(
            self._dialect,
            summary,
            self._transaction_notification_filter,
            has_columns=bool(result.cursor.columns),
            has_records=result.cursor.has_records,
        )
        if self._is_auto_commit:
            metadata |= await self._handle_commit()
        metadata["db"] = self.session.database
        metadata["t_last"] = _get_elapsed_milliseconds(start_time)
        return metadata

    async def _handle_commit(self) -> Metadata:
        self._results.clear()
        return {"bookmark": await self.session.commit()}

    async def _handle_rollback(self) -> Metadata:
        self._results.clear()
        await self.session.roll_back()
        return {}


def _get_elapsed_milliseconds(start_time: float) -> int:
    return int((perf_counter() - start_time) * 1000)


_HANDLERS: dict[RequestType, Callable[..., Awaitable[Metadata]]] = {
    RequestType.HELLO: BoltHandler._handle_hello,
    RequestType.LOGON: BoltHandler._handle_logon,
    RequestType.LOGOFF: BoltHandler._handle_logoff,
    RequestType.TELEMETRY: BoltHandler._handle_telemetry,
    RequestType.ROUTE: BoltHandler._handle_route,
    RequestType.BEGIN: BoltHandler._handle_begin,
    RequestType.RUN: BoltHandler._handle_run,
    RequestType.PULL: BoltHandler._handle_pull,
    RequestType.DISCARD: partial(BoltHandler._handle_pull, discard=True),
    RequestType.COMMIT: BoltHandler._handle_commit,
    RequestType.ROLLBACK: BoltHandler._handle_rollback,
    RequestType.RESET: BoltHandler._handle_rollback,
}
