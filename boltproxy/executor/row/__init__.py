"""Row operators and the expression evaluator, which define the semantics of Cypher."""
