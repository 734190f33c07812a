"""Assign logical operators to physical ones: SQL fragments, hash joins and row operators."""
