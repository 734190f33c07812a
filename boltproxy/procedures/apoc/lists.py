"""`apoc.coll.*`. Where APOC returns hash table order, these use first-occurrence order."""

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, combinations, groupby, pairwise, repeat

from boltproxy.errors import CypherArgumentError
from boltproxy.procedures.apoc.convention import NAME_LIST, Map, check_size, function
from boltproxy.procedures.apoc.java_format import to_java_string
from boltproxy.values import Value
from boltproxy.values.arithmetic import check_overflow, truncate_to_integer
from boltproxy.values.comparison import (
    can_compare_natively,
    get_group_key,
    get_sort_key,
    is_equal,
    is_less,
)
from boltproxy.values.subscripts import get_property
from boltproxy.values.types import (
    ANY,
    BOOLEAN,
    FLOAT,
    INTEGER,
    LIST,
    MAP,
    NODE,
    NUMBER,
    STRING,
    build_list_type,
)

Items = list[Value]

_NUMBERS = build_list_type(NUMBER.as_not_null())
_MAPS = build_list_type(MAP.as_not_null())


@function("coll.sum", FLOAT, coll=_NUMBERS)
def compute_sum(numbers: list[float]) -> float | None:
    """Return the sum as a float, or null for an empty list."""
    return sum(map(float, numbers)) if numbers else None


@function("coll.sumLongs", INTEGER, coll=_NUMBERS)
def compute_integer_sum(numbers: list[float]) -> int:
    """Return the sum of the numbers, each truncated to an integer."""
    return check_overflow(
        sum(number if type(number) is int else truncate_to_integer(number) for number in numbers)
    )


@function("coll.avg", FLOAT, coll=_NUMBERS)
def compute_average(numbers: list[float]) -> float | None:
    """Return the mean, or null for an empty list."""
    return sum(map(float, numbers)) / len(numbers) if numbers else None


@function("coll.min", ANY, values=LIST)
def find_minimum(items: Items) -> Value:
    """Return the minimum element, by Cypher's `<`."""
    return _find_extremum(items, is_less)


@function("coll.max", ANY, values=LIST)
def find_maximum(items: Items) -> Value:
    """Return the maximum element, by Cypher's `<`."""
    return _find_extremum(items, lambda item, best: is_less(best, item))


@function("coll.toSet", LIST, coll=LIST)
def deduplicate_items(items: Items) -> Items:
    """Return the list without duplicates."""
    return (
        list(dict.fromkeys(items))
        if can_compare_natively(items)
        else [item for item, _ in _count_items(items)]
    )


@function("coll.flatten", LIST, nulls="coll", coll=LIST, recursive=(BOOLEAN, False))
def flatten_list(items: Items | None, recursive: bool) -> Items:
    """Replace each nested list with its elements."""
    flattened: Items = []
    for item in items or ():
        if type(item) is list:
            flattened += flatten_list(item, True) if recursive else item
        else:
            flattened.append(item)
    return flattened


@function("coll.sort", LIST, nulls="coll", coll=LIST)
def sort_list(items: Items | None) -> Items:
    """Sort the list in ascending order."""
    return sorted(items or (), key=None if can_compare_natively(items or ()) else get_sort_key)


@function("coll.sortMaps", LIST, nulls="list", list=_MAPS, prop=STRING)
@function(
    "coll.sortNodes", LIST, nulls="coll", coll=build_list_type(NODE.as_not_null()), prop=STRING
)
def sort_by_property(items: Items | None, key: str) -> Items:
    """Sort by a property in descending order, or ascending if the key starts with `^`."""
    name = key.removeprefix("^")

    def get_nulls_first_key(item: Value) -> tuple[object, ...]:
        return () if (value := get_property(item, name)) is None else (get_sort_key(value),)

    return sorted(items or (), key=get_nulls_first_key, reverse=name == key)


@function(
    "coll.sortMulti",
    LIST,
    coll=_MAPS,
    orderFields=(NAME_LIST, []),
    limit=(INTEGER, -1),
    skip=(INTEGER, 0),
)
def sort_by_properties(items: Items, keys: list[str], limit: int, skip: int) -> Items:
    """Sort maps by several keys, as apoc.coll.sortMaps does, then apply skip and limit."""
    ordered = reduce(sort_by_property, reversed(keys), items)[max(skip, 0) :]
    return ordered if limit < 0 else ordered[:limit]


@function("coll.indexOf", INTEGER, nulls="coll", coll=LIST, value=ANY)
def find_index(items: Items | None, value: Value) -> int:
    """Return the index of the first occurrence of the value, or -1."""
    return next(_iter_matching_indexes(items, value), -1)


