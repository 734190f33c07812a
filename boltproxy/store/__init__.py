"""Graph storage in PostgreSQL: tables, value encoding, indexes, change log and catalog."""
