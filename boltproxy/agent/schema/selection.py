"""Select the connected part of the schema that is relevant to a question.

A question mentions only some of the types that its query needs, often by synonyms. Relevance
therefore propagates from the mentioned types to adjacent types, decaying at each step.
"""

from collections import defaultdict, deque
from collections.abc import Mapping

from boltproxy.agent.schema.lexicon import Lexicon
from boltproxy.agent.schema.samples import TypeSample
from boltproxy.agent.schema.summary import TypeName, TypeSummary
from boltproxy.catalog.statistics import EntityKind

_TARGET_TYPE_COUNT = 18
_DECAY_FACTOR = 0.5
_PROPAGATION_STEPS = 3
_MIN_RELATIVE_SCORE = 0.15  # as a fraction of the best score
_EXPLICIT_MENTION_SCORE = 0.5
_MAX_PATH_LENGTH = 8  # alternating labels and relationship types
_MAX_ENDPOINTS = 6  # per relationship type, which can connect hundreds of labels


class SchemaSelector:
    def __init__(
        self, types: Mapping[TypeName, TypeSummary], samples: Mapping[TypeName, TypeSample]
    ) -> None:
        self._lexicon = Lexicon(types, samples)
        self._order = {type_name: index for index, type_name in enumerate(types)}
        self._parents_and_subtypes: dict[TypeName, list[TypeName]] = defaultdict(list)
        # A bipartite graph of labels and relationship types.
        self._neighbors: dict[TypeName, dict[TypeName, None]] = defaultdict(dict)
        for type_name, summary in types.items():
            for parent in (TypeName(type_name.kind, name) for name in summary.extends):
                self._parents_and_subtypes[type_name].insert(0, parent)
                self._parents_and_subtypes[parent].append(type_name)
            for source, target, _ in summary.endpoint_pairs:
                for name in filter(None, (source, target)):
                    label = TypeName(EntityKind.NODE, name)
                    self._neighbors[type_name][label] = self._neighbors[label][type_name] = None

    def select_types(self, question: str) -> dict[TypeName, float]:
        """Return the types selected for `question` with their relevance, highest first."""
        mention_scores = self._lexicon.score_types(question)
        if not mention_scores:
            return {}
        scores = self._propagate_scores(mention_scores)
        ranked = self._rank_types(scores)
        best_score = scores[ranked[0]]
        selected: set[TypeName] = set()
        for type_name in ranked:
            if (
                len(selected) >= _TARGET_TYPE_COUNT
                or scores[type_name] < best_score * _MIN_RELATIVE_SCORE
            ):
                break
            required_types = [type_name]
            if mention_scores.get(type_name, 0) >= _EXPLICIT_MENTION_SCORE:
                required_types = [
                    *self._find_shortest_path(type_name, selected),
                    *self._parents_and_subtypes[type_name][:_MAX_ENDPOINTS],
                ]
            selected.update(
                required_types,
                *(
                    self._select_endpoints(required_type, scores)
                    for required_type in required_types
                ),
            )
        relevance = {type_name: scores.get(type_name, 0) / best_score for type_name in selected}
        return {type_name: relevance[type_name] for type_name in self._rank_types(relevance)}

    def _rank_types(self, scores: Mapping[TypeName, float]) -> list[TypeName]:
        return sorted(scores, key=lambda type_name: (-scores[type_name], self._order[type_name]))

    def _propagate_scores(self, mention_scores: Mapping[TypeName, float]) -> dict[TypeName, float]:
        scores: dict[TypeName, float] = defaultdict(float, mention_scores)
        frontier = mention_scores
        for _ in range(_PROPAGATION_STEPS):
            next_frontier: dict[TypeName, float] = defaultdict(float)
            for type_name in self._rank_types(frontier)[: 2 * _TARGET_TYPE_COUNT]:
                for neighbor in (neighbors := self._neighbors[type_name]):
                    next_frontier[neighbor] += (
                        frontier[type_name] * _DECAY_FACTOR / len(neighbors) ** 0.5
                    )
            for type_name, score in next_frontier.items():
                scores[type_name] += score
            frontier = next_frontier
        return scores

    def _select_endpoints(
        self, type_name: TypeName, scores: Mapping[TypeName, float]
    ) -> list[TypeName]:
        if type_name.is_label:
            return []
        return sorted(self._neighbors[type_name], key=lambda endpoint: -scores.get(endpoint, 0))[
            :_MAX_ENDPOINTS
        ]

    def _find_shortest_path(self, start: TypeName, targets: set[TypeName]) -> list[TypeName]:
        """Return a shortest path from `start` to any of `targets`, or `[start]` if none is in
        range.
        """
        queue, visited = deque([[start]] if targets else []), {start}
        while queue:
            path = queue.popleft()
            if path[-1] in targets:
                return path
            if len(path) <= _MAX_PATH_LENGTH:
                unvisited = [
                    neighbor for neighbor in self._neighbors[path[-1]] if neighbor not in visited
                ]
                visited.update(unvisited)
                queue.extend([*path, neighbor] for neighbor in unvisited)
        return [start]
