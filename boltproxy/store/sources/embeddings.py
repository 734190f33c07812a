"""Pack long float lists, which would otherwise slow down every read of their entity.

Whether a list is an embedding depends only on its value, and equal lists get the same result, so a
packed list never equals an unpacked one. The row has a marker in `properties` and the payload in
`embeddings`.
"""

import hashlib
import struct
from binascii import a2b_base64, b2a_base64
from typing import TYPE_CHECKING, Any

from boltproxy.values import Value

if TYPE_CHECKING:  # NumPy is slow to import, and many graphs have no embeddings
    import numpy as np
    from numpy.typing import NDArray

MIN_DIMENSION = 64
EXACT_INTEGER_LIMIT = 2.0**53  # below this, every integer is exactly representable as a float
_HEAD_LENGTH = 8  # enough elements to fill an index key

type Vector = NDArray[np.float64]


def is_embedding(value: Value) -> bool:
    return convert_to_vector(value) is not None


def convert_to_vector(value: Value, *, is_homogeneous: bool = False) -> Vector | None:
    """Return the elements of `value` if it is an embedding, otherwise None.

    `is_homogeneous` asserts that all elements have the same type.
    """
    if type(value) is not list or len(value) < MIN_DIMENSION:
        return None
    element_types = {type(value[0])} if is_homogeneous else set(map(type, value))
    if float not in element_types or not element_types <= {float, int}:
        return None
    import numpy as np

    vector = np.frombuffer(struct.Struct(f"{len(value)}d").pack(*value))
    # A list of integral floats equals a list of integers, so it is stored the same way.
    if np.abs(vector).max() < EXACT_INTEGER_LIMIT and (value[0] % 1 or (vector % 1).any()):
        return vector
    return None


def pack_embedding(vector: Vector) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the marker and the payload for `vector`.

    The signs of zeros are stored under `zeros`, which equality ignores.
    """
    import numpy as np

    unsigned = (vector + 0.0).astype("<f8", copy=False)  # -0.0 + 0.0 is 0.0
    float64_bytes, float32_vector, head = (
        unsigned.tobytes(),
        unsigned.astype("<f4"),
        unsigned[:_HEAD_LENGTH].tolist(),
    )
    is_exact_in_float32 = float32_vector.astype("<f8").tobytes() == float64_bytes
    tag, elements = (
        ("float32", float32_vector.tobytes()) if is_exact_in_float32 else ("float64", float64_bytes)
    )
    payload = {tag: b2a_base64(elements, newline=False).decode(), "head": head}
    if np.count_nonzero(vector) < len(vector):
        payload["zeros"] = vector[vector == 0].tolist()
    digest = hashlib.sha256(float64_bytes).hexdigest()[:32]
    return {"embedding": digest, "dimension": len(vector), "head": head}, payload


def unpack_embedding(packed: dict[str, Any]) -> Vector:
    import numpy as np

    tag, dtype = ("float32", "<f4") if "float32" in packed else ("float64", "<f8")
    vector = np.frombuffer(a2b_base64(packed[tag]), dtype=dtype).astype(np.float64)
    if "zeros" in packed:
        vector[vector == 0] = packed["zeros"]
    return vector
