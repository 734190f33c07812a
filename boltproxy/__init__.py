"""A server that speaks Neo4j's Bolt protocol and runs Cypher on PostgreSQL."""

from importlib.metadata import version

__version__ = version("boltproxy")
