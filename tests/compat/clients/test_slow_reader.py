"""A slow client reads a result that is far larger than the server's memory limit."""

import re
import time
from pathlib import Path

import pytest

from boltproxy.packstream import Dechunker
from tests.support.bolt import BoltClient, decode_reply
from tests.support.process import run_server
from tests.support.server import AUTH

pytestmark = pytest.mark.slow

ROW_COUNT = 10_000_000  # 380 MB on the wire
MAX_MEMORY_GROWTH_BYTES = 50_000_000
PAUSE_SECONDS = 3  # without backpressure, one pause would exceed the memory limit
RECORD_PREFIX = b"\xb1\x71"


def read_peak_memory(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


def read_records_slowly(client):
    """Count records without decoding them, pausing periodically. Return the count and reply."""
    dechunker, record_count = Dechunker(max_message_size=1024), 0
    while data := client.socket.recv(1024 * 1024):
        dechunker.feed_bytes(data)
        for message in dechunker.iter_messages():
            if message.startswith(RECORD_PREFIX):
                if record_count % (ROW_COUNT // 2) == 0:
                    time.sleep(PAUSE_SECONDS)
                record_count += 1
            elif "fields" not in (reply := decode_reply(message)).data:
                return record_count, reply.kind
    return record_count, "CLOSED"


def test_streams_ten_million_rows_in_bounded_memory(postgres_url):
    with (
        run_server("--postgres", postgres_url, env={"BOLTPROXY_AUTH": "/".join(AUTH)}) as process,
        BoltClient(f"bolt://{process.address}").log_in(AUTH) as client,
    ):
        client.run("UNWIND range(1000, 1999) AS i CREATE (:Seat {name: 'seat no. ' + i})")
        client.run("UNWIND range(10000, 19999) AS i CREATE (:Guest {name: 'guest no. ' + i})")
        initial_peak_bytes = read_peak_memory(process)
        query = "MATCH (s:Seat), (g:Guest) RETURN s.name, g.name"
        client.send(("RUN", query, {}, {}), ("PULL", {"n": -1}))
        assert read_records_slowly(client) == (ROW_COUNT, "SUCCESS")
        assert read_peak_memory(process) - initial_peak_bytes < MAX_MEMORY_GROWTH_BYTES
