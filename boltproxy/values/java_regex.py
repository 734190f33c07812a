"""Translate Java regular expressions for the `regex` library.

The dialects differ in details: in Java, the word, digit and whitespace classes and `(?i)` are
ASCII-only unless a flag is set, and there are five line terminators.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import regex

from boltproxy.errors import StatusError, UnsupportedFeatureError
from boltproxy.status import Status

_MATCH_TIMEOUT_SECONDS = 2.0
# The library unrolls counted repetitions, so `(a{9999}){9999}` would exhaust memory.
_MAX_UNROLLED_ATOMS = 100_000

_ESCAPE = r"""\\(?: Q.*?(?:\\E|\Z) | [pPxN]\{[^}]*\} | [pPc]. | k<\w+> | x\w\w
                  | u[dD][89abAB]\w\w\\u\w{4} | u\w{4} | 0[0-3]?[0-7]{1,2} | . )"""
_TOKEN = regex.compile(
    rf"""(?P<escape>{_ESCAPE})
       | (?P<set>\[\^?+\]?+(?:(?&escape)|(?&set)|[^\[\]\\])*+\])
       | (?P<flags>\(\?(?P<on>[idmsuxU]*)(?:-(?P<off>[idmsuxU]*))?[:)])
       | (?P<group>\((?:\?(?:<?[=!]|>|<[a-zA-Z][a-zA-Z0-9]*>))?)
       | (?P<repeat>(?:[*+?]|\{{(?P<min_count>[0-9]{{1,10}})(?:,[0-9]*)?\}})[?+]?)
       | .""",
    regex.VERBOSE | regex.DOTALL,
)
_SET_TOKEN = regex.compile(rf"{_ESCAPE}|\[\^?\]?|&&|.", regex.VERBOSE | regex.DOTALL)

_LINE_TERMINATORS = r"\n\r\x85\u2028\u2029"
_ASCII_SETS = {"d": "0-9", "w": "a-zA-Z0-9_", "s": r" \t-\r"}
_SPACE_SETS = {"h": r"\t\u180e\p{Zs}", "v": rf"\x0b\f{_LINE_TERMINATORS}"}
_POSIX_SETS = frozenset(
    "Lower Upper Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space".split()  # noqa: SIM905
)
_JAVA_PROPERTIES = {
    "javaLowerCase": "Lowercase",
    "javaUpperCase": "Uppercase",
    "javaWhitespace": "White_Space",
    "javaLetter": "L",
    "javaDigit": "Nd",
}


def is_full_match(pattern: str, text: str) -> bool:
    """Return whether `pattern` matches all of `text`."""
    compiled = compile_pattern(pattern)
    return (
        _search_with_timeout(pattern, lambda seconds: compiled.fullmatch(text, timeout=seconds))
        is not None
    )


def find_all_matches(pattern: str, text: str) -> list[regex.Match[str]]:
    """Return the matches of `pattern` in `text`, from left to right."""
    compiled = compile_pattern(pattern)
    return _search_with_timeout(
        pattern, lambda seconds: list(compiled.finditer(text, timeout=seconds))
    )


def _search_with_timeout[T](pattern: str, search: Callable[[float], T]) -> T:
    """Call `search` with increasing timeouts, because it can be interrupted only between calls."""
    for fraction in (0.005, 0.02, 0.1, 1.0):
        try:
            return search(_MATCH_TIMEOUT_SECONDS * fraction)
        except TimeoutError:
            continue
    raise StatusError(
        f"The regular expression {pattern!r} exceeded the time limit of {_MATCH_TIMEOUT_SECONDS:g} "
        "s on one string. Avoid nested quantifiers.",
        status=Status.EXECUTION_FAILED,
    )


@lru_cache(maxsize=512)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(f"(?-f){_translate_pattern(pattern)}", regex.VERSION1)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        reason = getattr(error, "msg", error)  # omit the position, which refers to the translation
        raise StatusError(
            f"Invalid Regex: {reason} in {pattern!r}", status=Status.SEMANTIC_ERROR
        ) from None


@dataclass(slots=True)
class _RegexGroup:
    flags: frozenset[str]
    size: int = 0  # number of atoms after unrolling


def _translate_pattern(pattern: str) -> str:
    groups = [_RegexGroup(frozenset())]
    fragments = []
    last_size = 0
    in_comment = False
    for token in _TOKEN.finditer(pattern):
        text, group = token[0], groups[-1]
        if in_comment or ("x" in group.flags and (text == "#" or text.isspace())):
            in_comment = (in_comment or text == "#") and "\n" not in text
            continue
        if token["flags"]:
            flags = group.flags.union(token["on"]).difference(token["off"] or "")
            if text.endswith(":"):
                groups.append(_RegexGroup(flags))
            else:
                group.flags = flags
            text = f"(?{'i' if 'i' in flags else '-i'}{text[-1]}"
            last_size = 0
        elif token["group"]:
            groups.append(_RegexGroup(group.flags))
            last_size = 0
        elif token["repeat"]:
            if not last_size:
                raise ValueError(f"the quantifier `{text}` has no operand")
            group.size += last_size * int(token["min_count"] or 0)
            if group.size > _MAX_UNROLLED_ATOMS:
                raise UnsupportedFeatureError(
                    "regular expressions whose repetitions expand to more than "
                    f"{_MAX_UNROLLED_ATOMS} atoms. Reduce the count in `{text}`."
                )
            last_size = 0
        elif text == ")" and len(groups) > 1:
            last_size = groups.pop().size + 1
            groups[-1].size += last_size
        else:
            text = _translate_atom(text, group.flags)
            last_size = 1
            group.size += 1
        fragments.append(text)
    return "".join(fragments)


def _translate_atom(text: str, flags: frozenset[str]) -> str:
    terminators = r"\n" if "d" in flags else _LINE_TERMINATORS
    match text:
        case "|" | ")":
            return text
        case "[" | "{" | "\\":
            raise ValueError(
                f"unterminated `{text}` (escape it with a backslash to match it literally)"
            )
        case ".":
            return "(?s:.)" if "s" in flags else f"[^{terminators}]"
        case "^":
            return rf"(?:(?<![^{terminators}])(?!\Z|(?<=\r)\n))" if "m" in flags else r"\A"
        case "$" if "m" in flags:
            return rf"(?:(?![^{terminators}]|(?<=\r)\n))"
        case "$" | r"\Z":
            return rf"(?=(?:\r\n|[{terminators}])?\Z)"
        case r"\z":
            return r"\Z"
    if text.startswith(r"\Q"):
        return "".join(
            _apply_case_flags(regex.escape(token), flags) for token in _strip_quote_markers(text)
        )
    if text.startswith("["):
        return _apply_case_flags(
            "".join(_translate_class_member(token, flags) for token in _SET_TOKEN.findall(text)),
            flags,
        )
    if text.startswith("\\"):
        return _apply_case_flags(_translate_escape(text, flags), flags)
    return _apply_case_flags(regex.escape(text), flags)


def _apply_case_flags(atom: str, flags: frozenset[str]) -> str:
    """Restrict `(?i)` to ASCII letters in `atom`, unless `flags` has `u` or `U`."""
    if "i" not in flags or flags & {"u", "U"} or atom.isascii():
        return atom
    return rf"(?:(?=\p{{ASCII}}){atom}|(?-i:(?!\p{{ASCII}}){atom}))"


def _translate_class_member(text: str, flags: frozenset[str]) -> str:
    if text.startswith(r"\Q"):
        return "".join(
            regex.escape(token, special_only=False) for token in _strip_quote_markers(text)
        )
    if text.startswith("\\"):
        return _translate_escape(text, flags)
    if text.isspace() and "x" in flags:
        return ""
    # In the library, `||` and `~~` are set operators, and a colon could start a POSIX class.
    return f"\\{text}" if text in ("|", "~", ":") else text


def _strip_quote_markers(text: str) -> str:
    return text[2:].removesuffix(r"\E")


def _translate_escape(text: str, flags: frozenset[str]) -> str:
    letter, argument = text[1], text[2:].strip("{}<>")
    negation = "^" if letter.isupper() else ""
    character_classes = _SPACE_SETS if "U" in flags else _SPACE_SETS | _ASCII_SETS
    if letter.lower() in character_classes:
        return f"[{negation}{character_classes[letter.lower()]}]"
    match letter:
        case "p" | "P" if argument in _POSIX_SETS and "U" not in flags:
            return rf"[{negation}[[:{argument.lower()}:]]&&\p{{ASCII}}]"
        case "p" | "P":
            return f"\\{letter}{{{_JAVA_PROPERTIES.get(argument, argument)}}}"
        case "u":
            return regex.escape(bytes.fromhex(argument.replace(r"\u", "")).decode("utf-16-be"))
        case "x":
            return regex.escape(chr(int(argument, 16)))
        case "0":
            return regex.escape(chr(int(argument, 8)))
        case "c" if argument:
            return regex.escape(chr(ord(argument) ^ 64))
        case "e":
            return r"\x1b"
        case "k":
            return rf"\g<{argument}>"
        case "g" | "K" | "L" | "m" | "M" | "U":
            raise ValueError(f"invalid escape sequence `{text}`")
    return text
