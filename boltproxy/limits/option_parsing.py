"""Parse a user-supplied map of options into a typed record, with descriptive errors."""

from collections.abc import Collection, Mapping

import msgspec

from boltproxy.errors import CypherArgumentError
from boltproxy.suggestions import find_similar_names, format_suggestions
from boltproxy.values import Value


def check_known_name(kind: str, name: str, known_names: Collection[str]) -> None:
    if name not in known_names:
        suggestions = (
            find_similar_names(name, known_names)
            or sorted(candidate for candidate in known_names if name and name in candidate)[:3]
        )
        available_hint = f" There are: {', '.join(sorted(known_names))}." if known_names else ""
        raise CypherArgumentError(
            f"There is no {kind} `{name}`.{format_suggestions(suggestions) or available_hint}",
            suggestions=suggestions,
        )


def parse_options[R: msgspec.Struct](
    kind: str, options: Mapping[str, Value], record_type: type[R]
) -> R:
    """Convert `options` to `record_type`. Numbers and booleans may be given as strings."""
    for key in options:
        check_known_name(kind, key, record_type.__struct_fields__)
    try:
        return msgspec.convert(options, record_type, strict=False)
    except msgspec.ValidationError as error:
        reason, _, key = str(error).partition(" - at `$.")
        raise CypherArgumentError(f"The {kind} `{key} has an invalid value. {reason}.") from None
