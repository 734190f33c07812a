"""Parse the TCK's value notation, and format any value in a canonical form of it.

Values are compared in that form, which distinguishes 1, 1.0 and true. The parser shares no code
with the server's, so that a bug in one cannot mask the same bug in the other.
"""

import re
from dataclasses import dataclass

from neo4j import graph

_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|`[^`]*`|-?(?:\d*\.)?\d+(?:[eE][+-]?\d+)?|-Inf|\w+|\S", re.S)
_CONSTANTS = {"null": None, "true": True, "false": False}


@dataclass
class Node:
    labels: list[str]
    properties: dict


@dataclass
class Relationship:
    type: str
    properties: dict


@dataclass
class Path:
    start: Node
    steps: list[tuple[Relationship, bool, Node]]  # True: the relationship points along the path


def parse_value(text):
    parser = _NotationParser(text)
    value = parser.parse_value()
    parser.expect("")
    return value


def format_canonical(value, *, ordered_lists=True):
    """Format `value`, from `parse_value` or from the driver, in canonical notation."""

    def format_entity(opening, names, properties, closing):
        label_text = "".join(f":{name}" for name in sorted(names))
        return (
            opening
            + f"{label_text} {format_value(properties) if properties else ''}".strip()
            + closing
        )

    def format_value(value):
        match value:
            case None | bool():
                return {None: "null", True: "true", False: "false"}[value]
            case int() | str():
                return repr(value)
            case float():
                return repr(value + 0.0)  # the TCK writes negative zero as 0.0
            case list():
                items = [format_value(item) for item in value]
                return f"[{', '.join(items if ordered_lists else sorted(items))}]"
            case dict():
                entries = (f"{key!r}: {format_value(value[key])}" for key in sorted(value))
                return f"{{{', '.join(entries)}}}"
            case Node():
                return format_entity("(", value.labels, value.properties, ")")
            case graph.Node():
                return format_entity("(", value.labels, dict(value), ")")
            case Relationship():
                return format_entity("[", [value.type], value.properties, "]")
            case graph.Relationship():
                return format_entity("[", [value.type], dict(value), "]")
            case Path():
                steps = (
                    ("-{}->{}" if is_forward else "<-{}-{}").format(
                        format_value(relationship), format_value(node)
                    )
                    for relationship, is_forward, node in value.steps
                )
                return f"<{format_value(value.start)}{''.join(steps)}>"
            case graph.Path():
                hops = zip(value.nodes, value.relationships, value.nodes[1:], strict=False)
                steps = [(hop, hop.start_node == left, right) for left, hop, right in hops]
                return format_value(Path(value.start_node, steps))
        raise TypeError(f"The TCK has no notation for {value!r}")

    return format_value(value)


class _NotationParser:
    def __init__(self, text):
        self.tokens = ["", *reversed(_TOKEN.findall(text))]

    def accept(self, token):
        is_match = self.tokens[-1] == token
        if is_match:
            self.tokens.pop()
        return is_match

    def expect(self, token):
        if not self.accept(token):
            raise ValueError(f"Expected {token!r}, found {self.tokens[-1]!r}")

    def parse_value(self):
        match self.tokens[-1]:
            case "(":
                return self.parse_node()
            case "[" if self.tokens[-2] == ":":
                return self.parse_relationship()
            case "[":
                return self.parse_items("[", self.parse_value, "]")
            case "{":
                return self.parse_map()
            case "<":
                return self.parse_path()
        token = self.tokens.pop()
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        if token.startswith("'"):
            return re.sub(r"\\(['\\])", r"\1", token[1:-1])
        return int(token) if re.fullmatch(r"-?\d+", token) else float(token)

    def parse_items(self, opening, parse_item, closing):
        self.expect(opening)
        items = []
        while not self.accept(closing):
            if items:
                self.expect(",")
            items.append(parse_item())
        return items

    def parse_name(self):
        return self.tokens.pop().strip("`")

    def parse_entry(self):
        key = self.parse_name()
        self.expect(":")
        return key, self.parse_value()

    def parse_map(self):
        return dict(self.parse_items("{", self.parse_entry, "}"))

    def parse_entity(self, opening, closing):
        self.expect(opening)
        names = []
        while self.accept(":"):
            names.append(self.parse_name())
        properties = self.parse_map() if self.tokens[-1] == "{" else {}
        self.expect(closing)
        return names, properties

    def parse_node(self):
        return Node(*self.parse_entity("(", ")"))

    def parse_relationship(self):
        (type_,), properties = self.parse_entity("[", "]")
        return Relationship(type_, properties)

    def parse_path(self):
        self.expect("<")
        path = Path(self.parse_node(), [])
        while not self.accept(">"):
            is_forward = not self.accept("<")
            self.expect("-")
            relationship = self.parse_relationship()
            self.expect("-")
            if is_forward:
                self.expect(">")
            path.steps.append((relationship, is_forward, self.parse_node()))
        return path
