"""Bolt message scripts, including invalid ones, get the same reply types as from Neo4j."""

import pytest

from tests.protocol.scripts import SCRIPTS

pytestmark = pytest.mark.compat


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_reply_types_match_neo4j(reference, shared_server, script):
    assert script.replay(shared_server) == script.replay(reference) == script.expected
