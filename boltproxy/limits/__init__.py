"""Resource limits and query auditing.

`Limits` and `ServerLimits` define the limits of a role and of the server. `LimitRegistry` caches
their current values, `QueryMonitor` enforces them on one transaction, and the modules `audit` and
`slow_log` record its queries.
"""
