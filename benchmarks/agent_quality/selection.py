"""Whether `og.schema_for` returns every label and type that a question's query
uses.
"""

import re
from statistics import mean

from benchmarks.agent_quality import graphs
from benchmarks.agent_quality.measurements import Measurement, call_procedure, measure_rate

# The weights were tuned on the other five databases.
HELD_OUT_DATABASES = {"fincen", "gameofthrones", "grandstack", "recommendations", "stackoverflow2"}

_STRING_OR_MAP = re.compile(r"""'[^']*'|"[^"]*"|\{\s*\w+\s*:[^{}]*\}""")
_LABELS_AND_TYPES = re.compile(r"[(\[]\s*\w*\s*((?::\s*`?\w+`?(?:\s*\|\s*:?`?\w+`?)*\s*)+)")


def collect_required_types(schemas, questions):
    """Map each distinct question to the labels and types of its first schema-conforming query."""
    schema_names = {
        database: {
            *schema["nodes"],
            *(relationship["type"] for relationship in schema["relationships"]),
        }
        for database, schema in schemas.items()
    }
    required_types = {}
    for row in questions:
        label_text = " ".join(_LABELS_AND_TYPES.findall(_STRING_OR_MAP.sub("", row["cypher"])))
        names = set(re.findall(r"\w+", label_text))
        if names and names <= schema_names[row["database"]]:
            required_types.setdefault((row["database"], row["question"]), names)
    return required_types


def run_measurements(session, options):
    schemas, questions = graphs.read_text2cypher(options.data)
    for schema in schemas.values():
        graphs.load_schema(session, schema)
    covered, type_counts = {}, []
    for (database, question), names in collect_required_types(schemas, questions).items():
        selected = {
            matched_type["name"]
            for matched_type in call_procedure(session, "schema_for", question)["matched_types"]
        }
        covered[database, question] = names <= selected
        type_counts.append(len(selected))
    yield measure_rate(
        "questions with every required type, ten schemas merged", covered.values(), 0.93
    )
    yield measure_rate(
        "questions with every required type, five held-out databases",
        (
            is_covered
            for (database, _), is_covered in covered.items()
            if database in HELD_OUT_DATABASES
        ),
    )
    yield Measurement(
        "types returned, on average",
        f"{mean(type_counts):.1f}",
        "at most 20",
        mean(type_counts) <= 20,
    )
