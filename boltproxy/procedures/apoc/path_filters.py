"""The label, relationship and node filters of an `apoc.path` expansion, by depth."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from boltproxy.errors import CypherArgumentError
from boltproxy.procedures.apoc.convention import Map, get_option
from boltproxy.procedures.apoc.cypher_fragments import parse_relationship_filter
from boltproxy.values.types import BOOLEAN, INTEGER, STRING

Labels = tuple[str, ...]

NODE_LIST_OPTIONS = (
    "endNodes",
    "terminatorNodes",
    "allowlistNodes",
    "whitelistNodes",
    "denylistNodes",
    "blacklistNodes",
)


class FilterResult(NamedTuple):
    is_included: bool
    should_expand: bool


_PRUNED = FilterResult(False, False)


class _LabelFilter:
    """One element of a label filter sequence, such as `+Person|-Robot|/Movie|>Play`."""

    def __init__(self, text: str) -> None:
        self._label_sets_by_sign: dict[str, list[set[str]]] = {sign: [] for sign in "+-/>"}
        for part in filter(None, text.strip().split("|")):
            sign, names = (
                (part[0], part[1:]) if part[0] in self._label_sets_by_sign else ("+", part)
            )
            if names != "*":
                labels = re.split(r"(?<!\\):", names.removeprefix(":"))
                self._label_sets_by_sign[sign].append(
                    {label.replace("\\:", ":") for label in labels}
                )
        self.has_end_labels = bool(self._label_sets_by_sign["/"] or self._label_sets_by_sign[">"])
        self.reads_labels = any(self._label_sets_by_sign.values())

    def evaluate_labels(
        self, labels: Labels, is_below_min_depth: bool, ends_only: bool
    ) -> FilterResult:
        if self._matches_labels("-", labels):
            return _PRUNED
        if self._matches_labels("/", labels):
            return FilterResult(True, is_below_min_depth)
        if self._matches_labels(">", labels):
            return FilterResult(True, True)
        if not self._label_sets_by_sign["+"] or self._matches_labels("+", labels):
            return FilterResult(not ends_only, True)
        return _PRUNED

    def _matches_labels(self, sign: str, labels: Labels) -> bool:
        return any(
            required_labels.issubset(labels) for required_labels in self._label_sets_by_sign[sign]
        )


class PathFilters:
    def __init__(self, config: Map, nodes: Mapping[str, set[int]]) -> None:
        """Parse `config`. `nodes` maps each of `NODE_LIST_OPTIONS` to its node ids."""
        self._min_depth: int = get_option(config, "minLevel", INTEGER, -1)
        self._max_depth: int = get_option(config, "maxLevel", INTEGER, -1)
        self._filters_start_node = get_option(config, "filterStartNode", BOOLEAN, False)
        # If beginSequenceAtStart is false, the first relationship precedes the repeating sequence.
        self._sequence_offset = (
            0 if get_option(config, "beginSequenceAtStart", BOOLEAN, True) else 1
        )
        if sequence := get_option(config, "sequence", STRING, "").strip():
            sequence_items = sequence.split(",")
            labels, types = (
                sequence_items[self._sequence_offset :: 2],
                sequence_items[1 - self._sequence_offset :: 2],
            )
        else:
            labels = get_option(config, "labelFilter", STRING, "").split(",")
            types = get_option(config, "relationshipFilter", STRING, "").split(",")
            types *= 2 if types == [""] else 1
        if not labels or len(types) <= self._sequence_offset:
            raise CypherArgumentError(
                "A repeating sequence requires at least one label filter and one relationship "
                f"filter, got labels={labels} and relationships={types[self._sequence_offset :]}"
            )
        self._relationship_patterns = list(map(parse_relationship_filter, types))
        self._label_filters = list(map(_LabelFilter, labels))
        self.reads_labels = any(label_filter.reads_labels for label_filter in self._label_filters)
        self._ends_only = any(label_filter.has_end_labels for label_filter in self._label_filters)
        self._terminator_nodes = nodes["terminatorNodes"]
        self._end_nodes = nodes["endNodes"] | self._terminator_nodes
        allowed_nodes = nodes["allowlistNodes"] or nodes["whitelistNodes"]
        self._allowed_nodes = allowed_nodes and allowed_nodes | self._end_nodes
        self._denied_nodes = nodes["denylistNodes"] or nodes["blacklistNodes"]

    def get_relationship_patterns(self, depth: int) -> tuple[str, ...]:
        """Return the relationship patterns that can extend a path of length `depth`."""
        if depth < self._sequence_offset:
            return self._relationship_patterns[0]
        return self._relationship_patterns[
            self._sequence_offset
            + (depth - self._sequence_offset)
            % (len(self._relationship_patterns) - self._sequence_offset)
        ]

    def evaluate_node(self, node: int, labels: Labels, depth: int) -> FilterResult:
        is_below_min_depth, is_exempt = (
            depth < self._min_depth,
            not (depth or self._filters_start_node),
        )
        if not is_exempt and (
            node in self._denied_nodes or (self._allowed_nodes and node not in self._allowed_nodes)
        ):
            return _PRUNED
        if is_exempt or depth < self._sequence_offset or not self.reads_labels:
            is_included, should_expand = not self._ends_only, True
        else:
            label_filter = self._label_filters[
                (depth - self._sequence_offset) % len(self._label_filters)
            ]
            is_included, should_expand = label_filter.evaluate_labels(
                labels, is_below_min_depth, self._ends_only
            )
        if self._end_nodes:
            is_included &= not is_exempt and node in self._end_nodes
            should_expand &= is_exempt or is_below_min_depth or node not in self._terminator_nodes
        return FilterResult(
            is_included and not is_below_min_depth, should_expand and depth != self._max_depth
        )
