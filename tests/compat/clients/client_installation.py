"""Install clients at pinned versions, on first use, into the git-ignored build directory."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SMOKE_TEST_DIRECTORY = Path(__file__).parent / "smoke_tests"
PAGES_DIRECTORY = Path(__file__).parent / "pages"

BUILD_DIRECTORY = Path(__file__).parents[3] / "build" / "clients"
_PYTHON_PACKAGES_AS_OF = "2027-01-08"
_POM_TEMPLATE = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>boltproxy</groupId><artifactId>client</artifactId><version>1</version>
  <dependencies><dependency>
    <groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
  </dependency></dependencies>
</project>"""


def install_python_driver(version):
    return install_python_packages(f"neo4j=={version}")


def install_python_packages(*requirements):
    """Install `requirements` and return a directory for `PYTHONPATH`.

    Unpinned dependencies are resolved as of a fixed date.
    """
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    uv += ["--exclude-newer", _PYTHON_PACKAGES_AS_OF]
    return _install_once(
        "+".join(requirements),
        lambda directory: _run_command(*uv, "--target", directory, *requirements),
    )


def install_javascript_driver():
    return _install_npm_package("neo4j-driver@6.3.2")


def install_playwright():
    return _install_npm_package("playwright-core@1.66.1")


def install_java_driver():
    return _install_maven_artifact("org.neo4j.driver", "neo4j-java-driver", "6.3.0") / "*"


def install_cypher_shell():
    return _install_maven_artifact("org.neo4j", "cypher-shell", "5.26.30") / "*"


def install_neo4j_browser():
    """Install Neo4j Browser and return the directory that contains `browser/index.html`."""
    jar_directory = _install_maven_artifact("org.neo4j.client", "neo4j-browser", "5.24.0")

    def unpack(directory):
        with zipfile.ZipFile(jar_directory / f"{jar_directory.name}.jar") as jar:
            jar.extractall(directory)

    return _install_once(f"{jar_directory.name}-pages", unpack)


def build_go_smoke_test():
    """Build the Go smoke test. Go caches the build and reads the driver version from `go.mod`."""
    executable = BUILD_DIRECTORY / "go-smoke-test"
    _run_command(
        "go",
        "build",
        "-o",
        executable,
        cwd=SMOKE_TEST_DIRECTORY / "go",
        env=os.environ | {"GOTOOLCHAIN": "local"},
    )
    return executable


def _install_npm_package(package):
    npm = ["npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
    return (
        _install_once(package, lambda directory: _run_command(*npm, "--prefix", directory, package))
        / "node_modules"
    )


def _install_maven_artifact(group, artifact, version):
    def install(directory):
        (directory / "pom.xml").write_text(_POM_TEMPLATE.format(group, artifact, version))
        goal = ["dependency:copy-dependencies", "-DoutputDirectory=."]
        _run_command("mvn", "--batch-mode", "--quiet", *goal, cwd=directory)

    return _install_once(f"{artifact}-{version}", install)


def _install_once(name, install):
    """Return the directory for `name`, calling `install` to populate it if it is missing.

    The directory is renamed into place when complete, so an interrupted installation restarts.
    """
    directory = BUILD_DIRECTORY / name
    if not directory.exists():
        BUILD_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILD_DIRECTORY) as temporary_directory:
            staging_directory = Path(temporary_directory) / name
            staging_directory.mkdir()
            install(staging_directory)
            staging_directory.rename(directory)
    return directory


def _run_command(*command, **options):
    subprocess.run(command, check=True, **options)
