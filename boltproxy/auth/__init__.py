"""Authentication of users, and impersonation."""
