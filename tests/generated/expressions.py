"""Generate expressions of a requested type.

None can fail, because Cypher does not specify for which rows they are evaluated. A template's
``<placeholders>`` name a type, such as ``<integer>``, a list type, such as ``<integers>`` or
``<integer-bag>``, or a ``generate_`` method without its prefix.
"""

import itertools
import re
from contextlib import contextmanager

from tests.generated.graphs import KEYS, LABELS, TYPES
from tests.generated.random_source import RandomSource, with_own_stream
from tests.generated.samples import NULL, SAMPLE_FAMILIES
from tests.generated.value_types import (
    ANY,
    ANY_SHORTEST_PATH,
    BOOLEAN,
    ENTITY_TYPES,
    EXACT_TYPES,
    INTEGER,
    MIXED,
    NODE,
    PATH,
    RELATIONSHIP,
    STORABLE_TYPES,
    STRING,
    GeneratedType,
    ListType,
)

_PLACEHOLDER = re.compile(r"<([a-z_]+)(-bag)?>")
_TYPES_BY_NAME = {value_type.name.lower(): value_type for value_type in GeneratedType}
_SUBTYPES = {MIXED: EXACT_TYPES, ANY: STORABLE_TYPES}
MAX_DEPTH = 3

_TEMPLATES = {
    BOOLEAN: {
        "<comparison>": 14,
        "(<boolean> AND <boolean>)": 2,
        "(<boolean> OR <boolean>)": 5,
        "(<boolean> XOR <boolean>)": 1,
        "(NOT <boolean>)": 4,
        "(<any> IS NULL)": 1,
        "(<any> IS NOT NULL)": 2,
        "(<boolean> IS NULL)": 1,
        "(<any> <comparator> <any>)": 3,
        "(<integer> <comparator> <integer> <comparator> <integer>)": 1,
        "(<any> IN <any-bag>)": 2,
        "(<string> <string_predicate> <string>)": 1,
        "(<mixed> <string_predicate> <mixed>)": 1,
        "(<string> =~ '(?i)a.*')": 1,
        "(<any> IS :: <type_name>)": 1,
        "(<node>:<labels>)": 3,
        "(<relationship>:<types>)": 1,
        "(<node> = <node>)": 1,
        "(<node> <> <node>)": 1,
        "(<relationship> <> <relationship>)": 1,
        "(<node> IS NULL)": 1,
        "(<node> IN <node-bag>)": 1,
        "(<relationship> IN <relationship-bag>)": 1,
        "(<anys> <comparator> <anys>)": 1,
        "(<label_name> IN labels(<node>))": 1,
        "<quantified>": 2,
        "<exists>": 4,
    },
    INTEGER: {
        "(<integer> + <integer>)": 2,
        "(<integer> - <integer>)": 1,
        "(<integer> * 2)": 1,
        "(<integer> % 2)": 1,
        "abs(<integer>)": 1,
        "size(<string>)": 1,
        "size(<any-bag>)": 2,
        "size(<node-bag>)": 1,
        "size(<relationship-bag>)": 1,
        "size(labels(<node>))": 1,
        "length(<path>)": 3,
        "length(<any_shortest_path>)": 6,
        "<sum>": 1,
        "<count>": 4,
    },
    STRING: {
        "(<string> + <string>)": 1,
        "toUpper(<string>)": 1,
        "toString(<integer>)": 1,
        "left(<string>, 1)": 1,
        "type(<relationship>)": 3,
    },
    MIXED: {"<integer>": 1, "<string>": 1, "<boolean>": 1},
    ANY: {"<mixed>": 3, "(<integer> / 2.0)": 1, "toFloat(<integer>)": 1},
    NODE: {"startNode(<relationship>)": 2, "endNode(<relationship>)": 2},
    RELATIONSHIP: {},
    ListType(INTEGER): {"range(0, <small_integer>)": 3},
    ListType(NODE): {"nodes(<path>)": 8},
    ListType(RELATIONSHIP): {"relationships(<path>)": 8},
    ListType(STRING, ordered=False): {"labels(<node>)": 2},
}
# Templates for any value type or list type. ``it`` is replaced by that type, or the item type.
_VALUE_TEMPLATES = {
    "coalesce(<it>, <it>)": 2,
    "CASE WHEN <boolean> THEN <it> ELSE <it> END": 1,
    "CASE WHEN <boolean> THEN <it> WHEN <boolean> THEN <it> END": 1,
    "CASE <any> WHEN <any> THEN <it> ELSE <it> END": 1,
}
_ITEM_TEMPLATES = {"head(<its>)": 1, "last(<its>)": 1, "<its>[<small_integer>]": 1}
_LIST_TEMPLATES = {"[<it>, <it>]": 2, "tail(<its>)": 1, "(<its> + <its>)": 1, "<its>[..2]": 1}


