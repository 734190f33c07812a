"""Text analyzers that are compatible with Lucene's analyzers of the same names.

An analyzer tokenizes text into words, then maps each word to a term. The steps are separate so that
an index maps only its vocabulary, and so that a dropped word still occupies a position.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import regex
import snowballstemmer  # type: ignore[import-untyped]

from boltproxy.errors import UnsupportedFeatureError
from boltproxy.values import Value
from boltproxy.values.formatting import describe_value

_MAX_WORD_LENGTH = 255  # longer words are split

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be but by for if in into is it no not of on or such that the their "
        "then there these they this to was will with",
    )
)

# Unicode word boundaries (UAX 29); only tokens with a letter, digit or emoji are kept.
_MARKS = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]*+"
_LETTER = r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}]"
_DIGIT = r"\p{WB=Numeric}"
_JOINER = r"\p{WB=ExtendNumLet}"
_MID_WORD_PUNCTUATION = r"\p{WB=MidNumLet}\p{WB=Single_Quote}"
_ALPHANUMERIC_RUN = (
    rf"(?:(?:\p{{WB=Katakana}}{_MARKS})+"
    rf"|(?:{_LETTER}++{_MARKS}(?:[\p{{WB=MidLetter}}{_MID_WORD_PUNCTUATION}]{_MARKS}(?={_LETTER}))?"
    rf"|{_DIGIT}++{_MARKS}(?:[\p{{WB=MidNum}}{_MID_WORD_PUNCTUATION}]{_MARKS}(?={_DIGIT}))?)++)"
)
_WORD = regex.compile(
    rf"(?<!{_JOINER}){_JOINER}*+{_ALPHANUMERIC_RUN}(?:{_JOINER}++{_ALPHANUMERIC_RUN})*{_JOINER}*"
    rf"|[\p{{Han}}\p{{Hiragana}}]{_MARKS}"
    rf"|(?:\p{{Line_Break=Complex_Context}}{_MARKS})+"
    r"|\p{Regional_Indicator}{2}|(?=\p{Extended_Pictographic})\X"
)
# Equivalent for lower-case ASCII, and several times faster.
_ASCII_WORD = re.compile(
    r"\b_*+[a-z0-9]\w*(?:(?:[:.'](?<=[a-z].)(?=[a-z])|[,;.'](?<=\d.)(?=\d))\w+)*", re.ASCII
)
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{WB=Katakana}\p{Hangul}]+")
_WIDTH_VARIANTS = re.compile("[\uff01-\uff5e\uff65-\uff9f]+")
_LETTERS = regex.compile(r"\p{L}+")
_NON_WHITESPACE = re.compile(r"[\S\x85\xa0\u2007\u202f]+")  # not whitespace in Java
_POSSESSIVE = re.compile("['\u2019\uff07]s$")
_REVISED_PORTER_SUFFIXES = re.compile(r"[aeiouy][^aeiou].*(?:bli|logi)$")


def _to_lower_case(text: str) -> str:
    """Lower-case `text` per character, as Java does, ignoring context and keeping its length."""
    return text.replace("\u0130", "i").replace("\u03a3", "\u03c3").lower()


def _fold_width_and_case(text: str) -> str:
    return _to_lower_case(
        _WIDTH_VARIANTS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    )


def _split_long_words(words: list[str]) -> list[str]:
    if max(map(len, words), default=0) <= _MAX_WORD_LENGTH:
        return words
    return [
        word[start : start + _MAX_WORD_LENGTH]
        for word in words
        for start in range(0, len(word), _MAX_WORD_LENGTH)
    ]


def _tokenize_standard_text(text: str) -> list[str]:
    return _split_long_words(_ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(text))


def _tokenize_cjk_text(text: str) -> list[str]:
    """Tokenize `text`, splitting Chinese, Japanese and Korean into overlapping bigrams."""
    runs: list[str] = []
    end_of_cjk = None
    for word in _WORD.finditer(text):
        is_cjk = _CJK.fullmatch(word[0])
        if is_cjk and word.start() == end_of_cjk:
            runs[-1] += word[0]
        else:
            runs.append(word[0])
        end_of_cjk = word.end() if is_cjk else None
    return _split_long_words([word for run in runs for word in _split_into_bigrams(run)])


def _split_into_bigrams(run: str) -> list[str]:
    if len(run) > 2 and _CJK.fullmatch(run):
        return [run[start : start + 2] for start in range(len(run) - 1)]
    return [run]


@lru_cache(maxsize=65536)
def _compute_stem(word: str) -> str:
    """Stem `word` with the Porter stemmer, including the revisions that Snowball omits."""
    if len(word) <= 2:
        return word
    stemmer = snowballstemmer.stemmer("porter")
    stem: str = stemmer.stemWord(word)
    if _REVISED_PORTER_SUFFIXES.search(stem) and word.endswith(("i", "y", "ies", "ied")):
        stem = stemmer.stemWord(stem[:-1] + "e") if stem.endswith("bli") else stem[:-1]
    return stem


@dataclass(frozen=True, slots=True)
class Analyzer:
    description: str
    split: Callable[[str], list[str]]
    fold: Callable[[str], str] = _to_lower_case  # the only step for wildcard, range and fuzzy terms
    stop_words: frozenset[str] = frozenset()
    uses_stemming: bool = False

    def tokenize_text(self, text: str) -> list[str]:
        return self.split(self.fold(text))

    def to_term(self, word: str) -> str | None:
        if self.uses_stemming:
            word = _POSSESSIVE.sub("", word)
        if word in self.stop_words:
            return None
        return _compute_stem(word) if self.uses_stemming else word

    def analyze_text(self, text: str) -> list[tuple[int, str]]:
        """Return the (position, term) pairs of `text`."""
        terms = enumerate(map(self.to_term, self.tokenize_text(text)))
        return [(position, term) for position, term in terms if term is not None]


ANALYZERS = {
    "standard-no-stop-words": Analyzer("Unicode words, in lower case.", _tokenize_standard_text),
    "standard": Analyzer(
        "Unicode words, in lower case, without English stop words.",
        _tokenize_standard_text,
        stop_words=_STOP_WORDS,
    ),
    "english": Analyzer(
        "Stems of English words, without stop words.",
        _tokenize_standard_text,
        stop_words=_STOP_WORDS,
        uses_stemming=True,
    ),
    "cjk": Analyzer(
        "Pairs of Chinese, Japanese and Korean characters, and other words in lower case.",
        _tokenize_cjk_text,
        _fold_width_and_case,
        _STOP_WORDS - {"an"} | {"s", "t", "www"},
    ),
    "simple": Analyzer(
        "Runs of letters, in lower case.", lambda text: _split_long_words(_LETTERS.findall(text))
    ),
    "whitespace": Analyzer(
        "Whitespace-separated tokens, unchanged.",
        lambda text: _split_long_words(_NON_WHITESPACE.findall(text)),
        str,
    ),
    "keyword": Analyzer("The whole text as one term, unchanged.", lambda text: [text], str),
}


def get_analyzer(name: Value) -> Analyzer:
    if type(name) is not str or name not in ANALYZERS:
        raise UnsupportedFeatureError(
            f"the full-text analyzer {describe_value(name)}. It has {', '.join(ANALYZERS)}"
        )
    return ANALYZERS[name]
