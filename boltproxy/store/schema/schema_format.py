"""Format indexes and constraints as Neo4j's errors and notifications do."""

import hashlib
from collections.abc import Callable

from boltproxy.catalog.statistics import Constraint, EntityKind, Index
from boltproxy.cypher.index_types import LOOKUP
from boltproxy.store.schema.schema_objects import SchemaObject
from boltproxy.values.formatting import format_literal, quote_name

QuoteFunction = Callable[[str], str]

_CONSTRAINT_NAMES = {
    "UNIQUE": "UNIQUENESS",
    "KEY": "KEY",
    "EXISTS": "PROPERTY_EXISTENCE",
    "TYPE": "PROPERTY_TYPE",
}
_VARIABLES = {EntityKind.NODE: "n", EntityKind.RELATIONSHIP: "r"}
# Neo4j's names for its two default indexes, which clients' tests hard-code.
_LOOKUP_NAMES = {EntityKind.NODE: "index_343aff4e", EntityKind.RELATIONSHIP: "index_f7700477"}


def generate_name(schema_object: SchemaObject) -> str:
    """Return a name derived only from the definition, so that a duplicate gets the same name."""
    if schema_object.index_type is LOOKUP:
        return _LOOKUP_NAMES[schema_object.entity]
    definition = repr(
        (
            schema_object.type,
            schema_object.entity.value,
            schema_object.labels,
            schema_object.keys,
            schema_object.property_type,
        )
    )
    digest = hashlib.sha256(definition.encode()).hexdigest()[:8]
    return f"{'constraint' if schema_object.is_constraint else 'index'}_{digest}"


def format_schema(schema_object: SchemaObject | Index) -> str:
    """Format the labels and keys of `schema_object`, as in `(:Person {name})`."""
    is_node = schema_object.entity is EntityKind.NODE
    if schema_object.index_type is LOOKUP:
        body = ":<any-labels>" if is_node else ":<any-types>"
    else:
        labels = "".join(f":{quote_name(label)}" for label in schema_object.labels)
        body = f"{labels} {{{', '.join(map(quote_name, schema_object.keys))}}}"
    return f"({body})" if is_node else f"()-[{body}]-()"


def format_index_summary(index: Index) -> str:
    return (
        f"Index( id={index.id}, name='{index.name}', type='{index.type}', "
        f"schema={format_schema(index)}, indexProvider='{index.index_type.provider}' )"
    )


def format_constraint_type(constraint: SchemaObject | Constraint) -> str:
    """Return Neo4j's name for the type of `constraint`, such as `NODE_KEY`."""
    name = f"{constraint.entity}_{_CONSTRAINT_NAMES[constraint.type]}"
    return "UNIQUENESS" if name == "NODE_UNIQUENESS" else name


def format_constraint_summary(schema_object: SchemaObject) -> str:
    fields = [
        f"name='{schema_object.name}'",
        f"type='{format_constraint_type(schema_object).replace('_', ' ')}'",
        f"schema={format_schema(schema_object)}",
    ]
    if schema_object.property_type:
        fields.append(f"propertyType={schema_object.property_type}")
    if schema_object.id:
        fields.insert(0, f"id={schema_object.id}")
        if index := schema_object.index:
            fields.append(f"ownedIndex={index.id}")
    return f"Constraint( {', '.join(fields)} )"


def format_index_clause(
    index: Index, quote: QuoteFunction = quote_name, variable: str = "e"
) -> str:
    """Format the definition of `index` as it appears after CREATE."""
    properties = _format_properties(index.keys, quote, variable)
    if index.index_type is LOOKUP:
        target = f"EACH {'labels' if index.entity is EntityKind.NODE else 'type'}({variable})"
    elif index.index_type.is_multi_label:
        target = f"EACH [{properties}]"
    else:
        target = f"({properties})"
    pattern = _format_pattern(index.entity, index.labels, quote, variable)
    return f"{index.type} INDEX {quote(index.name)} FOR {pattern} ON {target}"


def format_constraint_clause(
    constraint: Constraint, quote: QuoteFunction = quote_name, variable: str = "e"
) -> str:
    requirement = {
        "UNIQUE": "UNIQUE",
        "KEY": f"{constraint.entity} KEY",
        "EXISTS": "NOT NULL",
        "TYPE": f":: {constraint.property_type}",
    }[constraint.type]
    pattern = _format_pattern(constraint.entity, (constraint.label,), quote, variable)
    return (
        f"CONSTRAINT {quote(constraint.name)} FOR {pattern} "
        f"REQUIRE ({_format_properties(constraint.keys, quote, variable)}) IS {requirement}"
    )


def format_create_index(index: Index) -> str:
    """Return the `createStatement` column of SHOW INDEXES for `index`."""
    text = f"CREATE {format_index_clause(index, _quote_with_backticks, _VARIABLES[index.entity])}"
    options = index.options
    config = ",".join(
        f"{_quote_with_backticks(key)}: {format_literal(options[key])}" for key in sorted(options)
    )
    return f"{text} OPTIONS {{indexConfig: {{{config}}}}}" if config else text


def format_create_constraint(constraint: Constraint) -> str:
    return "CREATE " + format_constraint_clause(
        constraint, _quote_with_backticks, _VARIABLES[constraint.entity]
    )


def _quote_with_backticks(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def _format_pattern(
    entity: EntityKind, labels: tuple[str, ...], quote: QuoteFunction, variable: str
) -> str:
    body = f"{variable}:{'|'.join(map(quote, labels))}" if labels else variable
    return f"({body})" if entity is EntityKind.NODE else f"()-[{body}]-()"


def _format_properties(keys: tuple[str, ...], quote: QuoteFunction, variable: str) -> str:
    return ", ".join(f"{variable}.{quote(key)}" for key in keys)
