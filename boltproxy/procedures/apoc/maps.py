"""`apoc.map.*`. A node or relationship is accepted as the map of its properties."""

from functools import partial
from itertools import chain, repeat

from boltproxy.errors import CypherArgumentError
from boltproxy.procedures.apoc.convention import CONFIG, NAME_LIST, Map, function, get_option
from boltproxy.procedures.apoc.java_format import to_java_string
from boltproxy.values import Node, Relationship, Value
from boltproxy.values.comparison import get_group_key
from boltproxy.values.formatting import describe_value
from boltproxy.values.subscripts import get_property
from boltproxy.values.types import ANY, BOOLEAN, LIST, MAP, STRING, build_list_type

_PAIRS = build_list_type(LIST.as_not_null())
_define_multi_key_function = partial(
    function, nulls="values", map=MAP, keys=NAME_LIST, values=(LIST, []), fail=(BOOLEAN, True)
)


@function("map.fromPairs", MAP, pairs=_PAIRS)
def build_map_from_pairs(pairs: list[list[Value]]) -> Map:
    """Build a map from [key, value] pairs."""
    return {to_java_string(pair[0]): pair[1] if pair[1:] else None for pair in pairs if pair}


@function("map.fromLists", MAP, nulls="keys values", keys=NAME_LIST, values=LIST)
def build_map_from_lists(keys: list[str] | None, values: list[Value] | None) -> Map:
    """Build a map from a list of keys and a list of values of the same length."""
    if keys is None or values is None or len(keys) != len(values):
        raise CypherArgumentError(
            "keys and values lists have to be not null and of same size, got "
            f"{describe_value(keys)} and {describe_value(values)}"
        )
    return dict(zip(keys, values, strict=True))


@function("map.fromValues", MAP, values=LIST)
def build_map_from_values(items: list[Value]) -> Map:
    """Build a map from a list of alternating keys and values."""
    if len(items) % 2:
        raise CypherArgumentError(
            f"The last key has no value: expected an even number of elements, got {len(items)}"
        )
    pairs = zip(items[::2], items[1::2], strict=True)
    return {to_java_string(key): value for key, value in pairs if key is not None}


@function("map.merge", MAP, nulls="map1 map2", map1=MAP, map2=MAP)
def merge_maps(first: Map | None, second: Map | None) -> Map:
    """Merge two maps. Entries of the second take precedence."""
    return (first or {}) | (second or {})


@function("map.mergeList", MAP, maps=build_list_type(MAP.as_not_null()))
def merge_map_list(maps: list[Map]) -> Map:
    """Merge a list of maps. Entries of later maps take precedence."""
    return {key: value for entries in maps for key, value in entries.items()}


@function("map.setKey", MAP, nulls="map", map=MAP, key=STRING, value=ANY)
@function("map.setEntry", MAP, nulls="map", map=MAP, key=STRING, value=ANY)
def set_key(entries: Map | None, key: str, value: Value) -> Map:
    """Return the map with one entry set."""
    return merge_maps(entries, {key: value})


@function("map.setPairs", MAP, nulls="map", map=MAP, pairs=_PAIRS)
def set_pairs(entries: Map | None, pairs: list[list[Value]]) -> Map:
    """Return the map with entries set from [key, value] pairs."""
    return merge_maps(entries, build_map_from_pairs(pairs))


@function("map.setLists", MAP, nulls="map", map=MAP, keys=NAME_LIST, values=LIST)
def set_lists(entries: Map | None, keys: list[str], values: list[Value]) -> Map:
    """Return the map with entries set from a list of keys and a list of values."""
    return merge_maps(entries, build_map_from_lists(keys, values))


@function("map.setValues", MAP, nulls="map", map=MAP, pairs=LIST)
def set_values(entries: Map | None, items: list[Value]) -> Map:
    """Return the map with entries set from a list of alternating keys and values."""
    return merge_maps(entries, build_map_from_values(items))


@function("map.removeKey", MAP, map=MAP, key=STRING, config=CONFIG)
def remove_key(entries: Map, key: str, config: Map) -> Map:
    """Return the map without a key."""
    return remove_keys(entries, [key], config) if key in entries else entries


