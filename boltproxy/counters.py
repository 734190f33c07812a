"""The update counters in a query's summary."""

from dataclasses import dataclass, fields
from itertools import compress
from operator import attrgetter


@dataclass(slots=True)
class Counters:
    nodes_created: int = 0
    nodes_deleted: int = 0
    relationships_created: int = 0
    relationships_deleted: int = 0
    properties_set: int = 0
    labels_added: int = 0
    labels_removed: int = 0
    indexes_added: int = 0
    indexes_removed: int = 0
    constraints_added: int = 0
    constraints_removed: int = 0
    system_updates: int = 0

    @property
    def data_change_count(self) -> int:
        """The number of changes to graph data, excluding schema and system updates."""
        node_changes = (
            self.nodes_created + self.nodes_deleted + self.labels_added + self.labels_removed
        )
        return (
            node_changes
            + self.relationships_created
            + self.relationships_deleted
            + self.properties_set
        )

    def add(self, other: Counters) -> None:
        for name in compress(COUNTER_NAMES, get_counter_values(other)):
            setattr(self, name, getattr(self, name) + getattr(other, name))


COUNTER_NAMES = [field.name for field in fields(Counters)]
get_counter_values = attrgetter(*COUNTER_NAMES)
