"""Each library's script ingests and retrieves data on boltproxy and on Neo4j.

Several libraries suppress errors, so a zero exit code is not sufficient. The stored graph and every
result must also match.
"""

import json
import subprocess
from pathlib import Path

import pytest

from tests.compat.frameworks.environments import PYTHON_COMMAND, build_environment
from tests.compat.frameworks.normalized_results import normalize_result

pytestmark = pytest.mark.compat

SCRIPT_DIRECTORY = Path(__file__).parent / "scripts"
REQUIREMENTS = {
    "langchain": "langchain-neo4j==0.11.0",
    "graphrag": "neo4j-graphrag==1.22.0",
    "llama_index": "llama-index-graph-stores-neo4j==0.8.0",
    "graphiti": "graphiti-core==1.0.1",
    "lightrag": "lightrag-hku==1.5.8 neo4j==6.4.1",
    "agent_memory": "neo4j-agent-memory==0.8.0",
    "neomodel": "neomodel==7.1.0",
}
# LightRAG creates its own database, which boltproxy allows and Neo4j Community rejects.
PROXY_DATABASES = {"lightrag": "chunk-entity-relation"}


@pytest.mark.parametrize("library", REQUIREMENTS)
def test_ingests_and_retrieves_as_on_neo4j(assert_matches_reference, tmp_path_factory, library):
    def run_scenario(server):
        home = tmp_path_factory.mktemp(library)
        process = subprocess.run(
            [*PYTHON_COMMAND, SCRIPT_DIRECTORY / f"use_{library}.py"],
            env=build_environment(REQUIREMENTS[library], server, home),
            cwd=home,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == 0, f"On {type(server).__name__}:\n{process.stderr}"
        lines = map(json.loads, (home / "transcript.jsonl").read_text().splitlines())
        return {step: normalize_result(result, ordered) for step, result, ordered in lines}

    assert_matches_reference(run_scenario, PROXY_DATABASES.get(library, "neo4j"))
