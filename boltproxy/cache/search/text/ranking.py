"""Match a query against a snapshot and score the matches with Lucene's BM25.

Document numbers span all segments of the snapshot. Statistics count only live documents, so scores
do not depend on the index's history, whereas Lucene's do until it merges segments.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from boltproxy.cache.search.snapshots import IndexSnapshot
from boltproxy.cache.search.text import queries
from boltproxy.cache.search.text.phrases import Occurrences, find_phrase_occurrences
from boltproxy.cache.search.text.postings import Postings, SegmentPostings
from boltproxy.cache.search.text.queries import Occur

_K1 = 1.2
_B = 0.75
_MAX_FUZZY_TERMS = 50
_MAX_FLOAT32 = float(np.finfo(np.float32).max)


class _ScoredDocuments(NamedTuple):
    """Distinct documents and their scores. A query yields several, and the scores are summed."""

    documents: NDArray[np.integer]
    scores: NDArray[Any] | float


class Bm25Ranker:
    def __init__(self, snapshot: IndexSnapshot[SegmentPostings]) -> None:
        segments = snapshot.segments
        self._segment_offsets = list(
            accumulate((len(segment.ids) for segment in segments), initial=0)
        )
        self._live = np.concatenate([np.empty(0, bool), *(segment.live for segment in segments)])
        self._ids = np.concatenate([np.empty(0, np.int64), *(segment.ids for segment in segments)])
        self._fields = {
            key: _FieldScorer(
                [segment.content.fields[key] for segment in segments],
                self._segment_offsets,
                self._live,
            )
            for key in (segments[0].content.fields if segments else ())
        }

    def rank_documents(
        self, query: queries.FullTextQuery, limit: int | None
    ) -> tuple[list[int], list[float]]:
        """Return the ids and scores of the top `limit` matches and their ties.

        They are ordered by descending score, then by id.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            matched, totals = self._sum_scores(self._evaluate_query(query, 1.0))
            documents = np.flatnonzero(matched & self._live)
            ids, scores = self._ids[documents], totals[documents].astype(np.float32)
        if limit is not None and 0 < limit < len(scores):
            is_top_ranked = scores >= np.partition(scores, -limit)[-limit]
            ids, scores = ids[is_top_ranked], scores[is_top_ranked]
        order = np.lexsort((ids, -scores))
        return ids[order].tolist(), scores[order].tolist()

    def _evaluate_query(
        self, query: queries.FullTextQuery, boost: float
    ) -> Iterator[_ScoredDocuments]:
        match query:
            case queries.BooleanQuery():
                yield from self._evaluate_boolean_query(query, boost)
            case queries.BoostQuery(inner, factor):
                yield from self._evaluate_query(
                    inner, min(boost * min(factor, _MAX_FLOAT32), _MAX_FLOAT32)
                )
            case queries.MatchAllQuery():
                present = [field.present for field in self._fields.values()]
                yield _ScoredDocuments(np.flatnonzero(np.any(present, axis=0)), boost)
            case _ if field := self._fields.get(query.field):
                yield from field.evaluate_query(query, boost)

    def _evaluate_boolean_query(
        self, group: queries.BooleanQuery, boost: float
    ) -> Iterator[_ScoredDocuments]:
        def evaluate_clauses(selected_occur: Occur) -> Iterator[_ScoredDocuments]:
            for occur, query in group.clauses:
                if occur is selected_occur:
                    yield from self._evaluate_query(query, boost)

        if all(occur is Occur.SHOULD for occur, _ in group.clauses):
            yield from evaluate_clauses(Occur.SHOULD)
            return
        matched, totals = self._sum_scores(evaluate_clauses(Occur.SHOULD))
        required = [query for occur, query in group.clauses if occur is Occur.MUST]
        if required:
            matched[:] = True
        for query in required:
            clause_matched, scores = self._sum_scores(self._evaluate_query(query, boost))
            matched &= clause_matched
            totals += scores
        for documents, _ in evaluate_clauses(Occur.MUST_NOT):
            matched[documents] = False
        yield _ScoredDocuments(np.flatnonzero(matched), totals[matched])

    def _sum_scores(
        self, matches: Iterable[_ScoredDocuments]
    ) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        matched, totals = np.zeros(len(self._live), bool), np.zeros(len(self._live))
        for documents, scores in matches:
            matched[documents] = True
            totals[documents] += scores
        return matched, totals


