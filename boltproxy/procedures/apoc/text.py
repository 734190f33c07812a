"""`apoc.text.*`. Indexes and lengths count code points, as in Cypher's built-in functions."""

import base64
import binascii
import unicodedata
from urllib.parse import quote_plus, unquote_plus

import regex
from rapidfuzz.distance import Hamming, JaroWinkler, Levenshtein

from boltproxy.errors import CypherArgumentError, UnsupportedFeatureError
from boltproxy.procedures.apoc.convention import check_size, function
from boltproxy.procedures.apoc.java_format import format_java_template, to_java_string
from boltproxy.values import Value
from boltproxy.values.java_regex import find_all_matches
from boltproxy.values.size_limits import check_string_length
from boltproxy.values.types import BOOLEAN, FLOAT, INTEGER, LIST, STRING, build_list_type

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"})
_GROUP_REFERENCE = regex.compile(r"\\(.)|\$([0-9])|\$\{(\w+)\}|[$\\]", regex.DOTALL)
_MAX_CHARACTER_PAIRS = 10**9  # bounds one uninterruptible distance computation
_RANGE_PARAMETERS = {"from": (INTEGER, 0), "to": (INTEGER, -1)}


@function("text.join", STRING, texts=build_list_type(STRING), delimiter=STRING)
def join_strings(texts: list[str | None], delimiter: str) -> str:
    """Join the strings with a delimiter."""
    parts = list(map(to_java_string, texts))
    check_string_length(sum(map(len, parts)) + len(parts) * len(delimiter))
    return delimiter.join(parts)


@function("text.replace", STRING, text=STRING, regex=STRING, replacement=STRING)
@function("text.regreplace", STRING, text=STRING, regex=STRING, replacement=STRING)
def replace_matches(text: str, pattern: str, replacement: str) -> str:
    """Replace each match of a regular expression. `$1` refers to a capture group."""
    parts, offset = [], 0
    for match in find_all_matches(pattern, text):
        parts += [text[offset : match.start()], _expand_replacement(replacement, match)]
        offset = match.end()
    return "".join(parts) + text[offset:]


def _expand_replacement(replacement: str, match: regex.Match[str]) -> str:
    def resolve_reference(reference: regex.Match[str]) -> str:
        escaped, number, name = reference.groups("")
        try:
            return escaped or match[int(number) if number else name] or ""
        except IndexError:
            raise CypherArgumentError(
                f"The replacement reference '{reference[0]}' refers to no group of the regular "
                "expression"
            ) from None

    return _GROUP_REFERENCE.sub(resolve_reference, replacement)


@function("text.split", LIST, text=STRING, regex=STRING, limit=(INTEGER, 0))
def split_text(text: str, pattern: str, limit: int) -> list[str]:
    """Split the text on a regular expression. Without a limit, drop trailing empty strings."""
    separators = [match for match in find_all_matches(pattern, text) if match.end()]
    parts, offset = [], 0
    for match in separators[: limit - 1] if limit > 0 else separators:
        parts.append(text[offset : match.start()])
        offset = match.end()
    parts.append(text[offset:])
    while separators and not limit and parts[-1:] == [""]:
        parts.pop()
    return parts


@function("text.regexGroups", LIST, nulls="text regex", text=STRING, regex=STRING)
def find_regex_groups(text: str | None, pattern: str | None) -> list[Value]:
    """Return the text and capture groups of each match of a regular expression."""
    if text is None or pattern is None:
        return []
    return [[match[0], *match.groups()] for match in find_all_matches(pattern, text)]


@function("text.indexOf", INTEGER, nulls="lookup", text=STRING, lookup=STRING, **_RANGE_PARAMETERS)  # type: ignore[arg-type]
def find_substring(text: str, substring: str | None, start: int, end: int) -> int:
    """Return the index of the first occurrence of a substring, or -1."""
    if substring is None or (end != -1 and end <= start):
        return -1
    return text.find(substring, max(start, 0), None if end == -1 else end)


@function("text.clean", STRING, text=STRING)
def clean_text(text: str) -> str:
    """Return only the letters and digits, in lower case and without accents."""
    decomposed = unicodedata.normalize("NFD", text.lower().translate(_UMLAUTS))
    return regex.sub(r"[^\p{L}\p{N}]+", "", decomposed)


@function("text.compareCleaned", BOOLEAN, nulls="text1 text2", text1=STRING, text2=STRING)
def compare_cleaned_text(first: str | None, second: str | None) -> bool:
    """Return whether two strings are equal after apoc.text.clean."""
    return first is not None and second is not None and clean_text(first) == clean_text(second)


@function("text.distance", INTEGER, text1=STRING, text2=STRING)
@function("text.levenshteinDistance", INTEGER, text1=STRING, text2=STRING)
def compute_levenshtein_distance(first: str, second: str) -> int:
    """Return the Levenshtein distance between two strings."""
    if len(first) * len(second) > _MAX_CHARACTER_PAIRS:
        raise CypherArgumentError(
            f"The product of the string lengths {len(first):,} and {len(second):,} exceeds the "
            f"limit of {_MAX_CHARACTER_PAIRS:,}. Compare shorter strings."
        )
    return Levenshtein.distance(first, second)


@function("text.levenshteinSimilarity", FLOAT, text1=STRING, text2=STRING)
def compute_levenshtein_similarity(first: str, second: str) -> float:
    """Return 1 minus the Levenshtein distance divided by the length of the longer string."""
    max_length = max(len(first), len(second))
    return (
        (max_length - compute_levenshtein_distance(first, second)) / max_length
        if max_length
        else 1.0
    )


