"""The `db.*` and `dbms.*` procedures, SHOW commands, and `og.*` for types and history."""