class ExpressionGenerator(RandomSource):
    def __init__(self, seed, sample_pool, disabled_paths=frozenset()):
        super().__init__(seed, disabled_paths)
        self.parameters = {}
        self.scope = {}  # variable name to type
        self.excluded_keys = ()  # keys that the current clause modifies
        self.depth = 0
        self.in_loop = False
        self.estimated_rows = 1.0  # approximate upper bound on the rows processed
        self._sample_pool = sample_pool
        self._name_counter = itertools.count()

    @contextmanager
    def override_state(self, **attributes):
        saved_state = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        yield
        vars(self).update(saved_state)

    def enter_scope(self, **attributes):
        """Return a context manager that discards the variables declared inside it."""
        return self.override_state(
            **{"scope": dict(self.scope), "depth": self.depth + 1} | attributes
        )

    def generate_name(self, prefix="x"):
        return f"{prefix}{next(self._name_counter)}"

    def declare(self, value_type):
        name = self.generate_name({NODE: "n", RELATIONSHIP: "r", PATH: "p"}.get(value_type, "x"))
        self.scope[name] = value_type
        return name

    def list_variables(self, *value_types):
        """Return the variables in scope that have one of `value_types`, most recent first."""
        return [
            name for name, value_type in reversed(self.scope.items()) if value_type in value_types
        ]

    def is_available(self, value_type):
        """Return whether `value_type` has literals or a variable in scope."""
        return value_type in STORABLE_TYPES or bool(self.list_variables(value_type))

    def choose_type(self):
        value_types = (INTEGER, *STORABLE_TYPES, MIXED, NODE, NODE, RELATIONSHIP, PATH)
        return self.choose(filter(self.is_available, value_types))

    def expand_template(self, templates):
        """Choose one of `templates` that the scope can satisfy, and expand its placeholders."""

        def can_expand(template):
            names = (
                name
                for name, bag in _PLACEHOLDER.findall(template)
                if name in _TYPES_BY_NAME and not bag
            )
            return all(self.is_available(_TYPES_BY_NAME[name]) for name in names)

        def expand_placeholder(placeholder):
            name, bag = placeholder.groups()
            if name in _TYPES_BY_NAME:
                return (
                    self.generate_list(_TYPES_BY_NAME[name], False)
                    if bag
                    else self.generate_value(_TYPES_BY_NAME[name])
                )
            if name[:-1] in _TYPES_BY_NAME:
                return self.generate_list(_TYPES_BY_NAME[name[:-1]])
            return getattr(self, f"generate_{name}")()

        template = self.choose_weighted(
            {template: weight for template, weight in templates.items() if can_expand(template)}
        )
        return _PLACEHOLDER.sub(expand_placeholder, template)

    @with_own_stream
    def generate_value(self, value_type):
        is_compound = self.draw_boolean(
            0.95 if value_type is BOOLEAN else 0.3 if value_type in STORABLE_TYPES else 0.15
        )
        if is_compound and value_type is BOOLEAN and self.depth >= MAX_DEPTH:
            with self.enter_scope():
                return (
                    self.generate_comparison()
                    if self.depth == MAX_DEPTH + 1
                    else self._generate_atom(value_type)
                )
        if not is_compound or self.depth >= MAX_DEPTH or value_type in (PATH, ANY_SHORTEST_PATH):
            return self._generate_atom(value_type)
        with self.enter_scope():
            if self.draw_boolean(0.08):
                return self.expand_template(_specialize_templates(value_type, _ITEM_TEMPLATES))
            return self.expand_template(
                _TEMPLATES[value_type] | _specialize_templates(value_type, _VALUE_TEMPLATES)
            )

    def _generate_atom(self, value_type):
        value_types = _SUBTYPES.get(value_type, (value_type,))
        atoms = self.list_variables(*value_types)
        if value_type not in STORABLE_TYPES:
            return self.choose(atoms)
        keys = [key for key in self._list_readable_keys() if KEYS[key] in value_types]
        keys += [key for key in keys if KEYS[key] is value_type] + ["id"] * (value_type is INTEGER)
        atoms = 3 * atoms + [
            f"{name}.{key}" for name in self.list_variables(*ENTITY_TYPES) for key in keys
        ]
        return (
            self.choose(atoms)
            if atoms and not self.draw_boolean(0.2)
            else self.generate_constant(value_type)
        )

    def _list_readable_keys(self):
        return [key for key in KEYS if key not in self.excluded_keys]

    def _draw_sample(self, value_type, null_probability):
        if self.draw_boolean(null_probability):
            return NULL
        if self.draw_boolean(0.25):
            return self.choose(self.choose(SAMPLE_FAMILIES[value_type]))
        return self.choose(self._sample_pool[value_type])

    def _add_parameter(self, value):
        name = self.generate_name("p")
        self.parameters[name] = value
        return f"${name}"

    def choose_literal_or_parameter(self, text, value):
        return self._add_parameter(value) if self.draw_boolean(0.35) else text

    @with_own_stream
    def generate_constant(self, value_type, null_probability=0.04):
        return self.choose_literal_or_parameter(*self._draw_sample(value_type, null_probability))

    @with_own_stream
    def generate_constant_list(self, value_type, null_probability=0.08):
        samples = [
            self._draw_sample(value_type, null_probability)
            for _ in range(self.choose((1, 2, 3, 3, 4, 4, 5, 0)))
        ]
        text = ", ".join(sample.text for sample in samples)
        return self.choose_literal_or_parameter(f"[{text}]", [sample.value for sample in samples])

    @with_own_stream
    def generate_list(self, value_type, ordered=True):
        """Return a list expression. Unless `ordered`, its order may be unspecified."""
        value_types = [
            ListType(subtype, is_ordered)
            for subtype in _SUBTYPES.get(value_type, (value_type,))
            for is_ordered in (True, ordered)
        ]
        if (list_names := self.list_variables(*value_types)) and not self.draw_boolean(0.3):
            return self.choose(list_names)
        if self.depth >= MAX_DEPTH or not self.draw_boolean(
            0.5 if value_type in STORABLE_TYPES else 0.95
        ):
            return self.generate_constant_list(value_type) if value_type in STORABLE_TYPES else "[]"
        with self.enter_scope():
            if self.draw_boolean(0.3) and (
                subquery_list := self.generate_subquery_list(value_type, ordered)
            ):
                return subquery_list
            if self.draw_boolean(0.25) and self.is_available(value_type):
                with self.override_state(in_loop=True):
                    source, name = self._generate_loop_source(ordered)
                    return (
                        f"[{name} IN {source}{self.generate_where(0.5)} | "
                        f"{self.generate_value(value_type)}]"
                    )
            templates = _specialize_templates(value_type, _LIST_TEMPLATES)
            for list_type in value_types:
                templates |= _TEMPLATES.get(list_type, {})
            return self.expand_template(templates)

    def _generate_loop_source(self, ordered):
        item_types = [
            value_type.item
            for value_type in self.scope.values()
            if isinstance(value_type, ListType)
        ]
        value_type = self.choose(
            [self.choose_type(), *item_types, *(ENTITY_TYPES * self.is_available(PATH))]
        )
        return self.generate_list(value_type, ordered), self.declare(value_type)

    def generate_sum(self):
        with self.override_state(in_loop=True):
            total, term = self.generate_name(), self.generate_name()
            return (
                f"reduce({total} = 0, {term} IN {self.generate_list(INTEGER, False)} | {total} + "
                f"{term})"
            )

    def generate_quantified(self):
        quantifier = self.choose(("any", "all", "none"))
        with self.override_state(in_loop=True):
            source, name = self._generate_loop_source(ordered=False)
            return f"{quantifier}({name} IN {source} WHERE {self.generate_value(BOOLEAN)})"

    @with_own_stream
    def generate_comparison(self, subject=None):
        """Return an indexable comparison of a property with a value of the same type."""
        if not (subjects := [subject] if subject else self.list_variables(*ENTITY_TYPES)):
            return self.expand_template({"(<any> <comparator> <any>)": 1})
        key = self.choose(self._list_readable_keys() or ["id"])
        property_access, value_type = f"{self.choose(subjects)}.{key}", KEYS.get(key, INTEGER)
        other = (
            self.generate_value(value_type)
            if self.draw_boolean(0.3)
            else self.generate_constant(value_type)
        )
        if self.draw_boolean(0.2):
            return f"({property_access} IN {self.generate_list(value_type, ordered=False)})"
        if value_type is not INTEGER and self.draw_boolean(0.3 if value_type is STRING else 0.08):
            return (
                f"({property_access} {self.generate_string_predicate()} "
                f"{self.generate_constant(STRING)})"
            )
        left, right = (
            (other, property_access) if self.draw_boolean(0.2) else (property_access, other)
        )
        return f"({left} {self.generate_comparator()} {right})"

    @with_own_stream
    def generate_where(self, probability):
        if not self.draw_boolean(probability):
            return ""
        templates = {
            "<boolean>": 4,
            "<boolean> OR <boolean>": 2,
            "NOT coalesce(<boolean>, false)": 1,
        }
        return f" WHERE {self.expand_template(templates)}"

    def generate_comparator(self):
        return self.choose(("=", "<>", "<>", "<", "<=", "<=", ">", ">=", ">="))

    def generate_string_predicate(self):
        return self.choose(("STARTS WITH", "STARTS WITH", "ENDS WITH", "CONTAINS"))

    def generate_type_name(self):
        return self.choose(("INTEGER", "FLOAT NOT NULL", "STRING", "LIST<FLOAT>", "DATE | POINT"))

    def generate_small_integer(self):
        return self.choose_literal_or_parameter(str(number := self.draw_integer(0, 2)), number)

    def generate_label_name(self, names=LABELS):
        return self.choose_literal_or_parameter(repr(name := self.choose(names)), name)

    def generate_labels(self, names=LABELS):
        first, second = self.choose((names[0], *names)), self.choose((*names, "Unused"))
        if first == second:  # in COUNT { (n)-[:R|R]-() }, Neo4j counts each relationship twice
            second = "Unused"
        templates = ("{0}|{1}", "{0}&{1}", "!{1}", "%", "{0}&!{1}", "!({0}&{1})", "(!%|{0})")
        return self.choose(templates).format(first, second) if self.draw_boolean(0.25) else first

    def generate_types(self):
        return self.generate_labels(TYPES)


def _specialize_templates(value_type, templates):
    return {
        template.replace("<it", f"<{value_type.name.lower()}"): weight
        for template, weight in templates.items()
    }
