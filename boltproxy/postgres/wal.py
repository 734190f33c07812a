"""Write-ahead log positions, used to determine whether a replica has replayed a commit.

Offsets are comparable only within one timeline. A promotion starts the next timeline at the
promoted replica's replay position, and anything that the old primary wrote after it is lost.
"""

import math
from typing import NamedTuple

from boltproxy.postgres.result_set import ResultSet, SqlStatement

# Only flushed WAL is sent to replicas. A synchronous commit is always flushed.
_WRITE_POSITION_SQL = """pg_walfile_name(lsn), lsn - '0/0' FROM (
    SELECT CASE current_setting('synchronous_commit')
        WHEN 'off' THEN pg_current_wal_insert_lsn() ELSE pg_current_wal_flush_lsn() END
    OFFSET 0) AS written(lsn)"""

WRITE_POSITION_QUERY = SqlStatement(f"SELECT {_WRITE_POSITION_SQL}")
PRIMARY_STATE_QUERY = SqlStatement(
    "SELECT (pg_control_system()).system_identifier, pg_last_wal_replay_lsn() - '0/0', "
    + _WRITE_POSITION_SQL
)
# An unprivileged role can read a replica's timeline only from its control file, which may lag.
REPLICA_STATE_QUERY = SqlStatement(
    """SELECT system_identifier, greatest(timeline_id, min_recovery_end_timeline),
        pg_last_wal_replay_lsn() - '0/0'
    FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()
    WHERE pg_is_in_recovery()"""
)


class WalPosition(NamedTuple):
    timeline: int
    offset: int

    def includes(self, other: WalPosition) -> bool:
        return self.timeline == other.timeline and self.offset >= other.offset


START_POSITION = WalPosition(0, 0)


class WalProgress:
    """The primary's last known WAL position, which includes all commits of this process."""

    def __init__(self) -> None:
        self.cluster_id = 0  # the system identifier, which a primary shares with its replicas
        self.latest_position = START_POSITION
        self.is_unavailable = False  # if true, the fields above and bookmarks never change
        self._timeline = 0  # as of the last state query
        self._promotion_offset = math.inf  # PostgreSQL resets this on restart

    def record_write_position(self, result: ResultSet) -> None:
        self.latest_position = max(self.latest_position, _parse_position(result))

    def record_primary_state(self, state: ResultSet, previous_position: WalPosition) -> None:
        """Update the progress from `state`, the result of `PRIMARY_STATE_QUERY`.

        A position before `previous_position`, which was read before the query, means that the
        primary was replaced.
        """
        (cluster_id,), (replay_offset,) = state.columns[:2]
        position = _parse_position(state)
        self.cluster_id, self._timeline = int(cluster_id or 0), position.timeline
        self._promotion_offset = int(replay_offset) if replay_offset else math.inf
        self.latest_position = (
            position if position < previous_position else max(self.latest_position, position)
        )

    def has_reached(self, position: WalPosition) -> bool:
        """Return whether the primary has `position`. False if it was lost in a promotion."""
        if position.timeline < self.latest_position.timeline == self._timeline:
            return position.offset <= self._promotion_offset
        return self.latest_position.includes(position)


def _parse_position(result: ResultSet) -> WalPosition:
    (file_name,), (offset,) = result.columns[-2:]
    assert file_name and offset
    return WalPosition(int(file_name[:8], 16), int(offset))
