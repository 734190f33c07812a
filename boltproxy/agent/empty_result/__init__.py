"""Find the part of a query that eliminates all rows, and a minimal edit that returns rows.

`query_prefixes` splits the query into increasingly long prefixes, and `prober` counts the rows of
each under one deadline. `causes` and `value_mismatch` explain the first empty prefix, and
`diagnosis` tries their suggested fixes.
"""
