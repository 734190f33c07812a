"""Format an operator as short Cypher-like text for EXPLAIN and PROFILE."""

from collections.abc import Iterable

from boltproxy.cypher import ast
from boltproxy.planner.logical import internal_expressions, rule_operators
from boltproxy.planner.logical import operators as ops

_ARROWS = {ast.Direction.RIGHT: "-[{}]->", ast.Direction.LEFT: "<-[{}]-"}


def format_details(part: ast.SyntaxNode, query: str) -> str:
    """Format `part`, quoting source expressions from `query` and rendering generated ones."""

    def format_child(child: ast.SyntaxNode) -> str:
        return format_details(child, query)

    def format_list(parts: Iterable[ast.SyntaxNode]) -> str:
        return ", ".join(map(format_child, parts))

    if isinstance(part, ast.Expression) and part.span.end > part.span.start:
        return " ".join(query[part.span.start : part.span.end].split())
    match part:
        case ops.ScanNodes(name, label, seek):
            return (
                f"({name}{f':{label}' if label else ''}){f' {format_child(seek)}' if seek else ''}"
            )
        case ops.ScanRelationships(name, types, seek):
            return (
                f"[{_format_relationship(name, types)}]{f' {format_child(seek)}' if seek else ''}"
            )
        case ops.IndexSeek(index, bounds):
            return f"by index {index.name}: {format_list(bounds)}"
        case ops.IdSeek(ids):
            return f"by id {format_child(ids)}"
        case ops.KeyBound(key, operator, value):
            return f"{key} {operator} {format_child(value)}"
        case ops.Endpoints(relationship, left, right, direction):
            return f"({left}){_format_arrow(format_child(relationship), direction)}({right})"
        case ops.Expand(start, name, end, types, direction):
            return (
                f"({format_child(start)}"
                f"){_format_arrow(_format_relationship(name, types), direction)}({end})"
            )
        case ops.VarExpand(start, end, lower=lower, upper=upper):
            return (
                f"({format_child(start)}) to ({end}) {{{lower},{'' if upper is None else upper}}}"
            )
        case (
            rule_operators.PruningVarExpand(var_expand=child)
            | rule_operators.VectorTopK(scorer=child)
            | ops.Merge(create=child)
        ):
            return format_child(child)
        case rule_operators.CountGuard(names) | ops.Union(names) | ops.Apply(_, names):
            return ", ".join(names)
        case rule_operators.DegreeTable(name, _, types, direction):
            return f"(){_format_arrow(_format_relationship('', types), direction)}() AS {name}"
        case ops.ShortestPaths(start, end):
            return f"({format_child(start)}) to ({format_child(end)})"
        case ops.Bind(name, value) | ops.Unwind(name, value) | ops.LoadCsv(name, value):
            return f"{format_child(value)} AS {name}"
        case rule_operators.Similarity(name, function, entity, _, key, _, other):
            return f"{function}({entity.name}.{key}, {format_child(other)}) AS {name}"
        case ops.CallProcedure(procedure, arguments):
            return f"{procedure}({format_list(arguments)})"
        case ops.Aggregation(name, function, arguments, distinct):
            return f"{function}({'DISTINCT ' * distinct}{format_list(arguments) or '*'}) AS {name}"
        case ops.Sort(keys):
            return ", ".join(
                format_child(key.expression) + " DESC" * key.descending for key in keys
            )
        case ops.RowCount(clause, operand):
            return f"{clause} {format_child(operand)}"
        case ops.InTransactions(_, size, on_error):
            return f"OF {format_child(size)} ROWS ON ERROR {on_error}"
        case ops.NewNode(name):
            return f"({name})"
        case ops.NewRelationship(name, _, source, target):
            return f"({format_child(source)})-[{name}]->({format_child(target)})"
        case ops.PropertyChange(subject) | ops.MapChange(subject) | ops.LabelChange(subject):
            return format_child(subject)
        case ops.LogicalOperator():
            return format_list(ast.get_children(part))
        case ops.SubqueryExpression(kind):
            return f"{kind} {{ ... }}"
        case ast.Variable(name) | ast.Label(name) | ast.Name(name):
            return name
        case ast.Literal():
            return part.value_repr
        case ast.ListLiteral(items):
            return f"[{format_list(items)}]"
        case ast.Property(subject, key):
            return f"{format_child(subject)}.{key.text}"
        case ast.HasLabels(subject, labels):
            return f"{format_child(subject)}:{format_child(labels)}"
        case ast.Binary(operator, left, right):
            return f"{format_child(left)} {operator} {format_child(right)}"
        case ast.FunctionCall(function_name, arguments):
            return f"{function_name.text}({format_list(arguments)})"
        case internal_expressions.ListAggregate(function, values):
            return f"{function}({values.name})"
        case (
            internal_expressions.AsEntity(_, operand)
            | internal_expressions.EntityId(operand)
            | internal_expressions.LabelNames(operand)
        ):
            return format_child(operand)
    return f"{type(part).__name__}({format_list(ast.get_children(part))})"


def _format_relationship(name: str, types: tuple[str, ...]) -> str:
    return f"{name}:{'|'.join(types)}" if types else name


def _format_arrow(content: str, direction: ast.Direction) -> str:
    return _ARROWS.get(direction, "-[{}]-").format(content)
