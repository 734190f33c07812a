"""Lucene-compatible full-text search: analyzers, query syntax and BM25 scoring."""
