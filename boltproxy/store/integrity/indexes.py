"""Check that each index exists and contains exactly its table's rows.

PostgreSQL's amcheck extension requires a superuser, so these checks scan each index with an
ordinary query and compare the result with the table.
"""

from boltproxy.postgres.connection import Connection
from boltproxy.store.integrity.queries import IntegrityMessages, iter_rows, set_scan_method
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.transaction import get_integers

# Each expected index: its name, whether it must be unique, and its `pg_index` row, if any.
_EXPECTED_INDEXES = """(
    SELECT name, is_unique, pg_index.*
    FROM (SELECT name, name, name LIKE '%pkey' FROM unnest(ARRAY[
              'node_pkey', 'node_labels', 'relationship_pkey', 'relationship_source',
              'relationship_target', 'relationship_type']) AS name
          UNION ALL
          SELECT name, 'rule_' || id, type IN ('UNIQUE', 'KEY') FROM rule
          WHERE index_statement(rule, '') IS NOT NULL) AS expected(name, relation, is_unique)
    LEFT JOIN pg_index ON indexrelid = to_regclass(relation) AND indisvalid) AS expected"""
_KEY_EXPRESSIONS = """array_to_string(ARRAY(
    SELECT format('(%s)', pg_get_indexdef(indexrelid, i + 1, false))
        || coalesce(' COLLATE ' || nullif(indcollation[i], 0)::regcollation, '')
    FROM generate_series(0, indnkeyatts - 1) AS i ORDER BY i), ', ')"""


async def check_index_definitions(connection: Connection, tables: TableNames) -> IntegrityMessages:
    async for name, index_oid in iter_rows(
        connection,
        f"SELECT name, indexrelid FROM {_EXPECTED_INDEXES} WHERE indisunique IS DISTINCT FROM "
        "is_unique",
    ):
        message = "has the wrong uniqueness setting" if index_oid else "is missing or invalid"
        yield f"The index `{name}` {message}."


async def check_index_entries(connection: Connection, tables: TableNames) -> IntegrityMessages:
    """Scan each B-tree index. A row stored under a wrong key appears out of order."""
    btree_indexes = iter_rows(
        connection,
        f"SELECT name, indrelid::regclass, {_KEY_EXPRESSIONS}, pg_get_expr(indpred, indrelid) "
        f"FROM {_EXPECTED_INDEXES} WHERE pg_index_column_has_property(indexrelid, 1, 'orderable')",
    )
    connection.defer("SET LOCAL enable_sort = off")
    connection.defer("SET LOCAL enable_incremental_sort = off")
    # Select the ORDER BY expressions themselves, so that each key is computed once.
    for name, table, keys, predicate in [btree_index async for btree_index in btree_indexes]:
        from_clause = f"FROM {table} WHERE {predicate or 'true'}"
        set_scan_method(connection, "seqscan")
        (row_count,) = get_integers(await connection.execute(f"SELECT count(*) {from_clause}"))
        set_scan_method(connection, "indexscan")
        async for entry_count, misordered_count in iter_rows(
            connection,
            "SELECT count(*), count(*) FILTER (WHERE key < previous) AS misplaced "
            "FROM (SELECT key, lag(key) OVER () AS previous "
            f"FROM (SELECT keys AS key FROM (SELECT {keys} {from_clause} ORDER BY {keys} OFFSET 0) "
            "AS keys) AS walk) AS pairs",
        ):
            if entry_count != row_count:
                yield (
                    f"The index `{name}` finds {entry_count:,} rows, and the table has "
                    f"{row_count:,}."
                )
            elif misordered_count:
                yield f"The index `{name}` has rows under the wrong keys."


async def check_label_index(connection: Connection, tables: TableNames) -> IntegrityMessages:
    label_count_sql = (
        f"SELECT label, count(DISTINCT id) FROM {tables.node}, unnest(labels) label GROUP BY 1"
    )
    label_counts = [
        row async for row in iter_rows(connection, label_count_sql) if row[0] is not None
    ]
    set_scan_method(connection, "bitmapscan")
    for label, row_count in label_counts:
        result = await connection.execute(
            f"SELECT count(*) FROM {tables.node} WHERE labels @> ARRAY[$1::text]", [label]
        )
        if (entry_count := get_integers(result)[0]) != row_count:
            yield (
                f"The index finds {entry_count:,} nodes for `{label}`, and the table has "
                f"{row_count:,}."
            )
