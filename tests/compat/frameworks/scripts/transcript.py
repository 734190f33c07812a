"""The interface between a script and its test: environment variables in, JSON lines out."""

import dataclasses
import json
import os
from pathlib import Path

URI = os.environ["NEO4J_URI"]
AUTH = (os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"])


def record_result(step, result, *, ordered=True):
    """Append the `result` of `step` to the transcript.

    Pass `ordered=False` if the server guarantees no order for the lists in `result`.
    """
    assert result, f"{step}: the result is empty, so comparing it would prove nothing"
    line = json.dumps([step, result, ordered], default=_to_serializable)
    with Path("transcript.jsonl").open("a") as transcript:
        print(line, file=transcript)


def record_schema(step, schema):
    """Record `schema`, reducing its metadata to lengths.

    The metadata holds ids, and sizes that Neo4j samples in the background.
    """
    record_result(
        step,
        schema | {"metadata": [len(part) for part in schema["metadata"].values()]},
        ordered=False,
    )


def _to_serializable(value):
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return vars(value)
    return str(value)
