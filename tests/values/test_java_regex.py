from boltproxy.status import Status
from boltproxy.values import java_regex
from tests.support.values import assert_result, parametrize_cases


@parametrize_cases(
    ("pattern", "text", "expected"),
    {
        "whole-string": ("b", "abc", False),
        "dot-stops-at-any-line-end": ("a.c", "a\rc", False),
        "dot-all": ("(?s)a.c", "a\nc", True),
        "multiline": (r"(?m)^a$\n^c$", "a\nc", True),
        "end-before-last-newline": (r"abc\Z\n", "abc\n", True),
        "word-is-ascii": (r"\w", "é", False),
        "word-in-unicode": (r"(?U)\w", "é", True),
        "negated-class-in-a-set": (r"[^\W]+", "abc", True),
        "case-is-ascii": ("(?i)é", "É", False),
        "case-in-unicode": ("(?iu)é", "É", True),
        "case-folds-one-to-one": ("(?iu)ß", "ss", False),
        "flag-ends-with-its-group": ("(a(?i)B)C", "abc", False),
        "posix-class-is-ascii": (r"\p{Alpha}", "é", False),
        "unicode-category": (r"\p{Lu}", "É", True),
        "intersection": ("[a-z&&[^b]]+", "abc", False),
        "bars-in-a-set": ("[a||b]", "|", True),
        "quoted": (r"\Qa.c\E", "abc", False),
        "surrogate-pair": (r"\uD83D\uDE00", "😀", True),
        "octal": (r"\0141", "a", True),
        "named-group": (r"(?<n>a)\k<n>", "aa", True),
        "comments": ("(?x) a b # c", "ab", True),
        "unclosed-group": ("(", "", Status.SEMANTIC_ERROR),
        "unclosed-sets": ("[]" * 100, "", Status.SEMANTIC_ERROR),
        "glob": ("*a", "a", Status.SEMANTIC_ERROR),
        "python-group": ("(?P<n>a)", "a", Status.SEMANTIC_ERROR),
        "python-repeat": ("a{,2}", "a", Status.SEMANTIC_ERROR),
        "vast-repeat": ("(a{9999}){9999}", "a", Status.UNSUPPORTED_OPERATION),
    },
)
def test_full_match_follows_java_semantics(pattern, text, expected):
    assert_result(expected, java_regex.is_full_match, pattern, text)


def test_catastrophic_backtracking_times_out(monkeypatch):
    monkeypatch.setattr(java_regex, "_MATCH_TIMEOUT_SECONDS", 0.01)
    assert_result(
        Status.EXECUTION_FAILED, java_regex.is_full_match, r"(a|aa)+\1b", "a" * 200 + "cb"
    )
