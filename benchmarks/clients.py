"""The two clients that time queries. Both send auto-commit queries with a timeout."""

import time
from collections import deque
from dataclasses import replace

import neo4j

from boltproxy.packstream import Dechunker
from tests.support import bolt
from tests.support.compare import QueryOutcome, get_outcome

QUERY_ERRORS = (bolt.BoltFailureError, neo4j.exceptions.GqlError, OSError)
_BOLT_VERSION = (5, 4)  # the newest that all three servers support
_RECORD = 0x71


class DriverClient:
    """An official driver session. Its timings include decoding every record."""

    def __init__(self, session, timeout):
        self._session = session
        self._timeout = timeout

    def run(self, query, parameters=None):
        return self._session.run(neo4j.Query(query, timeout=self._timeout), parameters)

    def time_request_ms(self, request):
        start_time = time.perf_counter()
        deque(self.run(*request), maxlen=0)
        return (time.perf_counter() - start_time) * 1000

    def fetch_outcome(self, request):
        return replace(get_outcome(self, *request), query_type=None)


class LeanClient(bolt.BoltClient):
    """A raw Bolt client whose timings exclude request encoding and record decoding."""

    def __init__(self, uri, auth, timeout):
        super().__init__(uri, _BOLT_VERSION, timeout=timeout * 10)
        self.log_in(auth)
        self._options = {"tx_timeout": int(timeout * 1000)}
        self._dechunker = Dechunker(max_message_size=2**31)

    def encode_request(self, request):
        return bolt.encode_messages(("RUN", *request, self._options), ("PULL", {"n": -1}))

    def send_request(self, encoded):
        self._records, self._summaries = [], []
        self._start_time = time.perf_counter()
        self.socket.sendall(encoded)

    def poll_response(self):
        """Read the socket once.

        Return the latency in milliseconds if the query completed, else None.
        """
        if not (data := self.socket.recv(65536)):
            raise bolt.BoltFailureError(bolt.CLOSED)
        self._dechunker.feed_bytes(data)
        for message in self._dechunker.iter_messages():
            (self._records if message[1] == _RECORD else self._summaries).append(message)
        if len(self._summaries) < 2:
            return None
        elapsed_ms = (time.perf_counter() - self._start_time) * 1000
        for summary in self._summaries:
            if bolt.REPLIES[summary[1]] == "FAILURE":
                self.exchange(("RESET",))
                raise bolt.BoltFailureError(bolt.decode_reply(summary))
        return elapsed_ms

    def run_encoded(self, encoded):
        self.send_request(encoded)
        while (elapsed_ms := self.poll_response()) is None:
            pass
        return elapsed_ms

    def time_request_ms(self, request):
        return self.run_encoded(self.encode_request(request))

    def fetch_outcome(self, request):
        """Return the rows still encoded, for results that are too large for the driver."""
        self.time_request_ms(request)
        return QueryOutcome(rows=list(map(bytes, self._records)))
