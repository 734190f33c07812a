import socket


def find_free_port():
    """Return a loopback port that is currently unused."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
