"""A TCP proxy in front of PostgreSQL that can drop a response."""

import math
import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from psycopg.conninfo import conninfo_to_dict, make_conninfo

# PostgreSQL wire protocol messages.
COMMIT_COMPLETE = b"C\0\0\0\x0bCOMMIT\0"
AUTHENTICATION_OK = b"R\0\0\0\x08\0\0\0\0"


class TcpProxy(ThreadingTCPServer):
    """A context manager. Connect to its `url` instead of the constructor's `url`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _ForwardingHandler)
        self.socket_path = "{host}/.s.PGSQL.{port}".format_map(conninfo_to_dict(url))
        self.url = make_conninfo(url, host="127.0.0.1", port=self.server_address[1])
        self.disconnect_on = None  # drop the next such message and close its connection
        self.remaining_commits = math.inf  # to forward before the outage starts
        self.outage = threading.Event()  # while set, close each connection that sends data

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        super().__exit__(*exc_info)


class _ForwardingHandler(BaseRequestHandler):
    def handle(self):
        tcp_proxy, client = self.server, self.request
        with socket.socket(socket.AF_UNIX) as postgres, suppress(ConnectionError):
            postgres.connect(tcp_proxy.socket_path)
            while True:
                sender = select.select([client, postgres], [], [])[0][0]
                data = sender.recv(2**16)
                if not data or (sender is client and tcp_proxy.outage.is_set()):
                    return
                if (
                    sender is postgres
                    and tcp_proxy.disconnect_on
                    and tcp_proxy.disconnect_on in data
                ):
                    tcp_proxy.disconnect_on = None
                    return
                tcp_proxy.remaining_commits -= COMMIT_COMPLETE in data
                if not tcp_proxy.remaining_commits:
                    tcp_proxy.remaining_commits = math.inf
                    tcp_proxy.outage.set()
                (postgres if sender is client else client).sendall(data)
