"""Run each fuzz target for a few seconds."""

import os
import subprocess
import sys

import pytest

from tests.fuzz.__main__ import TARGETS

RUN_COUNTS = {"session": 1000, "cypher": 2000}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_no_input_raises_unexpected_exception(target, pytestconfig):
    pytest.importorskip("atheris", reason="it is built only for Python 3.14 on Linux x86-64")
    run_count = RUN_COUNTS.get(target, 10_000)
    process = subprocess.run(
        [sys.executable, "-m", "tests.fuzz", target, "--runs", str(run_count)],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"PYTHONHASHSEED": "0"},
        capture_output=True,
        text=True,
    )
    assert process.stdout == f"{target}: {run_count} executions, 0 crashes\n", process.stderr
