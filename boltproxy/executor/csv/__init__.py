"""LOAD CSV: the operator, its URL reader and Neo4j's CSV dialect."""
