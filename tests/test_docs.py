"""The documentation's examples run, its commands parse and its links resolve.

Each page gets a server with the demo graph, and its examples run in order. A `text` block directly
after a Python block is its expected output. JSON in a comment after a Cypher statement is its
single expected value.
"""

import io
import json
import re
import runpy
import shlex
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest
from markdown_it import MarkdownIt

from boltproxy import cli
from boltproxy.postgres.logins import Credentials
from tests.support.cluster import run_as_superuser, temporary_database
from tests.support.server import ServerThread

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
LOGIN = ("newcomer", "first-password")
PARAMETERS = {
    "password": "another-password",
    "old": LOGIN[1],
    "new": "second-password",
    "name": "Ada",
    "group": "books",
    "vector": [0.5] * 384,
}
IMPORT_FILES = {"people.csv": "name,born\nAda,1815\n"}

# The prefix of each example that cannot run here, and the reason.
SKIPPED_EXAMPLES = {
    "CREATE ROLE graph": "A superuser runs it before there is a database to serve",
    "GRANT pg_read_all_data": "It needs the ontological extension",
    "-- Make ada read-only": "It needs ada, whom the page drops. engine/test_read_only.py runs it",
    "$ python -m benchmarks": "It takes minutes, and needs data sets and Java",
}
# Only boltproxy's own shell commands are checked: the others install or start software.
UNEXECUTED_LANGUAGES = {"sh", "json", "text"}


class Example(NamedTuple):
    language: str
    code: str
    expected_output: str


def parse_blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def list_inline_tokens(page):
    return [span for block in parse_blocks(page) for span in block.children or ()]


def list_examples(page):
    tokens = parse_blocks(page)
    return [
        Example(
            block.info,
            block.content,
            next_block.content if next_block and next_block.info == "text" else "",
        )
        for block, next_block in zip(tokens, [*tokens[1:], None], strict=True)
        if block.type == "fence"
    ]


def list_runnable_examples(page):
    return [
        example
        for example in list_examples(page)
        if example.language not in UNEXECUTED_LANGUAGES
        and not example.code.startswith(tuple(SKIPPED_EXAMPLES))
    ]


def with_each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


class ExampleRunner:
    """The runner of one page's examples, with a `run_<language>` method for each language."""

    def __init__(self, cluster, server, monkeypatch):
        self._cluster = cluster
        self._server = server
        self._monkeypatch = monkeypatch
        self._variables = {}

    def run_python(self, code, expected_output):
        code = code.replace("bolt://127.0.0.1:7687", self._server.uri)
        code = code.replace('("neo4j", "choose-a-password")', repr(LOGIN))
        assert capture_stdout(exec, code, self._variables) == expected_output

    def run_cypher(self, code, _expected_output=""):
        for statement, value in re.findall(r"(?s)(\S.*?)(?:;(?: *// ([^\n]*))?\n|\Z)", code):
            with self._server.create_driver(auth=LOGIN) as driver, driver.session() as session:
                rows = session.run(statement, PARAMETERS).values()
            if value:
                assert rows == [[json.loads(value)]]
            if "CURRENT USER SET PASSWORD" in statement:
                self._cluster.ensure_administrator(Credentials(*LOGIN))

    def run_sql(self, code, _expected_output):
        with psycopg.connect(self._server.postgres_url) as connection:
            connection.execute(code)

    def run_console(self, code, _expected_output):
        command, _, expected_output = code.partition("\n")
        script = runpy.run_path(str(ROOT / shlex.split(command)[-1]))
        self._monkeypatch.setenv("BOLTPROXY_AUTH", "/".join(LOGIN))
        assert capture_stdout(script["main"], self._server.uri) == expected_output


def capture_stdout(function, *arguments):
    with redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return output.getvalue()


@pytest.fixture
def runner(cluster, tmp_path, monkeypatch):
    for name, text in IMPORT_FILES.items():
        (tmp_path / name).write_text(text)
    cluster.ensure_administrator(Credentials(*LOGIN))
    with (
        temporary_database(cluster) as url,
        ServerThread(url, auth=None, import_dir=tmp_path) as server,
    ):
        runner = ExampleRunner(cluster, server, monkeypatch)
        runner.run_cypher((files("boltproxy.server") / "demo.cypher").read_text(encoding="utf-8"))
        yield runner
    run_as_superuser(cluster, "DROP ROLE IF EXISTS ada, agent")  # roles outlive a database


@with_each_page([page for page in PAGES if list_runnable_examples(page)])
def test_examples_produce_documented_output(page, runner):
    for language, code, expected_output in list_runnable_examples(page):
        getattr(runner, f"run_{language}")(code, expected_output)


@pytest.mark.parametrize("prefix", SKIPPED_EXAMPLES)
def test_each_skip_prefix_matches_one_example(prefix):
    codes = [example.code for page in PAGES for example in list_examples(page)]
    assert sum(code.startswith(prefix) for code in codes) == 1


def iter_commands(page):
    """Yield the arguments of each `boltproxy` command on `page`."""
    lines = [
        span.content
        for span in list_inline_tokens(page)
        if span.type == "code_inline" and " --" in span.content  # without options, it is a name
    ]
    for language, code, _ in list_examples(page):
        if language == "sh":
            lines += code.replace("\\\n", " ").splitlines()
        elif language == "json":
            for server in json.loads(code)["mcpServers"].values():
                lines.append(shlex.join([server["command"], *server["args"]]))
    for line in lines:
        line = re.sub(r'^make run ARGS="(.*)"', r"boltproxy serve \1", line)
        if line.startswith("boltproxy "):
            yield shlex.split(line, comments=True)[1:]


@with_each_page([page for page in PAGES if any(iter_commands(page))])
def test_the_commands_parse(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("graph").mkdir()  # the examples' data directory
    for name, *arguments in iter_commands(page):
        cli.main.commands[name].make_context(name, arguments)


def list_anchors(page):
    tokens = parse_blocks(page)
    titles = [
        tokens[index + 1].content
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def iter_links(page):
    """Yield the file and the anchor of each link on `page` within the repository."""
    for span in list_inline_tokens(page):
        address = span.attrGet("href") or span.attrGet("src")
        if address and "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@with_each_page([page for page in PAGES if any(iter_links(page))])
def test_links_resolve(page):
    for target, anchor in iter_links(page):
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in iter_links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) <= linked
