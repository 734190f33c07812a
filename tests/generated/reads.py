"""Generate reading clauses, projections and subqueries."""

from tests.generated.expressions import MAX_DEPTH
from tests.generated.patterns import PatternGenerator
from tests.generated.random_source import with_own_stream
from tests.generated.value_types import (
    ANY,
    ANY_SHORTEST_PATH,
    ENTITY_TYPES,
    EXACT_TYPES,
    INTEGER,
    MIXED,
    NODE,
    PATH,
    ListType,
    can_group,
    get_item_type,
)

_INTEGER_AGGREGATES = {
    "count(*)": 4,
    "count(<any>)": 1,
    "count(DISTINCT <not_nan>)": 2,
    "count(<node>)": 1,
    "count(DISTINCT <node>)": 1,
    "count(DISTINCT <relationship>)": 1,
    "count(DISTINCT <path>)": 1,
    "size(collect(DISTINCT <not_nan>))": 1,
    "sum(<integer>)": 2,
    "sum(DISTINCT <integer>)": 1,
    "min(<integer>)": 1,
    "max(<integer>)": 1,
    "(count(*) + max(<integer>))": 1,
    "percentileDisc(<integer>, 0.5)": 1,
    "toInteger(avg(<integer>) * 1000 + 0.123)": 1,  # a mean's last bits depend on row order
}


