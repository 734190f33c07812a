"""The Cypher front end: query text to a checked syntax tree, independent of PostgreSQL.

`parser.parse_statement` builds the tree of `ast` nodes. `analysis.check_statement` applies Cypher's
scope and type rules to it, and resolves function names in the `functions` registry.
`index_types` is the registry of index types.
"""
