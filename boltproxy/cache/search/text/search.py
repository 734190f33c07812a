"""Run queries on one full-text index."""

from functools import cached_property, partial

import trio

from boltproxy.cache.search.errors import SearchProcedureError
from boltproxy.cache.search.index_cache import get_index_snapshot
from boltproxy.cache.search.index_options import ANALYZER
from boltproxy.cache.search.index_scan import IndexSearch, SearchHits
from boltproxy.cache.search.snapshots import IndexSnapshot, SegmentBuilder
from boltproxy.cache.search.text.analyzers import get_analyzer
from boltproxy.cache.search.text.postings import SegmentPostings
from boltproxy.cache.search.text.ranking import Bm25Ranker
from boltproxy.cache.search.text.syntax import parse_lucene_query
from boltproxy.values import Value
from boltproxy.values.arithmetic import truncate_to_integer
from boltproxy.values.types import NUMBER_TYPES

_SEGMENT_ROWS = 32_768
_RANKER_BYTES_PER_DOCUMENT = 16


class _TextIndexSnapshot(IndexSnapshot[SegmentPostings]):
    """The snapshot of a full-text index. Its ranker is cached and evicted with it."""

    @cached_property
    def ranker(self) -> Bm25Ranker:
        return Bm25Ranker(self)

    @property
    def nbytes(self) -> int:
        document_count = sum(len(segment.ids) for segment in self.segments)
        return super().nbytes + _RANKER_BYTES_PER_DOCUMENT * document_count


async def find_best_matches(
    search: IndexSearch, calls: list[tuple[str, dict[str, Value]]], row_limit: int | None
) -> list[SearchHits]:
    """Return the hits of each (text, options) in `calls`: the top `row_limit` and their ties."""
    index = search.source.index
    analyzer = get_analyzer(index.options[ANALYZER])
    requests = []
    for text, options in calls:
        analyzer_name = options.get("analyzer")
        query = parse_lucene_query(
            text, index.keys, analyzer if analyzer_name is None else get_analyzer(analyzer_name)
        )
        requests.append(
            (query, _get_count_option(options, "skip") or 0, _get_count_option(options, "limit"))
        )
    builder = SegmentBuilder(partial(SegmentPostings, index.keys, analyzer), _SEGMENT_ROWS)
    ranker = (await get_index_snapshot(search, _TextIndexSnapshot(builder))).ranker
    results: list[SearchHits] = []
    for query, skip, limit in requests:
        if results:
            await trio.lowlevel.checkpoint()
        counts = [skip + count for count in (limit, row_limit) if count is not None]
        hits = SearchHits(*ranker.rank_documents(query, min(counts, default=None)))
        results.append(hits.slice(skip, None if limit is None else skip + limit))
    return results


def _get_count_option(options: dict[str, Value], name: str) -> int | None:
    """Return the option `name` as an integer, or None if it is not a number, as in Neo4j."""
    value: Value = options.get(name)
    if type(value) not in NUMBER_TYPES:
        return None
    count: int = truncate_to_integer(value) if type(value) is float else value
    if count < 0:
        reason = f"{name.title()} argument cannot be negative: {count}."
        raise SearchProcedureError("java.lang.IllegalStateException", reason)
    return count
