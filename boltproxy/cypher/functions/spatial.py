"""Spatial functions.

As in Neo4j, `point.distance` and `point.withinBBox` return null for arguments that are not points.
"""

from boltproxy.cypher.functions.registry import function
from boltproxy.cypher.signatures import Field
from boltproxy.values import Entity, Point, Value, spatial
from boltproxy.values.types import ANY, BOOLEAN, FLOAT, MAP, NODE, POINT, RELATIONSHIP


@function("point", [Field("input", MAP | NODE | RELATIONSHIP)], POINT, category="Spatial")
def build_point(source: Value) -> Point | None:
    """A point from `x`, `y` and `z`, or from `longitude`, `latitude` and `height`."""
    entries = source.properties if isinstance(source, Entity) else source
    if any(value is None for value in entries.values()):
        return None
    return spatial.build_point_from_map(entries)


@function("point.distance", [Field("from", ANY), Field("to", ANY)], FLOAT, category="Spatial")
def compute_distance(start: Value, end: Value) -> float | None:
    """The distance between two points of one coordinate system; in meters if it is geographic."""
    return spatial.compute_distance(start, end) if type(start) is type(end) is Point else None


@function(
    "point.withinBBox",
    [Field("point", ANY), Field("lowerLeft", ANY), Field("upperRight", ANY)],
    BOOLEAN,
    category="Spatial",
)
def is_within_bounding_box(candidate: Value, lower_left: Value, upper_right: Value) -> bool | None:
    """Whether a point lies in the box with these corners, edges included."""
    if type(candidate) is type(lower_left) is type(upper_right) is Point:
        return spatial.is_within_box(candidate, lower_left, upper_right)
    return None
