"""Cypher fragment builders and entity argument resolution for APOC procedures."""

import re
from collections.abc import Iterable, Sequence

from boltproxy.errors import CypherTypeError, StatusError
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.status import Status
from boltproxy.values import Node, Relationship, Value
from boltproxy.values.formatting import describe_value, quote_with_backticks
from boltproxy.values.graph import NODE_ID_PREFIX, RELATIONSHIP_ID_PREFIX

_LOOKUP_QUERIES = {
    Node: (NODE_ID_PREFIX, "MATCH (e) WHERE id(e) IN $ids RETURN e"),
    Relationship: (RELATIONSHIP_ID_PREFIX, "MATCH ()-[e]->() WHERE id(e) IN $ids RETURN e"),
}


def build_with_clause(names: Iterable[str], source: str) -> str:
    """Return a WITH clause that binds each of `names` from `source`, such as `$` or `row.`."""
    items = ", ".join(f"{source}{name} AS {name}" for name in map(quote_with_backticks, names))
    return items and f"WITH {items} "


def parse_relationship_filter(relationship_filter: str) -> tuple[str, ...]:
    """Convert a filter such as `KNOWS>|<OWNS|LIKES` to relationship patterns that bind `r`."""
    types: dict[tuple[str, str], list[str]] = {}
    for part in relationship_filter.split("|"):
        arrow = ("<-", "-") if "<" in part else ("-", "->") if ">" in part else ("-", "-")
        quoted_match = re.search("`(.*)`", part)
        name = quoted_match[1] if quoted_match else re.sub("[<>:]", "", part).strip()
        types.setdefault(arrow, []).append(name)
    return tuple(
        f"{tail}[r{':' + '|'.join(map(quote_with_backticks, names)) if all(names) else ''}]{head}"
        for (tail, head), names in types.items()
    )


async def resolve_entities[E: (Node, Relationship)](
    context: ProcedureContext, entity_type: type[E], arguments: Sequence[Value]
) -> list[list[E]]:
    """Return the entities that each of `arguments` identifies.

    An argument is an entity, an id, an element id, or a list of those.
    """
    prefix, lookup_query = _LOOKUP_QUERIES[entity_type]
    references = [
        [_parse_entity_reference(entity_type, prefix, item) for item in _wrap_in_list(argument)]
        for argument in arguments
    ]
    ids = {item for items in references for item in items if isinstance(item, int)}
    rows = await context.execute_query(lookup_query, {"ids": list(ids)}) if ids else []
    entities_by_id = {row["e"].id: row["e"] for row in rows}
    if missing_ids := ids - entities_by_id.keys():
        raise StatusError(
            f"{entity_type.__name__} with id {min(missing_ids)} not found",
            status=Status.ENTITY_NOT_FOUND,
        )
    return [
        [entities_by_id[item] if isinstance(item, int) else item for item in items]
        for items in references
    ]


def _wrap_in_list(argument: Value) -> list[Value]:
    return argument if type(argument) is list else [] if argument is None else [argument]


def _parse_entity_reference[E: (Node, Relationship)](
    entity_type: type[E], prefix: str, item: Value
) -> E | int:
    if type(item) is entity_type or type(item) is int:
        return item
    if type(item) is str and (match := re.fullmatch(prefix + "([0-9]{1,18})", item)):
        return int(match[1])
    raise CypherTypeError(f"Can't convert {describe_value(item)} to a {entity_type.__name__}")
