"""Observability of a running server.

`logs` formats log records and prevents log injection. `metrics` collects Prometheus metrics, and
`multiprocess` aggregates them across workers. `endpoint` serves the metrics and the health check
over HTTP.
"""
