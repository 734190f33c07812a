"""A private PostgreSQL cluster that the proxy installs and runs."""
