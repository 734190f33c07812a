"""In-memory text and vector indexes, for the search procedures and for similarity scans.

    index_scan   the rows that an index covers
    snapshots    an index as immutable segments
    index_cache  each index's cached snapshot, refreshed from the change log for every query
    vectors      vector segments and nearest-neighbor search
    embeddings   single vectors by content digest, for scans without an index

`snapshots` and the modules that use it load NumPy, so they are imported on first use.
"""