@function("coll.contains", BOOLEAN, nulls="coll", coll=LIST, value=ANY)
def contains_value(items: Items | None, value: Value) -> bool:
    """Return whether the list contains the value."""
    return find_index(items, value) >= 0


@function("coll.occurrences", INTEGER, nulls="coll", coll=LIST, item=ANY)
def count_occurrences(items: Items | None, value: Value) -> int:
    """Count the occurrences of the value in the list."""
    return sum(1 for _ in _iter_matching_indexes(items, value))


@function("coll.containsAll", BOOLEAN, nulls="coll1 coll2", coll1=LIST, coll2=LIST)
def contains_all_items(items: Items | None, required_items: Items | None) -> bool:
    """Return whether the first list is non-empty and contains all elements of the second."""
    return (
        bool(items)
        and required_items is not None
        and _build_key_set(required_items) <= _build_key_set(items)
    )


@function("coll.containsDuplicates", BOOLEAN, nulls="coll", coll=LIST)
def contains_duplicates(items: Items | None) -> bool:
    """Return whether any element occurs more than once."""
    return len(_build_key_set(items)) < len(items or ())


@function("coll.isEqualCollection", BOOLEAN, nulls="coll values", coll=LIST, values=LIST)
def is_permutation(first: Items | None, second: Items | None) -> bool:
    """Return whether two lists have the same elements and counts, in any order."""
    if first is None or second is None:
        return first is second
    return Counter(map(get_group_key, first)) == Counter(map(get_group_key, second))


@function("coll.union", LIST, nulls="list1 list2", list1=LIST, list2=LIST)
def compute_union(first: Items | None, second: Items | None) -> Items | None:
    """Return the distinct elements that are in either list."""
    concatenation = concatenate_lists(first, second)
    return concatenation if first is None or second is None else deduplicate_items(first + second)


@function("coll.unionAll", LIST, nulls="list1 list2", list1=LIST, list2=LIST)
def concatenate_lists(first: Items | None, second: Items | None) -> Items | None:
    """Concatenate two lists."""
    return second if first is None else first + (second or [])


@function("coll.intersection", LIST, nulls="list1 list2", list1=LIST, list2=LIST)
def intersect_lists(first: Items | None, second: Items | None) -> Items:
    """Return the distinct elements that are in both lists."""
    second_keys = _build_key_set(second)
    return deduplicate_items([item for item in first or () if get_group_key(item) in second_keys])


@function("coll.removeAll", LIST, nulls="list2", list1=LIST, list2=LIST)
def remove_all_items(first: Items, second: Items | None) -> Items:
    """Return the first list without the elements of the second."""
    excluded_keys = _build_key_set(second)
    return [item for item in first if get_group_key(item) not in excluded_keys]


@function("coll.subtract", LIST, nulls="list2", list1=LIST, list2=LIST)
def subtract_lists(first: Items, second: Items | None) -> Items:
    """Return the distinct elements of the first list that are not in the second."""
    return first if second is None else deduplicate_items(remove_all_items(first, second))


@function("coll.disjunction", LIST, nulls="list1 list2", list1=LIST, list2=LIST)
def compute_symmetric_difference(first: Items | None, second: Items | None) -> Items | None:
    """Return the distinct elements that are in exactly one of the lists."""
    if first is None or second is None:
        return concatenate_lists(first, second)
    return subtract_lists(first, second) + subtract_lists(second, first)


@function("coll.frequencies", LIST, nulls="coll", coll=LIST)
def count_frequencies(items: Items | None) -> list[Map]:
    """Return a map of `item` and `count` for each distinct element."""
    return [{"item": item, "count": count} for item, count in _count_items(items or [])]


@function("coll.frequenciesAsMap", MAP, nulls="coll", coll=LIST)
def build_frequency_map(items: Items | None) -> Map:
    """Return the count of each distinct element, keyed by its string form."""
    return {to_java_string(item): count for item, count in _count_items(items or [])}


@function("coll.duplicatesWithCount", LIST, nulls="coll", coll=LIST)
def count_duplicates(items: Items | None) -> list[Map]:
    """Return a map of `item` and `count` for each element that occurs more than once."""
    return [entry for entry in count_frequencies(items) if entry["count"] > 1]


@function("coll.duplicates", LIST, nulls="coll", coll=LIST)
def find_duplicates(items: Items | None) -> Items:
    """Return the duplicated elements, in order of their second occurrence."""
    first_indexes: dict[Hashable, int] = {}
    return deduplicate_items(
        [
            item
            for index, item in enumerate(items or ())
            if first_indexes.setdefault(get_group_key(item), index) != index
        ]
    )


@function("coll.dropDuplicateNeighbors", LIST, list=LIST)
def drop_adjacent_duplicates(items: Items) -> Items:
    """Remove consecutive duplicates from the list."""
    return [next(group) for _, group in groupby(items, get_group_key)]


