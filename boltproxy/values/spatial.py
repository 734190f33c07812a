"""Points in Neo4j's four coordinate systems: construction, components and geometry."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from boltproxy.errors import CypherArgumentError

_EARTH_RADIUS_METERS = 6_378_140.0
_UNBOUNDED_RANGE = -math.inf, math.inf


class CoordinateSystem(NamedTuple):
    name: str
    dimension: int
    is_geographic: bool


COORDINATE_SYSTEMS = {
    7203: CoordinateSystem("cartesian", 2, is_geographic=False),
    9157: CoordinateSystem("cartesian-3d", 3, is_geographic=False),
    4326: CoordinateSystem("wgs-84", 2, is_geographic=True),
    4979: CoordinateSystem("wgs-84-3d", 3, is_geographic=True),
}
_SRID_BY_NAME = {system.name: srid for srid, system in COORDINATE_SYSTEMS.items()}
_CARTESIAN_AXES = ("x", "y", "z")
_GEOGRAPHIC_AXES = ("longitude", "latitude", "height")
_TYPE_NAMES: dict[type, str] = {int: "INTEGER", float: "FLOAT", str: "STRING"}
_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_CARTESIAN_AXES + _GEOGRAPHIC_AXES, (int, float)),
    "srid": (int,),
    "crs": (str,),
}


class Point(Struct, frozen=True, gc=False):
    """A point. The constructor does not validate, so use `build_point` for client input."""

    srid: int
    coordinates: tuple[float, ...]

    @property
    def system(self) -> CoordinateSystem:
        return COORDINATE_SYSTEMS[self.srid]

    def __str__(self) -> str:
        from boltproxy.values.formatting import format_float  # avoids a circular import

        axes = zip(_CARTESIAN_AXES, map(format_float, self.coordinates), strict=False)
        formatted = ", ".join(f"{axis}: {coordinate}" for axis, coordinate in axes)
        return f"point({{{formatted}, crs: '{self.system.name}'}})"


def build_point(srid: int, coordinates: Iterable[float]) -> Point:
    """Validate `coordinates` for `srid` and return a point, wrapping the longitude to ±180."""
    system = COORDINATE_SYSTEMS.get(srid)
    if system is None:
        raise CypherArgumentError(
            f"Unknown coordinate reference system code: {srid}. Valid SRIDs are "
            f"{', '.join(map(str, COORDINATE_SYSTEMS))}."
        )
    axes = list(map(float, coordinates))
    if len(axes) != system.dimension:
        raise CypherArgumentError(
            f"Cannot create point with {system.dimension}D coordinate reference system "
            f"and {len(axes)} coordinates"
        )
    if not all(map(math.isfinite, axes)):
        raise CypherArgumentError(
            f"Cannot create a point with non-finite coordinate values: {axes}"
        )
    if system.is_geographic:
        if abs(axes[1]) > 90:
            raise CypherArgumentError(
                f"Cannot create WGS84 point with invalid coordinate: {axes}. "
                "Valid range for Y coordinate is [-90, 90]."
            )
        if abs(axes[0]) > 180:
            remainder = math.fmod(axes[0], 360) or 0.0
            axes[0] = (
                remainder - math.copysign(360, remainder) if abs(remainder) > 180 else remainder
            )
    return Point(srid, tuple(axes))


def build_point_from_map(entries: Mapping[str, Any]) -> Point:
    """Build a point from `entries`. Keys are case-insensitive, and unknown keys are ignored."""
    fields = {}
    for key, value in entries.items():
        if (name := key.lower()) in fields:
            raise CypherArgumentError(f"Duplicate field '{name}' is not allowed.")
        if name in _FIELD_TYPES:
            if type(value) not in _FIELD_TYPES[name]:
                from boltproxy.values.formatting import describe_value  # avoids a circular import

                raise CypherArgumentError(
                    f"Cannot assign {describe_value(value)} to field {name} of a point: expected "
                    f"{' or '.join(_TYPE_NAMES[type_] for type_ in _FIELD_TYPES[name])}"
                )
            fields[name] = value
    is_geographic = not ("x" in fields and "y" in fields)
    if not is_geographic:
        axes = _CARTESIAN_AXES
    elif "longitude" in fields and "latitude" in fields:
        axes = ("longitude", "latitude", "z") if "z" in fields else _GEOGRAPHIC_AXES
    else:
        raise CypherArgumentError(
            "A point must contain either 'x' and 'y' or 'latitude' and 'longitude', got the "
            f"fields {list(fields)}"
        )
    coordinates = [fields[axis] for axis in axes if axis in fields]
    point = build_point(_resolve_srid(fields, len(coordinates), is_geographic), coordinates)
    if is_geographic and not point.system.is_geographic:
        raise CypherArgumentError(
            f"Geographic points do not support coordinate reference system: {point.system.name}. "
            "Use a WGS-84 system, or specify `x` and `y`."
        )
    return point


def _resolve_srid(fields: Mapping[str, Any], dimension: int, is_geographic: bool) -> int:
    if "srid" in fields:
        if "crs" in fields:
            raise CypherArgumentError(
                f"Cannot specify both CRS and SRID, got crs={fields['crs']!r:.100} and "
                f"srid={fields['srid']}"
            )
        return int(fields["srid"])
    default = ("wgs-84" if is_geographic else "cartesian") + ("-3d" if dimension == 3 else "")
    name = fields.get("crs", default)
    if name.lower() not in _SRID_BY_NAME:
        raise CypherArgumentError(
            f"Unknown coordinate reference system: {name}. Valid names are "
            f"{', '.join(_SRID_BY_NAME)}."
        )
    return _SRID_BY_NAME[name.lower()]


def get_component(point: Point, key: str) -> float | int | str:
    """Return the component `key` of `point`, case-insensitively. Raises if it has none."""
    name = key.lower()
    if name == "srid":
        return point.srid
    if name == "crs":
        return point.system.name
    axes = _GEOGRAPHIC_AXES if point.system.is_geographic and len(name) > 1 else _CARTESIAN_AXES
    if name not in axes[: len(point.coordinates)]:
        raise CypherArgumentError(f"Field: {key} is not available on point: {point}")
    return point.coordinates[axes.index(name)]


def compute_distance(start: Point, end: Point) -> float | None:
    """Return the spherical distance in meters, or the Euclidean distance for Cartesian points.

    Returns None if `start` and `end` have different coordinate systems.
    """
    if start.srid != end.srid:
        return None
    if not start.system.is_geographic:
        return _compute_norm(b - a for a, b in zip(start.coordinates, end.coordinates, strict=True))
    angle = _compute_central_angle(start, end)
    if start.system.dimension == 2:
        return _EARTH_RADIUS_METERS * angle
    start_height, end_height = start.coordinates[2], end.coordinates[2]
    return _compute_norm(
        (
            (_EARTH_RADIUS_METERS + (start_height + end_height) / 2) * angle,
            start_height - end_height,
        )
    )


def _compute_norm(components: Iterable[float]) -> float:
    """Return the Euclidean norm. `math.hypot` is more precise, so it would not match Neo4j."""
    return math.sqrt(sum(component * component for component in components))


def _compute_central_angle(start: Point, end: Point) -> float:
    x1, y1, x2, y2 = map(math.radians, start.coordinates[:2] + end.coordinates[:2])
    longitude_term = math.cos(y1) * math.cos(y2) * math.sin((x2 - x1) / 2) ** 2
    haversine = min(math.sin((y2 - y1) / 2) ** 2 + longitude_term, 1.0)
    return 2 * math.atan2(math.sqrt(haversine), math.sqrt(1 - haversine))


def is_within_box(point: Point, lower_left: Point, upper_right: Point) -> bool | None:
    """Return whether `point` is in the box, or None if the coordinate systems differ.

    A geographic box crosses the antimeridian if `lower_left` is east of `upper_right`.
    """
    if not point.srid == lower_left.srid == upper_right.srid:
        return None
    (left, x, right), *other_axes = zip(
        lower_left.coordinates, point.coordinates, upper_right.coordinates, strict=True
    )
    crosses_antimeridian = point.system.is_geographic and left > right
    within_width = (x >= left or x <= right) if crosses_antimeridian else left <= x <= right
    return within_width and all(low <= coordinate <= high for low, coordinate, high in other_axes)


def compute_box_x_range(lower_left: Point, upper_right: Point) -> tuple[float, float]:
    """Return bounds on the first coordinate of any point for which `is_within_box` is true."""
    left, right = lower_left.coordinates[0], upper_right.coordinates[0]
    return _UNBOUNDED_RANGE if lower_left.system.is_geographic and left > right else (left, right)


def compute_circle_x_range(center: Point, radius: float) -> tuple[float, float]:
    """Return bounds on the first coordinate of any point within `radius` of `center`.

    The bounds allow for rounding errors.
    """
    x, y, *height = center.coordinates
    padded_radius = max(0.0, radius) * 1.001 + 1e-6
    if not center.system.is_geographic:
        return x - padded_radius, x + padded_radius
    min_sphere_radius = _EARTH_RADIUS_METERS + (height[0] - padded_radius / 2 if height else 0)
    # May include a pole.
    if padded_radius >= min_sphere_radius * math.radians(90 - abs(y)) or min_sphere_radius <= 0:
        return _UNBOUNDED_RANGE
    sine = math.sin(padded_radius / min_sphere_radius) / math.cos(math.radians(y))
    width = math.degrees(math.asin(min(sine, 1.0)))
    return (x - width, x + width) if abs(x) + width < 180 else _UNBOUNDED_RANGE
