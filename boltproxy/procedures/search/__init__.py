"""The vector and full-text search procedures; see docs/search.md.

The in-memory indexes are in `cache.search`. They load NumPy, so they are imported on first use.
"""

from boltproxy.procedures.registry import list_procedures
from boltproxy.procedures.search import procedures

PROCEDURES = list_procedures(procedures.__name__)
