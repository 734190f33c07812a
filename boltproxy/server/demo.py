"""A small sample graph: the planets, their best-known moons, and missions to them."""

import logging
from importlib.resources import files

from boltproxy.engine.interface import Login, Record, Transaction, TransactionOptions

log = logging.getLogger(__name__)


async def load_demo_graph(login: Login) -> None:
    """Load the demo graph into the default database, unless it already has nodes."""
    transaction = await login.begin_transaction(TransactionOptions())
    try:
        if await _run_query(transaction, "MATCH (n) RETURN 1 LIMIT 1"):
            log.info("The graph has nodes, so the demo was not loaded")
            return
        await _run_query(
            transaction, (files(__package__) / "demo.cypher").read_text(encoding="utf-8")
        )
        await transaction.commit()
        log.info("Loaded the demo. Try: MATCH (m:Mission)-[:VISITED]->(b) RETURN m.name, b.name")
    finally:
        await transaction.rollback()


async def _run_query(transaction: Transaction, query: str) -> list[Record]:
    result, records = await transaction.run_query(query, {}), list[Record]()
    while batch := await result.fetch_batch():
        records += batch
    await result.get_summary()
    return records
