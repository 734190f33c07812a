"""Generate MATCH clauses and their patterns."""

import re

from tests.generated.expressions import ExpressionGenerator
from tests.generated.graphs import KEYS, LABELS, TYPES
from tests.generated.random_source import with_own_stream
from tests.generated.value_types import ANY_SHORTEST_PATH, NODE, PATH, RELATIONSHIP, ListType

_ANONYMOUS = re.compile(r"\(\)|\[[\]:*]")
_ARROWS = ("-{}->", "<-{}-", "-{}-")
_LEGACY_TYPES = ("", "", "", ":R", ":S", ":R|S")
_LENGTHS = ("*1..2", "*0..1", "*2", "*..3", "*0..2", "*2..3", "*0", "*", "*0..")
_QUANTIFIERS = ("{1,2}", "{0,1}", "{2}", "{,2}", "{1,3}", "+", "*")
# The path type that each selector produces.
_SELECTORS = {
    "ALL SHORTEST": PATH,
    "ANY SHORTEST": ANY_SHORTEST_PATH,
    "SHORTEST 2": ANY_SHORTEST_PATH,
    "SHORTEST 2 GROUPS": PATH,
}


class PatternGenerator(ExpressionGenerator):
    """Generates patterns.

    Inside a clause, `scope` has the earlier variables and `_new_variables` the clause's own.
    """

    _new_variables = None

    @with_own_stream
    def generate_match(self):
        optional = "OPTIONAL " * self.draw_boolean(0.45 if self.scope else 0.08)
        if self.depth == 0 and self.draw_boolean(0.05):
            return self._generate_shortest_path_call(optional)
        if self.draw_boolean(0.15):
            return f"{optional}MATCH {self._generate_indexable_pattern()}"
        with self.override_state(_new_variables={}):
            if self.depth == 0 and self.draw_boolean(0.06):
                patterns = self._generate_selector_path()
            else:
                repetition = self.choose_weighted(
                    {
                        None: 6,
                        self._generate_variable_length_hop: 2,
                        self._generate_quantified_path: 2,
                    }
                )
                # If unmatched, Neo4j returns such a path as its first node, not as null.
                can_name = not (optional and repetition == self._generate_quantified_path)
                patterns = self._generate_named_path(repetition, can_name, optional)
                if self.draw_boolean(0.12):
                    patterns += f", {self._generate_path(None, self.draw_integer(0, 1))}"
            self.scope |= self._new_variables
        return f"{optional}MATCH {patterns}{self.generate_where(0.3)}"

    def _generate_indexable_pattern(self):
        """Return a pattern with a WHERE clause that an index can serve."""
        self.estimated_rows *= 2
        if self.draw_boolean(0.3):
            content = f"[{(name := self.declare(RELATIONSHIP))}:{self.choose(TYPES)}]"
            pattern = f"({self.declare(NODE)}){self._generate_arrow().format(content)}()"
        else:
            pattern = f"({(name := self.declare(NODE))}:{self.choose(('A', *LABELS))})"
        conditions = [self.generate_comparison(name) for _ in range(self.choose((1, 1, 2)))]
        return f"{pattern} WHERE {' AND '.join(conditions)}"

    def generate_simple_pattern(self, declaring):
        """Return a pattern for an expression: anchored at a bound node, with at least one hop."""
        with self.override_state(_new_variables={}):
            start = self.choose(self.list_variables(NODE))
            hop = (
                self._generate_variable_length_hop if self.draw_boolean(0.2) else self._generate_hop
            )
            pattern = f"({start}){hop(declaring)}{self._generate_node(declaring)}"
            self.scope |= self._new_variables
        return pattern

    def _generate_arrow(self, quantifier="1"):
        """Return an arrow template, and scale `estimated_rows` for the `quantifier` text."""
        arrow = self.choose(_ARROWS)
        self.estimated_rows *= (2.6 if arrow == "-{}-" else 1.3) ** _get_max_iterations(quantifier)
        return arrow

    def _declare_pattern_variable(self, value_type):
        name = self.declare(value_type)
        self._new_variables[name] = self.scope.pop(name)
        return name

    def _generate_named_path(self, repetition, can_name, optional):
        hop_count = self.choose((1, 1, 2) if repetition else (0, 0, 1, 1, 1, 2))
        path = self._generate_path(repetition, hop_count)
        named = can_name and self.draw_boolean(0.2)
        # If unmatched, Neo4j returns a path of only bound variables in full, not as null.
        if named and optional and not self._new_variables and not _ANONYMOUS.search(path):
            return path
        return f"{self._declare_pattern_variable(PATH)} = {path}" if named else path

    def _generate_path(self, repetition, hop_count, declaring=True):
        hop_generators = [self._generate_hop] * hop_count
        if repetition:
            hop_generators[self.draw_integer(0, hop_count - 1)] = repetition
        text = self._generate_node(reuse_probability=0.75)
        self.estimated_rows *= 1 if text[1:].split(":")[0].rstrip(")") in self.scope else 4
        for remaining, generate_hop in enumerate(hop_generators, 1 - hop_count):
            text += generate_hop(declaring) + self._generate_node(declaring or not remaining)
        return text

    @with_own_stream
    def _generate_node(self, declaring=True, reuse_probability=0.12):
        if self.list_variables(NODE) and not self.draw_boolean(1 - reuse_probability):
            name = self.choose(self.list_variables(NODE))
            return f"({name}:{self.generate_labels()})" if self.draw_boolean(0.15) else f"({name})"
        clause_nodes = [
            name for name, value_type in self._new_variables.items() if value_type is NODE
        ]
        if clause_nodes and self.draw_boolean(0.05):
            return f"({self.choose(clause_nodes)})"
        name = (
            self._declare_pattern_variable(NODE)
            if declaring and not self.draw_boolean(0.12)
            else ""
        )
        return (
            f"({name}{self._generate_label_predicate(LABELS, 0.3)}"
            f"{self._generate_filter(name, NODE)})"
        )

    @with_own_stream
    def _generate_label_predicate(self, names, probability):
        if not self.draw_boolean(probability):
            return ""
        if self.depth == 0 and self.draw_boolean(0.08):
            pair = list(names[:2])
            label_list = self.choose_literal_or_parameter(repr(pair), pair)
            return self.choose((f":$({self.generate_label_name(names)})", f":$any({label_list})"))
        return f":{self.generate_labels(names)}"

    @with_own_stream
    def _generate_filter(self, name, value_type):
        if self.draw_boolean(0.04):
            key = self.choose(key for key in KEYS if key not in self.excluded_keys)
            with self.enter_scope():
                return f" {{{key}: {self.generate_value(KEYS[key])}}}"
        if name and self.draw_boolean(0.03):
            with self.enter_scope(scope=self.scope | {name: value_type}):
                return f" WHERE {self.generate_comparison(name)}"
        return ""

    @with_own_stream
    def _generate_hop(self, declaring=True):
        arrow = self._generate_arrow()
        unused = [
            name for name in self.list_variables(RELATIONSHIP) if name not in self._new_variables
        ]
        if unused and self.draw_boolean(0.12):
            self._new_variables[name := self.choose(unused)] = RELATIONSHIP
            return arrow.format(f"[{name}]")
        name = (
            self._declare_pattern_variable(RELATIONSHIP)
            if declaring and not self.draw_boolean(0.35)
            else ""
        )
        content = self._generate_label_predicate(TYPES, 0.3) + self._generate_filter(
            name, RELATIONSHIP
        )
        return arrow.format(f"[{name}{content}]")

    @with_own_stream
    def _generate_variable_length_hop(self, declaring=True):
        name = (
            self._declare_pattern_variable(ListType(RELATIONSHIP))
            if declaring and self.draw_boolean(0.5)
            else ""
        )
        types = self.choose(_LEGACY_TYPES)
        length = self.choose(_LENGTHS if self.depth == 0 else _LENGTHS[:3])
        return self._generate_arrow(length).format(
            f"[{name}{types}{length}{self._generate_filter('', None)}]"
        )

    @with_own_stream
    def _generate_quantified_path(self, declaring=True):
        """Return a quantified path pattern. Outside it, its variables are lists."""
        quantifier = self.choose(_QUANTIFIERS if self.depth == 0 else _QUANTIFIERS[:3])
        outer = {
            name: value_type
            for name, value_type in self.scope.items()
            if value_type not in (NODE, RELATIONSHIP)
        }
        previous_rows = self.estimated_rows
        with self.enter_scope(scope=outer, _new_variables={}):
            if self.draw_boolean(0.6):
                hops = range(self.choose((1, 1, 1, 2)))
                body = self._generate_node() + "".join(
                    self._generate_hop() + self._generate_node() for _ in hops
                )
                self.scope |= self._new_variables
                text = f" ({body}{self.generate_where(0.3)}){quantifier} "
            else:
                text = self._generate_hop() + quantifier
            group_variables = self._new_variables
        self.estimated_rows *= (self.estimated_rows / previous_rows) ** (
            _get_max_iterations(quantifier) - 1
        )
        if declaring:
            self._new_variables |= {
                name: ListType(value_type) for name, value_type in group_variables.items()
            }
        return text

    def _generate_selector_path(self):
        selector, value_type = self.choose(_SELECTORS.items())
        with self.override_state(
            scope={
                name: value_type
                for name, value_type in self.scope.items()
                if value_type is not RELATIONSHIP
            }
        ):
            path = self._generate_path(
                self._generate_quantified_path, self.choose((1, 1, 2)), declaring=value_type is PATH
            )
        return f"{self._declare_pattern_variable(value_type)} = {selector} {path}"

    def _generate_shortest_path_call(self, optional):
        """Return a shortest-path MATCH between two different nodes.

        Neo4j rejects a search from a node to itself only if execution reaches it.
        """
        function, value_type = self.choose(
            (("allShortestPaths", PATH), ("shortestPath", ANY_SHORTEST_PATH))
        )
        start, end = self.declare(NODE), self.declare(NODE)
        self.estimated_rows *= 20
        endpoint_match = (
            f"MATCH ({start}{self._generate_label_predicate(LABELS, 0.4)}), ({end}) WHERE {start} "
            f"<> {end}"
        )
        length = self.choose(("*", "*..2", "*0..", "*1..3"))
        relationship = self._generate_arrow().format(f"[{self.choose(_LEGACY_TYPES)}{length}]")
        path = self.declare(value_type)
        condition = ""
        # Neo4j's exhaustive search, which a condition may need, nulls outer variables if OPTIONAL.
        if not optional and self.draw_boolean(0.5):
            accessor, item = self.choose((("relationships", RELATIONSHIP), ("nodes", NODE)))
            with self.enter_scope(scope={}):
                name, quantifier = self.declare(item), self.choose(("all", "none", "any"))
                predicate = (
                    f"{quantifier}({name} IN {accessor}({path}) WHERE "
                    f"{self.generate_comparison(name)})"
                )
            condition = f" WHERE {self.choose((predicate, predicate, f'length({path}) > 1'))}"
        return (
            f"{endpoint_match}\n{optional}MATCH {path} = "
            f"{function}(({start}){relationship}({end})){condition}"
        )


def _get_max_iterations(repetition):
    """Return the upper bound of `repetition`, or 4 if it is unbounded."""
    last = repetition.rstrip("}")[-1]
    return int(last) if last.isdigit() else 4
