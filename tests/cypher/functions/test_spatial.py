"""Test spatial functions against the values and status codes that Neo4j 5.26 returns."""

from tests.cypher.functions.constant_evaluation import evaluate_to_text
from tests.support.values import parametrize_cases

CASES = {
    "cartesian": ("point({x: 1, y: 2, name: 'a'})", "point({x: 1.0, y: 2.0, crs: 'cartesian'})"),
    "three-dimensions": (
        "point({x: 1, y: 2, z: 1e10})",
        "point({x: 1.0, y: 2.0, z: 1.0E10, crs: 'cartesian-3d'})",
    ),
    "geographic": (
        "point({longitude: 1, latitude: 2, height: 3})",
        "point({x: 1.0, y: 2.0, z: 3.0, crs: 'wgs-84-3d'})",
    ),
    "named-system": (
        "point({x: 1, y: 2, crs: 'WGS-84'})",
        "point({x: 1.0, y: 2.0, crs: 'wgs-84'})",
    ),
    "any-null-gives-null": ("point({x: 1, y: 2, name: null})", None),
    "longitude-wraps": (
        "point({longitude: 190, latitude: 1})",
        "point({x: -170.0, y: 1.0, crs: 'wgs-84'})",
    ),
    "longitude-wraps-to-the-edge": (
        "point({longitude: -540, latitude: 1})",
        "point({x: -180.0, y: 1.0, crs: 'wgs-84'})",
    ),
    "latitude-does-not-wrap": ("point({longitude: 1, latitude: 91})", "ArgumentError"),
    "not-finite": ("point({x: 0.0 / 0.0, y: 1})", "ArgumentError"),
    "text-coordinate": ("point({x: '1', y: 2})", "ArgumentError"),
    "one-key-twice": ("point({x: 1, X: 2, y: 1})", "ArgumentError"),
    "unknown-system": ("point({x: 1, y: 2, crs: 'mars'})", "ArgumentError"),
    "unknown-srid": ("point({x: 1, y: 2, srid: 1})", "ArgumentError"),
    "system-named-twice": ("point({x: 1, y: 2, srid: 4326, crs: 'wgs-84'})", "ArgumentError"),
    "wrong-dimension": ("point({x: 1, y: 2, srid: 4979})", "ArgumentError"),
    "longitude-on-a-plane": (
        "point({longitude: 1, latitude: 2, crs: 'cartesian'})",
        "ArgumentError",
    ),
    "latitude-is-y": ("point({x: 1, y: 2, srid: 4326}).latitude", "2.0"),
    "srid": ("point({x: 1, y: 2}).srid", "7203"),
    "plane-has-no-longitude": ("point({x: 1, y: 2}).longitude", "ArgumentError"),
    "plane-has-no-z": ("point({x: 1, y: 2}).z", "ArgumentError"),
    "straight-line": ("point.distance(point({x: 0, y: 0}), point({x: 3, y: 4}))", "5.0"),
    "great-circle": (
        "round(point.distance(point({x: 12.78, y: 56.7, srid: 4326}), point({x: 12.79, y: 56.71, "
        "srid: 4326})), 6)",
        "1269.894961",
    ),
    "with-height": (
        "round(point.distance(point({longitude: 0, latitude: 0, height: 0}), "
        "point({longitude: 1, latitude: 1, height: 9000})), 6)",
        "157793.553969",
    ),
    "systems-differ": (
        "point.distance(point({x: 0, y: 0}), point({x: 0, y: 0, srid: 4326}))",
        None,
    ),
    "distance-to-a-number": ("point.distance(point({x: 0, y: 0}), 1)", None),
    "edges-are-inside": (
        "point.withinBBox(point({x: 0, y: 5}), point({x: 0, y: 0}), point({x: 5, y: 5}))",
        "true",
    ),
    "plane-does-not-wrap": (
        "point.withinBBox(point({x: 180, y: 1}), point({x: 179, y: 0}), point({x: -179, y: 2}))",
        "false",
    ),
    "box-spans-the-meridian": (
        "point.withinBBox(point({x: 180, y: 1, srid: 4326}), point({x: 179, y: 0, srid: 4326}), "
        "point({x: -179, y: 2, srid: 4326}))",
        "true",
    ),
    "box-of-another-system": (
        "point.withinBBox(point({x: 1, y: 1, srid: 4326}), point({x: 0, y: 0}), point({x: 2, "
        "y: 2}))",
        None,
    ),
}


@parametrize_cases(("expression", "expected"), CASES)
def test_result_matches_neo4j(expression, expected):
    assert evaluate_to_text(expression) == expected
