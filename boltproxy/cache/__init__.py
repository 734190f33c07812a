"""In-memory copies of graph data, under one memory budget and consistent with the change log.

    manager       the budget, each graph's entries, and the check of who may read them
    log_consumer  refreshes a cached value from the change log
    graph/        the adjacency cache
    search/       full-text and vector indexes, and embeddings

Each worker process has its own copies.
"""
