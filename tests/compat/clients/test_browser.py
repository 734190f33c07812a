"""Neo4j Browser, from its jar, in headless Chromium."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.compat.clients import client_installation
from tests.support.datasets import load_movies

pytestmark = pytest.mark.compat


@pytest.fixture
def page_url():
    handler = partial(
        SimpleHTTPRequestHandler, directory=client_installation.install_neo4j_browser()
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http_server:
        threading.Thread(target=http_server.serve_forever).start()
        yield f"http://127.0.0.1:{http_server.server_port}/browser/"
        http_server.shutdown()


def test_browser_logs_in_and_renders_movie_graph(run_client, server, page_url, data_dir):
    with server.create_driver() as driver, driver.session() as session:
        load_movies(session, data_dir)
    process = run_client(
        *(
            "node",
            client_installation.PAGES_DIRECTORY / "browser.js",
            page_url,
            f"neo4j://{server.address}",
        ),
        "MATCH (n) RETURN n",  # Browser queries the relationships itself
        client_installation.BUILD_DIRECTORY / "neo4j-browser.png",
        NODE_PATH=client_installation.install_playwright(),
        CHROMIUM=shutil.which("chromium"),
    )
    assert json.loads(process.stdout) == {
        "user": "neo4j",
        "nodes": 171,
        "relationships": 253,
        "sidebar": [
            *("*(171)", "Movie", "Person"),
            *("*(253)", "ACTED_IN", "DIRECTED", "FOLLOWS", "PRODUCED", "REVIEWED", "WROTE"),
            *("born", "name", "rating", "released", "roles", "summary", "tagline", "title"),
        ],
    }
