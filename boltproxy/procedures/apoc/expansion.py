"""`apoc.path.*`: traversal results as paths, nodes or a subgraph."""

from boltproxy.errors import CypherArgumentError
from boltproxy.executor.procedure import EntityFetcher, ProcedureContext, ProcedureRows
from boltproxy.planner.sql.typed_expression import SqlType
from boltproxy.procedures.apoc.convention import APOC, get_option
from boltproxy.procedures.apoc.meta_graph import GRAPH_COLUMNS
from boltproxy.procedures.apoc.traversal import TraversalBranch, run_traversals
from boltproxy.procedures.registry import CallBatch, procedure
from boltproxy.values import Node, Path, Relationship, Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import ANY, BOOLEAN, INTEGER, MAP, NODE, PATH

_INDUCED_RELATIONSHIPS_QUERY = (
    "MATCH (a)-[r]->(b) WHERE id(a) IN $ids AND id(b) IN $ids RETURN r ORDER BY id(r)"
)


@procedure(
    "apoc.path.expand",
    {
        "startNode": ANY,
        "relFilter": ANY,
        "labelFilter": ANY,
        "minDepth": INTEGER,
        "maxDepth": INTEGER,
    },
    {"path": PATH},
    convention=APOC,
    batched=True,
    fetches=True,
)
async def expand_paths(
    context: ProcedureContext, fetch: EntityFetcher, calls: CallBatch
) -> list[ProcedureRows]:
    """Return the paths from the start nodes that match the filters and depth limits."""
    keys = ("relationshipFilter", "labelFilter", "minLevel", "maxLevel")
    config_calls: CallBatch = [
        [start, dict(zip(keys, settings, strict=True))] for start, *settings in calls
    ]
    return await expand_paths_with_config(context, fetch, config_calls)


@procedure(
    "apoc.path.expandConfig",
    {"startNode": ANY, "config": MAP},
    {"path": PATH},
    convention=APOC,
    batched=True,
    fetches=True,
)
async def expand_paths_with_config(
    context: ProcedureContext, fetch: EntityFetcher, calls: CallBatch
) -> list[ProcedureRows]:
    """Return the paths from the start nodes that match the configuration."""
    results = await run_traversals(context, calls)
    prefixes: set[TraversalBranch] = set()
    for branches in results:
        for branch in branches:
            prefix: TraversalBranch | None = branch
            while prefix and prefix not in prefixes:
                prefixes.add(prefix)
                prefix = prefix.parent
    nodes = await fetch("path", SqlType.NODE, (prefix.node for prefix in prefixes))
    relationships = await fetch(
        "path",
        SqlType.RELATIONSHIP,
        (prefix.relationship_id for prefix in prefixes if prefix.relationship_id is not None),
    )
    paths = [
        [path for branch in call_branches if (path := _build_path(branch, nodes, relationships))]
        for call_branches in results
    ]
    return _build_rows(paths, calls)


@procedure(
    "apoc.path.spanningTree",
    {"startNode": ANY, "config": MAP},
    {"path": PATH},
    convention=APOC,
    batched=True,
    fetches=True,
)
async def find_spanning_tree(
    context: ProcedureContext, fetch: EntityFetcher, calls: CallBatch
) -> list[ProcedureRows]:
    """Return one path to each node that is reachable from the start nodes."""
    return await expand_paths_with_config(context, fetch, _set_global_uniqueness(calls))


@procedure(
    "apoc.path.subgraphNodes",
    {"startNode": ANY, "config": MAP},
    {"node": NODE},
    convention=APOC,
    batched=True,
    fetches=True,
)
async def find_subgraph_nodes(
    context: ProcedureContext, fetch: EntityFetcher, calls: CallBatch
) -> list[ProcedureRows]:
    """Return the nodes that are reachable from the start nodes."""
    return _build_rows(await _find_reachable_nodes(context, fetch, "node", calls), calls)


@procedure(
    "apoc.path.subgraphAll",
    {"startNode": ANY, "config": MAP},
    GRAPH_COLUMNS,
    convention=APOC,
    batched=True,
    fetches=True,
)
async def find_subgraph(
    context: ProcedureContext, fetch: EntityFetcher, calls: CallBatch
) -> list[ProcedureRows]:
    """Return the nodes reachable from the start nodes and all relationships among them."""
    results: list[ProcedureRows] = []
    for nodes in await _find_reachable_nodes(context, fetch, "nodes", calls):
        relationship_rows = await context.execute_query(
            _INDUCED_RELATIONSHIPS_QUERY, {"ids": [node.id for node in nodes]}
        )
        results.append([[nodes, [row["r"] for row in relationship_rows]]])
    return results


async def _find_reachable_nodes(
    context: ProcedureContext, fetch: EntityFetcher, output: str, calls: CallBatch
) -> list[list[Node]]:
    results = await run_traversals(context, _set_global_uniqueness(calls))
    nodes = await fetch(
        output, SqlType.NODE, (branch.node for branches in results for branch in branches)
    )
    return [
        [nodes[branch.node] for branch in branches if branch.node in nodes] for branches in results
    ]


def _set_global_uniqueness(calls: CallBatch) -> CallBatch:
    if any((min_level := config.get("minLevel", 0)) not in (0, 1) for _, config in calls):
        raise CypherArgumentError(f"minLevel can only be 0 or 1, got {describe_value(min_level)}")
    return [[start, config | {"uniqueness": "NODE_GLOBAL"}] for start, config in calls]


def _build_path(
    last_branch: TraversalBranch, nodes: dict[int, Node], relationships: dict[int, Relationship]
) -> Path | None:
    """Return the path to `last_branch`, or None if an element was deleted since traversal."""
    branches = list(last_branch.iter_to_root())[::-1]
    try:
        path_nodes = tuple([nodes[branch.node] for branch in branches])
        return Path(
            path_nodes,
            tuple(
                [
                    relationships[branch.relationship_id]
                    for branch in branches
                    if branch.relationship_id is not None
                ]
            ),
        )
    except KeyError:
        return None


def _build_rows(results: list[list[Value]], calls: CallBatch) -> list[ProcedureRows]:
    return [
        [[None]] if not values and get_option(config, "optional", BOOLEAN, False) else zip(values)
        for values, (_, config) in zip(results, calls, strict=True)
    ]
