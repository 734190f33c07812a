"""Check planner hints, which never affect results but must match their MATCH clause."""

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.errors import InvalidClauseError
from boltproxy.cypher.analysis.inference import expect_type
from boltproxy.cypher.analysis.labels import list_label_terms
from boltproxy.cypher.analysis.pattern_elements import get_label_expression
from boltproxy.cypher.analysis.scope import Scope


def check_hint(hint: ast.Hint, match: ast.Match, scope: Scope) -> None:
    for variable in hint.variables:
        expect_type(variable, types.ENTITY if hint.label else types.NODE, scope)
    if hint.label is None:
        if not any(isinstance(node, ast.RelationshipPattern) for node in ast.walk_tree(match)):
            raise InvalidClauseError(
                "Cannot use join hint for single node pattern. Remove the hint on "
                f"`{hint.variables[0].name}`.",
                hint,
            )
        return
    (variable,) = hint.variables
    labels, keys = _collect_labels_and_keys(variable, match)
    missing_names = [key.text for key in hint.keys if key.text not in keys]
    if ast.Label(hint.label.text) not in labels:
        missing_names.insert(0, hint.label.text)
    if missing_names:
        raise InvalidClauseError(
            f"Cannot use {hint.kind.lower()} hint in this context: the pattern or its WHERE must "
            f"test `{missing_names[0]}` on `{variable.name}`.",
            hint,
        )


def _collect_labels_and_keys(
    variable: ast.Variable, match: ast.Match
) -> tuple[list[ast.LabelExpression], list[str]]:
    labels: list[ast.LabelExpression] = []
    keys: list[str] = []
    for node in ast.walk_tree(match):
        if isinstance(node, ast.NodePattern | ast.RelationshipPattern):
            if node.variable == variable and (label_expression := get_label_expression(node)):
                labels += list_label_terms(label_expression)
            if node.variable == variable and isinstance(node.properties, ast.MapLiteral):
                keys += (entry.key.text for entry in node.properties.entries)
        elif isinstance(node, ast.HasLabels) and node.subject == variable:
            labels += list_label_terms(node.labels)
        elif isinstance(node, ast.Property) and node.subject == variable:
            keys.append(node.key.text)
    return labels, keys
