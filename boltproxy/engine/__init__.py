"""The query engine: logins, transactions, statement routing and the plan cache.

Sessions use it through the protocols in `interface`. An `EngineTransaction` has one `QueryContext`
for each database that it uses, which checks access and limits. A `Backend` stores the graphs and
executes the statements: `builtin` on unmodified PostgreSQL, or `ontological` with that extension.
"""