class _FieldScorer:
    """The BM25 scorer of one property across all segments."""

    def __init__(
        self, segments: list[Postings], segment_offsets: list[int], live: NDArray[np.bool_]
    ) -> None:
        self._segments = list(zip(segments, segment_offsets, strict=False))
        self._live = live
        self.present = np.concatenate([postings.present for postings in segments])
        lengths = np.concatenate([postings.lengths for postings in segments])[live]
        self._document_count = np.count_nonzero(lengths)
        mean_length = float(lengths.sum() / self._document_count) if self._document_count else 1.0
        rounded = np.concatenate([postings.rounded_lengths for postings in segments])
        self._length_norms = _K1 * (1 - _B + _B * rounded / mean_length)

    def evaluate_query(
        self,
        query: queries.TermQuery
        | queries.PhraseQuery
        | queries.FuzzyQuery
        | queries.TermRangeQuery,
        boost: float,
    ) -> Iterator[_ScoredDocuments]:
        match query:
            case queries.TermQuery(_, term):
                occurrences = self._find_term_occurrences(term)
                yield self._score_occurrences(occurrences, boost * self._compute_idf(occurrences))
            case queries.PhraseQuery(_, terms):
                idf = sum(self._compute_idf(self._find_term_occurrences(term)) for _, term in terms)
                occurrences = self._merge_occurrences(
                    find_phrase_occurrences(postings, query) for postings, _ in self._segments
                )
                yield self._score_occurrences(occurrences, boost * idf)
            case queries.FuzzyQuery():
                similar_terms = (
                    (self._find_term_occurrences(term), similarity)
                    for term, similarity in self._find_similar_terms(query)
                )
                present = (
                    (occurrences, similarity)
                    for occurrences, similarity in similar_terms
                    if len(occurrences[0])
                )
                for occurrences, similarity in islice(present, _MAX_FUZZY_TERMS):
                    yield self._score_occurrences(
                        occurrences,
                        boost * self._compute_idf(occurrences) * max(similarity, 0),
                    )
            case queries.TermRangeQuery():
                matched = np.zeros(len(self._live), bool)
                for postings, offset in self._segments:
                    for term_id_range in _find_term_id_ranges(postings.terms, query):
                        matched[offset:][postings.get_documents(*term_id_range)] = True
                yield _ScoredDocuments(np.flatnonzero(matched), boost)

    def _find_term_occurrences(self, term: str) -> Occurrences:
        return self._merge_occurrences(
            None
            if (term_id := postings.find_term_id(term)) is None
            else (postings.get_documents(term_id, term_id + 1), postings.get_frequencies(term_id))
            for postings, _ in self._segments
        )

    def _merge_occurrences(self, by_segment: Iterable[Occurrences | None]) -> Occurrences:
        documents: list[NDArray[np.integer]] = [np.empty(0, np.intp)]
        frequencies: list[NDArray[np.float32]] = [np.empty(0, np.float32)]
        for occurrences, (_, offset) in zip(by_segment, self._segments, strict=True):
            if occurrences:
                documents.append(occurrences[0] + offset)
                frequencies.append(occurrences[1])
        joined = np.concatenate(documents)
        live = self._live[joined]
        return joined[live], np.concatenate(frequencies)[live]

    def _compute_idf(self, occurrences: Occurrences) -> float:
        document_frequency = len(occurrences[0])
        return math.log(
            1 + (self._document_count - document_frequency + 0.5) / (document_frequency + 0.5)
        )

    def _score_occurrences(self, occurrences: Occurrences, weight: float) -> _ScoredDocuments:
        documents, frequencies = occurrences
        return _ScoredDocuments(
            documents, frequencies / (frequencies + self._length_norms[documents]) * weight
        )

    def _find_similar_terms(self, query: queries.FuzzyQuery) -> list[tuple[str, float]]:
        """Return the terms within the edit distance of `query`, by descending similarity."""
        similarities = {
            term: 1 - edits / max(min(len(term), len(query.text)), 1)
            for postings, _ in self._segments
            for term, edits, _ in process.extract(
                query.text,
                postings.terms,
                scorer=OSA.distance,
                score_cutoff=query.max_edits,
                limit=None,
            )
        }
        return sorted(similarities.items(), key=lambda entry: (-entry[1], entry[0]))


def _find_term_id_ranges(terms: list[str], query: queries.TermRangeQuery) -> list[tuple[int, int]]:
    """Return the half-open ranges of the ids of the `terms` that match `query`."""
    start = bisect_left(terms, query.lower)
    end = len(terms) if query.upper is None else bisect_left(terms, query.upper)
    if query.predicate is None:
        return [(start, end)]
    return [
        (term_id, term_id + 1)
        for term_id in compress(range(start, end), map(query.predicate, terms[start:end]))
    ]
