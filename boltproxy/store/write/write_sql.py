"""The SQL of the write path, for one graph.

No statement has a join. Each is written so that one index is clearly best, and a plan created for
an empty table stays efficient when the table is large.
"""

from dataclasses import dataclass
from functools import lru_cache

from boltproxy.catalog.statistics import EntityKind
from boltproxy.store.sources.table_names import TableNames

NODE, RELATIONSHIP = EntityKind.NODE, EntityKind.RELATIONSHIP


@dataclass(frozen=True, slots=True)
class WriteSql:
    """The write statements of a graph. $1 is an array of ids unless documented otherwise."""

    insert: dict[EntityKind, str]  # see `_build_insert_sql`
    update: dict[EntityKind, str]  # see `_build_update_sql`
    lock_and_read: dict[EntityKind, str]
    lock_exclusive_and_read: str  # nodes only
    select_ids: dict[EntityKind, str]
    delete_nodes: str
    delete_relationships: str  # $2: ids of nodes whose relationships are also deleted
    lock_endpoints: str  # this and the next return the number of locked rows
    reserve_endpoints: str
    read_labels: str  # each label set, with the ids of its nodes
    lock_nodes_exclusive: str
    lock_relationships: str  # $2: as for delete_relationships
    count_attached: str  # see `_build_count_attached_sql`
    count_attached_including_hidden: str  # $2: relationship table; no row without RLS
    find_dangling: str


@lru_cache(maxsize=256)
def get_write_sql(tables: TableNames) -> WriteSql:
    node, relationship = tables.node, tables.relationship
    by_id = "WHERE id = ANY ($1::bigint[])"
    by_id_or_endpoint = (
        "WHERE id = ANY ($1::bigint[] || "
        f"ARRAY({_build_select_by_endpoint_sql(relationship, 'source', '$2', 'id')}) "
        f"|| ARRAY({_build_select_by_endpoint_sql(relationship, 'target', '$2', 'id')}))"
    )
    types = build_property_types_sql(tables)
    count_nodes = f"SELECT count(*) FROM (SELECT FROM {node} {by_id} ORDER BY id"
    read_nodes = f"SELECT id, properties, embeddings, to_json(labels) FROM {node} {by_id}"
    source, target = (
        _build_endpoint_labels_sql(node, f"r.{endpoint}") for endpoint in ("source", "target")
    )
    return WriteSql(
        insert={
            NODE: _build_insert_sql(node, "coalesce(own::text[], $4::text[])", ""),
            RELATIONSHIP: _build_insert_sql(
                relationship,
                "coalesce(own, $4::text), source, target",
                ", unnest($6::bigint[]) AS source, unnest($7::bigint[]) AS target",
            ),
        },
        update={
            kind: _build_update_sql(tables.get_table(kind), has_labels=kind is NODE)
            for kind in EntityKind
        },
        lock_and_read={
            NODE: f"{read_nodes} ORDER BY id FOR NO KEY UPDATE",
            RELATIONSHIP: "SELECT id, properties, embeddings, "
            f"json_build_array(type, source, target) FROM {relationship} {by_id} "
            "ORDER BY id FOR NO KEY UPDATE",
        },
        lock_exclusive_and_read=f"{read_nodes} ORDER BY id FOR UPDATE",
        select_ids={
            kind: f"SELECT id FROM {tables.get_table(kind)} {by_id}" for kind in EntityKind
        },
        delete_nodes=f"DELETE FROM {node} {by_id} RETURNING id, json_build_array(labels, {types})",
        delete_relationships=f"DELETE FROM {relationship} r {by_id_or_endpoint} RETURNING id, "
        f"json_build_array({source}, type, {target}, {types}), source, target",
        lock_endpoints=f"{count_nodes} FOR KEY SHARE) AS locked",
        reserve_endpoints=f"{count_nodes} FOR NO KEY UPDATE) AS locked",
        read_labels=f"SELECT to_json(labels), json_agg(id) FROM {node} {by_id} GROUP BY labels",
        lock_nodes_exclusive=f"SELECT id FROM {node} {by_id} ORDER BY id FOR UPDATE",
        lock_relationships=f"SELECT count(*) FROM (SELECT FROM {relationship} {by_id_or_endpoint} "
        "ORDER BY id + 0 FOR NO KEY UPDATE) AS locked",  # + 0 prevents a full scan of the id index
        count_attached=_build_count_attached_sql(tables),
        count_attached_including_hidden=f"SELECT {tables.qualify_name('count_attached')}($1) "
        "WHERE row_security_active($2::text)",
        find_dangling=f"SELECT {tables.qualify_name('dangling')}($1)",
    )


