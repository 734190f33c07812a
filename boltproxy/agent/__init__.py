"""The `og.*` procedures for LLM agents: schema summaries, query diagnostics and query repair.

`schema` describes the graph, `checks` validates a query against the catalog, `repair` fixes a
query that does not compile, and `empty_result` diagnoses a query that returns no rows. They need
only a catalog and read-only Cypher execution, and contain no SQL.
"""

from boltproxy.agent import procedures
from boltproxy.procedures.registry import list_procedures

PROCEDURES = list_procedures(procedures.__name__)
