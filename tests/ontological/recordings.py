"""Record the real extension's replies and NOTICEs, and replay them on a stock PostgreSQL.

To record again, set BOLTPROXY_TEST_ONTOLOGICAL and run, with the extension's commit:

    python -m tests.ontological.recordings COMMIT
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import psycopg
import pytest

from boltproxy.engine.ontological.transaction import ExtensionTransaction
from tests.ontological.extension import (
    SMALL_GRAPH,
    call_og_cypher,
    create_extension_database,
    execute_sql,
)

RECORDINGS_PATH = Path(__file__).with_name("recordings.json")

_CATALOG_TABLES = (
    "graph",
    "type",
    "type_parent",
    "property",
    "role",
    "compat_index",
    "schema_version",
)
_COLUMNS_SQL = """SELECT quote_ident(attname) || ' ' || format_type(atttypid, atttypmod)
    FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND atttypid <> 1184"""
_ENTITIES_SQL = """SELECT og_node_json(id) FROM og_data.og_node
    UNION ALL SELECT og_edge_json(id) FROM og_data.og_edge"""

# These fakes do not parse Cypher: they look up the text without the proxy's trailing comment.
_FAKE_EXTENSION_SQL = """
CREATE SCHEMA og_catalog;
CREATE SCHEMA og_data;
CREATE TABLE reply (query text, parameters jsonb, notices text[], rows jsonb, stats jsonb,
    sqlstate text, message text);
CREATE TABLE entity (fields jsonb);

CREATE FUNCTION og_cypher(text, text, jsonb) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
    recorded reply;
    notice text;
BEGIN
    SELECT * INTO recorded FROM reply
    WHERE $1 = 'default' AND starts_with($2, query || ' // ') AND parameters = $3;
    ASSERT FOUND, format('No recording of %s with %s', $2, $3);
    FOREACH notice IN ARRAY recorded.notices LOOP
        RAISE NOTICE '%', notice;
    END LOOP;
    IF recorded.sqlstate IS NOT NULL THEN
        RAISE USING ERRCODE = recorded.sqlstate, MESSAGE = recorded.message;
    END IF;
    PERFORM set_config('replay.stats', recorded.stats::text, false);
    RETURN QUERY SELECT jsonb_array_elements(recorded.rows);
END $$;
CREATE FUNCTION og_cypher_stats() RETURNS jsonb RETURN current_setting('replay.stats')::jsonb;
CREATE FUNCTION og_node_json(int8) RETURNS jsonb
    RETURN (SELECT fields FROM entity WHERE fields -> '_id' = to_jsonb($1) AND NOT fields ? '_src');
CREATE FUNCTION og_edge_json(int8) RETURNS jsonb
    RETURN (SELECT fields FROM entity WHERE fields -> '_id' = to_jsonb($1) AND fields ? '_src');
"""


def install_fake_extension(url):
    recorded = json.loads(RECORDINGS_PATH.read_text(encoding="utf-8"))
    rows_by_table = {
        "reply": recorded["replies"],
        "entity": [{"fields": entity} for entity in recorded["entities"]],
    }
    with psycopg.connect(url) as connection:
        connection.execute(_FAKE_EXTENSION_SQL)
        for table in recorded["tables"]:
            connection.execute(f"CREATE TABLE {table['name']} ({table['columns']})")
            rows_by_table[table["name"]] = table["rows"]
        for name, rows in rows_by_table.items():
            insert = f"INSERT INTO {name} SELECT * FROM jsonb_populate_recordset(NULL::{name}, %s)"
            connection.execute(insert, [json.dumps(rows)])


def record_replies(commit):
    requests, original_stream_cypher = set(), ExtensionTransaction.stream_cypher

    def record_request(transaction, query, parameters):
        requests.add((query, parameters.decode()))
        return original_stream_cypher(transaction, query, parameters)

    with patch.object(ExtensionTransaction, "stream_cypher", record_request):
        tests = str(RECORDINGS_PATH.with_name("test_mapping.py"))
        assert pytest.main(["-q", tests, "-k", "real"]) == 0
    with create_extension_database() as url:
        call_og_cypher(url, SMALL_GRAPH)
        storage_tables = execute_sql(
            url, "SELECT storage_table FROM og_catalog.type ORDER BY type_id"
        )
        sections = {
            "tables": [
                _dump_table(url, table_name)
                for table_name in (
                    *(f"og_catalog.{table_name}" for table_name in _CATALOG_TABLES),
                    *storage_tables,
                )
            ],
            "entities": execute_sql(url, _ENTITIES_SQL),
            "replies": [_capture_reply(url, *request) for request in sorted(requests)],
        }
    description = f"Recorded from uengine-oss/ontological-db at {commit}. Not to be edited by hand."
    lines = [f'"about": {json.dumps(description)}'] + [
        f'"{name}": [\n' + ",\n".join(map(json.dumps, items)) + "\n]"
        for name, items in sections.items()
    ]
    RECORDINGS_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _dump_table(url, name):
    """Return table `name` without timestamps, so that the recording is reproducible."""
    rows = execute_sql(url, f"SELECT to_jsonb(t) - 'created_at' - 'changed_at' FROM {name} t")
    return {
        "name": name,
        "columns": ", ".join(execute_sql(url, _COLUMNS_SQL, [name])),
        "rows": rows,
    }


def _capture_reply(url, query, parameters):
    notices = []
    reply = {"query": query, "parameters": json.loads(parameters), "notices": notices}
    with psycopg.connect(url) as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        try:
            rows = connection.execute("SELECT og_cypher('default', %s, %s)", [query, parameters])
            reply["rows"] = [row for (row,) in rows]
            (reply["stats"],) = connection.execute("SELECT og_cypher_stats()").fetchone()
        except psycopg.Error as error:
            reply |= {"sqlstate": error.sqlstate, "message": error.diag.message_primary}
        connection.rollback()
    return reply


if __name__ == "__main__":
    record_replies(sys.argv[1])
