"""Generate writing clauses. An order-dependent clause is generated only for ordered rows."""

from tests.generated.expressions import MAX_DEPTH
from tests.generated.graphs import KEYS, LABELS, TYPES
from tests.generated.random_source import with_own_stream
from tests.generated.reads import ReadGenerator
from tests.generated.value_types import (
    ANY,
    ENTITY_TYPES,
    INTEGER,
    MIXED,
    NODE,
    PATH,
    RELATIONSHIP,
    STORABLE_TYPES,
    can_group,
    get_item_type,
)


class WriteGenerator(ReadGenerator):
    _has_assigned = False

    @with_own_stream
    def generate_writing_clause(self, in_foreach=False):
        barrier = self._generate_barrier() if self._has_assigned and not in_foreach else ""
        sort_clause = (
            "" if self.ordered or in_foreach or self.draw_boolean(0.4) else self._generate_sort()
        )
        has_entities = bool(self.list_variables(*ENTITY_TYPES))
        can_nest = self.ordered and self.depth < 2
        generate = self.choose_weighted(
            {
                self._generate_create: 4,
                self._generate_merge: 7,
                self._generate_set: 6 * has_entities,
                self._generate_remove: 1 * has_entities,
                self._generate_delete: 2 * (has_entities and self.depth == 0),
                self._generate_foreach: 2 * can_nest,
                self._generate_writing_call: 3
                * (can_nest and self.depth == 0 and bool(self.scope)),
            }
        )
        if generate == self._generate_writing_call and not sort_clause:
            sort_clause = "WITH *\n"  # CALL requires a WITH after a write
        self.estimated_rows *= 2
        return barrier + sort_clause + generate()

    def _generate_barrier(self):
        """Return an aggregating WITH: Neo4j may pipeline two SETs, which changes its counters."""
        local_names = [name for name in self.scope if name not in self.imported]
        keys = [name for name in local_names if can_group(self.scope[name])]
        self.scope = {name: self.scope[name] for name in (*self.imported, *keys)}
        self.ordered = self._has_assigned = False
        return f"WITH {', '.join([*keys, f'count(*) AS {self.declare(INTEGER)}'])}\n"

    def _generate_sort(self):
        local_names = [name for name in self.scope if name not in self.imported]
        if not (names := [name for name in local_names if self.can_sort(self.scope[name])]):
            return ""
        self.scope = {name: self.scope[name] for name in (*self.imported, *names)}
        self.ordered = True
        return f"WITH {', '.join(names)}{self.generate_order_by(names)}\n"

    def _generate_property_value(self, key, is_merge=False, nullable=True):
        value_type = KEYS[key]
        if value_type is ANY and is_merge and not self.ordered:
            value_type = MIXED
        # The maximum depth excludes subqueries, whose view of earlier rows' writes is undefined.
        with self.enter_scope(depth=MAX_DEPTH):
            value = self.generate_value(value_type)
        if not nullable or (is_merge and not self.draw_boolean(0.05)):
            return f"coalesce({value}, {self.generate_constant(value_type, null_probability=0)})"
        return value

    @with_own_stream
    def _generate_properties(self, is_merge=False):
        keys = dict.fromkeys(self.choose(KEYS) for _ in range(self.choose((0, 1, 1, 1, 2))))
        entries = ", ".join(
            f"{key}: {self._generate_property_value(key, is_merge)}" for key in keys
        )
        return f" {{{entries}}}" if keys else ""

    def _generate_label(self, names):
        return (
            f"$({self.generate_label_name(names)})"
            if self.draw_boolean(0.1)
            else self.choose(names)
        )

    @with_own_stream
    def _generate_new_node(self, new_variables, is_merge):
        # No duplicate labels: Neo4j counts a dynamic label as added each time.
        label_names = dict.fromkeys(
            self.choose(LABELS) for _ in range(self.choose((1, 1, 1, 0, 2)))
        )
        labels = [self._generate_label([label]) for label in label_names]
        new_variables[name := self.generate_name("n")] = NODE
        return (
            f"({name}{''.join(f':{label}' for label in labels)}"
            f"{self._generate_properties(is_merge)})"
        )

    def _generate_new_path(self, is_merge):
        """Return a pattern to create or merge, and the names of its new variables."""
        new_variables, bound_nodes = {}, {}

        def generate_node():
            if self.list_variables(NODE) and not self.draw_boolean(0.35):
                bound_nodes[name := self.choose(self.list_variables(NODE))] = None
                return f"({name})"
            return self._generate_new_node(new_variables, is_merge)

        can_overlap = self.ordered or not is_merge  # one row may match what another row merges
        hop_count = self.choose((0, 0, 1, 1, 1, 2 if can_overlap else 1))
        text = generate_node() if hop_count else self._generate_new_node(new_variables, is_merge)
        for _ in range(hop_count):
            arrow = self.choose(("-{}->", "<-{}-", "-{}-")[: 2 + (is_merge and self.ordered)])
            new_variables[name := self.generate_name("r")] = RELATIONSHIP
            text += arrow.format(
                f"[{name}:{self._generate_label(TYPES)}{self._generate_properties(is_merge)}]"
            )
            text += generate_node()
        if self.draw_boolean(0.1):
            new_variables[name := self.generate_name("p")] = PATH
            text = f"{name} = {text}"
        self.scope |= new_variables
        self.ids_are_unique = False
        return text, list(new_variables)

    def _generate_create(self):
        return f"CREATE {self._generate_new_path(is_merge=False)[0]}"

    def _generate_merge(self):
        pattern, new_variables = self._generate_new_path(is_merge=True)
        subjects = [name for name in new_variables if self.scope[name] in ENTITY_TYPES]
        events = [event for event in ("CREATE", "MATCH") if self.draw_boolean(0.4)]
        actions = "".join(
            f" ON {event} SET {self._generate_merge_action(self.choose(subjects))}"
            for event in events
        )
        self.ordered = False  # a row may match several times
        return f"MERGE {pattern}{actions}"

    def _generate_merge_action(self, subject):
        if not self.ordered:
            return _format_increment(subject)
        with self.override_state(
            scope=self._get_scope_without_entities() | {subject: self.scope[subject]}
        ):
            return self._generate_assignment(subject)

    def _get_scope_without_entities(self):
        return {
            name: value_type
            for name, value_type in self.scope.items()
            if get_item_type(value_type) in STORABLE_TYPES
        }

    def _generate_set(self):
        subject = self.choose(self.list_variables(*ENTITY_TYPES))
        if not self.draw_boolean(0.25):
            return f"SET {self._generate_assignment(subject)}"
        # In a multi-item SET, Neo4j counts a null as a change if the database ever had the key.
        first = self._generate_assignment(subject, nullable=False)
        return f"SET {first}, {_format_increment(self.choose(self.list_variables(*ENTITY_TYPES)))}"

    @with_own_stream
    def _generate_assignment(self, subject, nullable=True):
        self._has_assigned = True
        key = self.choose(KEYS)
        forms = {"key": 6, "count": 2, "labels": 2, "add": 2, "replace": int(nullable), "[]": 1}
        form = self.choose_weighted(forms)
        if form == "labels" and self.scope[subject] is NODE:
            return f"{subject}:{self._generate_label(LABELS)}"
        if form == "count":
            return _format_increment(subject)
        # Without a defined row order, all rows must assign the same value to an entity.
        scope = self.scope if self.ordered else {subject: self.scope[subject]}
        with self.override_state(
            scope=scope, excluded_keys=tuple(KEYS) if form == "replace" else (key,)
        ):
            value = self._generate_property_value(key, nullable=nullable)
        if form == "replace":
            return f"{subject} = {{id: {subject}.id, {key}: {value}}}"
        if form == "add":
            return f"{subject} += {{{key}: {value}}}"
        return f"{subject}['{key}'] = {value}" if form == "[]" else f"{subject}.{key} = {value}"

    def _generate_remove(self):
        self._has_assigned = True
        subject = self.choose(self.list_variables(*ENTITY_TYPES))
        if self.scope[subject] is NODE and self.draw_boolean(0.5):
            return f"REMOVE {subject}:{self._generate_label(LABELS)}"
        return f"REMOVE {subject}.{self.choose(KEYS)}"

    def _generate_delete(self):
        """Return a DELETE, and drop all entities from scope: reading a deleted one is undefined."""
        target = self.choose(self.list_variables(*ENTITY_TYPES, PATH))
        clause = f"{'DETACH ' * (self.scope[target] is not RELATIONSHIP)}DELETE {target}"
        self.scope = self._get_scope_without_entities()
        return clause

    def _generate_foreach(self):
        value_type = self.choose_type()
        with self.override_state(in_loop=True):
            source = self.generate_list(value_type)
        self.estimated_rows *= 3
        self.ids_are_unique = False
        with self.enter_scope(ordered=True):
            name = self.declare(value_type)
            body = [
                self.generate_writing_clause(in_foreach=True)
                for _ in range(self.draw_integer(1, 2))
            ]
        return f"FOREACH ({name} IN {source} | {' '.join(body)})"

    def _generate_writing_call(self):
        self.ids_are_unique = False
        clause = self.generate_call_subquery(self._generate_writing_body)
        self.ordered = False
        return clause

    def _generate_writing_body(self):
        clauses = self.generate_initial_clauses() if self.draw_boolean(0.5) else []
        clauses.append(self.generate_writing_clause())
        if self.draw_boolean(0.5):
            clauses.append(f"RETURN {self.generate_projection()}")
        else:
            self.scope = {}
        return " ".join(clauses)


def _format_increment(subject):
    return f"{subject}.c = coalesce({subject}.c, 0) + 1"
