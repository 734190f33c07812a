"""``boltproxy serve`` as a real process."""

import http.client
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import neo4j
from prometheus_client.parser import text_string_to_metric_families

COMMAND = (sys.executable, "-m", "boltproxy")


class ServerProcess(subprocess.Popen):
    def __init__(self, *options, command=COMMAND, env=None, cwd=None):
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("BOLTPROXY_")
        }
        super().__init__(
            [*command, "serve", *options],
            env=inherited | {"BOLTPROXY_LISTEN": "127.0.0.1:0"} | (env or {}),
            cwd=cwd,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __exit__(self, *exception_info):
        self.terminate()
        self.communicate(timeout=90)
        super().__exit__(*exception_info)

    def wait_until_serving(self):
        self.startup_output = ""
        for line in self.stderr:
            self.startup_output += line
            if "Log in as" in line:
                self.address = re.search(r"Serving \S+://(\S+)", self.startup_output)[1]
                return
        raise AssertionError(f"The server did not start:\n{self.startup_output}")

    def get_http(self, path):
        """Return the HTTP status and body for `path`, from the `--monitor` port."""
        address = re.search(r"http://(127\.0\.0\.1:\d+)", self.startup_output)[1]
        connection = http.client.HTTPConnection(address, timeout=30)
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    def fetch_metrics(self):
        """Return each sample's value, keyed by metric name and label values."""
        return {
            (sample.name.removeprefix("boltproxy_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(self.get_http("/metrics")[1])
            for sample in family.samples
        }

    def create_driver(self, auth, scheme="bolt"):
        uri = f"{scheme}://{self.address}"
        return neo4j.GraphDatabase.driver(uri, auth=auth, telemetry_disabled=True)

    def fetch_rows(self, auth, query, scheme="bolt"):
        with self.create_driver(auth, scheme) as driver:
            return [record.values() for record in driver.execute_query(query).records]


@contextmanager
def run_server(*options, **process_options):
    with ServerProcess(*options, **process_options) as process:
        process.wait_until_serving()
        yield process
