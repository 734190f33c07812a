"""The schema elements that a query can create itself, which the checks must not report."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from boltproxy.cypher import ast


@dataclass(slots=True)
class CreatedSchema:
    """The labels, relationship types and property keys that a query can create."""

    names: set[str] = field(default_factory=set)  # labels and types
    keys: set[str] = field(default_factory=set)
    has_dynamic_name: bool = False
    has_dynamic_key: bool = False
    changes_topology: bool = False  # creates relationships or sets labels

    @classmethod
    def from_ast(cls, tree: ast.SyntaxNode) -> CreatedSchema:
        created = cls()
        for node in ast.walk_tree(tree):
            match node:
                case ast.Create(patterns=patterns):
                    created._add_patterns(patterns)
                case ast.Merge(pattern=pattern):
                    created._add_patterns([pattern])
                case ast.SetLabels(labels=labels):
                    created._add_names(labels)
                    created.changes_topology = True
                case ast.SetProperty(target=ast.Property(key=key)):
                    created.keys.add(key.text)
                case ast.SetProperty():
                    created.has_dynamic_key = True
                case ast.SetProperties(value=value):
                    created._add_keys(value)
        return created

    def _add_patterns(self, patterns: Iterable[ast.PathPattern]) -> None:
        for pattern in patterns:
            for element in pattern.elements:
                if isinstance(element, ast.PathGroup):
                    continue
                if isinstance(element, ast.NodePattern):
                    label_expression = element.labels
                else:
                    label_expression, self.changes_topology = element.types, True
                if label_expression:
                    self._add_names(ast.walk_tree(label_expression))
                if element.properties:
                    self._add_keys(element.properties)

    def _add_names(self, nodes: Iterable[ast.SyntaxNode]) -> None:
        for node in nodes:
            if isinstance(node, ast.Label):
                self.names.add(node.name)
            self.has_dynamic_name |= isinstance(node, ast.DynamicLabel)

    def _add_keys(self, properties: ast.Expression) -> None:
        if isinstance(properties, ast.MapLiteral):
            self.keys.update(entry.key.text for entry in properties.entries)
        else:
            self.has_dynamic_key = True
