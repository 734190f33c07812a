"""A client's login, transaction and result, independent of the network protocol.

A protocol creates one `Session` per client and calls the engine only through it. The sessions of a
worker share a `SessionManager`, which has the `LoginRateLimiter` and the `TimeoutTimer`. A query
returns a `ResultCursor`. `error_mapping` converts exceptions to client errors.
"""
