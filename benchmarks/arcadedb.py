"""Run ArcadeDB's Bolt server on loopback, in a process that exits when standard input closes.

The first input line has the settings as JSON, and each later line requests an empty database. The
log goes to standard error, and a line on standard output signals readiness.
"""

import json
import os
import sys

import arcadedb

from tests.support.ports import find_free_port


def run_server(port, password, heap, timeout):
    server = arcadedb.ArcadeDBServer(
        root_path=".",
        root_password=password,
        config={
            "host": "127.0.0.1",
            "mode": "production",
            "http_port": find_free_port(),
            "bolt_port": port,
            "server_plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
        },
        jvm_kwargs={
            "heap_size": heap,
            "jvm_args": [
                "-Darcadedb.txWalFlush=1",  # fdatasync at each commit, as the others do
                "-Darcadedb.serverMetrics=false",
                f"-Darcadedb.command.timeout={timeout * 1000:.0f}",
            ],
        },
    )
    server.start()
    while True:
        server.create_database("graph")
        print("ready", flush=True)
        if not sys.stdin.readline():
            os._exit(0)  # the store is temporary, so it needs no checkpoint
        server._java_server.getDatabase("graph").getEmbedded().drop()
        server._java_server.removeDatabase("graph")


if __name__ == "__main__":
    run_server(**json.loads(sys.stdin.readline()))
