"""In-memory CSR adjacency arrays, for multi-hop traversal without a statement per hop. No I/O.

Nodes have dense ids that start at 0, because their stored ids may be sparse. All objects are
immutable, so a search keeps a consistent view of the graph and can run in any thread.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

type IdArray = NDArray[np.int64]
type IndexArray = NDArray[np.integer]
type Edge = tuple[int, int, int]  # a relationship's id, source and target

# A node's relationships are stored in three adjacent groups, so any direction is one slice.
_OUTGOING, _LOOPS, _INCOMING = range(_GROUP_COUNT := 3)
_ROW_BITS = 32
_MAX_SLOTS_PER_ID = 4  # maximum size of a lookup table, per id looked up
_SUBSCRIPT_LIMIT = 2**31 - 2


class HopArrays(NamedTuple):
    """Hops from a set of nodes, as parallel arrays."""

    origins: IndexArray
    neighbors: IndexArray


class _AdjacencyLayer:
    """Relationships indexed by both endpoints, sorted by node and direction group."""

    def __init__(self, ids: IdArray, sources: IndexArray, targets: IndexArray) -> None:
        is_not_loop = sources != targets
        keys = np.concatenate((sources, targets[is_not_loop]), dtype=np.int64)
        keys *= _GROUP_COUNT
        keys[: len(ids)][~is_not_loop] += _LOOPS
        keys[len(ids) :] += _INCOMING
        # Sorting keys with the row index packed in is many times faster than `argsort`.
        keys <<= _ROW_BITS
        keys |= np.arange(len(keys), dtype=np.uint32)
        keys.sort()
        order = keys.astype(np.uint32)
        keys >>= _ROW_BITS
        self._build_index(keys)
        del keys
        self.neighbors = np.concatenate((targets, sources[is_not_loop]), dtype=np.int32)[order]
        self.relationships = np.concatenate((ids, ids[is_not_loop]))[order]

    def _build_index(self, keys: IdArray) -> None:
        self._keys = keys

    def get_offset(self, key: int) -> int:
        return bisect_left(self._keys.data, key)

    def get_offsets(self, keys: IndexArray) -> IndexArray:
        return self._keys.searchsorted(keys)


class _BaseLayer(_AdjacencyLayer):
    """A layer with an offset for every key: slower to build, but with constant-time lookup."""

    def _build_index(self, keys: IdArray) -> None:
        counts = np.bincount(
            keys, minlength=(int(keys.max(initial=0)) // _GROUP_COUNT + 1) * _GROUP_COUNT
        )
        self.offsets = np.concatenate(([0], counts.cumsum()), dtype=np.int32)

    def get_offset(self, key: int) -> int:
        return self.offsets.data[min(key, len(self.offsets) - 1)]

    def get_offsets(self, keys: IndexArray) -> IndexArray:
        return self.offsets.take(keys, mode="clip")


class _DeltaLayer(_AdjacencyLayer):
    def __init__(self, edges: IdArray) -> None:
        super().__init__(*edges.T)
        self.edges = edges  # with dense ids as endpoints


_EMPTY_DELTA = _DeltaLayer(np.empty((0, 3), np.int64))


@dataclass(frozen=True)
class Adjacency:
    """A large base layer, plus delta layers of the relationships added and removed since."""

    ids: IdArray  # node ids by dense id; sorted, except for `appended_ids` at the end
    base: _BaseLayer
    is_changed: NDArray[np.bool_]  # by dense id: whether the base layer may be stale
    appended_ids: Mapping[int, int] = field(default_factory=dict)  # node id -> dense id
    added: _DeltaLayer = _EMPTY_DELTA
    removed: _DeltaLayer = _EMPTY_DELTA  # removed from the base layer
    _views: dict[tuple[bool, bool], AdjacencyView] = field(default_factory=dict, init=False)

    @classmethod
    def from_edges(cls, edges: Collection[Edge]) -> Adjacency:
        return cls._from_edge_array(_to_edge_array(edges))

    @classmethod
    def from_packed(
        cls, packed: bytearray, created: Collection[Edge], deleted: Collection[Edge]
    ) -> Adjacency:
        """Build from `packed` edges in network byte order, then apply `created` and `deleted`.

        `packed` may already include any of those changes. It is cleared, to avoid a second copy of
        a large graph in memory.
        """
        return cls._from_edge_array(
            _unpack_with_changes(packed, _to_edge_array(created), _to_edge_array(deleted))
        )

    @classmethod
    def _from_edge_array(cls, edges: IdArray) -> Adjacency:
        nodes, dense_ids = _compute_dense_ids(edges[:, 1:])
        ids = edges[:, 0].copy()
        del edges
        return cls(nodes, _BaseLayer(ids, *dense_ids.T), np.zeros(len(nodes), np.bool_))

    @property
    def delta_size(self) -> int:
        """The size of the delta overlay."""
        return max(len(self.added.edges) + len(self.removed.edges), len(self.appended_ids))

    @property
    def nbytes(self) -> int:
        """The total size of the arrays."""
        return sum(
            attribute.nbytes
            for owner in (self, self.base, self.added, self.removed)
            for attribute in vars(owner).values()
            if isinstance(attribute, np.ndarray)
        )

    def assign_dense_ids(self, ids: Iterable[int]) -> tuple[Adjacency, list[int]]:
        """Return an adjacency in which each of `ids` has a dense id, and those dense ids."""
        existing_ids, sorted_count = self.ids.data, len(self.ids) - len(self.appended_ids)
        dense_ids = []
        new_ids: dict[int, int] = {}
        for id_ in ids:
            dense_id = bisect_left(existing_ids, id_, 0, sorted_count)
            if dense_id == sorted_count or existing_ids[dense_id] != id_:
                appended_id = self.appended_ids.get(id_)
                dense_id = (
                    new_ids.setdefault(id_, len(existing_ids) + len(new_ids))
                    if appended_id is None
                    else appended_id
                )
            dense_ids.append(dense_id)
        if not new_ids:
            return self, dense_ids
        return replace(
            self,
            ids=np.concatenate((self.ids, list(new_ids))),
            is_changed=np.concatenate((self.is_changed, np.ones(len(new_ids), np.bool_))),
            appended_ids={**self.appended_ids, **new_ids},
        ), dense_ids

    def apply_changes(self, created: Collection[Edge], deleted: Collection[Edge]) -> Adjacency:
        """Return a copy with the `created` and `deleted` relationships applied.

        Each change must be passed once, and a deletion must not precede its creation.
        """
        if not created and not deleted:
            return self
        edges = _to_edge_array([*created, *deleted])
        extended, dense_ids = self.assign_dense_ids(edges[:, 1:].ravel().tolist())
        edges[:, 1:] = np.reshape(dense_ids, (-1, 2))
        is_changed = extended.is_changed.copy()
        is_changed[dense_ids] = True
        added, deleted_edges = (
            np.vstack((self.added.edges, edges[: len(created)])),
            edges[len(created) :],
        )
        removed = self.removed
        if len(removed_from_base := _exclude_edges(deleted_edges, added[:, 0])):
            removed = _DeltaLayer(np.vstack((removed.edges, removed_from_base)))
        return replace(
            extended,
            is_changed=is_changed,
            added=_DeltaLayer(_exclude_edges(added, deleted_edges[:, 0])),
            removed=removed,
        )

    def get_view(self, outgoing: bool, incoming: bool) -> AdjacencyView:
        if (view := self._views.get((outgoing, incoming))) is None:
            view = self._views[outgoing, incoming] = AdjacencyView(self, outgoing, incoming)
        return view

    def build_degree_table(self, outgoing: bool, incoming: bool, max_slots: int) -> str | None:
        """Return a PostgreSQL array literal of degrees, indexed by node id; -1 for an unknown node.

        The array starts at the lowest id and is truncated to `max_slots` elements.
        """
        min_id = int(self.ids.min(initial=_SUBSCRIPT_LIMIT))
        nodes = (self.ids < min(min_id + max_slots, _SUBSCRIPT_LIMIT)).nonzero()[0]
        if not len(nodes):
            return None
        slots = self.ids[nodes] - min_id
        table = np.full(slots.max() + 1, -1)
        table[slots] = self.get_view(outgoing, incoming).get_degrees(nodes)
        elements = msgspec.json.encode(table.tolist())[1:-1].decode()
        return f"[{min_id}:{min_id + len(table) - 1}]={{{elements}}}"


class AdjacencyView:
    """The hops in one direction or in both. A self-loop counts as one hop in either case.

    A NumPy call costs as much as dozens of hops in Python, so there are methods for a single node
    as well as for an array of nodes.
    """

    def __init__(self, adjacency: Adjacency, outgoing: bool, incoming: bool) -> None:
        base = self._base = adjacency.base
        self._added, self._removed, self._changed_mask = (
            adjacency.added,
            adjacency.removed,
            adjacency.is_changed,
        )
        self._start_group = _OUTGOING if outgoing else _LOOPS
        self._stop_group = (_INCOMING if incoming else _LOOPS) + 1
        self._start_offsets = base.offsets[self._start_group :: _GROUP_COUNT].data
        self._stop_offsets = base.offsets[self._stop_group :: _GROUP_COUNT].data
        self._neighbors: Sequence[int] = base.neighbors.data
        self._relationships: Sequence[int] = base.relationships.data
        self._is_changed = self._changed_mask.data

    def get_degree(self, node: int) -> int:
        if not self._is_changed[node]:
            return self._stop_offsets[node] - self._start_offsets[node]
        spans = (self._get_span(layer, node) for layer in (self._base, self._added, self._removed))
        base, added, removed = (span.stop - span.start for span in spans)
        return int(base + added - removed)

    def get_neighbors(self, node: int) -> Sequence[int]:
        if self._is_changed[node]:
            return self._merge_layers(node, self._base.neighbors, self._added.neighbors)
        return self._neighbors[self._start_offsets[node] : self._stop_offsets[node]]

    def get_relationship_ids(self, node: int) -> Sequence[int]:
        """Return the relationship ids of `node`, in the order of `get_neighbors`."""
        if self._is_changed[node]:
            return self._merge_layers(node, self._base.relationships, self._added.relationships)
        return self._relationships[self._start_offsets[node] : self._stop_offsets[node]]

    def get_degrees(self, nodes: IndexArray) -> IndexArray:
        degrees = self._get_spans(self._base, nodes)[1]
        if len(changed_indexes := self._changed_mask[nodes].nonzero()[0]):
            added, removed = (
                self._get_spans(layer, nodes[changed_indexes])[1]
                for layer in (self._added, self._removed)
            )
            degrees[changed_indexes] += added - removed
        return degrees

    def expand_nodes(self, nodes: IndexArray) -> HopArrays:
        origins, offsets = self._get_hop_offsets(self._base, nodes)
        if not len(changed_nodes := nodes[self._changed_mask[nodes]]):
            return HopArrays(origins, self._base.neighbors.take(offsets))
        if len(
            deleted_ids := self._removed.relationships[
                self._get_hop_offsets(self._removed, changed_nodes)[1]
            ]
        ):
            is_live = np.isin(self._base.relationships[offsets], deleted_ids, invert=True)
            origins, offsets = origins[is_live], offsets[is_live]
        added_origins, added_offsets = self._get_hop_offsets(self._added, changed_nodes)
        neighbors = self._base.neighbors.take(offsets), self._added.neighbors.take(added_offsets)
        return HopArrays(np.concatenate((origins, added_origins)), np.concatenate(neighbors))

    def _merge_layers(
        self, node: int, base_column: IndexArray, added_column: IndexArray
    ) -> Sequence[int]:
        span = self._get_span(self._base, node)
        live_values = base_column[span]
        if len(deleted_ids := self._removed.relationships[self._get_span(self._removed, node)]):
            ids = self._base.relationships[span]
            live_values = live_values[
                ids != deleted_ids[0]
                if len(deleted_ids) == 1
                else np.isin(ids, deleted_ids, invert=True)
            ]
        return np.concatenate((live_values, added_column[self._get_span(self._added, node)])).data

    def _get_span(self, layer: _AdjacencyLayer, node: int) -> slice:
        key = node * _GROUP_COUNT
        return slice(
            layer.get_offset(key + self._start_group), layer.get_offset(key + self._stop_group)
        )

    def _get_spans(
        self, layer: _AdjacencyLayer, nodes: IndexArray
    ) -> tuple[IndexArray, IndexArray]:
        """Return the start offset in `layer` and the hop count of each of `nodes`."""
        keys = nodes * _GROUP_COUNT
        start_offsets = layer.get_offsets(keys + self._start_group)
        return start_offsets, layer.get_offsets(keys + self._stop_group) - start_offsets

    def _get_hop_offsets(
        self, layer: _AdjacencyLayer, nodes: IndexArray
    ) -> tuple[IndexArray, IndexArray]:
        """Return the origin of each hop from `nodes`, and its offset in `layer`."""
        start_offsets, counts = self._get_spans(layer, nodes)
        offsets = (start_offsets - counts.cumsum() + counts).repeat(counts)
        offsets += np.arange(len(offsets))
        return nodes.repeat(counts), offsets


def _to_edge_array(edges: Collection[Edge]) -> IdArray:
    return np.array(list(edges), np.int64).reshape(-1, 3)


def _unpack_with_changes(packed: bytearray, created: IdArray, deleted: IdArray) -> IdArray:
    edges = np.frombuffer(packed, ">i8").astype(np.int64).reshape(-1, 3)
    packed.clear()
    edges = _exclude_edges(edges, np.concatenate((created[:, 0], deleted[:, 0])))
    return np.vstack((edges, _exclude_edges(created, deleted[:, 0])))


def _compute_dense_ids(endpoints: IdArray) -> tuple[IdArray, IndexArray]:
    """Return the sorted distinct ids in `endpoints`, and each endpoint's index in them."""
    nodes = sort_distinct_ids(endpoints)
    if not len(nodes) or nodes[-1] > _MAX_SLOTS_PER_ID * endpoints.size:
        return nodes, nodes.searchsorted(endpoints)
    table = np.zeros(nodes[-1] + 1, np.int32)  # many times faster than binary search
    table[nodes] = np.arange(len(nodes))
    return nodes, table[endpoints]


def _exclude_edges(edges: IdArray, ids: IdArray) -> IdArray:
    return edges[np.isin(edges[:, 0], ids, invert=True)] if len(ids) and len(edges) else edges


def sort_distinct_ids(values: IndexArray) -> IdArray:
    """Return the distinct `values`, sorted. `np.unique` hashes, which is far slower."""
    values = np.sort(values, axis=None)
    return np.concatenate((values[:1], values[1:][values[1:] != values[:-1]]))
