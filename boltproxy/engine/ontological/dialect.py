"""Validate that a query is in the Cypher subset for which the extension matches Neo4j.

Anything else raises an error that names the feature. The extension compiles a read to SQL, where
parameters and the properties of unlabeled variables are text. It evaluates a write in Rust, where
every computed number is a float.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import combinations, pairwise
from typing import NamedTuple

from boltproxy.agent.ast_queries import find_nodes
from boltproxy.agent.edits import get_source_text
from boltproxy.cypher import ast
from boltproxy.cypher.analysis.pattern_elements import (
    PatternElement,
    get_label_expression,
    iter_elements,
)
from boltproxy.cypher.index_types import FULLTEXT, RANGE, VECTOR
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError
from boltproxy.engine.ontological.values import RESERVED_KEYS
from boltproxy.errors import Span
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value

SEARCH_PROCEDURES = frozenset({"db.index.vector.querynodes", "db.index.fulltext.querynodes"})
UPDATE_CLAUSES = (ast.Create, ast.Merge, ast.Set, ast.Delete)

_CONVERSION_FUNCTIONS = {"tointeger", "tofloat", "tostring"}
_AGGREGATE_FUNCTIONS = {"min", "max", "sum", "avg", "collect"}
_WRITE_FUNCTIONS = {"id", "type", "coalesce", "size", "tolower", "toupper", *_CONVERSION_FUNCTIONS}
_READ_FUNCTIONS = {
    "labels",
    "count",
    "trim",
    "substring",
    "replace",
    "split",
    "abs",
    "ceil",
    "floor",
    "sqrt",
    "rand",
    *_AGGREGATE_FUNCTIONS,
    *_WRITE_FUNCTIONS,
}
_WRITE_EXPRESSIONS = (
    ast.Literal,
    ast.Parameter,
    ast.Variable,
    ast.Property,
    ast.FunctionCall,
    ast.ListLiteral,
    ast.MapLiteral,
)
_OPERATORS = (ast.Binary, ast.Logical, ast.Unary, ast.IsNull, ast.Case, ast.CaseSubject)
_READ_EXPRESSIONS = (*_WRITE_EXPRESSIONS, *_OPERATORS, ast.CountStar, ast.Quantified)
_WILDCARDS = frozenset("%_\\")
_NULL_EQUALITY_REASON = "the extension takes null to equal null. Use IS NULL"
_UNTYPED_PROPERTY_REASON = "the extension reads it as text, unless its variable has a label or type"
_WILDCARD_REASON = "the extension takes %, _ and \\ in it for wildcards"


class BindingKind(Enum):
    NODE = auto()
    RELATIONSHIP = auto()
    RELATIONSHIPS = auto()  # of a variable-length pattern; the extension returns only ids
    PATH = auto()  # also only ids
    VALUE = auto()


class VariableBinding(NamedTuple):
    kind: BindingKind
    type: str | None = None  # its single label or type, if known at compile time
    start: ast.NodePattern | None = None  # the first node of a path


@dataclass(slots=True)
class DialectValidator:
    """A validator of clauses in query order, which defers parameter checks to execution."""

    text: str
    scope: dict[str, VariableBinding] = field(default_factory=dict)
    unlabeled_pattern_span: Span | None = None  # a pattern that would match in every graph
    # Results that ignore null.
    null_unsafe_comparisons: list[ast.Binary] = field(default_factory=list)
    _text_parameters: list[ast.Parameter] = field(default_factory=list)
    _text_list_parameters: list[ast.Parameter] = field(default_factory=list)
    _equality_parameters: list[ast.Parameter] = field(default_factory=list)
    _affix_parameters: list[ast.Parameter] = field(default_factory=list)

    def validate_clauses(self, clauses: Sequence[ast.Clause]) -> None:
        writes, has_written = any(isinstance(clause, UPDATE_CLAUSES) for clause in clauses), False
        for clause in clauses:
            if isinstance(clause, UPDATE_CLAUSES):
                if not has_written and clause is not clauses[0] and not self.scope:
                    raise UnsupportedByExtensionError(
                        "a write after a MATCH that binds no variable "
                        f"({_quote_source(self.text, clauses[0])})",
                        "bind a variable in the MATCH",
                        clause.span,
                    )
                self._validate_update(clause)
                has_written = True
            elif writes and (has_written or not _can_precede_write(clause)):
                raise UnsupportedByExtensionError(
                    f"{get_source_text(self.text, clause).split()[0].upper()} at this position in "
                    "a write query",
                    "the extension ignores it",
                    clause.span,
                )
            else:
                self._validate_read_clause(clause)

    def validate_parameters(self, parameters: Mapping[str, Value]) -> None:
        for parameter in self._text_parameters:
            if not isinstance(parameters[parameter.name], str | None):
                reason = "the extension would read it as text. Wrap it in toInteger() or toFloat()"
                raise UnsupportedByExtensionError(
                    f"the non-string parameter ${parameter.name}",
                    reason,
                    parameter.span,
                )
        for parameter in self._text_list_parameters:
            items = parameters[parameter.name]
            if type(items) is list and not all(isinstance(item, str | None) for item in items):
                raise UnsupportedByExtensionError(
                    f"testing an untyped property for membership in ${parameter.name}, which has "
                    "non-string "
                    "elements",
                    _UNTYPED_PROPERTY_REASON,
                    parameter.span,
                )
        for parameter in self._equality_parameters:
            if parameters[parameter.name] is None:
                raise UnsupportedByExtensionError(
                    f"comparing with a null ${parameter.name}",
                    _NULL_EQUALITY_REASON,
                    parameter.span,
                )
        for parameter in self._affix_parameters:
            if _WILDCARDS.intersection(str(parameters[parameter.name])):
                raise UnsupportedByExtensionError(
                    f"the prefix or suffix {describe_value(parameters[parameter.name])} in "
                    f"${parameter.name}",
                    _WILDCARD_REASON,
                    parameter.span,
                )

    def get_owner_type(self, expression: ast.Expression) -> str | None:
        """Return the label or type that has a column for the property `expression`, or None."""
        match expression:
            case ast.Property(ast.Variable(name), key) if key.text != "id" and name in self.scope:
                return self.scope[name].type
        return None

    def _validate_read_clause(self, clause: ast.Clause) -> None:
        match clause:
            case ast.Match():
                if clause.optional:
                    self._validate_optional_match(clause)
                for path in clause.patterns:
                    self._validate_match_pattern(path)
                self._validate_read_expression(clause.where)
            case ast.Unwind(source, variable):
                self._validate_read_expression(source, is_cast=True)
                self.scope[variable.name] = VariableBinding(BindingKind.VALUE)
            case ast.With(projection, where):
                self._validate_projection(projection)
                self._validate_read_expression(where)
            case ast.CallProcedure(name, arguments, yields) if (
                name.text.lower() in SEARCH_PROCEDURES
            ):
                if not yields or clause.optional:
                    raise UnsupportedByExtensionError(
                        f"{name.text} with OPTIONAL or without YIELD", span=name.span
                    )
                for argument in arguments or ():
                    self._validate_read_expression(argument, is_cast=True)
                self.scope |= {
                    item.variable.name: VariableBinding(BindingKind.VALUE) for item in yields
                }
            case _:
                raise UnsupportedByExtensionError(
                    f"{_quote_source(self.text, clause)} before a MATCH", span=clause.span
                )

    def _validate_optional_match(self, clause: ast.Match) -> None:
        match clause.patterns:
            case [
                ast.PathPattern(
                    [
                        ast.NodePattern(ast.Variable(start), None, None),
                        ast.RelationshipPattern(variable=None, properties=None, length=None),
                        ast.NodePattern(end, None, None),
                    ],
                    variable=None,
                )
            ] if start in self.scope and not (clause.where or (end and end.name in self.scope)):
                return
        raise UnsupportedByExtensionError(
            _quote_source(self.text, clause),
            "the extension adds rows of nulls. It may only be (bound)-[:TYPE]->(new)",
            clause.span,
        )

    def _validate_match_pattern(self, path: ast.PathPattern) -> None:
        elements = list(iter_elements(path))
        if not any(
            get_label_expression(element) or self._is_bound(element) for element in elements
        ):
            self.unlabeled_pattern_span = path.span
        for element in elements:
            self._bind_element(element)
            for entry in _get_property_entries(element):
                self._validate_match_key(entry.key)
                self._validate_read_expression(entry.value, is_cast=True)
            if isinstance(element, ast.RelationshipPattern):
                _validate_hop(element)
        if path.variable:
            assert isinstance(elements[0], ast.NodePattern)
            self.scope[path.variable.name] = VariableBinding(BindingKind.PATH, start=elements[0])

    def _is_bound(self, element: PatternElement) -> bool:
        return element.variable is not None and element.variable.name in self.scope

    def _bind_element(self, element: PatternElement) -> None:
        if element.variable is None:
            return
        name, labels = element.variable.name, get_label_expression(element)
        type_ = labels.name if isinstance(labels, ast.Label) else None
        if isinstance(element, ast.RelationshipPattern):
            if name in self.scope:
                raise UnsupportedByExtensionError(
                    f"reusing a bound relationship variable (`{name}`)", span=element.span
                )
            list_binding = VariableBinding(BindingKind.RELATIONSHIPS)
            self.scope[name] = (
                list_binding if element.length else VariableBinding(BindingKind.RELATIONSHIP, type_)
            )
        elif name not in self.scope:
            self.scope[name] = VariableBinding(BindingKind.NODE, type_)
        elif labels and self.scope[name] != VariableBinding(BindingKind.NODE, type_):
            raise UnsupportedByExtensionError(
                f"a new label on a bound variable (`{name}`)",
                "specify it where the variable is first bound",
                element.span,
            )

    def _validate_projection(self, projection: ast.Projection) -> None:
        if projection.star:
            raise UnsupportedByExtensionError(
                "WITH * before a MATCH", "list the variables explicitly", projection.span
            )
        for item in projection.items:
            self._validate_read_expression(item.expression)
        aliases = {item.name for item in projection.items if item.aliased}
        for key in (sort_item.expression for sort_item in projection.order):
            if isinstance(key, ast.Variable) and key.name in aliases and key.name in self.scope:
                raise UnsupportedByExtensionError(
                    f"sorting by an alias that shadows a variable (`{key.name}`)",
                    "rename the alias",
                    key.span,
                )
            self._require_typed_property(key)
            self._validate_read_expression(key)
        self.scope = {item.name: VariableBinding(BindingKind.VALUE) for item in projection.items}

    def _validate_update(self, clause: ast.Create | ast.Merge | ast.Set | ast.Delete) -> None:
        match clause:
            case ast.Create(patterns):
                for path in patterns:
                    self._validate_create(path)
            case ast.Merge(pattern, on_create, on_match):
                self._validate_merge(pattern)
                self._validate_assignments((*on_create, *on_match))
            case ast.Set(items):
                self._validate_assignments(items)
            case ast.Delete(targets):
                for target in targets:
                    self._validate_write_expression(target)

    def _validate_create(self, path: ast.PathPattern) -> None:
        if path.variable:
            raise UnsupportedByExtensionError(
                f"a path variable in CREATE or MERGE (`{path.variable.name}`)", span=path.span
            )
        for element in iter_elements(path):
            self._bind_element(element)
            for entry in _get_property_entries(element):
                self._validate_write_expression(entry.value)

    def _validate_merge(self, path: ast.PathPattern) -> None:
        reason = "the extension would create it every time"
        if not any(element.variable for element in iter_elements(path)):
            raise UnsupportedByExtensionError(
                "a MERGE that binds no variable",
                f"{reason}. Bind a variable in {_quote_source(self.text, path)}",
                path.span,
            )
        for entry in find_nodes(path, ast.MapEntry):
            self._validate_match_key(entry.key)
            for variable in find_nodes(entry.value, ast.Variable):
                raise UnsupportedByExtensionError(
                    f"a variable among the properties of a MERGE (`{variable.name}`)",
                    reason,
                    variable.span,
                )
        self._validate_create(path)

    def _validate_assignments(self, items: Sequence[ast.Assignment]) -> None:
        for item in items:
            if isinstance(item, ast.SetLabels):
                reason = "a node's type is part of its identity"
                raise UnsupportedByExtensionError(
                    f"changing a node's labels ({_quote_source(self.text, item)})",
                    reason,
                    item.span,
                )
            if isinstance(item, ast.SetProperties) and item.replace:
                reason = "the extension keeps the existing properties. Use +="
                raise UnsupportedByExtensionError(
                    f"replacing all properties ({_quote_source(self.text, item)})",
                    reason,
                    item.span,
                )
            if item.value:
                self._validate_write_expression(item.value)

    def _validate_write_expression(self, expression: ast.Expression) -> None:
        reason = "the extension would evaluate it incorrectly. Pass the value as a parameter"
        for node in find_nodes(expression, ast.Expression):
            self._require_supported_construct(
                node, _WRITE_EXPRESSIONS, _WRITE_FUNCTIONS, "in a write", reason
            )
            if isinstance(node, ast.Literal) and type(node.value) is int and node.value < 0:
                raise UnsupportedByExtensionError(
                    f"a negative integer in a write ({node.value})", reason, node.span
                )

    def _validate_read_expression(self, node: ast.SyntaxNode | None, is_cast: bool = False) -> None:
        """Validate `node` for compilation to SQL.

        `is_cast` means that the enclosing expression restores a parameter's type.
        """
        if node is None:
            return
        if isinstance(node, ast.Expression):
            self._require_supported_construct(
                node, _READ_EXPRESSIONS, _READ_FUNCTIONS, "before the last MATCH ends"
            )
        cast_operands: Sequence[ast.Expression] = ()
        match node:
            case ast.Parameter() if not is_cast:
                self._text_parameters.append(node)
            case ast.Property(key=key):
                self._validate_match_key(key)
            case ast.Binary():
                cast_operands = self._validate_binary_operation(node)
            case ast.Unary("NOT") | ast.Logical("XOR") | ast.IsNull():
                self.null_unsafe_comparisons += (
                    comparison
                    for comparison in find_nodes(node, ast.Binary)
                    if comparison.operator == "="
                )
            case ast.Quantified(source=source):
                cast_operands = [source]
            case ast.FunctionCall(name, arguments) if name.text.lower() in _CONVERSION_FUNCTIONS:
                cast_operands = arguments
            case ast.FunctionCall(name, [argument]) if name.text.lower() in _AGGREGATE_FUNCTIONS:
                self._require_typed_property(argument)
        for child in ast.get_children(node):
            self._validate_read_expression(
                child, any(child is operand for operand in cast_operands)
            )

    def _validate_binary_operation(self, node: ast.Binary) -> list[ast.Expression]:
        """Validate `node`, and return the operands that the extension casts."""
        operator, operand_pairs = node.operator, ((node.left, node.right), (node.right, node.left))
        if operator == "IN":
            if self._is_untyped_property(node.left):
                self._text_list_parameters += find_nodes(node.right, ast.Parameter)
                if any(
                    type(literal.value) is not str
                    for literal in find_nodes(node.right, ast.Literal)
                ):
                    raise UnsupportedByExtensionError(
                        f"testing {_quote_source(self.text, node.left)} for list membership",
                        _UNTYPED_PROPERTY_REASON,
                        node.span,
                    )
            return [node.right]
        if operator == "=~":
            raise UnsupportedByExtensionError(
                "=~", "the extension also matches substrings", node.span
            )
        if operator in ("STARTS WITH", "ENDS WITH"):
            if isinstance(node.right, ast.Parameter):
                self._affix_parameters.append(node.right)
            elif isinstance(node.right, ast.Literal) and _WILDCARDS & set(str(node.right.value)):
                raise UnsupportedByExtensionError(
                    f"the prefix or suffix {_quote_source(self.text, node.right)}",
                    _WILDCARD_REASON,
                    node.right.span,
                )
        if operator in ("<", "<=", ">", ">=") and all(
            self._is_untyped_property(operand) for operand, _ in operand_pairs
        ):
            raise UnsupportedByExtensionError(
                f"comparing the properties in {_quote_source(self.text, node)}",
                _UNTYPED_PROPERTY_REASON,
                node.span,
            )
        if operator not in ("=", "<>"):
            return [operand for operand, other in operand_pairs if self.get_owner_type(other)]
        if operator == "<>" or len(find_nullable_operands(node)) == 2:
            self.null_unsafe_comparisons.append(node)
        for operand, _ in operand_pairs:
            if operand == ast.Literal(None):
                raise UnsupportedByExtensionError(
                    f"comparing with null ({_quote_source(self.text, node)})",
                    _NULL_EQUALITY_REASON,
                    node.span,
                )
            if isinstance(operand, ast.Parameter):
                self._equality_parameters.append(operand)
        return [operand for operand, other in operand_pairs if isinstance(other, ast.Property)]

    def _require_supported_construct(
        self,
        node: ast.Expression,
        node_types: tuple[type[ast.Expression], ...],
        functions: set[str],
        location: str,
        reason: str = "",
    ) -> None:
        if not isinstance(node, node_types):
            raise UnsupportedByExtensionError(
                f"{_quote_source(self.text, node)} {location}", reason, node.span
            )
        match node:
            case ast.FunctionCall(name) if name.text.lower() not in functions:
                raise UnsupportedByExtensionError(f"{name.text}() {location}", reason, node.span)
            case ast.Variable(name) if name in self.scope:
                if self.scope[name].kind in (BindingKind.PATH, BindingKind.RELATIONSHIPS):
                    raise UnsupportedByExtensionError(
                        f"using a path (`{name}`) {location}", span=node.span
                    )

    def _is_untyped_property(self, expression: ast.Expression) -> bool:
        return isinstance(expression, ast.Property) and not self.get_owner_type(expression)

    def _require_typed_property(self, expression: ast.Expression) -> None:
        if self._is_untyped_property(expression):
            raise UnsupportedByExtensionError(
                f"sorting or aggregating {_quote_source(self.text, expression)} before a MATCH",
                _UNTYPED_PROPERTY_REASON,
                expression.span,
            )

    def _validate_match_key(self, key: ast.Name) -> None:
        if key.text == "id":
            reason = "the extension reads its internal identifier instead"
            raise UnsupportedByExtensionError("matching on a property named id", reason, key.span)


def validate_constructs(query: ast.Query) -> None:
    """Reject the constructs that are unsupported anywhere in a query that accesses the graph."""
    if len(query.parts) > 1:
        raise UnsupportedByExtensionError(
            "UNION", "the extension executes only the first branch", query.parts[1].span
        )
    for node in ast.walk_tree(query):
        if feature := _get_unsupported_feature(node):
            raise UnsupportedByExtensionError(feature, span=node.span)


def validate_command(command: ast.Command) -> None:
    match command:
        case (
            ast.CreateIndex(type=RANGE.name | FULLTEXT.name | VECTOR.name, labels=[_])
            | ast.DropIndex()
        ):
            pass
        case ast.CreateIndex():
            raise UnsupportedByExtensionError(
                f"a {command.type} index on {'|'.join(command.labels) or 'all labels or types'}",
                "it supports RANGE, FULLTEXT and VECTOR on one label",
            )
        case ast.CreateConstraint(type="UNIQUE", relationship=False):
            pass
        case ast.CreateConstraint():
            raise UnsupportedByExtensionError(
                f"a {'relationship' if command.relationship else 'node'} constraint of type "
                f"{command.type}",
                "it enforces only uniqueness, on nodes",
            )
        case _:
            raise UnsupportedByExtensionError(
                "DROP CONSTRAINT", "the extension would continue to enforce it"
            )


def find_nullable_operands(comparison: ast.Binary) -> list[ast.Expression]:
    """Return the operands of `comparison` that are null if a property is missing."""
    if isinstance(comparison.left, ast.CaseSubject):
        return []
    return [
        operand
        for operand in (comparison.left, comparison.right)
        if any(find_nodes(operand, ast.Property))
    ]


def _get_unsupported_feature(node: ast.SyntaxNode) -> str | None:
    match node:
        case ast.CallSubquery() | ast.Subquery():
            return "subqueries"
        case ast.Foreach():
            return "FOREACH"
        case ast.LoadCsv():
            return "LOAD CSV into the graph"
        case ast.PatternPredicate() | ast.PatternComprehension():
            return "a pattern in an expression"
        case ast.Selector():
            return "shortest paths"
        case ast.PathGroup() | ast.RelationshipPattern(quantifier=ast.Quantifier()):
            return "quantified path patterns"
        case ast.LabelNot() | ast.AnyLabel() | ast.DynamicLabel():
            return "label expressions"
        case ast.NodePattern(labels=ast.LabelOr()):
            return "a choice of labels"
        case ast.Match() if _can_repeat_relationship(node):
            return "a variable-length hop in one MATCH with another hop that may have its type"
        case ast.NodePattern() | ast.RelationshipPattern() if node.where:
            return "WHERE inside a pattern"
        case ast.Logical("AND", terms) if any(
            a.span.end > b.span.start for a, b in pairwise(terms)
        ):
            return "chained comparisons"
        case ast.MapEntry(key) | ast.Property(key=key) if key.text in RESERVED_KEYS:
            return f"the key {key.text}"
    return None


def _can_repeat_relationship(clause: ast.Match) -> bool:
    """Return whether `clause` can match one relationship twice.

    The extension enforces relationship uniqueness only between single hops.
    """
    hops = [hop for path in clause.patterns for hop in find_nodes(path, ast.RelationshipPattern)]
    types = [{label.name for label in find_nodes(hop, ast.Label)} for hop in hops]
    return any(
        (hop.length or other.length)
        and (not hop_types or not other_types or hop_types & other_types)
        for (hop, hop_types), (other, other_types) in combinations(zip(hops, types, strict=True), 2)
    )


def _quote_source(text: str, node: ast.SyntaxNode) -> str:
    """Return the source of `node` in the query `text`, truncated and quoted for an error."""
    return f"`{get_source_text(text, node):.60}`"


def _can_precede_write(clause: ast.Clause) -> bool:
    return isinstance(clause, ast.Unwind) or (isinstance(clause, ast.Match) and not clause.optional)


def _get_property_entries(element: PatternElement) -> Sequence[ast.MapEntry]:
    if isinstance(element.properties, ast.Parameter):
        raise UnsupportedByExtensionError(
            f"a parameter as a pattern's map (${element.properties.name})",
            "use SET +=",
            element.properties.span,
        )
    return element.properties.entries if element.properties else ()


def _validate_hop(hop: ast.RelationshipPattern) -> None:
    if hop.length and (hop.length.upper is None or hop.length.upper < hop.length.lower):
        reason = "the extension stops at eight hops, or at one. Give bounds, as in *1..10"
        raise UnsupportedByExtensionError(
            "a path with no upper bound"
            if hop.length.upper is None
            else f"the empty length range *{hop.length.lower}..{hop.length.upper}",
            reason,
            hop.span,
        )
    if hop.properties and (hop.length or not isinstance(hop.types, ast.Label)):
        feature = "properties on a relationship without one type and one hop"
        raise UnsupportedByExtensionError(feature, "the extension ignores them", hop.span)
