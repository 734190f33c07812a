"""The graphs that the measurements use. Each loader takes a driver session."""

import json
import random
import re
from datetime import UTC, date, datetime

from neo4j.spatial import WGS84Point

from boltproxy.values.formatting import quote_name
from tests.support.datasets import create_nodes, read_json_lines

_NODES_PER_LABEL = 10


def create_relationship(session, source, name, target, properties=None):
    source, name, target = map(quote_name, (source, name, target))
    session.run(
        f"MATCH (a:{source}) WITH a LIMIT 1 MATCH (b:{target}) WITH a, b LIMIT 1 "
        f"CREATE (a)-[r:{name}]->(b) SET r = $properties",
        properties=properties or {},
    ).consume()


def read_text2cypher(data_directory):
    dataset_directory = data_directory / "text2cypher"
    schemas = json.loads((dataset_directory / "schemas.json").read_text(encoding="utf-8"))
    return schemas, read_json_lines(dataset_directory / "questions.jsonl")


def load_schema(session, schema):
    """Create sample nodes for each label of `schema`, and one instance of each relationship."""
    for label, properties in schema["nodes"].items():
        rows = [_generate_properties(properties, index) for index in range(_NODES_PER_LABEL)]
        create_nodes(session, quote_name(label), rows)
    for relationship in schema["relationships"]:
        create_relationship(
            session,
            relationship["start"],
            relationship["type"],
            relationship["end"],
            _generate_properties(relationship["properties"], 0),
        )


def _generate_properties(properties, index):
    return {
        key: _generate_value(property_schema, index) for key, property_schema in properties.items()
    }


def _generate_value(property_schema, index):
    sample_values = property_schema.get("values") or [
        property_schema.get("min"),
        property_schema.get("max"),
    ]
    text = sample_values[index % len(sample_values)]
    match property_schema["type"]:
        case "INTEGER" | "FLOAT" as kind:
            # A few published samples of numeric properties are words.
            number = float(text) if re.fullmatch(r"-?[\d.]+", text or "") else float(index)
            return int(number) if kind == "INTEGER" else number
        case "BOOLEAN":
            return index % 2 == 0
        case "DATE":
            return date(2000 + index, 1, 1)
        case "DATE_TIME":
            return datetime(2000 + index, 1, 1, tzinfo=UTC)
        case "POINT":
            return WGS84Point((index, index))
        case "LIST":
            size = property_schema.get("min_size", 1)
            return [0.5] * size if size > 20 else [""]
    return text or ""


def generate_pseudowords(count, seed=1):
    """Return `count` pronounceable out-of-vocabulary words, the worst case for a tokenizer."""
    rng, unique_words = random.Random(seed), {}
    while len(unique_words) < count:
        syllables = range(rng.randint(2, 4))
        word = "".join(rng.choice("bdfgklmnprstvxz") + rng.choice("aeiou") for _ in syllables)
        unique_words[word] = None
    return list(unique_words)


def load_many_types(session, nodes_per_label=1):
    """Create 500 labels in a ring, connected by 500 relationship types, and return the labels."""
    words = generate_pseudowords(1_000)
    labels = [word.title() for word in words[:500]]
    for label in labels:
        session.run(
            f"UNWIND range(1, $count) AS i CREATE (:{label} {{id: i, name: $label + ' ' + i}})",
            count=nodes_per_label,
            label=label,
        ).consume()
    for index, word in enumerate(words[500:]):
        create_relationship(session, labels[index - 1], f"HAS_{word.upper()}", labels[index])
    return labels


def load_wide_type(session):
    words = generate_pseudowords(400)
    row = {f"{words[index]}{words[-index].title()}": words[index + 1] for index in range(200)}
    create_nodes(session, "Wide", [row])
    create_nodes(session, "Narrow", [{"name": "one"}])
    create_relationship(session, "Wide", "HOLDS", "Narrow")


def load_korean(session):
    labels = "사람 영화 회사 도시 국가 상품 주문 고객 부서 계약 학교 병원".split()  # noqa: SIM905
    types = "출연 제작 위치 소속 수출 포함 구매 담당 체결 후원 협력 진료".split()  # noqa: SIM905
    for label in labels:
        row = {"이름": f"{label} 하나", "설명": "똠얌꿍을 곁들인 뷔페", "등록일자": 20240101}
        create_nodes(session, label, [row])
    for index, name in enumerate(types):
        create_relationship(session, labels[index], name, labels[(index + 1) % len(labels)])
