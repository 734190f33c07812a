"""Quote identifiers and literals for SQL positions that do not accept bind parameters."""

from collections.abc import Iterable
from functools import lru_cache

from boltproxy.errors import CypherArgumentError


@lru_cache(maxsize=256)
def quote_identifier(name: str) -> str:
    return '"' + require_no_nul(name).replace('"', '""') + '"'


def quote_literal(text: str) -> str:
    """Quote `text` independently of the `standard_conforming_strings` setting."""
    quoted = "'" + require_no_nul(text).replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in quoted else quoted


def format_text_array(texts: Iterable[str]) -> str:
    """Format `texts` as a PostgreSQL `text[]` value, for use as a bind parameter."""
    quoted = ['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts]
    return "{" + ",".join(quoted) + "}"


def require_no_nul(text: str) -> str:
    """Return `text`, or raise if it contains a NUL, at which libpq would silently truncate it."""
    if "\0" in text:
        raise NulCharacterError
    return text


class NulCharacterError(CypherArgumentError):
    def __init__(self) -> None:
        super().__init__(
            "PostgreSQL does not accept a NUL character (U+0000) in an identifier or a text "
            "value. Remove it."
        )