@function("coll.zip", LIST, list1=LIST, list2=LIST)
def zip_lists(first: Items, second: Items) -> Items:
    """Pair the elements of two lists by index, padding the second list with null."""
    return second and list(map(list, zip(first, chain(second, repeat(None)), strict=False)))


@function("coll.pairs", LIST, list=LIST)
def list_padded_pairs(items: Items) -> Items:
    """Pair each element with the next, and the last with null."""
    return zip_lists(items, items[1:])


@function("coll.pairsMin", LIST, list=LIST)
def list_adjacent_pairs(items: Items) -> Items:
    """Pair each element except the last with the next."""
    return list(map(list, pairwise(items)))


@function("coll.partition", LIST, nulls="coll", coll=LIST, batchSize=INTEGER)
def partition_list(items: Items | None, size: int) -> Items:
    """Split the list into sublists of `batchSize` elements."""
    if size < 1:
        raise CypherArgumentError(f"batchSize must be positive, got {size}")
    return [items[start : start + size] for start in range(0, len(items), size)] if items else []


@function(
    "coll.combinations", LIST, nulls="coll", coll=LIST, minSelect=INTEGER, maxSelect=(INTEGER, -1)
)
def list_combinations(items: Items | None, min_size: int, max_size: int) -> Items:
    """Return all combinations of `minSelect` to `maxSelect` elements."""
    if not items or min_size < 1 or max_size > len(items):
        return []
    sizes = range(min_size, (min_size if max_size == -1 else max_size) + 1)
    element_count = 0
    for size in sizes:
        check_size(element_count := element_count + 10 * size * math.comb(len(items), size))
    # APOC returns combinations in colexicographic order.
    return [
        list(combination[::-1])
        for size in sizes
        for combination in [*combinations(items[::-1], size)][::-1]
    ]


@function("coll.set", LIST, coll=LIST, index=INTEGER, value=ANY)
def replace_item(items: Items, index: int, value: Value) -> Items:
    """Replace the element at an index. A null value leaves the list unchanged."""
    if value is None or not 0 <= index < len(items):
        return items
    return [*items[:index], value, *items[index + 1 :]]


@function("coll.insertAll", LIST, nulls="values", coll=LIST, index=INTEGER, values=LIST)
def insert_all_items(items: Items, index: int, values: Items | None) -> Items:
    """Insert the values at an index."""
    return items[:index] + values + items[index:] if values and 0 <= index <= len(items) else items


@function("coll.insert", LIST, coll=LIST, index=INTEGER, value=ANY)
def insert_item(items: Items, index: int, value: Value) -> Items:
    """Insert the value at an index. A null value leaves the list unchanged."""
    return items if value is None else insert_all_items(items, index, [value])


@function("coll.remove", LIST, coll=LIST, index=INTEGER, length=(INTEGER, 1))
def remove_range(items: Items, index: int, length: int) -> Items:
    """Remove `length` elements, starting at an index."""
    return items if index < 0 or length < 1 else items[:index] + items[index + length :]


@function("coll.shuffle", LIST, nulls="coll", volatile=True, coll=LIST)
def shuffle_list(items: Items | None) -> Items:
    """Return the list in random order."""
    return random.sample(items, len(items)) if items else []


@function("coll.randomItem", ANY, volatile=True, coll=LIST)
def choose_random_item(items: Items) -> Value:
    """Return a random element."""
    return random.choice(items) if items else None


@function(
    "coll.randomItems",
    LIST,
    nulls="coll",
    volatile=True,
    coll=LIST,
    itemCount=INTEGER,
    allowRepick=(BOOLEAN, False),
)
def sample_items(items: Items | None, count: int, with_replacement: bool) -> Items:
    """Return `itemCount` random elements."""
    if not items or not with_replacement:
        return shuffle_list(items)[: max(count, 0)]
    check_size(count)
    return random.choices(items, k=count)


def _find_extremum(items: Items, precedes: Callable[[Value, Value], bool | None]) -> Value:
    best = None
    for item in items:
        if best is None or precedes(item, best):
            best = item
    return best


def _build_key_set(items: Items | None) -> set[Hashable]:
    return set(map(get_group_key, items or ()))


def _iter_matching_indexes(items: Items | None, value: Value) -> Iterator[int]:
    return (index for index, item in enumerate(items or ()) if is_equal(item, value))


def _count_items(items: Items) -> Iterable[Sequence[Value]]:
    """Return each distinct element of `items` with its count."""
    if can_compare_natively(items):
        return Counter(items).items()
    entries: dict[Hashable, Items] = {}
    for item in items:
        entries.setdefault(get_group_key(item), [item, 0])[1] += 1
    return entries.values()
