"""The clauses of a query."""

from boltproxy.cypher.ast.base import Clause, Expression, Name, Query, SyntaxNode, define_node
from boltproxy.cypher.ast.expressions import DynamicLabel, Label, Property, Subscript, Variable
from boltproxy.cypher.ast.patterns import PathPattern


@define_node
class Use(Clause):
    database: Name


@define_node
class Hint(SyntaxNode):
    """``USING INDEX n:Label(key)``, ``USING SCAN n:Label`` or ``USING JOIN ON n``."""

    kind: str  # INDEX SCAN JOIN
    variables: tuple[Variable, ...]
    label: Name | None = None
    keys: tuple[Name, ...] = ()


@define_node
class Match(Clause):
    patterns: tuple[PathPattern, ...]
    where: Expression | None = None
    optional: bool = False
    hints: tuple[Hint, ...] = ()


@define_node
class Unwind(Clause):
    source: Expression
    variable: Variable


@define_node
class LoadCsv(Clause):
    url: Expression
    variable: Variable
    headers: bool
    terminator: str | None


@define_node
class ProjectionItem(SyntaxNode):
    expression: Expression
    name: str  # the alias, the variable name, or the source text of the expression
    aliased: bool = False


@define_node
class SortItem(SyntaxNode):
    expression: Expression
    descending: bool = False


@define_node
class Projection(SyntaxNode):
    items: tuple[ProjectionItem, ...]
    star: bool = False
    distinct: bool = False
    order: tuple[SortItem, ...] = ()
    skip: Expression | None = None
    limit: Expression | None = None


@define_node
class With(Clause):
    """WITH. A standalone ORDER BY, SKIP or LIMIT is parsed as `WITH *` with those modifiers."""

    projection: Projection
    where: Expression | None = None


@define_node
class Return(Clause):
    projection: Projection


@define_node
class Finish(Clause):
    pass


@define_node
class Create(Clause):
    patterns: tuple[PathPattern, ...]
    insert: bool = False  # the keyword is INSERT


@define_node
class SetProperty(SyntaxNode):
    """``SET n.k = v`` or ``SET n[k] = v``. REMOVE has no value."""

    target: Property | Subscript
    value: Expression | None


@define_node
class SetProperties(SyntaxNode):
    subject: Variable
    value: Expression
    replace: bool  # = rather than +=


@define_node
class SetLabels(SyntaxNode):
    subject: Variable
    labels: tuple[Label | DynamicLabel, ...]
    remove: bool = False


Assignment = SetProperty | SetProperties | SetLabels


@define_node
class Set(Clause):
    """SET or REMOVE, distinguished by `items`."""

    items: tuple[Assignment, ...]


@define_node
class Merge(Clause):
    pattern: PathPattern
    on_create: tuple[Assignment, ...] = ()
    on_match: tuple[Assignment, ...] = ()


@define_node
class Delete(Clause):
    targets: tuple[Expression, ...]
    detach: bool = False


@define_node
class Foreach(Clause):
    variable: Variable
    source: Expression
    clauses: tuple[Clause, ...]


@define_node
class YieldItem(SyntaxNode):
    column: Name
    variable: Variable


@define_node
class CallProcedure(Clause):
    name: Name
    arguments: tuple[Expression, ...] | None  # None: no parentheses, so parameters supply them
    yields: tuple[YieldItem, ...] | None = None
    yield_star: bool = False
    where: Expression | None = None
    optional: bool = False


@define_node
class InTransactions(SyntaxNode):
    rows: Expression | None = None
    on_error: str = "FAIL"  # or CONTINUE, BREAK
    status: Variable | None = None
    concurrent: bool = False
    concurrency: Expression | None = None


@define_node
class CallSubquery(Clause):
    query: Query
    imports: tuple[Variable, ...] | None = None  # None: no scope clause
    import_star: bool = False
    optional: bool = False
    transactions: InTransactions | None = None