@function("text.fuzzyMatch", BOOLEAN, text1=STRING, text2=STRING)
def is_fuzzy_match(first: str, second: str) -> bool:
    """Return whether the edit distance is at most 2, or less if the first string is short."""
    return compute_levenshtein_distance(first, second) <= (len(first) >= 3) + (len(first) >= 5)


@function("text.hammingDistance", INTEGER, text1=STRING, text2=STRING)
def compute_hamming_distance(first: str, second: str) -> int:
    """Return the number of positions at which two strings of equal length differ."""
    if len(first) != len(second):
        raise CypherArgumentError(
            f"The strings must have the same length, got {len(first)} and {len(second)}"
        )
    return Hamming.distance(first, second)


@function("text.jaroWinklerDistance", FLOAT, text1=STRING, text2=STRING)
def compute_jaro_winkler_distance(first: str, second: str) -> float:
    """Return the Jaro-Winkler distance, which is 0 for equal strings."""
    return JaroWinkler.distance(first, second)


@function("text.capitalize", STRING, text=STRING)
def capitalize_text(text: str) -> str:
    """Convert the first letter to upper case."""
    return text[:1].upper() + text[1:]


@function("text.decapitalize", STRING, text=STRING)
def decapitalize_text(text: str) -> str:
    """Convert the first letter to lower case."""
    return text[:1].lower() + text[1:]


@function("text.capitalizeAll", STRING, text=STRING)
def to_capitalized_words(text: str) -> str:
    """Convert the first letter of each word to upper case."""
    return " ".join(map(capitalize_text, text.split(" "))).strip()


@function("text.decapitalizeAll", STRING, text=STRING)
def to_decapitalized_words(text: str) -> str:
    """Convert the first letter of each word to lower case."""
    return " ".join(map(decapitalize_text, text.split(" "))).strip()


@function("text.swapCase", STRING, text=STRING)
def swap_case(text: str) -> str:
    """Swap upper and lower case."""
    return text.swapcase()


@function("text.upperCamelCase", STRING, text=STRING)
def to_upper_camel_case(text: str) -> str:
    """Convert the text to UpperCamelCase."""
    return "".join(capitalize_text(word.lower()) for word in regex.findall(r"[\p{L}0-9]+", text))


@function("text.camelCase", STRING, text=STRING)
def to_camel_case(text: str) -> str:
    """Convert the text to camelCase."""
    return decapitalize_text(to_upper_camel_case(text))


@function("text.snakeCase", STRING, text=STRING)
def to_kebab_case(text: str) -> str:
    """Convert the text to lower-case words joined by hyphens, as APOC does."""
    if regex.fullmatch(r"[\p{Lu}0-9_]+", text):
        text = text.lower().replace("_", " ")
    words = map(str.strip, regex.split(r"(?=[^\p{Ll}0-9])", text))
    return "-".join(filter(None, words)).lower().replace("--", "-")


@function("text.toUpperCase", STRING, text=STRING)
def to_constant_case(text: str) -> str:
    """Convert the text to UPPER_SNAKE_CASE."""
    parts = regex.split("(?=[^a-z0-9])", text)
    return "_".join(filter(None, (regex.sub("[^A-Z0-9]", "", part.upper()) for part in parts)))


@function("text.slug", STRING, text=STRING, delimiter=(STRING, "-"))
def to_slug(text: str, delimiter: str) -> str:
    """Replace each sequence of spaces and punctuation with a delimiter."""
    return delimiter.join(regex.split(r"[^\p{L}0-9_]+", text.strip()))


@function("text.repeat", STRING, item=STRING, count=INTEGER)
def repeat_text(text: str, count: int) -> str:
    """Repeat the text `count` times."""
    check_size(len(text) * count)
    return text * count


@function("text.lpad", STRING, text=STRING, count=INTEGER, delimiter=(STRING, " "))
def pad_left(text: str, width: int, padding: str) -> str:
    """Pad the text on the left to a width of `count`."""
    return repeat_text(padding[:1], max(width - len(text), 0)) + text


@function("text.rpad", STRING, text=STRING, count=INTEGER, delimiter=(STRING, " "))
def pad_right(text: str, width: int, padding: str) -> str:
    """Pad the text on the right to a width of `count`."""
    return text + repeat_text(padding[:1], max(width - len(text), 0))


@function("text.format", STRING, nulls="params", text=STRING, params=LIST, language=(STRING, "en"))
def format_text(template: str, values: list[Value] | None, language: str) -> str:
    """Format values with Java format specifiers such as `%s`, `%d` and `%.2f`."""
    if language != "en":
        raise UnsupportedFeatureError(
            f"languages other than `en` in apoc.text.format, got {language!r}"
        )
    return template if values is None else format_java_template(template, values)


@function("text.urlencode", STRING, text=STRING)
def encode_url(text: str) -> str:
    """URL-encode the text as a query string value."""
    return quote_plus(text, safe="*").replace("~", "%7E")


@function("text.urldecode", STRING, text=STRING)
def decode_url(text: str) -> str:
    """Decode a URL-encoded query string value."""
    return unquote_plus(text)


@function("text.base64Encode", STRING, text=STRING)
def encode_base64(text: str) -> str:
    """Encode the UTF-8 bytes of the text as Base64."""
    return base64.b64encode(text.encode()).decode()


@function("text.base64Decode", STRING, text=STRING)
def decode_base64(text: str) -> str:
    """Decode Base64 into UTF-8 text."""
    try:
        padded = text.encode() + b"=" * (-len(text) % 4)
        return base64.b64decode(padded, validate=True).decode(errors="replace")
    except binascii.Error as error:
        raise CypherArgumentError(f"`text` is not valid Base64: {error}") from None
