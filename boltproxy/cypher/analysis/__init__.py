"""Semantic analysis: the scope and type rules that Neo4j applies at compile time.

`statement.check_statement` makes one pass. `queries` visits the clauses with a `scope.Scope` and
dispatches each to its module. `inference` infers the type of each expression with a rule that
another module registers. `analysis_state` collects the results, and defers the errors that Neo4j
reports only when there is no other.
"""

from boltproxy.cypher.analysis import expressions, functions  # noqa: F401 (they register rules)
from boltproxy.cypher.analysis.expression_search import contains_aggregate, is_aggregate
from boltproxy.cypher.analysis.statement import CheckedStatement, check_statement

__all__ = ["CheckedStatement", "check_statement", "contains_aggregate", "is_aggregate"]
