"""Tests of the text analyzers. The expected terms come from Lucene 9."""

import random

import pytest

from boltproxy.cache.search.text.analyzers import ANALYZERS

DEFAULT_ANALYZER = "standard-no-stop-words"
CASES = {
    "inner-punctuation": (
        DEFAULT_ANALYZER,
        "John's U.S.A. e-mail a@b.com",
        "john's u.s.a e mail a b.com",
    ),
    "numbers": (DEFAULT_ANALYZER, "3.14 1,000 x1.y 1.a ½", "3.14 1,000 x1 y 1 a"),
    "underscores": (DEFAULT_ANALYZER, "a_b __ _x", "a_b _x"),
    "lower-case-by-character": (DEFAULT_ANALYZER, "İΣΑΣ", "iσασ"),
    "scripts": (
        DEFAULT_ANALYZER,
        "北京ひらカタカナー 한국어 ไทยภาษา",
        "北 京 ひ ら カタカナー 한국어 ไทยภาษา",
    ),
    "emoji": (DEFAULT_ANALYZER, "😀👍🏽 🇩🇪", "😀 👍🏽 🇩🇪"),
    "long-word": (DEFAULT_ANALYZER, "a" * 256, f"{'a' * 255} a"),
    "stop-words": ("standard", "The fox is in", "fox"),
    "stems": ("english", "John's dogs generously us", "john dog gener us"),
    "porter's-later-rules": ("english", "technology possibly biology", "technolog possibl biologi"),
    "pairs": ("cjk", "北京大学x好 한국어", "北京 京大 大学 x 好 한국 국어"),
    "widths": ("cjk", "ＡＢＣ ｶﾀｶﾅ", "abc カタ タカ カナ"),
    "letters": ("simple", "It's x1y", "it s x y"),
    "spaces": ("whitespace", "It's\tX-1", "It's X-1"),
    "whole": ("keyword", "Red-Fox", "Red-Fox"),
}


@pytest.mark.parametrize(("name", "text", "expected"), CASES.values(), ids=CASES)
def test_analyzer_produces_lucene_terms(name, text, expected):
    assert [term for _, term in ANALYZERS[name].analyze_text(text)] == expected.split()


def test_ascii_fast_path_matches_unicode_tokenizer():
    rng, tokenize = random.Random(1), ANALYZERS[DEFAULT_ANALYZER].tokenize_text
    for _ in range(2000):
        text = "".join(rng.choices("aZ19_.,:;'- ", k=8))
        assert [*tokenize(text), "é"] == tokenize(f"{text} é")
