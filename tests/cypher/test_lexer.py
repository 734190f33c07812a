import pytest

from boltproxy.cypher.lexer import ParseError, TokenKind, tokenize_query

TOKEN_CASES = {
    "comments-are-skipped": ("a // b\n/* c\n */ d", ["a", "d"]),
    "comment-marks-in-a-string": ("'// /*'", ["// /*"]),
    "range-is-not-a-float": ("1..2", ["1", "..", "2"]),
    "signed-exponent": ("1e-3-.5E+2", ["1e-3", "-", ".5E+2"]),
    "hex-has-no-exponent": ("0x1e-3", ["0x1e", "-", "3"]),
    "arrow-is-several-symbols": ("<-->", ["<", "-", "-", ">"]),
    "two-character-symbols": ("<>=~+=::||", ["<>", "=~", "+=", "::", "||"]),
    "keyword-after-bracket": ("(n)RETURN", ["(", "n", ")", "RETURN"]),
    "names-in-any-script": ("é 名前 नाम a$b", ["é", "名前", "नाम", "a$b"]),
    "no-break-space": ("a\u00a0b", ["a", "b"]),
    "doubled-backtick": ("`a``b` ``", ["a`b", ""]),
    "string-escapes": (r"""'\t\b\n\r\f\'\"\\'""", ["\t\b\n\r\f'\"\\"]),
    "unknown-escape-stays": (r"'\d\U00000041'", [r"\d\U00000041"]),
    "unicode-escape": (r"'\u00e9'", ["é"]),
    "escaped-backslash-before-u": (r"'\\u0041'", [r"\u0041"]),
    "surrogate-pair": (r"'\uD83D\uDE00'", ["😀"]),
    "half-a-surrogate-pair": (r"'\uD83D'", ["?"]),
    "unicode-escape-outside-a-string": (r"\u0041 \u002b", ["A", "+"]),
}


@pytest.mark.parametrize(("text", "expected"), TOKEN_CASES.values(), ids=TOKEN_CASES)
def test_returns_token_values(text, expected):
    assert [token.value for token in tokenize_query(text)[:-1]] == expected


def test_quoted_keyword_is_not_keyword():
    assert [(token.kind, token.tag) for token in tokenize_query("end `END` 'END'")] == [
        (TokenKind.WORD, "END"),
        (TokenKind.QUOTED_NAME, "quoted name"),
        (TokenKind.STRING, "string"),
        (TokenKind.END, "end"),
    ]


def test_spans_refer_to_source_text():
    lexemes = ["'😀'", r"'\uD83D\uDE00'", r"\u0041b", "`x`", r"\u002b", ""]
    text = " ".join(lexemes)
    assert [text[slice(*token.span)] for token in tokenize_query(text)] == lexemes


ERROR_CASES = {
    "open-string": ("a 'b", 2, "string literal"),
    "many-quotes-after-an-open-one": ("'" + "\\'" * 200_000, 0, "string literal"),
    "open-name": ("a `b", 2, "closing '`'"),
    "open-comment": ("a /* b", 2, "comment"),
    "short-unicode-escape": (r"a '\u12'", 3, "four hexadecimal digits"),
    "offset-after-an-escape": (r"\u0041 'b", 7, "string literal"),
}


@pytest.mark.parametrize(("text", "offset", "message"), ERROR_CASES.values(), ids=ERROR_CASES)
def test_reports_error_message_and_offset(text, offset, message):
    with pytest.raises(ParseError, match=message) as exception_info:
        tokenize_query(text)
    assert exception_info.value.span.start == offset
