"""Check label expressions, and the names of labels, relationship types and property keys."""

from boltproxy.cypher import ast
from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.errors import AnalysisError, InvalidPatternError
from boltproxy.cypher.analysis.inference import expect_type, register_type_rule
from boltproxy.cypher.analysis.scope import Scope
from boltproxy.cypher.analysis.static_types import StaticType

_DYNAMIC_LABEL_TYPES = types.STRING | types.make_list_type(types.STRING)
_WRITE_FLAGS_BY_CLAUSE = {"MATCH": (False,), "MERGE": (False, True)}  # MERGE also reads its labels


def check_token_name(name: object, node: ast.SyntaxNode) -> None:
    if name is None or (isinstance(name, str) and (not name or "\0" in name)):
        raise AnalysisError(
            f"{'Null' if name is None else repr(name)} is not a valid token name. "
            "Token names cannot be empty or contain any null-bytes.",
            node,
        )


def list_label_terms(labels: ast.LabelExpression) -> list[ast.LabelExpression]:
    """Return `labels` and all its subexpressions, in preorder."""
    if isinstance(labels, ast.LabelAnd | ast.LabelOr):
        return [
            labels,
            *(term for operand in labels.operands for term in list_label_terms(operand)),
        ]
    return (
        [labels, *list_label_terms(labels.operand)]
        if isinstance(labels, ast.LabelNot)
        else [labels]
    )


def find_label_operator(
    labels: ast.LabelExpression, ignored_class: type
) -> ast.LabelExpression | None:
    """Return the first operator or wildcard in `labels` that is not an `ignored_class`."""
    ignored_classes = (ast.Label, ast.DynamicLabel, ignored_class)
    return next(
        (term for term in list_label_terms(labels) if not isinstance(term, ignored_classes)), None
    )


def check_labels(
    labels: ast.LabelExpression, scope: Scope, *, is_node: bool, clause: str = "MATCH"
) -> None:
    for term in list_label_terms(labels):
        if isinstance(term, ast.Label):
            check_token_name(term.name, term)
        elif isinstance(term, ast.DynamicLabel):
            _check_dynamic_label(term, scope)
        else:
            uses_colons = isinstance(term, ast.LabelAnd) and term.colons
            if is_node or not (uses_colons or isinstance(term, ast.LabelOr)):
                for is_write in _WRITE_FLAGS_BY_CLAUSE.get(clause, (True,)):
                    _check_label_style(term, scope, is_write=is_write, uses_colons=uses_colons)


def _check_label_style(
    term: ast.LabelExpression, scope: Scope, *, is_write: bool, uses_colons: bool
) -> None:
    if (styles := scope.state.label_styles) is None:
        return
    styles.setdefault((is_write, uses_colons), term)
    if (is_write, not uses_colons) in styles:
        raise InvalidPatternError(
            "Mixing label expression symbols ('|', '&', '!', and '%') with colon (':') between "
            "labels is not allowed. Join labels with '&' throughout the clause.",
            styles[is_write, True],
            suggestions=["&"],
        )


def _check_dynamic_label(label: ast.DynamicLabel, scope: Scope) -> None:
    expect_type(label.names, _DYNAMIC_LABEL_TYPES, scope)
    for name in label.names.items if isinstance(label.names, ast.ListLiteral) else [label.names]:
        if isinstance(name, ast.Literal):
            check_token_name(name.value, label)


@register_type_rule(ast.HasLabels)
def _infer_label_predicate_type(predicate: ast.HasLabels, scope: Scope) -> StaticType:
    subject = expect_type(predicate.subject, types.ENTITY, scope)
    if any(isinstance(term, ast.DynamicLabel) for term in list_label_terms(predicate.labels)):
        raise AnalysisError(
            "Dynamic Label and Types are only allowed in MATCH, CREATE, MERGE, SET and REMOVE "
            "clauses. Test against `labels(node)` or `type(relationship)` instead.",
            predicate,
        )
    check_labels(predicate.labels, scope, is_node=subject == types.NODE)
    return types.BOOLEAN
