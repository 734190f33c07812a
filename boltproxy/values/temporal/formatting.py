"""Format the parts of temporal values in ISO 8601, as Neo4j's `toString` does."""

from boltproxy.values.temporal.gregorian import (
    NANOS_PER_SECOND,
    SECONDS_PER_DAY,
    to_calendar_date,
    truncate_divmod,
)


def format_date(days: int) -> str:
    year, month, day = to_calendar_date(days)
    if 0 <= year <= 9999:
        return f"{year:04}-{month:02}-{day:02}"
    return f"{year:+05}-{month:02}-{day:02}"


def format_time(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, NANOS_PER_SECOND)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" + _format_fraction(
        fraction
    )


def format_datetime(local_seconds: int, nanoseconds: int) -> str:
    days, seconds = divmod(local_seconds, SECONDS_PER_DAY)
    return f"{format_date(days)}T{format_time(seconds * NANOS_PER_SECOND + nanoseconds)}"


def format_offset(offset: int) -> str:
    if not offset:
        return "Z"
    minutes, seconds = divmod(abs(offset), 60)
    text = f"{'-' if offset < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text


def format_duration(months: int, days: int, nanoseconds: int) -> str:
    years, months = truncate_divmod(months, 12)
    hours, remainder = truncate_divmod(nanoseconds, 3600 * NANOS_PER_SECOND)
    minutes, remainder = truncate_divmod(remainder, 60 * NANOS_PER_SECOND)
    period = _format_amounts((years, months, days), "YMD")
    time = _format_amounts((hours, minutes), "HM")
    if remainder:
        seconds, fraction = divmod(abs(remainder), NANOS_PER_SECOND)
        time += f"{'-' if remainder < 0 else ''}{seconds}{_format_fraction(fraction)}S"
    if time:
        return f"P{period}T{time}"
    return f"P{period}" if period else "PT0S"


def _format_amounts(amounts: tuple[int, ...], units: str) -> str:
    return "".join(f"{amount}{unit}" for amount, unit in zip(amounts, units, strict=True) if amount)


def _format_fraction(nanoseconds: int) -> str:
    return f".{nanoseconds:09}".rstrip("0") if nanoseconds else ""
