"""Fit a payload into a token budget, dropping detail before types."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from boltproxy.agent.schema.summary import TypeSummary
from boltproxy.agent.schema.token_estimate import estimate_max_tokens
from boltproxy.errors import CypherArgumentError
from boltproxy.values import Value

Payload = dict[str, Value]

# A lower bound, used to skip building payloads that cannot fit.
_MIN_TOKENS_PER_TYPE = 30


@dataclass(frozen=True, slots=True)
class DetailLevel:
    """The parts of the schema that a payload includes."""

    omitted: str = ""
    include_values: bool = True  # example values and ranges
    include_statistics: bool = True  # property fields other than name and type
    include_guidance: bool = True  # notes, example queries and roles
    max_properties: int | None = None  # per type
    include_redundant_fields: bool = True  # the text and the question


_DETAIL_LEVELS = (
    DetailLevel(),
    DetailLevel("example values", include_values=False),
    DetailLevel(
        "example values and property counts", include_values=False, include_statistics=False
    ),
    DetailLevel(
        "notes, examples and counts",
        include_values=False,
        include_statistics=False,
        include_guidance=False,
    ),
)


def _build_minimal_detail(max_properties: int) -> DetailLevel:
    return replace(
        _DETAIL_LEVELS[-1],
        omitted="more properties" if max_properties else "properties",
        max_properties=max_properties,
    )


def fit_to_budget(
    build: Callable[[Sequence[TypeSummary], DetailLevel], Payload],
    types: Sequence[TypeSummary],
    budget: int | None,
) -> Payload:
    """Return the most detailed payload within `budget`. `types` is in descending priority."""
    if budget is None:
        return build(types, _DETAIL_LEVELS[0])

    def exceeds_budget(type_count: int, detail: DetailLevel) -> bool:
        return (
            type_count * _MIN_TOKENS_PER_TYPE > budget
            or estimate_max_tokens(build(types[:type_count], detail)) > budget
        )

    if not exceeds_budget(len(types), _build_minimal_detail(0)):
        for detail in _DETAIL_LEVELS:
            if not exceeds_budget(len(types), detail):
                return build(types, detail)
        max_property_count = max((len(summary.properties) for summary in types), default=0)
        max_properties = _find_largest_fitting(
            max_property_count,
            lambda max_properties: exceeds_budget(
                len(types), _build_minimal_detail(max_properties)
            ),
        )
        return build(types, _build_minimal_detail(max_properties))

    minimum_detail = replace(_build_minimal_detail(0), include_redundant_fields=False)
    for detail in _build_minimal_detail(0), minimum_detail:
        if type_count := _find_largest_fitting(len(types), partial(exceeds_budget, detail=detail)):
            return build(types[:type_count], detail)
    min_tokens = estimate_max_tokens(payload := build(types[:1], minimum_detail))
    if min_tokens <= budget:
        return payload
    raise CypherArgumentError(
        f"token_budget {budget} is too small for this schema. The minimum is {min_tokens}."
    )


def _find_largest_fitting(limit: int, exceeds_budget: Callable[[int], bool]) -> int:
    """Return the largest number from 1 to `limit` that was found to fit, or 0 if none does."""
    return bisect_left(range(1, limit + 1), True, key=exceeds_budget)
