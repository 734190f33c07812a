"""The scenarios of the openCypher TCK, read from its feature files."""

import re
from dataclasses import dataclass, field

from gherkin import Compiler, Parser


@dataclass
class QueryCheck:
    """A query and its expected outcome: rows or an error, and optionally side effects."""

    query: str
    table: list[list[str]] = field(default_factory=list)  # column names first; none if empty
    ordered: bool = False
    ordered_lists: bool = True
    error: tuple[str, str] | None = None  # its type and phase
    side_effects: dict[str, int] | None = None


@dataclass
class Scenario:
    name: str  # "Match1[7]", or "Match1[7].2" for an outline's second example
    title: str
    setup: list[str] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)
    procedures: tuple[tuple[str, tuple[tuple[str, ...], ...]], ...] = ()  # signature and table
    checks: list[QueryCheck] = field(default_factory=list)


def load_scenarios(directory):
    scenarios = []
    for path in sorted((directory / "features").rglob("*.feature")):
        document = Parser().parse(path.read_text(encoding="utf-8")) | {"uri": str(path)}
        example_counts = {}
        for pickle in Compiler().compile(document):
            number, title = pickle["name"].split(" ", 1)
            name = path.stem + number
            if len(pickle["astNodeIds"]) > 1:
                example_counts[name] = example_counts.get(name, 0) + 1
                name += f".{example_counts[name]}"
            scenario = Scenario(name, title)
            for step in pickle["steps"]:
                _add_step(scenario, step["text"], _get_step_argument(step), directory)
            scenarios.append(scenario)
    return scenarios


def _get_step_argument(step):
    argument = step.get("argument", {})
    if "docString" in argument:
        return argument["docString"]["content"]
    rows = argument.get("dataTable", {}).get("rows", [])
    return [[cell["value"] for cell in row["cells"]] for row in rows]


def _add_step(scenario, text, argument, directory):
    if text in ("an empty graph", "any graph"):
        return
    if match := re.fullmatch(r"the (\S+) graph", text):
        script = directory / "graphs" / match[1] / f"{match[1]}.cypher"
        scenario.setup.append(script.read_text(encoding="utf-8"))
    elif text == "having executed:":
        scenario.setup.append(argument)
    elif text == "parameters are:":
        scenario.parameters = dict(argument)
    elif match := re.fullmatch(r"there exists a procedure (.*?) ?:", text):
        scenario.procedures += ((match[1], tuple(map(tuple, argument))),)
    elif text in ("executing query:", "executing control query:"):
        scenario.checks.append(QueryCheck(argument))
    else:
        _add_expectation(scenario.checks[-1], text, argument)


def _add_expectation(check, text, argument):
    if text.startswith("the result should be"):
        check.table = argument
        check.ordered = "in order" in text
        check.ordered_lists = "ignoring element order for lists" not in text
    elif text in ("no side effects", "the side effects should be:"):
        check.side_effects = {kind: int(count) for kind, count in argument if count != "0"}
    elif match := re.fullmatch(r"an? (\w+) should be raised at (.*?):.*", text):
        check.error = match[1], match[2]
        check.side_effects = {}
    else:
        raise ValueError(f"Unknown step: {text}")
