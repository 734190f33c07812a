"""Translation of a checked AST to a logical plan, with join order and index selection."""
