"""Encode a write batch as statements, in chunks, and compute its count deltas. No I/O.

A chunk is encoded only when its statement is requested. The caller runs its count callback after
sending it, so that counting overlaps with PostgreSQL's write.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from boltproxy.catalog.statistics import EntityKind
from boltproxy.postgres.connection import SqlStatement
from boltproxy.postgres.quoting import format_text_array
from boltproxy.store.change_log.change_record import ChangedEntities, CountDeltas
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.sources.encoding import (
    encode_json,
    encode_json_lines,
    encode_property_maps,
    is_embedding,
)
from boltproxy.store.sources.properties import SEARCHABLE_TYPES, get_type_name
from boltproxy.store.write.batch import EntityEdit, Labels, get_labels, iter_labels
from boltproxy.store.write.write_sql import WriteSql
from boltproxy.values import Entity, Value
from boltproxy.values.map_columns import iter_map_values

PropertyMap = dict[str, Value]

_FIRST_CHUNK_ROWS = 32
_GROWTH_FACTOR = 8
_TARGET_CHUNK_BYTES = 2**17  # a socket accepts this much without blocking
_MAX_CHUNK_BYTES = 2**24  # well below jsonb's 256 MB, though small numbers expand in jsonb


class _EncodedChunk(NamedTuple):
    parameters: list[bytes | str]
    count_callback: Callable[[], None] | None = None


@dataclass(slots=True)
class ChunkEncoder:
    """Encodes the writes of one entity kind. Counts all but relationships' endpoint labels."""

    kind: EntityKind
    sql: WriteSql
    counts: CountDeltas
    changed_entities: ChangedEntities
    count_callbacks: list[Callable[[], None]]  # each statement appends its own

    def build_inserts(self, entities: Sequence[Entity]) -> Iterator[SqlStatement]:
        return self._build_statements(self.sql.insert[self.kind], entities, self._encode_insert)

    def build_updates(self, edits: Sequence[EntityEdit]) -> Iterator[SqlStatement]:
        return self._build_statements(self.sql.update[self.kind], edits, self._encode_update)

    def build_key_clearing_updates(self, edits: Sequence[EntityEdit]) -> Iterator[SqlStatement]:
        """Yield updates that only remove the old values and labels of `edits`."""
        return self._build_statements(self.sql.update[self.kind], edits, self._encode_key_clearing)

    def _build_statements[T](
        self, sql: str, items: Sequence[T], encode: Callable[[Sequence[T]], _EncodedChunk]
    ) -> Iterator[SqlStatement]:
        """Yield one statement per chunk of `items`.

        The first chunk is small, so that PostgreSQL starts early. Each chunk's size in bytes
        determines the row count of the next.
        """
        start, chunk_size = 0, _FIRST_CHUNK_ROWS
        while chunk := items[start : start + chunk_size]:
            parameters, count_callback = encode(chunk)
            byte_count = sum(map(len, parameters)) + 1
            chunk_size = max(
                1, min(len(chunk) * _GROWTH_FACTOR, len(chunk) * _TARGET_CHUNK_BYTES // byte_count)
            )
            if byte_count <= _MAX_CHUNK_BYTES or len(chunk) == 1:
                start += len(chunk)
                if count_callback:
                    self.count_callbacks.append(count_callback)
                if parameters:
                    yield SqlStatement(sql, parameters)

    def _encode_insert(self, entities: Sequence[Entity]) -> _EncodedChunk:
        ids, maps = _extract_column("id", entities), _extract_column("properties", entities)
        labels = list(iter_labels(self.kind, entities))
        is_node = self.kind is EntityKind.NODE
        label_literals = {
            label_set: format_text_array(label_set) if is_node else label_set[0]
            for label_set in set(labels)
        }
        row_labels = (
            format_text_array(map(label_literals.__getitem__, labels))
            if len(label_literals) > 1
            else "{}"
        )
        endpoints = (
            []
            if is_node
            else [_extract_column(endpoint, entities) for endpoint in ("source", "target")]
        )

        def update_counts() -> None:
            self._count_nodes(labels, +1)
            self._record_searchable_changes(
                self._update_counts_and_list_searchable_ids(ids, labels, maps, +1)
            )
            if endpoints and self.changed_entities.created is not None:
                records = zip(ids, _extract_column("type", entities), *endpoints, strict=True)
                self.changed_entities.extend("created", list(records))

        rows: list[bytes | str] = [
            format_integer_array(ids),
            *map(encode_json_lines, encode_property_maps(maps)),
        ]
        return _EncodedChunk(
            [*rows, label_literals[labels[0]], row_labels, *map(format_integer_array, endpoints)],
            update_counts,
        )

    def _encode_update(self, edits: Sequence[EntityEdit]) -> _EncodedChunk:
        changed: list[tuple[int, Labels, PropertyMap, PropertyMap]] = []
        relabeled: list[EntityEdit] = []
        for edit in edits:
            removed, added = edit.compute_diff()
            if edit.is_relabeled:
                relabeled.append(edit)
            elif not removed and not added:
                continue
            changed.append((edit.entity.id, edit.labels, removed, added))
        if not changed:
            return _EncodedChunk([])
        ids, _, old, new = zip(*changed, strict=True)
        labels = {edit.entity.id: get_labels(edit.entity) for edit in relabeled}
        if labels:  # all properties of relabeled nodes are recounted
            changed = [change for change in changed if change[0] not in labels]
        update_counts = partial(self._count_edits, changed, relabeled)
        return _EncodedChunk(self._encode_patches(ids, old, new, labels), update_counts)

    def _encode_key_clearing(self, edits: Sequence[EntityEdit]) -> _EncodedChunk:
        dropped_keys = {edit.entity.id: format_text_array(edit.compute_diff()[0]) for edit in edits}
        retained_labels = {
            edit.entity.id: tuple(
                label for label in edit.labels if label in get_labels(edit.entity)
            )
            for edit in edits
        }
        return _EncodedChunk(
            self._build_parameters(
                {id_: {} for id_ in dropped_keys}, dropped_keys, {}, retained_labels
            )
        )

    def _encode_patches(
        self,
        ids: Sequence[int],
        old: Sequence[PropertyMap],
        new: Sequence[PropertyMap],
        labels: dict[int, Labels],
    ) -> list[bytes | str]:
        inline, packed = encode_property_maps(new)
        embeddings = dict(compress(zip(ids, packed, strict=False), packed))
        if list in map(type, iter_map_values(old)):
            for id_, removed in zip(ids, old, strict=True):
                if id_ not in embeddings and any(map(is_embedding, removed.values())):
                    embeddings[id_] = {}
        dropped_keys = {
            id_: format_text_array(removed)
            for id_, removed, added in zip(ids, old, new, strict=True)
            if id_ in embeddings or not removed.keys() <= added.keys()
        }
        return self._build_parameters(
            dict(zip(ids, inline, strict=True)), dropped_keys, embeddings, labels
        )

    def _build_parameters(
        self,
        properties: dict[int, Any],
        dropped_keys: dict[int, str],
        embeddings: dict[int, Any],
        labels: dict[int, Labels],
    ) -> list[bytes | str]:
        by_id = [properties, dropped_keys, embeddings]
        if self.kind is EntityKind.NODE:
            by_id.append({id_: format_text_array(label_set) for id_, label_set in labels.items()})
        return [format_integer_array(properties), *map(encode_json, by_id)]

    def _count_edits(
        self,
        changed: list[tuple[int, Labels, PropertyMap, PropertyMap]],
        relabeled: list[EntityEdit],
    ) -> None:
        searchable: list[Iterable[int]] = []
        if changed:
            ids, labels, old, new = zip(*changed, strict=True)
            searchable.append(self._update_counts_and_list_searchable_ids(ids, labels, old, -1))
            searchable.append(self._update_counts_and_list_searchable_ids(ids, labels, new, +1))
        if entities := _extract_column("entity", relabeled):
            for sign, states in ((-1, relabeled), (+1, entities)):
                names, maps = (
                    _extract_column("labels", states),
                    _extract_column("properties", states),
                )
                self._count_nodes(names, sign)
                searchable.append(
                    self._update_counts_and_list_searchable_ids(
                        _extract_column("id", entities), names, maps, sign
                    )
                )
        self._record_searchable_changes(chain.from_iterable(searchable))

    def _count_nodes(self, labels: Sequence[Labels], sign: int) -> None:
        if self.kind is EntityKind.NODE:
            for names, count in Counter(labels).items():
                self.counts.nodes[frozenset(names)] += sign * count

    def _update_counts_and_list_searchable_ids(
        self, ids: Sequence[int], labels: Sequence[Labels], maps: Sequence[PropertyMap], sign: int
    ) -> Iterable[int]:
        """Update the property counts, and return the entity id for each text or vector value."""
        if not any(maps):
            return ()
        sizes = list(map(len, maps))
        types = list(map(get_type_name, iter_map_values(maps)))
        entry_labels = chain.from_iterable(map(repeat, labels, sizes, strict=True))
        entries = Counter(zip(entry_labels, chain.from_iterable(maps), types, strict=True))
        is_node = self.kind is EntityKind.NODE
        for (names, key, type_), count in entries.items():
            if is_node:
                self.counts.node_properties[frozenset(names), key, type_] += sign * count
            else:
                self.counts.relationship_properties[names[0], key, type_] += sign * count
        entry_ids = chain.from_iterable(map(repeat, ids, sizes, strict=True))
        return compress(entry_ids, map(SEARCHABLE_TYPES.__contains__, types))

    def _record_searchable_changes(self, ids: Iterable[int]) -> None:
        name = "nodes" if self.kind is EntityKind.NODE else "relationships"
        if getattr(self.changed_entities, name) is not None and (
            distinct_ids := list(dict.fromkeys(ids))
        ):
            self.changed_entities.extend(name, distinct_ids)


def _extract_column(name: str, objects: Sequence[object]) -> list[Any]:
    return list(map(attrgetter(name), objects))
