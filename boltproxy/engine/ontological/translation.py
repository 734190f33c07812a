"""Split a query between the extension and boltproxy's executor. No I/O is performed.

The extension executes all clauses up to the last one that accesses the graph, and a following
RETURN of plain properties and counts. Any other suffix is executed locally on the returned
variables, because the extension evaluates many of them incorrectly and cannot call boltproxy's
procedures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boltproxy.agent.ast_queries import collect_variable_names, find_nodes
from boltproxy.agent.edits import (
    TextEdit,
    apply_edits,
    build_insertion,
    build_variable_insertion,
    generate_unique_name,
    get_source_text,
)
from boltproxy.cypher import ast
from boltproxy.cypher.analysis import CheckedStatement, contains_aggregate
from boltproxy.cypher.lexer import TokenKind, tokenize_query
from boltproxy.cypher.parser import parse_statement
from boltproxy.engine.ontological.dialect import (
    SEARCH_PROCEDURES,
    UPDATE_CLAUSES,
    BindingKind,
    DialectValidator,
    find_nullable_operands,
    validate_command,
    validate_constructs,
)
from boltproxy.engine.ontological.errors import UnsupportedByExtensionError
from boltproxy.values.formatting import quote_name

ROWS_PARAMETER = "forwarded rows"  # passes the extension's rows to the local query


class ForwardedColumn(NamedTuple):
    name: str
    kind: BindingKind = BindingKind.VALUE
    property: tuple[str, str] | None = None  # the type and key that it reads


@dataclass(frozen=True, slots=True)
class Translation:
    forwarded_query: str
    validator: DialectValidator
    parameters: frozenset[str]  # the parameters sent to the extension
    columns: Sequence[ForwardedColumn] = ()
    local_query: str | None = None  # a query over `ROWS_PARAMETER`
    read_query: str | None = None  # the forwarded clauses that only read, with a RETURN
    writes: bool = False


def translate_query(text: str, checked: CheckedStatement) -> Translation | None:
    """Translate `text`. Returns None if it does not access the graph."""
    query = checked.statement.body
    if not isinstance(query, ast.Query):
        validate_command(query)
        command = _normalize_tokens(get_source_text(text, query))
        return Translation(command, DialectValidator(text), checked.parameters, writes=True)
    if checked.in_transactions:
        raise UnsupportedByExtensionError("CALL { ... } IN TRANSACTIONS")
    if not any(map(_uses_graph, ast.walk_tree(query))):
        return None
    original_query = parse_statement(text).body
    assert isinstance(original_query, ast.Query)
    validate_constructs(original_query)
    clauses = [
        clause for clause in original_query.parts[0].clauses if not isinstance(clause, ast.Use)
    ]
    split_index = 1 + max(index for index, clause in enumerate(clauses) if _uses_graph(clause))
    return _Translator(
        text, checked, original_query, clauses[:split_index], clauses[split_index:]
    ).build_translation()


@dataclass(slots=True)
class _Translator:
    text: str
    checked: CheckedStatement
    query: ast.Query
    forwarded_clauses: Sequence[ast.Clause]
    local_clauses: Sequence[ast.Clause]

    def build_translation(self) -> Translation:
        validator = DialectValidator(self.text)
        validator.validate_clauses(self.forwarded_clauses)
        writes = isinstance(self.forwarded_clauses[-1], UPDATE_CLAUSES)
        local_query, columns = None, list[ForwardedColumn]()
        if not writes and (projection := self._find_plain_return(validator)):
            forwarded_query, columns = self._build_query_with_return(validator, projection)
        elif self.local_clauses or self.checked.columns:
            forwarded_query, columns = self._build_query_with_variables(validator, writes)
            local_query = self._build_local_query(columns)
        else:
            forwarded_query = self._render_forwarded_clauses(validator)
        forwarded_query = _normalize_tokens(forwarded_query)
        read_clauses = [
            clause for clause in self.forwarded_clauses if not isinstance(clause, UPDATE_CLAUSES)
        ]
        read_query = (
            _normalize_tokens(f"{self._get_source_text(read_clauses)} RETURN 1")
            if read_clauses
            else None
        )
        parameters = find_nodes(parse_statement(forwarded_query), ast.Parameter)
        return Translation(
            forwarded_query,
            validator,
            frozenset(parameter.name for parameter in parameters),
            columns,
            local_query,
            read_query if writes else forwarded_query,
            writes,
        )

    def _find_plain_return(self, validator: DialectValidator) -> ast.Projection | None:
        match self.local_clauses:
            case [ast.Return(projection)] if not projection.star:
                sortable = {
                    item.name
                    for item in projection.items
                    if item.name not in validator.scope
                    and type(item.expression) is not ast.Variable
                }
                keys = [sort_item.expression for sort_item in projection.order]
                if (
                    all(
                        _is_plain_expression(validator, item.expression)
                        for item in projection.items
                    )
                    and not any(
                        item.aliased and item.name in validator.scope for item in projection.items
                    )
                    and all(
                        key.name in sortable
                        if type(key) is ast.Variable
                        else validator.get_owner_type(key)
                        for key in keys
                    )
                    and all(map(_is_constant_count, (projection.skip, projection.limit)))
                ):
                    return projection
        return None

    def _build_query_with_return(
        self, validator: DialectValidator, projection: ast.Projection
    ) -> tuple[str, list[ForwardedColumn]]:
        """Return the forwarded query with `projection`, and its columns.

        Every column gets an alias, because the extension gives many expressions the same name.
        """
        items, columns = [], []
        for index, item in enumerate(projection.items):
            value = item.expression
            name = item.name if item.aliased else generate_unique_name(f"c{index}_", self.query)
            items.append(f"{get_source_text(self.text, value)} AS {quote_name(name)}")
            if isinstance(value, ast.Property) and (type_ := validator.get_owner_type(value)):
                columns.append(ForwardedColumn(name, property=(type_, value.key.text)))
            else:
                columns.append(ForwardedColumn(name))
        text = (
            f"{self._render_forwarded_clauses(validator)} RETURN "
            f"{'DISTINCT ' * projection.distinct}{', '.join(items)}"
        )
        if projection.order:
            text += " ORDER BY " + ", ".join(
                get_source_text(self.text, key.expression) + " DESC" * key.descending
                for key in projection.order
            )
        for keyword, count in ("SKIP", projection.skip), ("LIMIT", projection.limit):
            if count:
                text += f" {keyword} {get_source_text(self.text, count)}"
        return text, columns

    def _build_query_with_variables(
        self, validator: DialectValidator, writes: bool
    ) -> tuple[str, list[ForwardedColumn]]:
        """Return the forwarded query that outputs the used variables, and its columns.

        The extension returns a path as relationship ids only, so its start node is requested too.
        """
        body = self.checked.statement.body
        assert isinstance(body, ast.Query)
        clauses = body.parts[0].clauses
        split_index = max(index for index, clause in enumerate(clauses) if _uses_graph(clause))
        used_variables = {
            name for clause in clauses[split_index + 1 :] for name in collect_variable_names(clause)
        }
        items, columns, edits = [], [], []
        for name, binding in validator.scope.items():
            if name not in used_variables:
                continue
            value = quote_name(name)
            if writes and binding.kind in (BindingKind.PATH, BindingKind.RELATIONSHIPS):
                raise UnsupportedByExtensionError(f"returning a path from a write (`{name}`)")
            if start := binding.start:
                start_variable = generate_unique_name(f"at{start.span.start}_", self.query)
                if start.variable:
                    start_variable = quote_name(start.variable.name)
                else:
                    edits.append(build_variable_insertion(self.text, start, start_variable))
                value = f"[id({start_variable}), {value}]"
            items.append(f"{value} AS {quote_name(name)}")
            columns.append(ForwardedColumn(name, binding.kind))
        limit = "" if writes else self._build_limit_pushdown()
        return (
            f"{self._render_forwarded_clauses(validator, edits)} RETURN "
            f"{', '.join(items) or '1'}{limit}",
            columns,
        )

    def _build_limit_pushdown(self) -> str:
        """Return the next clause's LIMIT if it can be applied to the forwarded rows, or ""."""
        match self.local_clauses:
            case [ast.With(projection) | ast.Return(projection), *_]:
                match projection:
                    case ast.Projection(items, distinct=False, order=[], skip=None, limit=limit):
                        has_aggregate = any(contains_aggregate(item.expression) for item in items)
                        if limit and _is_constant_count(limit) and not has_aggregate:
                            return f" LIMIT {get_source_text(self.text, limit)}"
        return ""

    def _build_local_query(self, columns: Sequence[ForwardedColumn]) -> str:
        row = generate_unique_name("row", self.query)
        items = ", ".join(
            f"{row}[{index}] AS {quote_name(column.name)}" for index, column in enumerate(columns)
        )
        suffix = self._get_source_text(self.local_clauses) if self.local_clauses else "RETURN *"
        return f"UNWIND ${quote_name(ROWS_PARAMETER)} AS {row} WITH {items or row} {suffix}"

    def _render_forwarded_clauses(
        self, validator: DialectValidator, edits: Sequence[TextEdit] = ()
    ) -> str:
        """Return the text of the forwarded clauses, with `edits` and null guards applied.

        The extension's `=` and `<>` never return null, so they are guarded where that affects the
        result.
        """
        edits = list(edits)
        for comparison in validator.null_unsafe_comparisons:
            if null_checks := [
                f"({get_source_text(self.text, operand)}) IS NULL"
                for operand in find_nullable_operands(comparison)
            ]:
                guard = f" CASE WHEN {' OR '.join(null_checks)} THEN null ELSE "
                edits += (
                    build_insertion(comparison.span.start, guard),
                    build_insertion(comparison.span.end, " END "),
                )
        return apply_edits(self.text[: self.forwarded_clauses[-1].span.end], edits)[
            self.forwarded_clauses[0].span.start :
        ]

    def _get_source_text(self, clauses: Sequence[ast.Clause]) -> str:
        return self.text[clauses[0].span.start : clauses[-1].span.end]


