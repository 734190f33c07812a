"""Compute the frequency of a phrase in each document."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from boltproxy.cache.search.text.postings import Int32Array, Postings
from boltproxy.cache.search.text.queries import PhraseQuery

Occurrences = tuple[NDArray[np.integer], NDArray[np.float32]]  # document ids, frequencies


def find_phrase_occurrences(postings: Postings, phrase: PhraseQuery) -> Occurrences | None:
    term_ids = [
        term_id for _, term in phrase.terms if (term_id := postings.find_term_id(term)) is not None
    ]
    if len(term_ids) < len(phrase.terms):
        return None
    offsets = [position - phrase.terms[0][0] for position, _ in phrase.terms]
    if phrase.slop:
        return _find_sloppy_occurrences(postings, term_ids, offsets, phrase.slop)
    shifted_positions = (
        postings.get_positions(term_id) - offset
        for term_id, offset in zip(term_ids, offsets, strict=True)
    )
    starts = reduce(_intersect_sorted_arrays, sorted(shifted_positions, key=len))
    documents = postings.find_documents_at(starts)
    is_in_one_document = documents == postings.find_documents_at(starts + offsets[-1])
    matched_documents, counts = np.unique(documents[is_in_one_document], return_counts=True)
    return matched_documents, counts.astype(np.float32)


def _intersect_sorted_arrays(smaller: Int32Array, larger: Int32Array) -> Int32Array:
    intersection: Int32Array = smaller[
        larger.take(np.searchsorted(larger, smaller), mode="clip") == smaller
    ]
    return intersection


def _find_sloppy_occurrences(
    postings: Postings, term_ids: list[int], offsets: list[int], slop: int
) -> Occurrences:
    documents = reduce(
        _intersect_sorted_arrays,
        sorted((postings.get_documents(term_id, term_id + 1) for term_id in term_ids), key=len),
    )
    positions_by_term = []
    for term_id in term_ids:
        positions = postings.get_positions(term_id)
        start_indexes, end_indexes = np.searchsorted(
            postings.find_documents_at(positions), [documents, documents + 1]
        )
        positions_by_term.append(
            [
                positions[first:end].tolist()
                for first, end in zip(start_indexes, end_indexes, strict=True)
            ]
        )
    weights = np.array(
        [
            _compute_sloppy_frequency(positions, offsets, slop)
            for positions in zip(*positions_by_term, strict=True)
        ],
        np.float32,
    )
    return documents[weights > 0], weights[weights > 0]


def _compute_sloppy_frequency(
    positions: Sequence[list[int]], offsets: list[int], slop: int
) -> float:
    """Return the sloppy phrase frequency in one document, using a sliding window.

    A match at distance n contributes 1 / (n + 1).
    """
    cursors = [0] * len(positions)
    terms = range(len(positions))

    def get_start(term: int) -> int:
        return positions[term][cursors[term]] - offsets[term]

    def resolve_collisions(term: int) -> bool:
        """Advance cursors until no two phrase terms share a position. Return False if exhausted."""
        while cursors[term] < len(positions[term]):
            colliding_terms = [
                other
                for other in terms
                if get_start(other) + offsets[other] == get_start(term) + offsets[term]
            ]
            if len(colliding_terms) == 1:
                return True
            term = colliding_terms[-1]
            cursors[term] += 1
        return False

    frequency = 0.0
    has_more = all(map(resolve_collisions, terms))
    while has_more:
        first, second, *_ = sorted(terms, key=get_start)
        end, next_start = max(map(get_start, terms)), get_start(second)
        distance = end - get_start(first)
        while has_more:
            cursors[first] += 1
            if not (has_more := resolve_collisions(first)) or get_start(first) > next_start:
                break
            distance = min(distance, max(map(get_start, terms)) - get_start(first))
        if distance <= slop:
            frequency += 1 / (1 + distance)
    return frequency
