"""PostgreSQL on trio: connections, pooling, authentication and the embedded cluster.

`wire` drives libpq's pipeline mode, and `connection` and `stream` run statements on it. `pool`
pools connections by role, and `logins` maps credentials to roles. `embedded` runs a private cluster
from the programs that `binaries` installs. `replicas` routes reads to replicas that have replayed
enough of the `wal`. `pooler` adapts `wire` to PgBouncer.

This package does not depend on graphs or Cypher.
"""