def build_property_types_sql(tables: TableNames) -> str:
    """Return SQL for a JSON object that maps each property key of a row to its type name."""
    return (
        f"(SELECT json_object_agg(key, {tables.qualify_name('type_name')}(value)) "
        "FROM jsonb_each(properties))"
    )


def _build_endpoint_labels_sql(node: str, endpoint: str) -> str:
    """Return SQL for the labels of `endpoint` as JSON, or for its id if the node is not visible."""
    return (
        f"coalesce((SELECT to_json(labels) FROM {node} n WHERE n.id = {endpoint}), "
        f"to_json({endpoint}))"
    )


def _build_count_attached_sql(tables: TableNames) -> str:
    """Return SQL that counts the relationships of the nodes $1.

    The columns are near endpoint, type, far endpoint, outgoing count and incoming count. $2 maps
    each id in $1 to a marker that is returned instead of its labels. A relationship between two of
    those nodes counts as outgoing. Grouping by the far endpoint first reduces label lookups.
    """
    outgoing, incoming = (
        _build_select_by_endpoint_sql(
            tables.relationship, near, "$1", f"$2::jsonb ->> {near}::text, type, {far}, {flags}"
        )
        for near, far, flags in (("source", "target", "1, 0"), ("target", "source", "0, 1"))
    )
    by_far_endpoint = (
        "SELECT near, type, far, $2::jsonb ->> far::text AS mark, sum(outs) outs, sum(ins) ins "
        f"FROM (({outgoing}) UNION ALL ({incoming})) AS hops (near, type, far, outs, ins) "
        "GROUP BY near, type, far"
    )
    return (
        "SELECT near, to_json(type), coalesce(mark, "
        f"{_build_endpoint_labels_sql(tables.node, 'far')}::text), "
        "sum(outs), coalesce(sum(ins) FILTER (WHERE mark IS NULL), 0) "
        f"FROM ({by_far_endpoint}) AS r GROUP BY near, type, 3"
    )


def _build_select_by_endpoint_sql(
    relationship: str, endpoint: str, nodes: str, columns: str
) -> str:
    """Return SQL that selects `columns` of the relationships whose `endpoint` is in `nodes`.

    ORDER BY steers the planner away from the other endpoint's index, which would need a full scan.
    """
    return (
        f"SELECT {columns} FROM {relationship} WHERE {endpoint} = ANY ({nodes}::bigint[]) ORDER BY "
        f"{endpoint}"
    )


def _build_insert_sql(table: str, value_columns: str, extra_columns: str) -> str:
    """Return SQL that inserts rows passed as columns.

    $2 (properties) and $3 (embeddings) have one line of JSON per row. The labels or type are $4,
    unless $5 has a value per row. A short column is padded with nulls.
    """
    return (
        f"INSERT INTO {table} SELECT id, {value_columns}, properties::jsonb, embeddings::jsonb "
        "FROM (SELECT unnest($1::bigint[]) AS id, string_to_table($2, chr(10)) AS properties, "
        "string_to_table($3, chr(10), 'null') AS embeddings, "
        f"unnest($5::text[]) AS own{extra_columns}) AS fresh"
    )


def _build_update_sql(table: str, *, has_labels: bool) -> str:
    """Return SQL that applies patches, passed as JSON objects keyed by id.

    $2 has the properties, $3 the keys to drop, $4 the embeddings and $5 the labels. The embeddings
    column of a row without an entry in $4 is neither read nor rewritten.
    """
    dropped_keys = "coalesce(($3::jsonb ->> id::text)::text[], '{}')"
    embeddings = f"(coalesce(embeddings, '{{}}') - {dropped_keys}) || ($4::jsonb -> id::text)"
    labels = ", labels = coalesce(($5::jsonb ->> id::text)::text[], labels)" if has_labels else ""
    return (
        f"UPDATE {table} SET properties = (properties - {dropped_keys}) || ($2::jsonb -> "
        "id::text), "
        f"embeddings = CASE WHEN $4::jsonb ? id::text THEN nullif({embeddings}, '{{}}') "
        f"ELSE embeddings END{labels} WHERE id = ANY ($1::bigint[])"
    )
