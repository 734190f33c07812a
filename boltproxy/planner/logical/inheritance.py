"""Apply declared type inheritance to a plan.

A node stores its ancestors' labels, so only the relationship types in a query need expanding.
"""

from boltproxy.catalog.declarations import Declarations, TypeNames
from boltproxy.cypher import ast
from boltproxy.cypher.ast.base import define_node


@define_node
class InheritedLabelExpression(ast.LabelExpression):
    """A label expression that matches a relationship by its type or the type's ancestors."""

    expression: ast.LabelExpression
    ancestors: tuple[tuple[str, TypeNames], ...]


def apply_inheritance(
    expression: ast.LabelExpression, declarations: Declarations
) -> ast.LabelExpression:
    """Wrap `expression` to match subtypes, or return it if no subtype can affect its result."""
    if declarations.subtypes and any(
        type(part) is ast.DynamicLabel
        or (type(part) is ast.Label and part.name in declarations.subtypes)
        for part in ast.walk_tree(expression)
    ):
        return InheritedLabelExpression(expression, tuple(declarations.type_ancestors.items()))
    return expression


def can_dynamic_labels_overlap(pattern: ast.PathPattern, declarations: Declarations) -> bool:
    """Return whether what `pattern` creates with one row's dynamic labels can match another's."""
    return bool(declarations.label_ancestors or declarations.type_ancestors) and any(
        type(part) is ast.DynamicLabel for part in ast.walk_tree(pattern)
    )


def is_declaration_dependent(statement: ast.Statement, declarations: Declarations) -> bool:
    """Return whether the read plan of `statement` could be wrong under other declarations."""
    for part in ast.walk_tree(statement):
        match part:
            case ast.HasLabels() | ast.RelationshipPattern(types=ast.LabelExpression()):
                return True
            case ast.Label(name) if name in declarations.label_ancestors:
                return True  # the plan may use an ancestor's index
    return False
