"""Refresh a cached value from the change log."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import trio

from boltproxy.store.change_log.change_record import ChangedEntities
from boltproxy.store.change_log.entries import LogPosition
from boltproxy.store.graph import Graph
from boltproxy.store.graph_transaction import GraphTransaction


@dataclass(eq=False)
class LogConsumer[V](ABC):
    """An immutable `value` that includes the changes to `graph` up to `position`."""

    # If true, a refresh continues from a concurrent one's result, which costs a second log read.
    is_update_expensive: ClassVar[bool] = False

    graph: Graph
    value: V
    position: LogPosition = field(default_factory=LogPosition, kw_only=True)
    _update_lock: trio.Lock = field(default_factory=trio.Lock, init=False)

    @abstractmethod
    def is_affected_by(self, changes: ChangedEntities) -> bool: ...

    @abstractmethod
    async def apply_changes(self, value: V, changes: ChangedEntities) -> V:
        """Return `value` with `changes` applied.

        A field of `changes` is None after a bulk change or a compaction of the log. The value must
        then be rebuilt or invalidated.
        """

    async def refresh(self, log: Graph | GraphTransaction) -> V:
        """Return the value at the current position of `log`, and keep it for the next refresh.

        A transaction needs no round trip if its latest refresh of the graph found no changes.
        """
        base = value = self.value
        base_position = self.position
        position, changes = await log.fetch_changed_entities(base_position)
        if self.is_affected_by(changes):
            async with self._update_lock:
                if self.is_update_expensive and self.position is not base_position:
                    base = self.value
                    position, changes = await self.graph.fetch_changed_entities(self.position)
                value = await self.apply_changes(base, changes)
        if self.value is base:  # otherwise a concurrent refresh has stored its result
            self.value, self.position = value, position
        return value
