"""Validate the keys, and key combinations, of a map that describes an instant."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from boltproxy.errors import CypherArgumentError, CypherTypeError
from boltproxy.values.formatting import describe_value
from boltproxy.values.temporal.decomposition import (
    TYPES_WITH_DATE,
    TYPES_WITH_TIME,
    TYPES_WITH_ZONE,
)
from boltproxy.values.temporal.errors import TemporalInputError
from boltproxy.values.temporal.gregorian import check_range
from boltproxy.values.temporal.types import DateTime, Instant, LocalDateTime
from boltproxy.values.temporal.zones import Zone, parse_zone

DATE_FIELDS = ("year", "quarter", "month", "week", "ordinalday", "dayofquarter", "dayofweek", "day")
CLOCK_FIELDS = ("hour", "minute", "second")
SUBSECOND_FIELDS = {"millisecond": 1_000_000, "microsecond": 1000, "nanosecond": 1}
EPOCH_FIELDS = {"epochseconds": 1_000_000_000, "epochmillis": 1_000_000}

_DATE_FORMS = (
    ("month", "day"),
    ("week", "dayofweek"),
    ("quarter", "dayofquarter"),
    ("ordinalday",),
)
_TIME_FIELDS = (*CLOCK_FIELDS, *SUBSECOND_FIELDS)
_READ_ONLY_FIELDS = ("weekyear", "offset", "offsetminutes", "offsetseconds")
_TYPES_BY_FIELD: dict[str, tuple[type[Instant], ...]] = {
    **dict.fromkeys((*DATE_FIELDS, "date"), TYPES_WITH_DATE),
    **dict.fromkeys((*_TIME_FIELDS, "time"), TYPES_WITH_TIME),
    **dict.fromkeys(EPOCH_FIELDS, (DateTime,)),
    **dict.fromkeys(_READ_ONLY_FIELDS, ()),
    "datetime": (LocalDateTime, DateTime),
    "timezone": TYPES_WITH_ZONE,
}


def validate_fields(instant_type: type[Instant], entries: Mapping[str, Any]) -> dict[str, Any]:
    """Return `entries` with lowercase keys. Raises unless they describe an `instant_type`."""
    fields = {}
    for key, value in entries.items():
        name = key.lower()
        if name not in _TYPES_BY_FIELD:
            raise CypherArgumentError(f"No such field: {key}")
        if instant_type not in _TYPES_BY_FIELD[name]:
            raise CypherTypeError(
                f"Not supported: {key} cannot be set on a {instant_type.__name__}"
            )
        if name in fields:
            raise CypherArgumentError(f"cannot re-assign {name}")
        fields[name] = value
    if not fields.keys() - {"timezone"}:
        raise CypherArgumentError(
            "A date or a time must be specified: add a field such as `year` or `hour` to the map"
        )

    form = _detect_date_form(fields)
    if datetime_selectors := [name for name in ("datetime", *EPOCH_FIELDS) if name in fields]:
        if conflicts := [
            name for name in (*datetime_selectors[1:], "date", "time") if name in fields
        ]:
            raise CypherArgumentError(
                f"{conflicts[0]} cannot be selected together with {datetime_selectors[0]}"
            )
        return fields

    has_time = not fields.keys().isdisjoint(("time", *_TIME_FIELDS))
    if instant_type in TYPES_WITH_DATE and "date" not in fields:
        _require_fields(fields, ("year", *(form or _DATE_FORMS[0])) if has_time else ("year",))
        _require_in_order(fields, ("year", *form))
    if has_time and "time" not in fields:
        _require_fields(fields, ("hour",))
        _require_in_order(fields, CLOCK_FIELDS)
        for name in SUBSECOND_FIELDS:
            _require_in_order(fields, ("second", name))
    return fields


def _detect_date_form(fields: Mapping[str, Any]) -> tuple[str, ...]:
    forms = [form for form in _DATE_FORMS if not fields.keys().isdisjoint(form)]
    if len(forms) > 1:
        raise CypherTypeError(f"Cannot assign {forms[1][0]} to a date that has a {forms[0][0]}")
    return forms[0] if forms else ()


def _require_fields(fields: Mapping[str, Any], names: Sequence[str]) -> None:
    for name in names:
        if name not in fields:
            raise CypherArgumentError(f"{name} must be specified")


def _require_in_order(fields: Mapping[str, Any], names: Sequence[str]) -> None:
    for larger, smaller in pairwise(names):
        if smaller in fields and larger not in fields:
            raise CypherArgumentError(f"{smaller} cannot be specified without {larger}")


def parse_integer_field(name: str, value: object, default: int = 0) -> int:
    if value is None:
        return default
    if type(value) is not int:
        raise TemporalInputError(
            f"{name} must be an integer value, but was {describe_value(value)}"
        )
    return value


def sum_subsecond_fields(fields: Mapping[str, Any]) -> int:
    """Return the subsecond `fields` in nanoseconds.

    Each field is limited to the digits that no larger field specifies.
    """
    total, limit_nanoseconds = 0, 1_000_000_000
    for name, unit in SUBSECOND_FIELDS.items():
        if name in fields:
            total += (
                check_range(
                    name, parse_integer_field(name, fields[name]), 0, limit_nanoseconds // unit - 1
                )
                * unit
            )
            limit_nanoseconds = unit
    return total


def parse_zone_field(value: object) -> Zone:
    if not isinstance(value, str):
        raise TemporalInputError(
            "timezone must be a string, such as '+01:00' or 'Europe/Berlin', but was "
            f"{describe_value(value)}"
        )
    return parse_zone(value)