@function("map.removeKeys", MAP, map=MAP, keys=build_list_type(STRING), config=CONFIG)
def remove_keys(entries: Map, keys: list[str], config: Map) -> Map:
    """Return the map without the keys.

    With `recursive`, remove them at any depth, along with empty maps and lists.
    """
    remaining = {key: value for key, value in entries.items() if key not in keys}
    if not get_option(config, "recursive", BOOLEAN, False):
        return remaining

    def prune_value(value: Value) -> Value:
        return remove_keys(value, keys, config) if type(value) is dict else value

    for key, value in remaining.items():
        is_list = type(value) is list
        remaining[key] = (
            [item for item in map(prune_value, value) if item != {}]
            if is_list
            else prune_value(value)
        )
    return {key: value for key, value in remaining.items() if value not in ({}, [])}


@function("map.clean", MAP, map=MAP, keys=build_list_type(STRING), values=LIST)
def clean_map(entries: Map, keys: list[str], values: list[Value]) -> Map:
    """Return the map without the keys, nulls, and the values or their string forms."""
    excluded_values = {(type(value), get_group_key(value)) for value in values}

    def is_excluded(value: Value) -> bool:
        return any(
            (type(candidate), get_group_key(candidate)) in excluded_values
            for candidate in (value, to_java_string(value))
        )

    return {
        key: value
        for key, value in entries.items()
        if key not in keys and value is not None and not (excluded_values and is_excluded(value))
    }


@function("map.get", ANY, map=MAP, key=STRING, value=(ANY, None), fail=(BOOLEAN, True))
def get_value(entries: Map, key: str, default: Value, fail: bool) -> Value:
    """Return the value of a key, or the default. With neither, fail unless `fail` is false."""
    if fail and default is None and key not in entries:
        existing_keys = to_java_string(list(entries))
        raise CypherArgumentError(f"Key {key} is not of one of the existing keys {existing_keys}")
    return entries.get(key, default)


@_define_multi_key_function("map.mget", LIST)
def get_values(
    entries: Map, keys: list[str], defaults: list[Value] | None, fail: bool
) -> list[Value]:
    """Return the values of several keys, each as in apoc.map.get."""
    pairs = zip(keys, chain(defaults or (), repeat(None)), strict=False)
    return [get_value(entries, key, default, fail) for key, default in pairs]


@_define_multi_key_function("map.submap", MAP)
def build_submap(entries: Map, keys: list[str], defaults: list[Value] | None, fail: bool) -> Map:
    """Return the entries of several keys, each as in apoc.map.get."""
    return build_map_from_lists(keys, get_values(entries, keys, defaults, fail))


@function("map.values", LIST, map=MAP, keys=(NAME_LIST, []), addNullsForMissing=(BOOLEAN, False))
def list_values(entries: Map, keys: list[str], include_nulls: bool) -> list[Value]:
    """Return the values of the listed keys that are in the map."""
    return [entries.get(key) for key in keys if include_nulls or key in entries]


@function("map.groupByMulti", MAP, values=LIST, key=STRING)
def group_by_property(items: list[Value], key: str) -> dict[str, list[Value]]:
    """Group maps or entities into lists, keyed by the string form of a property."""
    groups: dict[str, list[Value]] = {}
    for item in items:
        value = get_property(item, key) if type(item) in (dict, Node, Relationship) else None
        if value is not None:
            groups.setdefault(to_java_string(value), []).append(item)
    return groups


@function("map.groupBy", MAP, values=LIST, key=STRING)
def index_by_property(items: list[Value], key: str) -> Map:
    """Index maps or entities by the string form of a property. The last duplicate is kept."""
    return {name: group[-1] for name, group in group_by_property(items, key).items()}


@function("map.flatten", MAP, map=MAP, delimiter=(STRING, "."))
def flatten_map(entries: Map, delimiter: str) -> Map:
    """Flatten nested maps, joining their keys with the delimiter."""
    flattened: Map = {}
    for key, value in entries.items():
        if type(value) is dict:
            nested = flatten_map(value, delimiter)
            flattened |= {key + delimiter + name: item for name, item in nested.items()}
        else:
            flattened[key] = value
    return flattened


@function("map.sortedProperties", LIST, map=MAP, ignoreCase=(BOOLEAN, True))
def sort_entries(entries: Map, ignore_case: bool) -> list[Value]:
    """Return the [key, value] pairs of the map, sorted by key."""
    return [[key, entries[key]] for key in sorted(entries, key=str.lower if ignore_case else str)]
