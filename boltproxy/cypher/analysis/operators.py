"""Operand and result types of the arithmetic and concatenation operators."""

from functools import lru_cache
from itertools import product

from boltproxy.cypher.analysis import static_types as types
from boltproxy.cypher.analysis.static_types import StaticType

_Signatures = dict[tuple[str, str], str]

_NUMERIC_SIGNATURES: _Signatures = {
    **dict.fromkeys(product(types.NUMBER, types.NUMBER), "Float"),
    ("Integer", "Integer"): "Integer",
}
_TEMPORAL_OFFSET_SIGNATURES: _Signatures = {
    (type_name, "Duration"): type_name for type_name in types.TEMPORAL
}
_DURATION_SCALING_SIGNATURES: _Signatures = {
    ("Duration", number): "Duration" for number in types.NUMBER
}
_CONCATENATION_SIGNATURES: _Signatures = {
    ("String", type_name): "String" for type_name in types.NUMBER | types.STRING
}


def _make_commutative(signatures: _Signatures) -> _Signatures:
    return signatures | {(right, left): result for (left, right), result in signatures.items()}


ARITHMETIC_SIGNATURES: dict[str, _Signatures] = {
    "+": _NUMERIC_SIGNATURES
    | _make_commutative(_TEMPORAL_OFFSET_SIGNATURES | _CONCATENATION_SIGNATURES),
    "-": _NUMERIC_SIGNATURES | _TEMPORAL_OFFSET_SIGNATURES,
    "*": _NUMERIC_SIGNATURES | _make_commutative(_DURATION_SCALING_SIGNATURES),
    "/": _NUMERIC_SIGNATURES | _DURATION_SCALING_SIGNATURES,
    "%": _NUMERIC_SIGNATURES,
    "^": dict.fromkeys(_NUMERIC_SIGNATURES, "Float"),
    "||": {("String", "String"): "String"},
}


@lru_cache(maxsize=4096)
def infer_result_type(operator: str, left: StaticType, right: StaticType) -> StaticType:
    """Return the type of `left operator right`, which is empty if the operands are invalid."""
    pairs = product(
        *(
            types.ALL_TYPES if "T" in operand_type else operand_type
            for operand_type in (left, right)
        )
    )
    return types.union_types(_infer_pair_result_type(operator, *pair) for pair in pairs)


def get_left_operand_types(operator: str) -> StaticType:
    return frozenset(
        type_name
        for type_name in types.ALL_TYPES
        if infer_result_type(operator, frozenset({type_name}), types.ANY)
    )


def get_right_operand_types(operator: str, left: StaticType) -> StaticType:
    return frozenset(
        type_name
        for type_name in types.ALL_TYPES
        if infer_result_type(operator, left, frozenset({type_name}))
    )


def _infer_pair_result_type(operator: str, left: str, right: str) -> StaticType:
    list_count = types.is_list(left) + types.is_list(right)
    if (operator == "+" and list_count) or (operator == "||" and list_count == 2):
        elements = [
            types.get_element_type(frozenset({operand_type})) for operand_type in (left, right)
        ]
        return types.make_list_type(types.infer_common_type(elements))
    result = ARITHMETIC_SIGNATURES[operator].get((left, right))
    return frozenset({result} if result else ())
