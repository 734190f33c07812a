"""Load the public data sets through a session of any driver, on any server.

`data_directory` contains all the data sets.
"""

import csv
import json
import re
from collections import defaultdict
from pathlib import Path

DEFAULT_DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data"  # beside the checkout

_BATCH_ROWS = 5000

_NORTHWIND_NODES = {
    "Product": ("products", "productID"),
    "Category": ("categories", "categoryID"),
    "Supplier": ("suppliers", "supplierID"),
    "Customer": ("customers", "customerID"),
    "Order": ("orders", "orderID"),
}
_NORTHWIND_RELATIONSHIPS = [
    ("Product", "PART_OF", "Category", "products"),
    ("Supplier", "SUPPLIES", "Product", "products"),
    ("Customer", "PURCHASED", "Order", "orders"),
    ("Order", "ORDERS", "Product", "order-details"),
]
_NORTHWIND_TYPES = {
    "products": {
        **dict.fromkeys(("unitsInStock", "unitsOnOrder", "reorderLevel"), int),
        "unitPrice": float,
        "discontinued": lambda text: text != "0",
    },
    "order-details": {"quantity": int},
}

_LDBC_LABELS = {
    label.lower(): label
    for label in ("Comment", "Forum", "Organisation", "Person", "Place", "Post", "Tag", "TagClass")
}
_LDBC_INTEGERS = {"id", "creationDate", "birthday", "joinDate", "length", "classYear", "workFrom"}
# The fields of each kind of event in the update streams. A name's prefix gives its type.
_LDBC_UPDATES = {
    1: "#personId personFirstName personLastName gender #birthday #creationDate locationIP"
    " browserUsed #cityId *languages *emails *#tagIds *,studyAt *,workAt",
    2: "#personId #postId #creationDate",
    3: "#personId #commentId #creationDate",
    4: "#forumId forumTitle #creationDate #moderatorPersonId *#tagIds",
    5: "#forumId #personId #joinDate",
    6: "#postId imageFile #creationDate locationIP browserUsed language content #length"
    " #authorPersonId #forumId #countryId *#tagIds",
    7: "#commentId #creationDate locationIP browserUsed content #length #authorPersonId"
    " #countryId #replyToPostId #replyToCommentId *#tagIds",
    8: "#person1Id #person2Id #creationDate",
}


