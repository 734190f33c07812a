"""Cypher Shell, with piped input and in an interactive terminal."""

import re
import signal
import time

import pexpect
import psycopg
import pytest

from tests.compat.clients import client_installation

pytestmark = pytest.mark.compat

TIMEOUT_SECONDS = 60

_ANSI_ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[=>])|\r")


@pytest.fixture
def shell_command(server, tmp_path):
    java = ["java", "-XX:TieredStopAtLevel=1", f"-Duser.home={tmp_path}"]
    program = ["-cp", str(client_installation.install_cypher_shell()), "org.neo4j.shell.Main"]
    return [*java, *program, "--address", f"neo4j://{server.address}"]


class ShellTerminal:
    def __init__(self, command, environment):
        self.process = pexpect.spawn(
            command[0],
            command[1:],
            env=environment | {"TERM": "xterm"},
            dimensions=(50, 200),
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
            # A background job ignores Ctrl-C, and Java would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.read()

    def read(self):
        """Return the output up to the next prompt, and store the prompt in `prompt`."""
        # The line editor enables bracketed paste once per input line.
        self.process.expect(r"\x1b\[\?2004h(.*?[>#]) ")
        self.prompt = _ANSI_ESCAPES.sub("", self.process.match[1])
        return _ANSI_ESCAPES.sub("", self.process.before)

    def enter(self, line):
        self.process.sendline(line)
        return self.read()


@pytest.fixture
def terminal(shell_command, environment):
    shell_terminal = ShellTerminal(
        [*shell_command, "--notifications", "--enable-autocompletions"], environment
    )
    yield shell_terminal
    shell_terminal.process.close(force=True)


def parse_table_rows(output):
    """Return the rows of every table in `output`."""
    rows = (line.strip("| ").split(" | ") for line in output.splitlines() if line.startswith("| "))
    return [[cell.strip() for cell in row] for row in rows]


def fetch_person_names(server, database="neo4j"):
    with server.create_driver() as driver, driver.session(database=database) as session:
        return session.run("MATCH (p:Person) RETURN p.name ORDER BY p.name").value()


def test_shell_runs_piped_commands(run_client, shell_command, server):
    script = """
        CREATE DATABASE other;
        :use other
        :param {name: 'Ann', loud: toUpper('bob')}
        :begin
        CREATE (:Person {name: $name})-[:KNOWS {on: date('2020-01-02')}]->(:Person {name: $loud});
        :commit
        :begin
        CREATE (:Person {name: 'Nobody'});
        :rollback
        MATCH p = ()<--() RETURN p;
        EXPLAIN MATCH (p:Person) DELETE p;
        :sysinfo
    """
    output = run_client(*shell_command, stdin=script).stdout
    assert output.splitlines()[:4] == [
        "p",
        '(:Person {name: "BOB"})<-[:KNOWS {on: 2020-01-02}]-(:Person {name: "Ann"})',
        'Plan: "EXPLAIN"',
        'Statement: "WRITE_ONLY"',
    ]
    assert ['"other"', f'"{server.address}"', '"primary"', '"online"', "FALSE"] in parse_table_rows(
        output
    )
    assert (fetch_person_names(server), fetch_person_names(server, "other")) == ([], ["Ann", "BOB"])


def test_script_file_stops_at_syntax_error(run_client, shell_command, server, tmp_path):
    script = tmp_path / "people.cypher"
    script.write_text(
        "CREATE (:Person {name: $name});\nRETRUN 1;\nCREATE (:Person {name: 'Late'});\n"
    )
    process = run_client(*shell_command, "--param", "{name: 'Ann'}", "--file", script, exit_code=1)
    assert "Corrected query:\nRETURN 1" in process.stderr
    assert fetch_person_names(server) == ["Ann"]


def test_shell_runs_interactive_commands(terminal, server):
    terminal.enter(":use system")
    assert terminal.prompt == "neo4j@system>"
    terminal.enter(":use neo4j")
    terminal.enter(":param {name: toUpper('ann')}")
    terminal.enter(":begin")
    assert terminal.prompt == "neo4j@neo4j#"
    created = terminal.enter("CREATE (:Person {name: $name});")
    assert "Added 1 nodes, Set 1 properties, Added 1 labels" in created
    assert fetch_person_names(server) == []
    terminal.enter(":commit")
    assert (terminal.prompt, fetch_person_names(server)) == ("neo4j@neo4j>", ["ANN"])

    databases = parse_table_rows(terminal.enter(":sysinfo"))
    assert ['"neo4j"', f'"{server.address}"', '"primary"', '"online"', "TRUE"] in databases
    for mode in ("EXPLAIN", "PROFILE"):
        plan = {
            row[0]
            for row in parse_table_rows(terminal.enter(f"{mode} MATCH (p:Person) RETURN p.name;"))
        }
        assert {f'"{mode}"', "+ProduceResults", "+PostgreSQL"} <= plan
    assert "Did you mean `Person`? (01N50)" in terminal.enter("MATCH (p:Persn) RETURN p;")


def test_ctrl_c_cancels_postgres_statement(terminal, server):
    terminal.enter("UNWIND range(1, 3000) AS i CREATE (:Item {i: i});")
    with psycopg.connect(server.postgres_url, autocommit=True) as postgres:

        def wait_until_running(expected):
            query = """
                SELECT count(*) FROM pg_stat_activity
                WHERE datname = current_database() AND state = 'active' AND query ~ 'I[t]em'
            """
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while bool(postgres.execute(query).fetchone()[0]) != expected:
                assert time.monotonic() < deadline
                time.sleep(0.05)

        terminal.process.sendline(
            "MATCH (a:Item), (b:Item), (c:Item) WHERE a.i < b.i AND b.i < c.i RETURN count(*);"
        )
        wait_until_running(True)
        terminal.process.sendintr()
        assert "The transaction has been terminated" in terminal.read()
        wait_until_running(False)
    assert parse_table_rows(terminal.enter("MATCH (a:Item) RETURN count(a) AS n;")) == [
        ["n"],
        ["3000"],
    ]
