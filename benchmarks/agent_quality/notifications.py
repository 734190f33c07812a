"""Whether notifications reach the installed driver's log and respect its filters."""

import logging
from logging.handlers import BufferingHandler

import neo4j

from benchmarks.agent_quality.measurements import Measurement
from tests.support.datasets import create_nodes

_MISSPELLED_QUERY = "MATCH (p:Persn) RETURN p"
_FILTERS = {
    "no filter": ({}, True),
    "minimum severity OFF": ({"notifications_min_severity": "OFF"}, False),
    "UNRECOGNIZED disabled": ({"notifications_disabled_classifications": ["UNRECOGNIZED"]}, False),
}


def run_measurements(session, options):
    create_nodes(session, "Person", [{}])
    logger = logging.getLogger("neo4j.notifications")
    for name, (filters, expected) in _FILTERS.items():
        logger.addHandler(handler := BufferingHandler(100))
        with options.driver.session(**filters) as filtered_session:
            filtered_session.run(_MISSPELLED_QUERY).consume()
        logger.removeHandler(handler)
        is_logged = any(
            "Did you mean `Person`?" in record.getMessage() for record in handler.buffer
        )
        value, target = ("shown" if is_shown else "hidden" for is_shown in (is_logged, expected))
        yield Measurement(
            f"advice in driver {neo4j.__version__}: {name}", value, target, is_logged == expected
        )
