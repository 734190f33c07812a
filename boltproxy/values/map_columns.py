"""Bulk operations on maps, using loops that run in C."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from operator import setitem

from boltproxy.values import Value


def build_maps(
    keys: Sequence[str], columns: Iterable[Iterable[Value]], map_count: int
) -> list[dict[str, Value]]:
    """Build `map_count` maps from `keys` and one column of values per key.

    For a duplicate key, the last column is used.
    """
    maps = list(map(dict.copy, repeat(dict.fromkeys(keys), map_count)))
    for key, column in zip(keys, columns, strict=True):
        deque(map(setitem, maps, repeat(key), column), maxlen=0)
    return maps


def iter_map_values(maps: Iterable[Mapping[str, Value]]) -> Iterator[Value]:
    return chain.from_iterable(map(dict.values, maps))  # type: ignore[arg-type]
