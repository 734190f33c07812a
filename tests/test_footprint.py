"""Tests that large modules are imported lazily."""

import subprocess
import sys

LAZY_MODULES = {
    "numpy",
    "snowballstemmer",
    "prometheus_client",
    "h11",
    "boltproxy.engine.ontological",
}


def test_cli_import_does_not_load_large_modules():
    script = "import sys, boltproxy.cli; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert LAZY_MODULES.intersection(loaded_modules) == set()
