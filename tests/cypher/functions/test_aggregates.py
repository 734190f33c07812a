from math import inf, nan

import pytest

from boltproxy.cypher.functions import get_overloads
from boltproxy.status import Status
from boltproxy.values import Duration
from boltproxy.values.arithmetic import MAX_INTEGER
from tests.support.values import assert_result, parametrize_cases

DAY = Duration(0, 1, 0, 0)
HOURS_47 = Duration(0, 0, 47 * 3600, 0)
CANCELING_VALUES = [0.1, 0.2, 0.3, 1e16, 1.0, -1e16]


@pytest.mark.parametrize("batch_size", [1, 100])
@parametrize_cases(
    ("name", "values", "extra_arguments", "expected"),
    {
        "count": ("count", [1, 1], (), 2),
        "collect-keeps-order": ("collect", [2, 1], (), [2, 1]),
        "sum-of-empty-input": ("sum", [], (), 0),
        "sum-left-to-right": ("sum", CANCELING_VALUES, (), 0.0),
        "sum-stays-exact": ("sum", [MAX_INTEGER - 1, 1], (), MAX_INTEGER),
        "sum-overflows-into-a-float": ("sum", [MAX_INTEGER, 1, -5], (), 2.0**63),
        "sum-of-durations": ("sum", [DAY, DAY], (), Duration(0, 2, 0, 0)),
        "sum-of-mixed-types": ("sum", [1, DAY], (), Status.TYPE_ERROR),
        "sum-of-booleans": ("sum", [True], (), Status.TYPE_ERROR),
        "mean-of-empty-input": ("avg", [], (), None),
        "running-mean": ("avg", CANCELING_VALUES, (), 0.25),
        "infinite-mean": ("avg", [1, inf, 2], (), inf),
        "mean-hours-carry-into-days": ("avg", [DAY, HOURS_47], (), Duration(0, 1, 41400, 0)),
        "mean-of-mixed-types": ("avg", [DAY, 1], (), Status.TYPE_ERROR),
        "least-across-types": ("min", [2, "a", [1]], (), [1]),
        "nan-is-greatest": ("max", [1, nan, inf], (), nan),
        "first-of-equals": ("max", [1, 1.0], (), 1),
        "deviation-of-one": ("stDev", [1], (), 0.0),
        "sample-deviation": ("stDev", CANCELING_VALUES, (), 6324555320336758.0),
        "population-deviation": ("stDevP", [1, 3], (), 1.0),
        "interpolated": ("percentileCont", [4, 1], (0.5,), 2.5),
        "exact-hit-keeps-its-type": ("percentileCont", [3, 1, 2], (0.5,), 2),
        "discrete-median": ("percentileDisc", [4, 3, 2, 1], (0.5,), 2),
        "discrete-zero": ("percentileDisc", [2, 1], (0,), 1),
        "percentile-out-of-range": ("percentileDisc", [1], (1.5,), Status.ARGUMENT_ERROR),
    },
)
def test_aggregate_returns_expected_result(name, values, extra_arguments, expected, batch_size):
    def aggregate():
        accumulator = get_overloads(name)[0].body()
        for start in range(0, len(values), batch_size):
            accumulator.add_values(values[start : start + batch_size], *extra_arguments)
        return accumulator.get_result()

    assert_result(expected, aggregate)
