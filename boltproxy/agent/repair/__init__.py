"""Repair a query with minimal edits, so that it compiles and then matches the schema.

Rules propose edits, and a proposal is accepted only if it compiles. `query_extraction`, `sql` and
`token_errors` handle text that does not parse. `legacy_syntax`, `variables` and `aggregates` handle
an AST that semantic analysis rejected.
"""

from boltproxy.agent.repair.search import apply_schema_fixes, build_repair_advice, repair_query

__all__ = ["apply_schema_fixes", "build_repair_advice", "repair_query"]
