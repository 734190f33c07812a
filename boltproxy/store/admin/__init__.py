"""Server-wide tables and PostgreSQL roles: users, limits, settings and the audit log."""
