"""Filtered, bounded graph traversals for `apoc.path`.

A traversal holds only ids and visits neighbors in relationship id order. It does no I/O: it yields
to request neighbors, and the requests of a batch of traversals are loaded together.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import itemgetter

import trio

from boltproxy.errors import CypherArgumentError, UnsupportedFeatureError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.procedures.apoc.convention import Map, get_option
from boltproxy.procedures.apoc.cypher_fragments import resolve_entities
from boltproxy.procedures.apoc.path_filters import (
    NODE_LIST_OPTIONS,
    FilterResult,
    Labels,
    PathFilters,
)
from boltproxy.procedures.registry import CallBatch
from boltproxy.values import Node
from boltproxy.values.types import BOOLEAN, INTEGER, STRING

_MAX_PREFETCH_NODES = 2000  # per traversal
_HOPS_PER_YIELD = 10_000  # also bounds the total hops of interleaved traversals
_MAX_BRANCHES = 1_000_000
_LABELS_QUERY = "MATCH (n) WHERE id(n) IN $ids RETURN id(n) AS id, labels(n) AS labels"
_NEIGHBORS_QUERY = "MATCH (a){}(b) WHERE id(a) IN $ids RETURN id(a) AS a, id(r) AS r, id(b) AS b"

Hop = tuple[int | None, int]  # relationship id (None at a start node), neighbor id
AdjacencyKey = tuple[tuple[str, ...], bool]  # relationship patterns, whether labels are needed


@dataclass(slots=True, eq=False)
class TraversalBranch:
    """A path, stored as its last hop and a link to its prefix."""

    relationship_id: int | None
    node: int
    depth: int
    parent: TraversalBranch | None

    def iter_to_root(self) -> Iterator[TraversalBranch]:
        branch: TraversalBranch | None = self
        while branch:
            yield branch
            branch = branch.parent


# Arguments: visited set, parent branch, and the next relationship id, node id and depth.
UniquenessCheck = Callable[[set[Hashable], TraversalBranch | None, int | None, int, int], bool]


async def run_traversals(
    context: ProcedureContext, calls: CallBatch
) -> list[list[TraversalBranch]]:
    """Return the matching branches of each of `calls`, a start and a configuration."""
    node_references = [
        reference
        for start, config in calls
        for reference in (start, *map(config.get, NODE_LIST_OPTIONS))
    ]
    resolved = iter(await resolve_entities(context, Node, node_references))
    adjacency = _AdjacencyLoader(context)
    traversals = []
    for _, config in calls:
        starts = next(resolved)
        adjacency.labels |= {node.id: node.labels for node in starts}
        node_lists = {key: {node.id for node in next(resolved)} for key in NODE_LIST_OPTIONS}
        traversals.append(_Traversal(adjacency, [node.id for node in starts], config, node_lists))
    pending = deque((traversal, traversal.run()) for traversal in traversals)
    while pending:
        # Earlier traversals run first, to limit the number of partial traversals in memory.
        paused, hop_count = [], 0
        while pending and hop_count < _HOPS_PER_YIELD:
            traversal, generator = pending.popleft()
            if next(generator, False):
                paused.append((traversal, generator))
            hop_count += traversal.hop_count
        pending.extendleft(reversed(paused))
        await adjacency.load_requested_nodes()
    return [traversal.results for traversal in traversals]


class _AdjacencyLoader:
    """The adjacency lists and labels that traversals have requested so far."""

    def __init__(self, context: ProcedureContext) -> None:
        self._context = context
        self.hops: dict[AdjacencyKey, dict[int, list[Hop]]] = defaultdict(dict)  # by source node id
        self.labels: dict[int, Labels] = {}
        self.requested_ids: dict[AdjacencyKey, set[int]] = defaultdict(set)

    async def load_requested_nodes(self) -> None:
        await trio.lowlevel.checkpoint()
        while self.requested_ids:
            adjacency_key, ids = self.requested_ids.popitem()
            patterns, needs_labels = adjacency_key
            hops: dict[int, list[Hop]] = {id_: [] for id_ in ids}
            for pattern in patterns:
                rows = await self._context.execute_query(
                    _NEIGHBORS_QUERY.format(pattern), {"ids": list(ids)}
                )
                if needs_labels:
                    await self._read_labels({row["b"] for row in rows})
                    rows = [row for row in rows if row["b"] in self.labels]  # skip deleted nodes
                for row in sorted(rows, key=itemgetter("r")):
                    hops[row["a"]].append((row["r"], row["b"]))
            self.hops[adjacency_key] |= hops

    async def _read_labels(self, nodes: set[int]) -> None:
        if unlabeled_ids := list(nodes.difference(self.labels)):
            rows = await self._context.execute_query(_LABELS_QUERY, {"ids": unlabeled_ids})
            self.labels |= {row["id"]: tuple(row["labels"]) for row in rows}


class _Traversal:
    def __init__(
        self,
        adjacency: _AdjacencyLoader,
        starts: list[int],
        config: Map,
        node_lists: dict[str, set[int]],
    ) -> None:
        self.results: list[TraversalBranch] = []
        self.hop_count = 0
        self._adjacency = adjacency
        self._starts: list[Hop] = [(None, node) for node in starts]
        self._filters = PathFilters(config, node_lists)
        self._uniqueness_check = _get_uniqueness_check(
            get_option(config, "uniqueness", STRING, "RELATIONSHIP_PATH")
        )
        self._breadth_first = get_option(config, "bfs", BOOLEAN, True)
        self._limit = get_option(config, "limit", INTEGER, -1)

    def run(self) -> Iterator[bool]:
        """Run the traversal, yielding True at each pause.

        The caller must load the requested neighbors before resuming.
        """
        results, is_unique = self.results, partial(self._uniqueness_check, set())
        parent: TraversalBranch | None = None
        unvisited = iter(self._starts)
        queue: deque[TraversalBranch] = deque()  # BFS: unexpanded branches
        stack: list[Iterator[Hop]] = []  # DFS: remaining hops of each ancestor
        while len(results) != self._limit:
            depth = parent.depth + 1 if parent else 0
            for relationship_id, node in unvisited:
                self.hop_count += 1
                if not self.hop_count % _HOPS_PER_YIELD:
                    _check_branch_count(len(results) + len(queue) + len(stack))
                    yield True
                if not is_unique(parent, relationship_id, node, depth):
                    continue
                is_included, should_expand = self._evaluate_filters(node, depth)
                branch = TraversalBranch(relationship_id, node, depth, parent)
                if is_included:
                    results.append(branch)
                    if len(results) == self._limit:
                        return
                if should_expand and self._breadth_first:
                    queue.append(branch)
                elif should_expand:
                    stack.append(unvisited)
                    unvisited = yield from self._iter_hops(branch, self._iter_sibling_ids(branch))
                    parent = branch
                    break
            else:
                if queue:
                    parent = queue.popleft()
                    unvisited = yield from self._iter_hops(
                        parent, _iter_node_ids_at_depth(parent.depth, queue)
                    )
                elif parent and stack:
                    parent, unvisited = parent.parent, stack.pop()
                else:
                    return

    def _evaluate_filters(self, node: int, depth: int) -> FilterResult:
        return self._filters.evaluate_node(node, self._adjacency.labels.get(node, ()), depth)

    def _get_adjacency_key(self, depth: int) -> AdjacencyKey:
        return self._filters.get_relationship_patterns(depth), self._filters.reads_labels

    def _iter_hops(
        self, branch: TraversalBranch, prefetch_candidates: Iterable[int]
    ) -> Generator[bool, None, Iterator[Hop]]:
        """Return an iterator over the hops from `branch`, first yielding if they are not loaded.

        `prefetch_candidates` are node ids at the same depth that are likely to be expanded next.
        """
        adjacency_key = self._get_adjacency_key(branch.depth)
        loaded_hops = self._adjacency.hops[adjacency_key]
        if branch.node not in loaded_hops:
            prefetch_ids = (node for node in prefetch_candidates if node not in loaded_hops)
            self._adjacency.requested_ids[adjacency_key].update(
                [branch.node], islice(prefetch_ids, _MAX_PREFETCH_NODES)
            )
            yield True
        return iter(loaded_hops[branch.node])

    def _iter_sibling_ids(self, branch: TraversalBranch) -> Iterator[int]:
        """Yield the neighbor ids of the parent of `branch` that the filters would expand."""
        hops = self._starts
        if parent := branch.parent:
            hops = self._adjacency.hops[self._get_adjacency_key(parent.depth)][parent.node]
        yield from (
            node for _, node in hops if self._evaluate_filters(node, branch.depth).should_expand
        )


def _iter_node_ids_at_depth(depth: int, queue: deque[TraversalBranch]) -> Iterator[int]:
    for branch in islice(queue, _MAX_PREFETCH_NODES):
        if branch.depth == depth:
            yield branch.node


def _check_branch_count(branch_count: int) -> None:
    if branch_count > _MAX_BRANCHES:
        raise CypherArgumentError(
            f"The expansion exceeds the limit of {_MAX_BRANCHES:,} paths. Set `maxLevel` or "
            "`limit`."
        )


def _add_if_absent(visited: set[Hashable], key: Hashable) -> bool:
    return key not in visited and not visited.add(key)  # type: ignore[func-returns-value]


_UNIQUENESS_CHECKS: dict[str, UniquenessCheck] = {
    "NONE": lambda visited, parent, relationship_id, node, depth: True,
    "NODE_GLOBAL": lambda visited, parent, relationship_id, node, depth: _add_if_absent(
        visited, node
    ),
    "NODE_LEVEL": lambda visited, parent, relationship_id, node, depth: _add_if_absent(
        visited, (node, depth)
    ),
    "NODE_PATH": lambda visited, parent, relationship_id, node, depth: (
        not parent or all(ancestor.node != node for ancestor in parent.iter_to_root())
    ),
    "RELATIONSHIP_GLOBAL": lambda visited, parent, relationship_id, node, depth: (
        not parent or _add_if_absent(visited, relationship_id)
    ),
    "RELATIONSHIP_LEVEL": lambda visited, parent, relationship_id, node, depth: (
        not parent or _add_if_absent(visited, (relationship_id, depth))
    ),
    "RELATIONSHIP_PATH": lambda visited, parent, relationship_id, node, depth: (
        not parent
        or all(ancestor.relationship_id != relationship_id for ancestor in parent.iter_to_root())
    ),
}


def _get_uniqueness_check(name: str) -> UniquenessCheck:
    if (check := _UNIQUENESS_CHECKS.get(name.upper())) is None:
        raise UnsupportedFeatureError(
            f"the uniqueness {name.upper()}. Use one of {', '.join(_UNIQUENESS_CHECKS)}"
        )
    return check
