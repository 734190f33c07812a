"""Validate the OPTIONS of an index and apply Neo4j's defaults to build its `indexConfig`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from boltproxy.cache.search.index_scan import SIMILARITY_OPTION
from boltproxy.cypher.index_types import FULLTEXT, POINT, VECTOR, IndexType
from boltproxy.errors import CypherSyntaxError, StatusError
from boltproxy.status import Status
from boltproxy.suggestions import find_similar_names, format_suggestions
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    STRING,
    CypherType,
    build_list_type,
    is_instance_of,
)

DIMENSIONS = "vector.dimensions"
HNSW_M = "vector.hnsw.m"
EF_CONSTRUCTION = "vector.hnsw.ef_construction"
ANALYZER = "fulltext.analyzer"


class _IndexSetting(NamedTuple):
    type: CypherType
    default: Value  # None omits the setting
    check: Callable[[str, Value], Value] = lambda _, value: value  # returns the value to store


def _build_range_validator(maximum: int) -> Callable[[str, Value], Value]:
    def check_range(name: str, number: int) -> int:
        if not 1 <= number <= maximum:
            raise _build_execution_error(
                f"'{name}' must be between 1 and {maximum} inclusively, got {number}"
            )
        return number

    return check_range


def _validate_similarity(name: str, function: str) -> str:
    if function.upper() not in ("COSINE", "EUCLIDEAN"):
        raise _build_execution_error(
            f"'{function}' is an unsupported '{name}'. Supported: [COSINE, EUCLIDEAN]"
        )
    return function.upper()


def _validate_analyzer(_: str, name: str) -> str:
    from boltproxy.cache.search.text.analyzers import get_analyzer  # slow import

    get_analyzer(name)
    return name


def _validate_bounds(name: str, coordinates: list[float]) -> list[float]:
    if len(coordinates) != 2 + ("3d" in name) or not all(map(math.isfinite, coordinates)):
        raise _build_execution_error(
            f"Invalid spatial index settings: '{name}' must be {2 + ('3d' in name)} finite "
            f"coordinates, got {coordinates}."
        )
    return list(map(float, coordinates))


_EXTENTS = {
    "cartesian": [1e6, 1e6],
    "cartesian-3d": [1e6, 1e6, 1e6],
    "wgs-84": [180.0, 90.0],
    "wgs-84-3d": [180.0, 90.0, 1e6],
}
_SETTINGS = {
    VECTOR: {
        DIMENSIONS: _IndexSetting(INTEGER, None, _build_range_validator(4096)),
        SIMILARITY_OPTION: _IndexSetting(STRING, "COSINE", _validate_similarity),
        HNSW_M: _IndexSetting(INTEGER, 16, _build_range_validator(512)),
        EF_CONSTRUCTION: _IndexSetting(INTEGER, 100, _build_range_validator(3200)),
        "vector.quantization.enabled": _IndexSetting(BOOLEAN, True),
    },
    FULLTEXT: {
        ANALYZER: _IndexSetting(STRING, "standard-no-stop-words", _validate_analyzer),
        "fulltext.eventually_consistent": _IndexSetting(BOOLEAN, False),
    },
    POINT: {
        f"spatial.{crs}.{bound}": _IndexSetting(
            build_list_type(NUMBER.as_not_null()),
            [sign * coordinate for coordinate in extent],
            _validate_bounds,
        )
        for crs, extent in _EXTENTS.items()
        for bound, sign in (("min", -1), ("max", 1))
    },
}


def build_index_config(index_type: IndexType, options: Value) -> dict[str, Value]:
    """Return the validated `indexConfig` of `options`, with the defaults of `index_type`."""
    if type(options) is not dict:
        raise _build_invalid_argument_error(
            index_type, f"options {describe_value(options)}. Expected a map value."
        )
    normalized_options = {key.lower(): value for key, value in options.items()}
    if not normalized_options.keys() <= {"indexprovider", "indexconfig"}:
        raise CypherSyntaxError(
            f"Failed to create {index_type.name.lower()} index: Invalid option provided, "
            f"valid options are `indexProvider` and `indexConfig`. Got: {', '.join(options)}."
        )
    provider, config = (
        normalized_options.get("indexprovider"),
        normalized_options.get("indexconfig"),
    )
    if provider not in (None, index_type.provider, index_type.legacy_provider):
        raise _build_invalid_argument_error(
            index_type,
            f"index provider {describe_value(provider)}. Its provider is '{index_type.provider}'.",
        )
    if config is not None and type(config) is not dict:
        raise _build_invalid_argument_error(
            index_type, f"index config {describe_value(config)}. Expected a map."
        )
    settings = _SETTINGS.get(index_type, {})
    effective_config = {
        name: definition.default
        for name, definition in settings.items()
        if definition.default is not None
    }
    for original_name, value in (config or {}).items():
        if not (setting := settings.get(name := original_name.lower())):
            raise _build_invalid_argument_error(
                index_type,
                f"index config. '{original_name}' is an unrecognized setting. Supported: "
                f"[{', '.join(sorted(settings))}"
                f"].{format_suggestions(find_similar_names(name, settings, 1))}",
            )
        if value is None:
            raise _build_execution_error(f"'{name}' must not be null")
        if not is_instance_of(value, setting.type):
            raise _build_invalid_argument_error(
                index_type,
                f"index config '{name}'. Expected {setting.type}, not {describe_value(value)}.",
            )
        effective_config[name] = setting.check(name, value)
    return effective_config


def _build_invalid_argument_error(index_type: IndexType, detail: str) -> StatusError:
    message = f"Could not create {index_type.name.lower()} index with specified {detail}"
    return StatusError(message, status=Status.INVALID_ARGUMENTS)


def _build_execution_error(message: str) -> StatusError:
    return StatusError(message, status=Status.EXECUTION_FAILED)
