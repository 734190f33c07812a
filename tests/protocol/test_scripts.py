import pytest

from tests.protocol.scripts import SCRIPTS


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_reply_types_match_neo4j(bolt_server, script):
    assert script.replay(bolt_server) == script.expected
