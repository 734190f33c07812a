"""The schema as a graph of virtual nodes, one per label, and virtual relationships."""

from itertools import count

from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.apoc.convention import APOC, CONFIG, NAME_LIST, Map, get_option
from boltproxy.procedures.apoc.meta import LabelCatalog
from boltproxy.procedures.registry import procedure
from boltproxy.values import Node
from boltproxy.values.graph import create_virtual_relationship
from boltproxy.values.types import MAP, NODE, RELATIONSHIP, build_list_type

GRAPH_COLUMNS = {"nodes": build_list_type(NODE), "relationships": build_list_type(RELATIONSHIP)}

_virtual_ids = count(-1, -1)


@procedure("apoc.meta.graph", {"config": CONFIG}, GRAPH_COLUMNS, convention=APOC)
@procedure("apoc.meta.graphSample", {"config": CONFIG}, GRAPH_COLUMNS, convention=APOC)
async def build_meta_graph(context: ProcedureContext, config: Map) -> ProcedureRows:
    """Return a virtual node per label and a virtual relationship per pattern between labels."""
    return await build_meta_subgraph(context, {})


@procedure("apoc.meta.subGraph", {"config": MAP}, GRAPH_COLUMNS, convention=APOC)
async def build_meta_subgraph(context: ProcedureContext, config: Map) -> ProcedureRows:
    """Return apoc.meta.graph restricted to the configured labels and relationship types."""
    catalog = await context.get_catalog()
    label_catalog = LabelCatalog(catalog)
    excluded = _get_name_set(config, "excludes", "excludeLabels")
    labels = (_get_name_set(config, "labels", "includeLabels") or set(catalog.labels)) - excluded
    types = (_get_name_set(config, "rels", "includeRels") or set(catalog.types)) - excluded
    types -= _get_name_set(config, "excludeRels")
    nodes = {
        label: Node(next(_virtual_ids), (label,), {"name": label, "count": catalog.labels[label]})
        for label in sorted(labels & catalog.labels.keys())
    }
    relationships = [
        create_virtual_relationship(
            next(_virtual_ids),
            type_,
            nodes[source],
            nodes[target],
            {
                "type": type_,
                "out": summary.count,
                "in": label_catalog.incoming[target][type_].count,
                "count": catalog.types[type_],
            },
        )
        for source in nodes
        for type_, summary in sorted(label_catalog.outgoing[source].items())
        for target in sorted(summary.neighbor_labels)
        if type_ in types and target in nodes
    ]
    return [[list(nodes.values()), relationships]]


def _get_name_set(config: Map, *option_aliases: str) -> set[str]:
    return next(
        filter(None, (set(get_option(config, key, NAME_LIST, ())) for key in option_aliases)), set()
    )
