"""Open a URL named by a query: a file in the import directory or on an allowed host.

All functions here block, so call them from a thread.
"""

import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from io import BufferedReader
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from boltproxy.errors import StatusError
from boltproxy.status import Status

_SOCKET_TIMEOUT_SECONDS = 60


class UrlReadError(StatusError):
    status = Status.EXTERNAL_RESOURCE_FAILED

    def __init__(self, url: str, reason: object) -> None:
        super().__init__(f"Cannot load from URL '{url}': {reason}")


@dataclass(frozen=True, slots=True)
class UrlReader:
    directory: Path | None = None
    hosts: Sequence[str] = ()  # an entry without a port allows any port

    @contextmanager
    def open_url(self, url: str) -> Iterator[tuple[str, BufferedReader]]:
        """Open `url` and yield the name that `file()` reports and the byte stream."""
        try:
            parts = urlsplit(url)
            if parts.scheme == "file":
                path = self._resolve_path(url, parts)
                name, stream = str(path), path.open("rb")
            elif parts.scheme in ("http", "https"):
                name, stream = (
                    parts.path,
                    self._build_opener().open(url, None, _SOCKET_TIMEOUT_SECONDS),
                )
            else:
                raise UrlReadError(url, "the URL must start with file:///, http:// or https://")
        except (OSError, ValueError, RuntimeError, HTTPException) as error:
            raise UrlReadError(url, getattr(error, "strerror", None) or error) from None
        with stream:
            yield name, stream
            if getattr(stream, "length", None):
                raise UrlReadError(url, "the connection closed before the end of the response body")

    def _resolve_path(self, url: str, parts: SplitResult) -> Path:
        if self.directory is None:
            raise UrlReadError(url, "the server was started without --import-dir")
        if parts.netloc or parts.query or parts.fragment or not parts.path.startswith("/"):
            raise UrlReadError(
                url, "a file URL must be file:/// followed by a path, with no host, ? or #"
            )
        directory = self.directory.resolve()
        path = (directory / unquote(parts.path).lstrip("/")).resolve()
        if not path.is_relative_to(directory):
            raise UrlReadError(url, "the path resolves outside --import-dir")
        if not path.is_file():
            raise UrlReadError(url, "no such file in --import-dir")
        return path

    def _build_opener(self) -> urllib.request.OpenerDirector:
        """Build an opener for HTTP and HTTPS only, so that a redirect cannot use another scheme."""
        opener = urllib.request.OpenerDirector()
        for handler in (
            _HostAllowlistHandler(self.hosts),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(),
            urllib.request.UnknownHandler(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
        ):
            opener.add_handler(handler)
        return opener


class _HostAllowlistHandler(urllib.request.BaseHandler):
    """Rejects each request, including redirects, whose host is not in `hosts`."""

    def __init__(self, hosts: Sequence[str]) -> None:
        self._hosts = {host.lower() for host in hosts}

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        address = request.host.lower()
        # Parse the host as the connection will; another parser might disagree.
        if self._hosts.isdisjoint((address, HTTPConnection(address).host)):
            raise UrlReadError(
                request.full_url, f"its host is not listed with --import-host: {address}"
            )
        return request

    https_request = http_request
