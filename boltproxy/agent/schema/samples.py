"""Sample a bounded number of one type's instances for example values, ranges and phrases."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from boltproxy.agent import term_normalization
from boltproxy.agent.schema.summary import TypeSummary
from boltproxy.executor.procedure import ProcedureContext
from boltproxy.store.sources.properties import VECTOR_TYPES
from boltproxy.values import Date, Value
from boltproxy.values.formatting import quote_name, to_string

_EXAMPLE_COUNT = 3
_MAX_EXAMPLE_LENGTH = 40
_MAX_PHRASE_LENGTH = 60
_MIN_EMBEDDING_DIMENSION = 8


@dataclass(frozen=True, slots=True)
class TypeSample:
    summary: TypeSummary  # at the time of sampling
    details: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)  # by property key
    phrases: frozenset[str] = frozenset()  # normalized short strings, for matching questions


async def sample_type(
    context: ProcedureContext, summary: TypeSummary, sample_size: int, timeout_seconds: float
) -> TypeSample:
    name = quote_name(summary.type_name.name)
    pattern = f"(x:{name})" if summary.type_name.is_label else f"()-[x:{name}]->()"
    vector_keys = {key for key, types in summary.properties.items() if types.keys() <= VECTOR_TYPES}
    non_vector_keys = [key for key in summary.properties if key not in vector_keys]
    details: dict[str, Mapping[str, Value]] = {}
    phrases: set[str] = set()

    if non_vector_keys:
        columns = ", ".join(
            f"x.{quote_name(key)} AS c{index}" for index, key in enumerate(non_vector_keys)
        )
        rows = await context.probe_query(
            f"MATCH {pattern} RETURN {columns} LIMIT {sample_size}", {}, timeout_seconds
        )
        for index, key in enumerate(non_vector_keys):
            values = [value for row in rows if (value := row[f"c{index}"]) is not None]
            details[key] = _summarize_values(
                values, is_complete=summary.instance_count <= sample_size
            )
            phrases.update(_extract_phrases(values))
    # These may be embeddings, which are too large to read for the whole sample.
    for key in vector_keys:
        column = f"x.{quote_name(key)}"
        query = (
            f"MATCH {pattern} WHERE {column} IS NOT NULL RETURN {column} AS v LIMIT "
            f"{_EXAMPLE_COUNT}"
        )
        rows = await context.probe_query(query, {}, timeout_seconds)
        details[key] = _summarize_values([row["v"] for row in rows], is_complete=False)
    return TypeSample(summary, details, frozenset(phrases))


def _summarize_values(values: Sequence[Value], *, is_complete: bool) -> dict[str, Value]:
    """Return the dimension, range or examples of `values`.

    A range is returned only if `is_complete`, so that it is never too narrow.
    """
    for value in values:
        if (
            type(value) is list
            and len(value) >= _MIN_EMBEDDING_DIMENSION
            and type(value[0]) is float
        ):
            return {"dimension": len(value)}
    json_values = [_to_json_example(value) for value in values if type(value) is not bytes]
    types = set(map(type, values))
    if is_complete and types and (types <= {int, float} or types == {Date}):
        finite = [
            json_value
            for json_value in json_values
            if types == {Date} or type(json_value) is not str
        ]
        if len(set(finite)) > _EXAMPLE_COUNT:
            return {"range": [min(finite), max(finite)]}
    values_by_repr = {repr(json_value): json_value for json_value in json_values}
    most_frequent = Counter(map(repr, json_values)).most_common(_EXAMPLE_COUNT)
    return (
        {"examples": [values_by_repr[value_repr] for value_repr, _ in most_frequent]}
        if json_values
        else {}
    )


def _to_json_example(value: Value) -> Value:
    """Return `value` truncated and converted to a JSON value."""
    if type(value) is list:
        return [_to_json_example(item) for item in value[:_EXAMPLE_COUNT]]
    if type(value) in (int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    text = to_string(value)
    return text if len(text) <= _MAX_EXAMPLE_LENGTH else f"{text[:_MAX_EXAMPLE_LENGTH]}..."


def _extract_phrases(values: Sequence[Value]) -> list[str]:
    items = (item for value in values for item in (value if type(value) is list else [value]))
    short_strings = {
        item for item in items if type(item) is str and len(item) <= _MAX_PHRASE_LENGTH
    }
    return [
        " ".join(parts)
        for parts in map(term_normalization.split_words, short_strings)
        if any(map(_is_distinctive, parts))
    ]


def _is_distinctive(word: str) -> bool:
    """Return whether `word` is not a number, a single letter or a stop word."""
    return len(word) > 1 and not word.isdigit() and word not in term_normalization.STOP_WORDS
