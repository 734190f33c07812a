"""Time zones: their names, and their offset at an instant or a local time.

Rules come from the `tzdata` package, never from the host, so that all proxies of one graph agree. A
zone is a name or a fixed offset in seconds.
"""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from importlib import resources
from zoneinfo import ZoneInfo

from boltproxy.errors import CypherArgumentError, CypherSyntaxError
from boltproxy.values.temporal.formatting import format_offset
from boltproxy.values.temporal.gregorian import (
    DAYS_PER_CYCLE,
    SECONDS_PER_DAY,
    get_month_start,
    validate_epoch_day,
)
from boltproxy.values.temporal.types import DateTime

Zone = str | int

_MAX_OFFSET_SECONDS = 18 * 3600
OFFSET_PATTERN = r"[Zz]|[+-]\d\d(?::\d\d:\d\d|:?\d\d)?"

_PREFIXED_OFFSET = re.compile(r"(UTC|GMT|UT|)([+-]\d\d:\d\d(?::\d\d)?)?", re.ASCII | re.IGNORECASE)
_ZONES_NOT_IN_JAVA = ("EST", "HST", "MST", "ROC", "GMT+0", "GMT-0", "Factory")
_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_CYCLE_SECONDS = DAYS_PER_CYCLE * SECONDS_PER_DAY
_MIN_LOOKUP_SECONDS = get_month_start(1000, 1) * SECONDS_PER_DAY
_PERIODIC_RULES_START_SECONDS = get_month_start(3000, 1) * SECONDS_PER_DAY


@lru_cache(maxsize=256)
def parse_offset(text: str) -> int:
    """Return the seconds east of UTC for `text`, which must match `OFFSET_PATTERN`."""
    if len(text) == 1:
        return 0
    digits = text[1:].replace(":", "").ljust(6, "0")
    hours, minutes, seconds = int(digits[:2]), int(digits[2:4]), int(digits[4:])
    offset = hours * 3600 + minutes * 60 + seconds
    if minutes > 59 or seconds > 59 or offset > _MAX_OFFSET_SECONDS:
        raise CypherArgumentError(f"Zone offset not in valid range -18:00 to +18:00: {text}")
    return -offset if text[0] == "-" else offset


def parse_zone(text: str) -> Zone:
    """Parse `text` into an offset in seconds or a canonical zone name."""
    if name := _load_zone_names().get(text.replace(" ", "_").lower()):
        return name
    if text in ("Z", "z"):
        return 0
    if text and (match := _PREFIXED_OFFSET.fullmatch(text)):
        with suppress(CypherArgumentError):
            offset = parse_offset(match[2] or "Z")
            prefix = match[1].upper()
            return prefix + (format_offset(offset) if offset else "") if prefix else offset
    raise CypherSyntaxError(
        f"Invalid value for TimeZone: '{text}' is not a known time zone. Use an offset such as "
        "'+01:00' or an IANA name such as 'Europe/Berlin'."
    )


def get_zone(value: DateTime) -> Zone:
    return value.zone or value.offset


def get_offset_at(epoch_seconds: int, zone: Zone) -> int:
    if isinstance(zone, int):
        return zone
    zoned = datetime.fromtimestamp(_map_to_datetime_range(epoch_seconds), _load_zone_rules(zone))
    return _to_offset_seconds(zoned.utcoffset())


def get_current_offset(zone: Zone) -> int:
    """Return the current offset of `zone`, for a time of day that has no date."""
    return get_offset_at(int(time.time()), zone)


def build_datetime_from_epoch_seconds(epoch_seconds: int, nanoseconds: int, zone: Zone) -> DateTime:
    """Return the datetime in `zone` at `epoch_seconds`."""
    offset = get_offset_at(epoch_seconds, zone)
    validate_epoch_day((epoch_seconds + offset) // SECONDS_PER_DAY)
    return DateTime(epoch_seconds, nanoseconds, offset, None if isinstance(zone, int) else zone)


def build_datetime_from_local_seconds(
    local_seconds: int, nanoseconds: int, zone: Zone, preferred_offset: int | None = None
) -> DateTime:
    """Return the datetime whose local time in `zone` is `local_seconds`.

    A time in a gap moves forward by the length of the gap. In an overlap the earlier instant is
    used, unless the later one has `preferred_offset`.
    """
    if isinstance(zone, int):
        offset = zone
    elif (
        preferred_offset is not None
        and get_offset_at(local_seconds - preferred_offset, zone) == preferred_offset
    ):
        offset = preferred_offset
    else:
        offset = _to_offset_seconds(
            _load_zone_rules(zone).utcoffset(
                _EPOCH + _map_to_datetime_range(local_seconds) * _SECOND
            )
        )
    return build_datetime_from_epoch_seconds(local_seconds - offset, nanoseconds, zone)


def _to_offset_seconds(offset: timedelta | None) -> int:
    assert offset is not None
    return offset // _SECOND


def _map_to_datetime_range(seconds: int) -> int:
    """Map `seconds` to a time that `datetime` supports and that has the same zone offsets."""
    if seconds > _PERIODIC_RULES_START_SECONDS:
        return (
            _PERIODIC_RULES_START_SECONDS
            + (seconds - _PERIODIC_RULES_START_SECONDS) % _CYCLE_SECONDS
        )
    return max(seconds, _MIN_LOOKUP_SECONDS)


@cache
def _load_zone_names() -> dict[str, str]:
    names = resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in names if name not in _ZONES_NOT_IN_JAVA}


@cache
def _load_zone_rules(name: str) -> tzinfo:
    if _load_zone_names().get(name.lower()) == name:
        with resources.files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
            return ZoneInfo.from_file(file, name)
    if name and (match := _PREFIXED_OFFSET.fullmatch(name)):
        return timezone(parse_offset(match[2] or "Z") * _SECOND)
    raise CypherArgumentError(
        f"Unknown time zone: '{name}'. Use an IANA name such as 'Europe/Berlin'."
    )
