"""Compile the operators for which PostgreSQL is guaranteed to give the runtime's result.

Three rules ensure this. A translation never raises an error, because PostgreSQL may evaluate it on
rows that Cypher never sees. An expression that depends only on the statement's input is computed in
Python and bound as a parameter, so its type is known. Everything else raises `NotTranslatableError`
and runs in Python, unless the row count is high enough for type `speculation`.
"""
