"""Bookmarks. Each encodes a cluster id and a WAL position, so it is valid on any proxy."""

import re
from collections.abc import Sequence
from functools import lru_cache

from boltproxy.errors import StatusError
from boltproxy.postgres.pool import ConnectionPool
from boltproxy.postgres.wal import START_POSITION, WalPosition
from boltproxy.status import Status

_BOOKMARK_PATTERN = re.compile(r"boltproxy:(-?[0-9]{1,19}):([0-9]{1,10}):([0-9A-F]{1,16})")


@lru_cache(maxsize=16)
def format_bookmark(cluster_id: int, position: WalPosition) -> str:
    return f"boltproxy:{cluster_id}:{position.timeline}:{position.offset:X}"


async def resolve_bookmarks(bookmarks: Sequence[str], primary: ConnectionPool) -> WalPosition:
    """Return the latest WAL position in `bookmarks`.

    Raises an error for a position that `primary` has not reached, because a wait for it would never
    end.
    """
    progress, latest = primary.wal_progress, START_POSITION
    for bookmark in bookmarks:
        cluster_id, position = _parse_bookmark(bookmark[:100])
        if cluster_id != progress.cluster_id or not progress.has_reached(position):
            await _validate_bookmark(bookmark, cluster_id, position, primary)
        latest = max(latest, position)
    return latest


@lru_cache(maxsize=256)
def _parse_bookmark(bookmark: str) -> tuple[int, WalPosition]:
    if not (match := _BOOKMARK_PATTERN.fullmatch(bookmark)):
        raise _build_invalid_bookmark_error(bookmark, "was not issued by boltproxy")
    return int(match[1]), WalPosition(int(match[2]), int(match[3], 16))


async def _validate_bookmark(
    bookmark: str, cluster_id: int, position: WalPosition, primary: ConnectionPool
) -> None:
    await primary.refresh_wal_progress()
    progress = primary.wal_progress
    if cluster_id != progress.cluster_id:
        raise _build_invalid_bookmark_error(
            bookmark,
            f"is from another PostgreSQL cluster ({cluster_id}, expected {progress.cluster_id})",
        )
    if position.timeline > progress.latest_position.timeline:
        raise StatusError(
            f"Supplied bookmark '{bookmark}' was issued after a promotion, but this proxy is "
            "still connected to the previous primary.",
            status=Status.DATABASE_UNAVAILABLE,
        )
    if not progress.has_reached(position):
        raise _build_invalid_bookmark_error(
            bookmark, "covers commits that were lost in a promotion, restore or crash"
        )


def _build_invalid_bookmark_error(bookmark: str, reason: str) -> StatusError:
    return StatusError(
        f"Supplied bookmark '{bookmark}' {reason}. A driver retains its bookmarks: to continue "
        "without this one, open a new driver.",
        status=Status.INVALID_BOOKMARK,
    )
