"""Nearest neighbor search: exact in memory, with pgvector HNSW candidates for large indexes."""
