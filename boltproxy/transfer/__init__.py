"""Copy a database between two Bolt servers, each of which can be Neo4j or boltproxy.

`client` implements Bolt, `export` reads a database, and `copy` writes and verifies the copy.
"""

from boltproxy.transfer.client import ServerEndpoint, TransferClient
from boltproxy.transfer.copy import copy_database

__all__ = ["ServerEndpoint", "TransferClient", "copy_database"]
