"""The write path: buffered changes, row locks, batched SQL and commit checks."""
