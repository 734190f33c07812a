"""The Bolt state machine, without I/O.

A client sends HELLO and LOGON, then runs queries in auto-commit or explicit transactions. After a
failure, pipelined requests are ignored until the client sends RESET. A RESET is handled twice: on
arrival, when it interrupts earlier requests, and in queue order, so that responses stay ordered.
"""

from enum import IntEnum, auto

from boltproxy.packstream import MalformedInputError


class RequestType(IntEnum):
    """Client message types, by structure tag."""

    HELLO = 0x01
    GOODBYE = 0x02
    RESET = 0x0F
    RUN = 0x10
    BEGIN = 0x11
    COMMIT = 0x12
    ROLLBACK = 0x13
    DISCARD = 0x2F
    PULL = 0x3F
    TELEMETRY = 0x54
    ROUTE = 0x66
    LOGON = 0x6A
    LOGOFF = 0x6B


class StateEvent(IntEnum):
    """Transition triggers other than a successful request. Negative, to differ from all tags."""

    AUTO_COMMITTED = -1
    FAILURE = -2
    INTERRUPT = -3


class SessionState(IntEnum):
    NEGOTIATION = auto()
    AUTHENTICATION = auto()
    READY = auto()
    AUTO_COMMIT = auto()
    IN_TRANSACTION = auto()
    FAILED = auto()
    INTERRUPTED = auto()
    DEFUNCT = auto()


# Requests that RESET interrupts. Skipping LOGON or LOGOFF would leave the wrong user logged in.
INTERRUPTIBLE_REQUESTS = frozenset(RequestType) - {
    RequestType.HELLO,
    RequestType.LOGON,
    RequestType.LOGOFF,
    RequestType.RESET,
    RequestType.GOODBYE,
}

_Transitions = dict[RequestType | StateEvent, SessionState | None]
_AUTHENTICATED_TRANSITIONS: _Transitions = {
    RequestType.RESET: SessionState.READY,
    StateEvent.FAILURE: SessionState.FAILED,
    StateEvent.INTERRUPT: SessionState.INTERRUPTED,
}

# The next state per trigger. None ignores the request, and an unlisted request is a protocol
# violation. GOODBYE needs no entry, because it closes the connection on arrival.
TRANSITIONS: dict[SessionState, _Transitions] = {
    SessionState.NEGOTIATION: {
        RequestType.HELLO: SessionState.AUTHENTICATION,
        StateEvent.FAILURE: SessionState.DEFUNCT,
    },
    SessionState.AUTHENTICATION: {
        RequestType.LOGON: SessionState.READY,
        StateEvent.FAILURE: SessionState.DEFUNCT,
    },
    SessionState.READY: {
        **_AUTHENTICATED_TRANSITIONS,
        RequestType.RUN: SessionState.AUTO_COMMIT,
        RequestType.BEGIN: SessionState.IN_TRANSACTION,
        RequestType.ROUTE: SessionState.READY,
        RequestType.TELEMETRY: SessionState.READY,
        RequestType.LOGOFF: SessionState.AUTHENTICATION,
    },
    SessionState.AUTO_COMMIT: {
        **_AUTHENTICATED_TRANSITIONS,
        RequestType.PULL: SessionState.AUTO_COMMIT,
        RequestType.DISCARD: SessionState.AUTO_COMMIT,
        StateEvent.AUTO_COMMITTED: SessionState.READY,
    },
    SessionState.IN_TRANSACTION: {
        **_AUTHENTICATED_TRANSITIONS,
        RequestType.RUN: SessionState.IN_TRANSACTION,
        RequestType.PULL: SessionState.IN_TRANSACTION,
        RequestType.DISCARD: SessionState.IN_TRANSACTION,
        RequestType.COMMIT: SessionState.READY,
        RequestType.ROLLBACK: SessionState.READY,
    },
    # The specification also ignores BEGIN in this state, but Neo4j closes the connection.
    SessionState.FAILED: {
        **_AUTHENTICATED_TRANSITIONS,
        **dict.fromkeys(INTERRUPTIBLE_REQUESTS - {RequestType.BEGIN}),
    },
    SessionState.INTERRUPTED: {
        **_AUTHENTICATED_TRANSITIONS,
        **dict.fromkeys(INTERRUPTIBLE_REQUESTS),
    },
    SessionState.DEFUNCT: {},
}


class BoltStateMachine:
    def __init__(self) -> None:
        self.state = SessionState.NEGOTIATION
        self._pending_reset_count = 0

    def record_reset(self) -> None:
        self._pending_reset_count += 1

    def accept_request(self, request: RequestType) -> bool:
        """Return whether to execute `request`, the next in the queue, rather than ignore it.

        If it is executed and succeeds, the caller must pass it to `advance`. A protocol violation
        raises `MalformedInputError` and makes the connection defunct.
        """
        if self._pending_reset_count:
            if request is RequestType.RESET:
                self._pending_reset_count -= 1
            elif (
                request in INTERRUPTIBLE_REQUESTS
                and StateEvent.INTERRUPT in TRANSITIONS[self.state]
            ):
                self.advance(StateEvent.INTERRUPT)
        transitions = TRANSITIONS[self.state]
        if request not in transitions:
            state, self.state = self.state, SessionState.DEFUNCT
            raise MalformedInputError(f"{request.name} is not allowed in the {state.name} state")
        return transitions[request] is not None

    def advance(self, trigger: RequestType | StateEvent) -> None:
        self.state = TRANSITIONS[self.state].get(trigger) or SessionState.DEFUNCT