def _uses_graph(node: ast.SyntaxNode) -> bool:
    if isinstance(node, ast.CallProcedure):
        return node.name.text.lower() in SEARCH_PROCEDURES
    return isinstance(node, (ast.Match, ast.PathPattern, *UPDATE_CLAUSES))


def _is_plain_expression(validator: DialectValidator, expression: ast.Expression) -> bool:
    match expression:
        case ast.CountStar():
            return True
        case ast.FunctionCall(name, [argument]) if name.text.lower() == "count":
            return _is_plain_expression(validator, argument)
        case ast.Variable(name):
            return validator.scope[name].kind in (BindingKind.NODE, BindingKind.RELATIONSHIP)
    return validator.get_owner_type(expression) is not None


def _is_constant_count(expression: ast.Expression | None) -> bool:
    return isinstance(expression, ast.Literal | ast.Parameter | None)


def _normalize_tokens(text: str) -> str:
    """Return `text` without the comments and escapes that the extension's lexer mishandles."""
    pieces, previous_end = [], 0
    for kind, _, value, span in tokenize_query(text)[:-1]:
        if kind is TokenKind.STRING:
            value = "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        elif kind is TokenKind.QUOTED_NAME:
            if "`" in value:
                raise UnsupportedByExtensionError(f"a backtick in a name ({value[:60]!r})")
            value = f"`{value}`"
        else:
            value = text[span.start : span.end]
        pieces.append(" " * (span.start > previous_end) + value)
        previous_end = span.end
    return "".join(pieces)
