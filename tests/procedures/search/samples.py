"""Sample graphs and query helpers for the search tests."""

import numpy as np

from tests.support.driver_helpers import fetch_rows

TEXT_SEARCH = "CALL db.index.fulltext.queryNodes('text', $text, $options) YIELD node, score "
VECTOR_SEARCH = "CALL db.index.vector.queryNodes('vector', $k, $v) YIELD node, score "
TEXT_INDEX = "CREATE FULLTEXT INDEX text FOR (n:Doc|Note) ON EACH [n.a, n.b]"
VECTOR_INDEX = "CREATE VECTOR INDEX vector FOR (n:Doc) ON n.v"


def add_documents(driver, documents):
    """Create a `Doc` node for each of `documents`, with its index in the property `i`."""
    numbered_documents = [{"i": i, **document} for i, document in enumerate(documents)]
    fetch_rows(
        driver, "UNWIND $all AS each CREATE (n:Doc) SET n = each", {"all": numbered_documents}
    )


def add_vectors(driver, count, dimension):
    vectors = np.random.default_rng(count).normal(size=(count, dimension)).tolist()
    add_documents(driver, [{"v": vector} for vector in vectors])
    return vectors


def with_config(command, **config):
    """Return `command` with index options, and its parameters. `__` in a key means a dot."""
    settings = {name.replace("__", "."): value for name, value in config.items()}
    return f"{command} OPTIONS {{indexConfig: $config}}", {"config": settings}


def search_text(driver, text, **options):
    return dict(
        fetch_rows(
            driver, f"{TEXT_SEARCH} RETURN node.i, score", {"text": text, "options": options}
        )
    )


def search_vectors(driver, k, vector):
    return dict(fetch_rows(driver, f"{VECTOR_SEARCH} RETURN node.i, score", {"k": k, "v": vector}))
