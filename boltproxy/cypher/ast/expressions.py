"""Expression nodes without patterns or subqueries. Parentheses have no node."""

from dataclasses import field

from boltproxy.cypher.ast.base import Expression, Name, SyntaxNode, define_node
from boltproxy.values.types import CypherType


@define_node
class Literal(Expression):
    value: bool | int | float | str | None
    # In Python 1 == 1.0 == True and 0.0 == -0.0, but as literals they must differ.
    value_repr: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "value_repr", repr(self.value))


@define_node
class Parameter(Expression):
    name: str


@define_node
class OptionalParameter(Expression):
    """An implicit argument with a default, of a procedure called without parentheses."""

    name: str
    default: object = field(compare=False)


@define_node
class Variable(Expression):
    name: str


@define_node
class ListLiteral(Expression):
    items: tuple[Expression, ...]


@define_node
class MapEntry(SyntaxNode):
    key: Name
    value: Expression


@define_node
class MapLiteral(Expression):
    entries: tuple[MapEntry, ...]


@define_node
class MapProjection(Expression):
    """`n {.*, .name, x, k: 1}`. The parser expands `.name` and `x` to entries."""

    subject: Variable
    entries: tuple[MapEntry, ...]
    all_properties: bool


@define_node
class Property(Expression):
    subject: Expression
    key: Name


@define_node
class Subscript(Expression):
    subject: Expression
    index: Expression


@define_node
class Slice(Expression):
    subject: Expression
    start: Expression | None
    end: Expression | None


@define_node
class Unary(Expression):
    operator: str  # NOT + -
    operand: Expression


@define_node
class Binary(Expression):
    """``a < b < c`` is parsed as ``a < b AND b < c``.

    The operators: ``= <> < <= > >= + - * / % ^ || =~``, ``IN``, ``STARTS WITH``, ``ENDS WITH``
    and ``CONTAINS``.
    """

    operator: str
    left: Expression
    right: Expression


@define_node
class Logical(Expression):
    """A sequence of operands of one operator, stored flat to avoid deep recursion."""

    operator: str  # AND OR XOR
    operands: tuple[Expression, ...]


@define_node
class IsNull(Expression):
    operand: Expression
    negated: bool = False


@define_node
class IsTyped(Expression):
    operand: Expression
    type: CypherType
    negated: bool = False


@define_node
class IsNormalized(Expression):
    operand: Expression
    form: str  # NFC NFD NFKC NFKD
    negated: bool = False


@define_node
class LabelExpression(SyntaxNode):
    """A predicate on a node's labels or a relationship's type."""


@define_node
class Label(LabelExpression):
    name: str  # the span excludes the colon


@define_node
class AnyLabel(LabelExpression):
    """``%``"""


@define_node
class DynamicLabel(LabelExpression):
    """``$(names)``, ``$all(names)`` or ``$any(names)``."""

    names: Expression
    any: bool = False


@define_node
class LabelNot(LabelExpression):
    operand: LabelExpression


@define_node
class LabelAnd(LabelExpression):
    operands: tuple[LabelExpression, ...]
    colons: bool = False  # written :A:B rather than :A&B


@define_node
class LabelOr(LabelExpression):
    operands: tuple[LabelExpression, ...]


@define_node
class HasLabels(Expression):
    subject: Expression
    labels: LabelExpression


@define_node
class FunctionCall(Expression):
    """``trim(BOTH x FROM y)`` and ``normalize(x, NFC)`` pass their keywords as strings."""

    name: Name  # qualified, in its original case
    arguments: tuple[Expression, ...]
    distinct: bool = False


@define_node
class CountStar(Expression):
    pass


@define_node
class When(SyntaxNode):
    condition: Expression
    result: Expression


@define_node
class CaseSubject(Expression):
    """A placeholder for the CASE subject: `CASE x WHEN 1, > 5` tests `_ = 1 OR _ > 5`."""


@define_node
class Case(Expression):
    subject: Expression | None
    branches: tuple[When, ...]
    default: Expression | None


@define_node
class ListComprehension(Expression):
    variable: Variable
    source: Expression
    where: Expression | None
    projection: Expression | None


@define_node
class Quantified(Expression):
    quantifier: str  # all any none single
    variable: Variable
    source: Expression
    where: Expression


@define_node
class Reduce(Expression):
    accumulator: Variable
    initial: Expression
    variable: Variable
    source: Expression
    step: Expression
