"""Similarity of two vectors, scored from 0 to 1 in single precision, as vector indexes score it."""

from boltproxy.cypher.functions.registry import function
from boltproxy.cypher.signatures import Field
from boltproxy.errors import CypherArgumentError
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value
from boltproxy.values.types import FLOAT, NUMBER, build_list_type

_VECTOR_PARAMETERS = [Field("a", build_list_type(NUMBER)), Field("b", build_list_type(NUMBER))]


@function("vector.similarity.cosine", _VECTOR_PARAMETERS, FLOAT, category="Vector")
def compute_cosine_similarity(a: list[Value], b: list[Value]) -> float:
    """The cosine similarity of two vectors: 1 for the same direction, 0 for opposite."""
    return _compute_similarity("cosine", a, b, "finite numbers that are not all zero")


@function("vector.similarity.euclidean", _VECTOR_PARAMETERS, FLOAT, category="Vector")
def compute_euclidean_similarity(a: list[Value], b: list[Value]) -> float:
    """The Euclidean similarity of two vectors: 1 if equal, approaching 0 with distance."""
    return _compute_similarity("euclidean", a, b, "numbers that are finite in single precision")


def _compute_similarity(name: str, a: list[Value], b: list[Value], requirement: str) -> float:
    from boltproxy.cypher.functions.similarity import SIMILARITY_MEASURES  # few queries need NumPy

    if not a or len(a) != len(b):
        raise _build_argument_error(
            name,
            f"the vectors have {len(a)} and {len(b)} dimensions; expected equal, nonzero "
            "dimensions",
        )
    measure = SIMILARITY_MEASURES[name]
    first, second = map(measure.prepare_vector, (a, b))
    if first is None or second is None:
        raise _build_argument_error(
            name,
            f"a vector must contain only {requirement}, got "
            f"{describe_value(a if first is None else b)}",
        )
    return measure.score_vectors([first], second)[0]


def _build_argument_error(measure: str, reason: str) -> CypherArgumentError:
    return CypherArgumentError(f"Invalid input for 'vector.similarity.{measure}()': {reason}")
