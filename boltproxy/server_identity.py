"""The Neo4j server identity that boltproxy reports to clients."""

from typing import Any

# No suffix: drivers check the product name, and frameworks parse the rest as digits and dots.
NEO4J_VERSION = "5.26.0"

DEFAULT_DATABASE = "neo4j"
SYSTEM_DATABASE = "system"

ROUTING_TTL_SECONDS = 300


def build_routing_servers(address: str) -> list[dict[str, Any]]:
    """Return a routing table's server list in which `address` has every role."""
    return [{"addresses": [address], "role": role} for role in ("WRITE", "READ", "ROUTE")]
