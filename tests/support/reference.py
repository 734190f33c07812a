"""A real Neo4j 5.26 Community server on loopback, for comparing results and performance.

It requires Java 25 and Maven, which downloads the jars. Commits are durable and authentication is
enabled, as in a default installation. APOC core 5.26 is optional.
"""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import neo4j

from tests.support.ports import find_free_port

_SOURCES = Path(__file__).parents[1] / "compat" / "reference"


class ReferenceServer:
    """A context manager that runs Neo4j. `heap` and `page_cache` use Java's size syntax."""

    def __init__(self, heap="1g", page_cache="256m", apoc=False):
        self._apoc = apoc
        self._heap = heap
        self._page_cache = page_cache
        self._address = f"127.0.0.1:{find_free_port()}"
        self.uri = f"bolt://{self._address}"
        self.auth = ("neo4j", secrets.token_hex(16))

    def __enter__(self):
        with ExitStack() as stack:
            self.home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="neo4j-")))
            self._configure()
            process = stack.enter_context(self._launch())
            self.pid = process.pid
            if "ready\n" not in process.stdout:
                raise RuntimeError(f"Neo4j did not start:\n{(self.home / 'errors').read_text()}")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def restart(self):
        """Restart with an empty graph at the same address. Neo4j cannot always stop a query."""
        os.kill(self.pid, signal.SIGKILL)
        self.__exit__()
        self.__enter__()

    def create_driver(self, **options):
        return neo4j.GraphDatabase.driver(
            self.uri, auth=self.auth, telemetry_disabled=True, **options
        )

    def _configure(self):
        settings = {
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": self._address,
            "server.bolt.advertised_address": self._address,
            "server.http.enabled": "false",
            "server.memory.pagecache.size": self._page_cache,
            "dbms.security.auth_enabled": "true",
            "dbms.security.procedures.unrestricted": "apoc.*",
            "dbms.usage_report.enabled": "false",
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self.home / "neo4j.conf").write_text("".join(lines))

    def _launch(self):
        classpath_file = self.home / "classpath"
        maven = ["mvn", "--batch-mode", "--quiet", "--file", _SOURCES / "pom.xml"]
        maven += ["--activate-profiles=apoc"] if self._apoc else []
        subprocess.run(
            [*maven, "dependency:build-classpath", f"-Dmdep.outputFile={classpath_file}"],
            check=True,
        )
        (plugins := self.home / "plugins").mkdir()
        for jar in map(Path, classpath_file.read_text().split(os.pathsep)):
            if jar.name.startswith("apoc-"):
                shutil.copy(jar, plugins)
        with (self.home / "errors").open("w") as errors:
            return subprocess.Popen(
                [
                    "java",
                    f"-Xmx{self._heap}",
                    "-XX:+UseG1GC",
                    _SOURCES / "Launcher.java",
                    self.home,
                ],
                env=os.environ
                | {"CLASSPATH": classpath_file.read_text(), "REFERENCE_PASSWORD": self.auth[1]},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
