"""Infer the types of bind parameters, to show the SQL of a statement that has not run.

A wrong type shows different SQL than an execution would send. It never affects a result.
"""

from collections.abc import Mapping

from boltproxy.catalog.statistics import EntityKind
from boltproxy.cypher import ast
from boltproxy.planner.logical import internal_expressions
from boltproxy.planner.logical import operators as ops
from boltproxy.planner.sql.parameters import infer_sql_type
from boltproxy.planner.sql.typed_expression import LIST_TYPES, SqlType
from boltproxy.values import Value

_ARITHMETIC = frozenset("+-*/%^")
_OPERAND_TYPES = {"IN": SqlType.LIST, **dict.fromkeys(("<", "<=", ">", ">="), SqlType.INTEGER)}
_PREDICATE_NODES = (
    ast.Binary,
    ast.Logical,
    ast.IsNull,
    ast.HasLabels,
    ast.Quantified,
    internal_expressions.DisjointRelationships,
)


class ParameterTypeInferrer:
    def __init__(self, plan: ast.SyntaxNode, parameters: Mapping[str, Value]) -> None:
        self._parameters = parameters
        self._variable_types: dict[str, SqlType | None] = {}
        self._expected_types: dict[ast.Expression, SqlType] = {}
        for part in ast.walk_tree(plan):
            self._variable_types |= self._infer_defined_types(part)
            match part:
                case ast.Binary(operator, _, right) | ops.KeyBound(_, operator, right):
                    if operator in _OPERAND_TYPES:
                        self._expected_types[right] = _OPERAND_TYPES[operator]
                case ops.Unwind(_, source):
                    self._expected_types[source] = SqlType.LIST
                case ops.Filter(condition):
                    self._expected_types[condition] = SqlType.BOOLEAN

    def infer_type(self, expression: ast.Expression) -> SqlType | None:
        match expression:
            case ast.Literal(value):
                return infer_sql_type([value])
            case ast.Parameter(name) if name in self._parameters:
                return infer_sql_type([self._parameters[name]])
            case ast.Variable(name) if name in self._variable_types:
                return self._variable_types[name]
            case internal_expressions.AsEntity(kind):
                return SqlType.NODE if kind is EntityKind.NODE else SqlType.RELATIONSHIP
            case (
                ast.ListLiteral()
                | internal_expressions.LabelNames()
                | internal_expressions.EntityId(is_list=True)
            ):
                return SqlType.LIST
            case (
                ops.RowCount() | internal_expressions.EntityId() | internal_expressions.EndpointId()
            ):
                return SqlType.INTEGER
            case ast.MapLiteral() | ast.MapProjection() | internal_expressions.PathConstructor():
                return None
            case ast.Unary("NOT"):
                return SqlType.BOOLEAN
            case ast.Unary(_, operand):
                return self.infer_type(operand)
            case ast.Binary(operator, _, right) if operator in _ARITHMETIC:
                return self.infer_type(right)
        if isinstance(expression, _PREDICATE_NODES):
            return SqlType.BOOLEAN
        return self._expected_types.get(expression, SqlType.STRING)

    def _infer_defined_types(self, part: ast.SyntaxNode) -> Mapping[str, SqlType | None]:
        match part:
            case ops.ScanNodes(name) | ops.NewNode(name):
                return {name: SqlType.NODE}
            case ops.ScanRelationships(name) | ops.NewRelationship(name):
                return {name: SqlType.RELATIONSHIP}
            case ops.Endpoints(_, left, right):
                return {left: SqlType.NODE, right: SqlType.NODE}
            case ops.Expand(_, relationship, end):
                return {relationship: SqlType.RELATIONSHIP, end: SqlType.NODE}
            case ops.VarExpand(_, end, relationships, nodes, entry):
                lists = {relationships: SqlType.RELATIONSHIPS, nodes: SqlType.NODES}
                return {end: SqlType.NODE, entry: SqlType.NODE, **lists}
            case ops.Bind(name, value):
                return {name: self.infer_type(value)}
            case ops.Aggregation(name, "count"):
                return {name: SqlType.INTEGER}
            case ops.Aggregation(name, "collect", (item,)):
                return {name: LIST_TYPES.get(self.infer_type(item) or SqlType.VALUE, SqlType.LIST)}
        return {}
