"""Fuzz every compile-time consumer of query text. The seeds are the other tests' queries."""

import ast
import re
from pathlib import Path

from boltproxy import agent
from boltproxy.agent.notifications import build_notifications
from boltproxy.agent.repair import build_repair_advice
from boltproxy.catalog.statistics import Catalog
from boltproxy.cypher.analysis import check_statement
from boltproxy.cypher.parser import parse_statement
from boltproxy.engine.statement_routing import classify_statement
from boltproxy.errors import StatusError
from boltproxy.limits.masking import mask_query
from boltproxy.procedures import PROCEDURES, SHOW_COMMANDS
from tests.fuzz.splicing import build_splice_mutator

_QUERY = re.compile("(MATCH|RETURN|CREATE|MERGE|UNWIND|WITH|CALL|SHOW|DROP|ALTER|LOAD|USE) ")
_SIGNATURES = {
    entry.signature.name.lower(): entry.signature
    for entry in (
        *PROCEDURES,
        *agent.PROCEDURES,
        *(entry.procedure for entry in SHOW_COMMANDS.values()),
    )
}

SEEDS = sorted(
    {
        node.value.encode(errors="replace")
        for directory in ("cypher", "runtime", "engine")
        for path in (Path(__file__).parents[2] / directory).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and _QUERY.match(str(node.value))
    }
)
mutate_input = build_splice_mutator(SEEDS)


def try_input(data):
    text = data.decode(errors="ignore")
    try:
        tree, classification = classify_statement(text, parse_statement(text))
        checked = check_statement(tree, _SIGNATURES)
    except StatusError as error:
        # sampled, because masking reparses the text and repair does so repeatedly.
        if len(data) % 8 == 0:
            mask_query(text, True)
            build_repair_advice(text, error, _SIGNATURES, Catalog())
        error.attach_position(text)
    else:
        if classification.kind is None:
            build_notifications(text, checked.statement, Catalog())
