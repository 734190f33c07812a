"""Parse type names in type predicates and constraints."""

from boltproxy.cypher.lexer import ParseError
from boltproxy.cypher.parser import labels
from boltproxy.cypher.parser.cursor import TokenCursor
from boltproxy.values import types
from boltproxy.values.types import CypherType

_TYPE_NAMES = {
    types.NOTHING: ["NOTHING"],
    types.NULL: ["NULL"],
    types.BOOLEAN: ["BOOLEAN", "BOOL"],
    types.STRING: ["STRING", "VARCHAR"],
    types.INTEGER: ["INTEGER", "INT", "SIGNED INTEGER"],
    types.FLOAT: ["FLOAT"],
    types.DATE: ["DATE"],
    types.LOCAL_TIME: ["LOCAL TIME", "TIME WITHOUT TIME ZONE", "TIME WITHOUT TIMEZONE"],
    types.ZONED_TIME: ["ZONED TIME", "TIME WITH TIME ZONE", "TIME WITH TIMEZONE"],
    types.LOCAL_DATETIME: [
        "LOCAL DATETIME",
        "TIMESTAMP WITHOUT TIME ZONE",
        "TIMESTAMP WITHOUT TIMEZONE",
    ],
    types.ZONED_DATETIME: ["ZONED DATETIME", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH TIMEZONE"],
    types.DURATION: ["DURATION"],
    types.POINT: ["POINT"],
    types.NODE: ["NODE", "VERTEX", "ANY NODE", "ANY VERTEX"],
    types.RELATIONSHIP: ["RELATIONSHIP", "EDGE", "ANY RELATIONSHIP", "ANY EDGE"],
    types.MAP: ["MAP", "ANY MAP"],
    types.PATH: ["PATH", "PATHS"],
    types.PROPERTY_VALUE: ["PROPERTY VALUE", "ANY PROPERTY VALUE"],
    types.ANY: ["ANY", "ANY VALUE"],
}
_TYPES_BY_WORDS = {
    tuple(name.split()): type_ for type_, names in _TYPE_NAMES.items() for name in names
}
_MAX_NAME_WORDS = max(map(len, _TYPES_BY_WORDS))


def parse_type(cursor: TokenCursor) -> CypherType:
    start = cursor.index
    cursor.enter_nesting()
    alternatives = [*_parse_alternative(cursor).alternatives]
    while labels.accept_bar(cursor):
        alternatives += _parse_alternative(cursor).alternatives
    cursor.nesting_depth -= 1
    members = tuple(dict.fromkeys(alternatives))
    if len(members) == 1:
        return members[0]
    nullable = {member.nullable for member in members if member != types.NOTHING}
    if len(nullable) > 1:
        raise ParseError(
            "All types in a Closed Dynamic Union must be nullable, or be appended with `NOT NULL`",
            span=cursor.get_span_since(start),
        )
    return CypherType("UNION", members, nullable.pop())


def _parse_alternative(cursor: TokenCursor) -> CypherType:
    nesting_depth = cursor.nesting_depth
    type_ = _parse_nullability(cursor, _parse_base_type(cursor))
    while cursor.accept_any_token("LIST", "ARRAY"):
        cursor.enter_nesting()
        type_ = _parse_nullability(cursor, types.build_list_type(type_))
    cursor.nesting_depth = nesting_depth
    return type_


def _parse_base_type(cursor: TokenCursor) -> CypherType:
    if cursor.accept_any_token("LIST", "ARRAY"):
        return types.build_list_type(_parse_type_argument(cursor))
    for length in range(_MAX_NAME_WORDS, 0, -1):
        words = tuple(cursor.tags[cursor.index : cursor.index + length])
        if type_ := _TYPES_BY_WORDS.get(words):
            cursor.accept_sequence(*words)
            return (
                _parse_type_argument(cursor) if type_ is types.ANY and cursor.tag == "<" else type_
            )
    raise cursor.build_mismatch_error("LIST", *(type_.name for type_ in _TYPE_NAMES))


def _parse_type_argument(cursor: TokenCursor) -> CypherType:
    cursor.expect_token("<")
    alternatives = parse_type(cursor)
    cursor.expect_token(">")
    return alternatives


def _parse_nullability(cursor: TokenCursor, type_: CypherType) -> CypherType:
    start = cursor.index
    if not (cursor.accept_token("!") or cursor.accept_sequence("NOT", "NULL")):
        return type_
    if type_.name == "UNION":
        raise ParseError(
            "Closed Dynamic Union Types can not be appended with `NOT NULL`, "
            "specify `NOT NULL` on all inner types instead.",
            span=cursor.get_span_since(start),
        )
    return types.NOTHING if type_ == types.NULL else type_.as_not_null()
