"""Run queries over Bolt and return their results as JSON values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import neo4j
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time

from boltproxy.counters import Counters

Json = Any

_MAX_FLOAT_LIST_LENGTH = 64  # a longer float list is an embedding, which a model cannot use


@dataclass(frozen=True, slots=True)
class McpSettings:
    uri: str
    auth: tuple[str, str] | None
    database: str | None
    allow_writes: bool
    max_rows: int
    timeout: float  # seconds


class JsonQueryClient:
    """A Bolt client that connects lazily, so that an agent can start before the server."""

    def __init__(self, settings: McpSettings) -> None:
        self._settings = settings
        self._driver = neo4j.AsyncGraphDatabase.driver(
            settings.uri, auth=settings.auth, telemetry_disabled=True
        )

    async def close(self) -> None:
        await self._driver.close()

    async def run_query(
        self, query: str, parameters: Mapping[str, Json], allow_writes: bool = False
    ) -> dict[str, Json]:
        """Run `query` and return its rows, counters and notifications.

        Unless `allow_writes` is true, the server rejects a query that could write, before executing
        it.
        """
        settings = self._settings
        async with self._driver.session(
            database=settings.database,
            default_access_mode=neo4j.WRITE_ACCESS if allow_writes else neo4j.READ_ACCESS,
            fetch_size=settings.max_rows + 1,
        ) as session:
            timed_query = neo4j.Query(query, timeout=settings.timeout)
            result = await session.run(timed_query, dict(parameters))
            records = await result.fetch(settings.max_rows + 1)
            summary = await result.consume()
        rows = [to_json_value(dict(record)) for record in records[: settings.max_rows]]
        statuses = summary.gql_status_objects
        counts = {
            counter.name: getattr(summary.counters, counter.name) for counter in fields(Counters)
        }
        optional_fields = {
            "truncated": len(records) > len(rows)
            and f"Only the first {len(rows)} rows are shown. Aggregate, or use SKIP and LIMIT.",
            "counters": {name: count for name, count in counts.items() if count},
            "notifications": [
                status.status_description for status in statuses if status.is_notification
            ],
        }
        return {"rows": rows} | {name: value for name, value in optional_fields.items() if value}

    async def call_procedure(self, procedure: str, *arguments: Json) -> dict[str, Json]:
        """Call the `og.*` procedure named `procedure` and return its single row."""
        parameters = {f"p{index}": value for index, value in enumerate(arguments)}
        query = f"CALL {procedure}({', '.join(f'${name}' for name in parameters)})"
        row: dict[str, Json] = (await self.run_query(query, parameters))["rows"][0]
        return row


def to_json_value(value: Any) -> Json:
    match value:
        case Node():
            return {"labels": sorted(value.labels), "properties": to_json_value(dict(value))}
        case Relationship():
            return {"type": value.type, "properties": to_json_value(dict(value))}
        case Path():
            return to_json_value(
                {"nodes": list(value.nodes), "relationships": list(value.relationships)}
            )
        case Point():
            return {"srid": value.srid, "coordinates": list(value)}
        case Date() | Time() | DateTime() | Duration():
            return value.iso_format()
        case dict():
            return {key: to_json_value(item) for key, item in value.items()}
        case list() if len(value) > _MAX_FLOAT_LIST_LENGTH and all(
            type(item) is float for item in value
        ):
            return f"<a list of {len(value)} floats>"
        case list():
            return list(map(to_json_value, value))
        case bytes() | bytearray():
            return f"<{len(value)} bytes>"
        case float() if not math.isfinite(value):
            return str(value)
    return value
