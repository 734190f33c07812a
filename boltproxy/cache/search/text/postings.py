"""An immutable inverted index stored in flat arrays."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from boltproxy.cache.search.text.analyzers import Analyzer
from boltproxy.postgres.result_set import ResultColumn
from boltproxy.store.sources.encoding import decode_values
from boltproxy.values import Value

Int32Array = NDArray[np.int32]

_BYTES_PER_TERM = 64  # a short Python string and its pointer
_MAX_EXACT_LENGTH = 24


class Postings:
    """The inverted index of one property of a sequence of documents.

    A term id is an index into the sorted `terms`. A position is the offset of a word in the
    concatenation of all documents.
    """

    def __init__(self, values: Sequence[Value], analyzer: Analyzer) -> None:
        texts = list(map(_extract_texts, values))
        self.present = np.array([document is not None for document in texts], bool)
        self.terms, term_stream, self._document_offsets = _analyze_documents(texts, analyzer)
        indexed_positions = np.flatnonzero(term_stream >= 0)
        self._positions = indexed_positions[
            np.argsort(term_stream[indexed_positions], kind="stable")
        ].astype(np.int32)
        terms = term_stream[self._positions]
        sizes = np.diff(self._document_offsets)
        documents = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)[self._positions]
        posting_starts = np.flatnonzero(np.diff(terms, prepend=-1) | np.diff(documents, prepend=-1))
        term_ids = np.arange(len(self.terms) + 1)

        self._documents = documents[posting_starts]
        self._frequencies = np.diff(posting_starts, append=len(terms)).astype(np.float32)
        self._term_position_offsets = np.searchsorted(terms, term_ids)
        self._term_document_offsets = np.searchsorted(terms[posting_starts], term_ids)
        self.lengths = np.bincount(documents, minlength=len(texts))
        self.rounded_lengths = _quantize_lengths(self.lengths)
        arrays = (
            attribute for attribute in vars(self).values() if isinstance(attribute, np.ndarray)
        )
        self.nbytes = sum(buffer.nbytes for buffer in arrays) + _BYTES_PER_TERM * len(self.terms)

    def find_term_id(self, term: str) -> int | None:
        index = bisect_left(self.terms, term)
        return index if index < len(self.terms) and self.terms[index] == term else None

    def get_documents(self, start_term_id: int, end_term_id: int) -> Int32Array:
        """Return the concatenated posting lists of a half-open range of term ids."""
        return self._documents[
            self._term_document_offsets[start_term_id] : self._term_document_offsets[end_term_id]
        ]

    def get_frequencies(self, term_id: int) -> NDArray[np.float32]:
        return self._frequencies[
            self._term_document_offsets[term_id] : self._term_document_offsets[term_id + 1]
        ]

    def get_positions(self, term_id: int) -> Int32Array:
        return self._positions[
            self._term_position_offsets[term_id] : self._term_position_offsets[term_id + 1]
        ]

    def find_documents_at(self, positions: Int32Array) -> NDArray[np.intp]:
        return np.searchsorted(self._document_offsets, positions, side="right") - 1


class SegmentPostings:
    """The postings of each indexed property."""

    def __init__(
        self, keys: Sequence[str], analyzer: Analyzer, columns: Sequence[ResultColumn]
    ) -> None:
        self.fields = {
            key: Postings(decode_values(column), analyzer)
            for key, column in zip(keys, columns, strict=True)
        }
        self.nbytes = sum(postings.nbytes for postings in self.fields.values())


def _extract_texts(value: Value) -> list[str] | None:
    if type(value) is str:
        return [value]
    return value if type(value) is list and (not value or type(value[0]) is str) else None


def _analyze_documents(
    documents: Sequence[list[str] | None], analyzer: Analyzer
) -> tuple[list[str], Int32Array, Int32Array]:
    """Return the sorted terms, the term id (or -1) at each position, and document offsets."""
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    words, starts = array("i"), array("i", [0])
    for texts in documents:
        for text in texts or ():
            words.extend(map(vocabulary.__getitem__, analyzer.tokenize_text(text)))
        starts.append(len(words))
    word_terms = list(map(analyzer.to_term, vocabulary))
    terms = sorted({term for term in word_terms if term is not None})
    term_ids: dict[str | None, int] = {term: term_id for term_id, term in enumerate(terms)}
    word_term_ids = np.array([term_ids.get(term, -1) for term in word_terms], np.int32)
    return terms, word_term_ids[np.array(words, np.int32)], np.array(starts, np.int32)


def _quantize_lengths(lengths: NDArray[np.intp]) -> NDArray[np.float32]:
    """Round `lengths` as Lucene's one-byte norms do.

    The excess over `_MAX_EXACT_LENGTH` keeps its four most significant bits.
    """
    excess = np.maximum(lengths - _MAX_EXACT_LENGTH, 0)
    lost_bits = np.maximum(np.frexp(excess)[1] - 4, 0)
    rounded: NDArray[np.float32] = (lengths - excess % (1 << lost_bits)).astype(np.float32)
    return rounded
