"""Schema and administration commands, and the output of EXPLAIN and PROFILE."""
