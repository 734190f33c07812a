"""Errors raised by the PackStream encoder and decoder."""

from boltproxy.errors import StatusError
from boltproxy.status import Status


class MalformedInputError(StatusError):
    """The input is not valid PackStream, or exceeds a size or nesting limit."""

    status = Status.REQUEST_INVALID


class ShapeMismatchError(Exception):
    """Maps or records speculated to share one shape do not. The caller uses the general path."""
