"""The workload classes, their measurements and the derived ratios.

A ratio is Neo4j's cost divided by boltproxy's, so above 1 boltproxy is better. A failure or a wrong
result leaves the workload and its class without a ratio.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import NamedTuple

BOLTPROXY, NEO4J, ARCADEDB = SERVERS = ("boltproxy", "Neo4j", "ArcadeDB")
LEAN, DRIVER = CLIENTS = ("lean", "driver")
MAX_RATIO = 10


class WorkloadClass(NamedTuple):
    title: str
    target: float
    topics: tuple[str, ...]


FOOTPRINT = WorkloadClass("Start and idle memory", 4, ("footprint",))
WORKLOAD_CLASSES = (
    WorkloadClass("First-seen queries", 3, ("first-seen",)),
    WorkloadClass("Schema calls", 10, ("schema",)),
    WorkloadClass("Paths", 3, ("reach", "shortest")),
    WorkloadClass("Batched writes", 2, ("create", "merge")),
    WorkloadClass("Search", 2, ("vector", "cosine", "full-text")),
    WorkloadClass("Analysis", 1.5, ("two-hops", "scans", "degree", "ldbc")),
    WorkloadClass(
        "Small queries and streams", 1, ("point", "one-hop", "small-write", "stream", "mixed")
    ),
    FOOTPRINT,
)


@dataclass
class CpuUsage:
    """CPU seconds used by `query_count` queries. boltproxy's child processes are PostgreSQL."""

    process_seconds: float = 0
    child_seconds: float = 0
    query_count: int = 0


@dataclass
class ServerResult:
    """The measurements of one server on one workload."""

    samples: dict[str, list[float]] = field(default_factory=dict)  # by client
    failure: str = ""  # the reason why there are no samples
    note: str = ""
    usage: CpuUsage = field(default_factory=CpuUsage)  # through the lean client


class WorkloadResult(NamedTuple):
    topic: str
    name: str
    results: dict[str, ServerResult]  # by server
    aggregate: Callable = median
    unit: str = "ms"

    def compute_ratio(self, client):
        boltproxy_result, neo4j_result = self.results[BOLTPROXY], self.results[NEO4J]
        if (
            boltproxy_result.failure
            or neo4j_result.failure
            or client not in boltproxy_result.samples
        ):
            return None
        return self.aggregate(neo4j_result.samples[client]) / self.aggregate(
            boltproxy_result.samples[client]
        )


def group_by_class(rows):
    """Return `rows` grouped by workload class, omitting classes without rows."""
    grouped = {
        workload_class: [
            row for topic in workload_class.topics for row in rows if row.topic == topic
        ]
        for workload_class in WORKLOAD_CLASSES
    }
    return {
        workload_class: class_rows for workload_class, class_rows in grouped.items() if class_rows
    }


def compute_class_ratio(rows, client):
    """Return the geometric mean over topics, so that each topic has equal weight."""
    if any(row.compute_ratio(LEAN) is None for row in rows):
        return None
    ratios_by_topic = defaultdict(list)
    for row in rows:
        if ratio := row.compute_ratio(client):
            ratios_by_topic[row.topic].append(ratio)
    return (
        geometric_mean(map(geometric_mean, ratios_by_topic.values())) if ratios_by_topic else None
    )


def compute_overall_ratio(rows, client):
    """Return the geometric mean of the measured query classes, or None if one has no ratio."""
    ratios = [
        compute_class_ratio(class_rows, client)
        for workload_class, class_rows in group_by_class(rows).items()
        if workload_class != FOOTPRINT
    ]
    if not ratios or None in ratios:
        return None
    return geometric_mean(min(ratio, MAX_RATIO) for ratio in ratios)