def read_json_lines(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def clear_graph(session):
    """Remove the data, the constraints and the indexes."""
    for kind, plural in (("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")):
        for row in session.run(f"SHOW {plural}").data():
            if row["type"] != "LOOKUP":
                session.run(f"DROP {kind} $name", name=row["name"]).consume()
    session.run("MATCH (n) DETACH DELETE n").consume()


def load_movies(session, data_directory):
    session.run((data_directory / "movies" / "movies.cypher").read_text(encoding="utf-8")).consume()


def load_northwind(session, data_directory):
    def read_table(name):
        types = _NORTHWIND_TYPES.get(name, {})
        columns, *rows = _read_records(data_directory / "northwind" / f"{name}.csv")
        return [
            {key: types.get(key, str)(text) for key, text in zip(columns, row, strict=True)}
            for row in rows
        ]

    for label, (name, key) in _NORTHWIND_NODES.items():
        _create_unique_constraint(session, label, key)
        create_nodes(session, label, read_table(name))
    for source, type_, target, name in _NORTHWIND_RELATIONSHIPS:
        keys = _NORTHWIND_NODES[source][1], _NORTHWIND_NODES[target][1]
        rows = [
            [row[keys[0]], row[keys[1]], row if type_ == "ORDERS" else {}]
            for row in read_table(name)
        ]
        _create_relationships(session, source, type_, target, keys, rows)


def load_ldbc(session, data_directory):
    """Load the graph and indexes that the SNB Interactive v1 reference queries expect."""
    files = sorted(
        [*data_directory.glob("ldbc/static/*.csv"), *data_directory.glob("ldbc/dynamic/*.csv")]
    )
    tables = {
        tuple(path.stem.split("_")[:-2]): _read_records(path, delimiter="|") for path in files
    }
    for label in (*_LDBC_LABELS.values(), "Message", "City", "Country"):
        _create_unique_constraint(session, label, "id")
    for label, key in (("Person", "firstName"), ("Tag", "name"), ("Country", "name")):
        session.run(f"CREATE INDEX FOR (n:{label}) ON (n.{key})").consume()
    for name, label in _LDBC_LABELS.items():
        columns, *rows = tables.pop((name,))
        by_labels = defaultdict(list)
        for row in rows:
            node = _parse_ldbc_properties(columns, row)
            if label == "Person":
                node["speaks"] = node.pop("language").split(";")
                node["email"] = node["email"].split(";")
            second_label = (
                "Message" if label in ("Post", "Comment") else node.pop("type", "").title()
            )
            by_labels[f"{label}:{second_label}" if second_label else label].append(node)
        for labels, nodes in by_labels.items():
            create_nodes(session, labels, nodes)
    for (source, name, target), (columns, *rows) in tables.items():
        type_ = re.sub("(?=[A-Z])", "_", name).upper()
        relationships = [
            [int(a), int(b), _parse_ldbc_properties(columns[2:], rest)] for a, b, *rest in rows
        ]
        source, target = _LDBC_LABELS[source], _LDBC_LABELS[target]
        _create_relationships(session, source, type_, target, ("id", "id"), relationships)


def read_ldbc_parameters(data_directory, query_number):
    """Return the parameter sets of the complex read `query_number`."""
    path = (
        data_directory
        / "ldbc"
        / "substitution_parameters"
        / f"interactive_{query_number}_param.txt"
    )
    names, *rows = _read_records(path, delimiter="|")
    parameter_sets = [
        {name: int(text) if text.isdigit() else text for name, text in zip(names, row, strict=True)}
        for row in rows
    ]
    for parameters in parameter_sets:
        if "durationDays" in parameters:
            parameters["endDate"] = (
                parameters["startDate"] + parameters.pop("durationDays") * 86_400_000
            )
    return parameter_sets


def read_ldbc_updates(data_directory):
    """Return (time, update query number, parameters) for each event, in time order."""
    events = []
    for path in data_directory.glob("ldbc/update_streams/*.csv"):
        for time, _, query_number, *texts in _read_records(path, delimiter="|"):
            fields = zip(_LDBC_UPDATES[int(query_number)].split(), texts, strict=True)
            parameters = {
                name.lstrip("*#,"): _parse_ldbc_value(name, text) for name, text in fields
            }
            events.append((int(time), int(query_number), parameters))
    return sorted(events, key=lambda event: event[:2])


def _parse_ldbc_value(name, text):
    match name[0]:
        case "*":
            return [_parse_ldbc_value(name[1:], item) for item in text.split(";") if item]
        case ",":
            return list(map(int, text.split(",")))
        case "#":
            return int(text)
    return text


def _parse_ldbc_properties(columns, row):
    fields = zip(columns, row, strict=True)
    return {key: int(text) if key in _LDBC_INTEGERS else text for key, text in fields if text}


def _read_records(path, **dialect):
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.reader(lines, **dialect))


def _create_unique_constraint(session, label, key):
    session.run(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.{key} IS UNIQUE").consume()


def create_nodes(session, labels, rows):
    _run_in_batches(session, rows, f"CREATE (n:{labels}) SET n = row")


def _create_relationships(session, source, type_, target, keys, rows):
    """Create a relationship for each of `rows`: (source key, target key, properties)."""
    endpoint_patterns = f"(a:{source} {{{keys[0]}: row[0]}}), (b:{target} {{{keys[1]}: row[1]}})"
    _run_in_batches(
        session, rows, f"MATCH {endpoint_patterns} CREATE (a)-[r:{type_}]->(b) SET r = row[2]"
    )


def _run_in_batches(session, rows, clauses):
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS]
        session.run(f"UNWIND $rows AS row {clauses}", rows=batch).consume()
