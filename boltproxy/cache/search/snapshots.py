"""An in-memory index made of immutable segments, so that concurrent queries can share it.

An update marks the old entries as deleted and adds a segment. Small segments are merged by
rereading their rows, so an index type only defines how to build a segment.
"""

from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltproxy.algorithms.adjacency import IdArray
from boltproxy.cache.manager import SupportsNbytes
from boltproxy.cache.search.index_scan import IndexSource
from boltproxy.concurrency.watchdog import run_in_thread
from boltproxy.postgres.connection import Connection
from boltproxy.postgres.result_set import ResultColumn
from boltproxy.store.sources.encoding import decode_values

_MERGE_RATIO = 4  # a segment is merged with later ones until it is this many times their size
_SEGMENT_BYTES = 64 * 2**20  # of rows as received from PostgreSQL


@dataclass(frozen=True, slots=True)
class SegmentBuilder[C: SupportsNbytes]:
    build: Callable[[Sequence[ResultColumn]], C]  # takes one column per indexed key
    segment_rows: int


@dataclass(frozen=True, slots=True)
class IndexSegment[C: SupportsNbytes]:
    ids: IdArray
    versions: IdArray
    live: NDArray[np.bool_]
    content: C

    def mark_ids_deleted(self, ids: IdArray) -> IndexSegment[C]:
        deleted = np.isin(self.ids, ids) & self.live
        return replace(self, live=self.live & ~deleted) if deleted.any() else self


@dataclass(frozen=True, eq=False)
class IndexSnapshot[C: SupportsNbytes]:
    builder: SegmentBuilder[C]
    segments: tuple[IndexSegment[C], ...] = ()

    @property
    def nbytes(self) -> int:
        return sum(segment.content.nbytes + 2 * segment.ids.nbytes for segment in self.segments)


async def read_segments[C: SupportsNbytes](
    source: IndexSource,
    builder: SegmentBuilder[C],
    connection: Connection,
    ids: Collection[int] | None = None,
) -> AsyncGenerator[IndexSegment[C]]:
    """Yield segments for the entities in `ids`, or for all entities if `ids` is None."""
    buffered: list[ResultColumn] = []
    byte_count = 0
    stream = await connection.stream(*source.build_row_query(ids))
    try:
        while (result_set := await stream.fetch_batch()) is not None:
            buffered = buffered or [[] for _ in result_set.columns]
            for column, values in zip(buffered, result_set.columns, strict=True):
                column += values
                byte_count += sum(map(len, filter(None, values)))
            if len(buffered[0]) >= builder.segment_rows or byte_count >= _SEGMENT_BYTES:
                yield await _build_segment(builder, buffered)
                buffered, byte_count = [], 0
    finally:
        await stream.close()
    if buffered:
        yield await _build_segment(builder, buffered)


async def update_snapshot[S: IndexSnapshot[Any]](
    snapshot: S,
    source: IndexSource,
    connection: Connection,
    changed_ids: Collection[int] | None,
    *,
    compact: bool,
) -> S:
    """Return `snapshot` updated to what `connection` sees.

    If `changed_ids` is None, any entity may have changed. With `compact`, small segments are
    merged.
    """
    segments: list[IndexSegment[Any]] = []
    builder, ids_to_read = snapshot.builder, None
    if snapshot.segments or changed_ids is not None:
        stale_ids, new_ids = await _diff_versions(snapshot, source, connection, changed_ids)
        if not len(stale_ids) and not len(new_ids):
            return snapshot
        segments = [segment.mark_ids_deleted(stale_ids) for segment in snapshot.segments]
        ids_to_read = new_ids.tolist()
        if compact:
            segments = _select_retained_segments(segments, ids_to_read, builder.segment_rows)
    async with aclosing(read_segments(source, builder, connection, ids_to_read)) as new_segments:
        return replace(snapshot, segments=(*segments, *[segment async for segment in new_segments]))


async def _build_segment[C: SupportsNbytes](
    builder: SegmentBuilder[C], columns: list[ResultColumn]
) -> IndexSegment[C]:
    content = await run_in_thread(partial(builder.build, columns[2:]))
    ids, versions = map(_decode_integers, columns[:2])
    return IndexSegment(ids, versions, np.ones(len(ids), bool), content)


async def _diff_versions[C: SupportsNbytes](
    snapshot: IndexSnapshot[C],
    source: IndexSource,
    connection: Connection,
    changed_ids: Collection[int] | None,
) -> tuple[IdArray, IdArray]:
    """Return the ids whose entries in `snapshot` are stale, and the ids to index again."""
    result_set = await connection.execute(*source.build_version_query(changed_ids))
    ids, versions = map(_decode_integers, result_set.columns)
    cached_ids, cached_versions = np.concatenate(
        [np.empty((2, 0), np.int64)]
        + [
            [segment.ids[segment.live], segment.versions[segment.live]]
            for segment in snapshot.segments
        ],
        axis=1,
    )
    if changed_ids is not None:
        is_changed = np.isin(cached_ids, list(changed_ids))
        cached_ids, cached_versions = cached_ids[is_changed], cached_versions[is_changed]
    _, current_indexes, cached_indexes = np.intersect1d(
        ids, cached_ids, assume_unique=True, return_indices=True
    )
    is_unchanged = versions[current_indexes] == cached_versions[cached_indexes]
    return np.delete(cached_ids, cached_indexes[is_unchanged]), np.delete(
        ids, current_indexes[is_unchanged]
    )


def _select_retained_segments[C: SupportsNbytes](
    segments: list[IndexSegment[C]], ids_to_read: list[int], max_rows: int
) -> list[IndexSegment[C]]:
    """Return `segments` without the small or mostly deleted ones.

    The live ids of the dropped segments are appended to `ids_to_read`.
    """
    retained = []
    for segment in reversed(segments):
        live_count = np.count_nonzero(segment.live)
        is_small = (
            live_count <= _MERGE_RATIO * len(ids_to_read)
            and live_count + len(ids_to_read) <= max_rows
        )
        if is_small or 2 * live_count < len(segment.ids):
            ids_to_read += segment.ids[segment.live].tolist()
        else:
            retained.append(segment)
    return retained[::-1]


def _decode_integers(column: ResultColumn) -> IdArray:
    return np.array(decode_values(column), np.int64)