class ReadGenerator(PatternGenerator):
    ordered = True  # whether Cypher defines the current row order
    ids_are_unique = True
    imported = ()  # variables that stay in scope after every WITH

    @with_own_stream
    def generate_reading_clause(self):
        """Return a reading clause, or an empty string."""
        can_nest = self.depth < 2
        generate = self.choose_weighted(
            {
                str: 1,
                self.generate_match: 8,
                self.generate_unwind: 3,
                self.generate_with: 7,
                self._generate_reading_call: 3 * can_nest,
            }
        )
        if generate in (self.generate_match, self._generate_reading_call):
            self.ordered = False
        return generate()

    def generate_initial_clauses(self):
        """Return the clauses that declare a query's first variables."""
        clauses = [self.generate_unwind()] if self.draw_boolean(0.2) else []
        self.ordered = False
        return [*clauses, self.generate_match()]

    @with_own_stream
    def generate_unwind(self):
        item_types = [
            value_type.item
            for value_type in self.scope.values()
            if isinstance(value_type, ListType)
        ]
        value_type = self.choose([self.choose_type(), *item_types * 3])
        with self.override_state(in_loop=True):
            source = self.generate_list(value_type, ordered=self.ordered)
        self.estimated_rows *= 3
        return f"UNWIND {source} AS {self.declare(value_type)}"

    @with_own_stream
    def generate_with(self):
        if self.scope and self.draw_boolean(0.15):
            value_type = self.choose_type()
            return (
                f"WITH *, {self.generate_value(value_type)} AS "
                f"{self.declare(value_type)}{self.generate_where(0.5)}"
            )
        return f"WITH {self.generate_projection(keep_variables=True)}{self.generate_where(0.2)}"

    def generate_projection(self, keep_variables=False):
        """Return the body of a WITH or RETURN, and make its columns the scope."""
        # Neo4j rejects aggregates in a subquery inside a loop, an UNWIND or another aggregate, and
        # reports grouping errors in a subquery that is only part of an expression.
        can_aggregate = not self.in_loop and self.depth < MAX_DEPTH
        style = self.choose_weighted({"plain": 5, "distinct": 2, "grouped": 4 * can_aggregate})
        is_sorted = self.draw_boolean(0.35)

        def is_allowed_type(value_type):
            # After grouping, Neo4j cannot sort by a path's parts: it reports them as out of scope.
            if is_sorted and (
                not self.can_sort(value_type) or (value_type is PATH and style != "plain")
            ):
                return False
            return (
                can_group(value_type)
                if style != "plain"
                else keep_variables or value_type is not ANY_SHORTEST_PATH
            )

        columns = {}  # column name to expression and type
        if keep_variables and not (style == "grouped" and self.draw_boolean(0.3)):
            local_names = (name for name in self.scope if name not in self.imported)
            keep_probability = 0.8 if style == "plain" else 0.5
            for name in [
                name for name in local_names if not self.draw_boolean(1 - keep_probability)
            ]:
                if is_allowed_type(self.scope[name]):
                    columns[name] = name, self.scope[name]
        min_count = style != "grouped" and not columns
        for _ in range(
            self.draw_integer(min_count, 1 if keep_variables or style == "grouped" else 3)
        ):
            columns[self.generate_name()] = self._generate_column(is_allowed_type)
        for _ in range(self.draw_integer(1, 2) if style == "grouped" else 0):
            # No duplicate aggregates: Neo4j reports a grouping error if a nested subquery sorts by
            # both.
            if (
                aggregate := self._generate_aggregate(allow_lists=not is_sorted)
            ) not in columns.values():
                columns[self.generate_name()] = aggregate

        items = (
            text if text == name else f"{text} AS {name}" for name, (text, _) in columns.items()
        )
        text = "DISTINCT " * (style == "distinct") + ", ".join(items)
        leading_keys = self._generate_leading_keys() if is_sorted and style == "plain" else []
        self.scope = {name: self.scope[name] for name in self.imported}
        self.scope |= {name: value_type for name, (_, value_type) in columns.items()}
        self.ordered = is_sorted or (self.ordered and style == "plain")
        return text + (
            self.generate_order_by(columns, leading_keys) + self._generate_slice()
            if is_sorted
            else ""
        )

    @with_own_stream
    def _generate_column(self, is_allowed_type):
        candidates = [
            name for name, value_type in reversed(self.scope.items()) if is_allowed_type(value_type)
        ]
        if candidates and not self.draw_boolean(0.65):
            return (name := self.choose(candidates)), self.scope[name]
        value_type = self.choose_type()
        if self.draw_boolean(0.15) and is_allowed_type(
            list_type := ListType(value_type, not self.draw_boolean(0.6))
        ):
            return self.generate_list(*list_type), list_type
        value_type = value_type if is_allowed_type(value_type) else MIXED
        return self.generate_value(value_type), value_type

    @with_own_stream
    def _generate_aggregate(self, allow_lists):
        with self.enter_scope(in_loop=True):
            if allow_lists and self.draw_boolean(0.35):
                value_type = self.choose_type()
                distinct = "DISTINCT " * (can_group(value_type) and self.draw_boolean(0.3))
                return f"collect({distinct}{self.generate_value(value_type)})", ListType(
                    value_type, self.ordered
                )
            if self.draw_boolean(0.2):
                value_type = self.choose(EXACT_TYPES)
                return (
                    f"{self.choose(('min', 'max'))}({self.generate_value(value_type)})",
                    value_type,
                )
            return self.expand_template(_INTEGER_AGGREGATES), INTEGER

    def generate_not_nan(self):
        """Return a value that is not NaN.

        Neo4j treats two NaNs as one value only if its plan makes them the same Java object.
        """
        value = self.generate_value(ANY)
        return f"CASE WHEN {value} = {value} THEN {value} END"

    def can_sort(self, value_type):
        return can_group(value_type) and (
            self.ids_are_unique or get_item_type(value_type) in EXACT_TYPES
        )

    @with_own_stream
    def _generate_leading_keys(self):
        return (
            [self.generate_value(self.choose((MIXED, ANY, INTEGER)))]
            if self.draw_boolean(0.5)
            else []
        )

    def generate_order_by(self, names, leading_keys=()):
        """Return an ORDER BY with a total order: rows that tie on all `names` are identical."""
        keys = list(leading_keys)
        for name in reversed(names) if self.draw_boolean(0.5) else names:
            value_type = self.scope[name]
            if value_type in ENTITY_TYPES:
                keys.append(f"{name}.id")
            elif value_type is PATH:
                keys += (
                    f"[e IN {accessor}({name}) | e.id]" for accessor in ("nodes", "relationships")
                )
            elif get_item_type(value_type) in ENTITY_TYPES:
                keys.append(f"[e IN {name} | e.id]")
            elif get_item_type(value_type) is PATH:
                keys.append(f"[p IN {name} | [e IN nodes(p) + relationships(p) | e.id]]")
            else:
                keys.append(name)
        return " ORDER BY " + ", ".join(key + " DESC" * self.draw_boolean(0.35) for key in keys)

    @with_own_stream
    def _generate_slice(self):
        skip = f" SKIP {self.generate_small_integer()}" if self.draw_boolean(0.2) else ""
        count = self.choose((1, 2, 3, 3, 5, 5, 8, 8, 0))
        return skip + (
            f" LIMIT {self.choose_literal_or_parameter(str(count), count)}"
            if self.draw_boolean(0.6)
            else ""
        )

    def generate_union(self):
        """Return a UNION of branches with the same columns, and make those the scope."""
        distinct = self.draw_boolean(0.5)
        value_types = [
            self.choose((*EXACT_TYPES, NODE, MIXED if distinct else ANY)) for _ in range(2)
        ]
        columns = {
            self.generate_name(): value_type
            for value_type in value_types[: self.draw_integer(1, 2)]
        }
        branches = [self._generate_branch(columns) for _ in range(self.choose((2, 2, 3)))]
        self.scope, self.ordered = columns, False
        return ("\nUNION\n" if distinct else "\nUNION ALL\n").join(branches)

    @with_own_stream
    def _generate_branch(self, columns):
        with self.override_state(
            scope=dict(self.scope), ordered=True, estimated_rows=self.estimated_rows
        ):
            clauses = self.generate_initial_clauses()
            items = (
                f"{self.generate_value(value_type) if self.is_available(value_type) else 'null'} "
                f"AS {name}"
                for name, value_type in columns.items()
            )
            return " ".join([*clauses, f"RETURN {', '.join(items)}"])

    def generate_call_subquery(self, body, optional=False):
        """Return a CALL around the text from `body`, which must set the scope to its columns."""
        imports = {
            name: value_type
            for name, value_type in self.scope.items()
            # Neo4j loses an imported path after a WITH that groups by it.
            if value_type not in (PATH, ANY_SHORTEST_PATH) and not self.draw_boolean(0.25)
        }
        names = ", ".join(imports)
        legacy = body != self.generate_union and self.draw_boolean(0.25)
        with self.enter_scope(
            scope=imports, imported=() if legacy else tuple(imports), ordered=True
        ):
            text = body()
            returned = {
                name: value_type
                for name, value_type in self.scope.items()
                if name not in self.imported
            }
        self.scope |= returned
        prefix = f"{{ WITH {names}" if legacy and names else "{" if legacy else f"({names}) {{"
        return f"{'OPTIONAL ' * optional}CALL {prefix} {text} }}"

    def _generate_reading_call(self):
        body = self.generate_union if self.draw_boolean(0.2) else self._generate_returning_body
        return self.generate_call_subquery(body, optional=self.draw_boolean(0.15))

    def _generate_returning_body(self):
        clauses = self._generate_subquery_clauses()
        return f"{clauses} RETURN {self.generate_projection()}"

    def _generate_subquery_clauses(self):
        clauses = self.generate_initial_clauses()
        if self.draw_boolean(0.3):
            clauses.append(self.generate_reading_clause())
        return " ".join(filter(None, clauses))

    def _enter_expression_scope(self):
        return self.enter_scope(imported=tuple(self.scope), ordered=True)

    def generate_exists(self):
        if self.list_variables(NODE) and not self.draw_boolean(0.65):
            return f"exists({self.generate_simple_pattern(declaring=False)})"
        return self.generate_count("EXISTS")

    def generate_count(self, keyword="COUNT"):
        with self._enter_expression_scope():
            if self.list_variables(NODE) and not self.draw_boolean(0.5):
                return (
                    f"{keyword} {{ {self.generate_simple_pattern(declaring=True)}"
                    f"{self.generate_where(0.4)} }}"
                )
            body = (
                self._generate_returning_body() if self.draw_boolean(0.3) else self.generate_match()
            )
            return f"{keyword} {{ {body} }}"

    def generate_subquery_list(self, value_type, ordered):
        """Return a pattern comprehension or COLLECT of `value_type`, or None if impossible."""
        with self._enter_expression_scope():
            if not ordered and self.list_variables(NODE) and not self.draw_boolean(0.5):
                pattern = self.generate_simple_pattern(declaring=True) + self.generate_where(0.3)
                return (
                    f"[{pattern} | {self.generate_value(value_type)}]"
                    if self.is_available(value_type)
                    else None
                )
            clauses = self._generate_subquery_clauses()
            if not self.is_available(value_type) or (ordered and not self.can_sort(value_type)):
                return None
            distinct = "DISTINCT " * (can_group(value_type) and self.draw_boolean(0.2))
            item = (
                f"{distinct}{self.generate_value(value_type)} AS "
                f"{(name := self.declare(value_type))}"
            )
            order = self.generate_order_by([name]) + self._generate_slice() if ordered else ""
            return f"COLLECT {{ {clauses} RETURN {item}{order} }}"
