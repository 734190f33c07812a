"""Normalize names and questions to terms that compare across case, inflection and script."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import regex

# Scripts that are written without spaces, or that attach particles to a word.
_UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hangul}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
)
_UNSPACED_PATTERN = regex.compile(f"[{_UNSPACED_SCRIPTS}]")
_WORD_PATTERN = regex.compile(
    rf"[[{_UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{M}}]]+"
    r"|\p{Lu}{2,}s(?!\p{Ll})"  # the plural of an acronym
    r"|\p{Lu}+(?!\p{Ll})"
    r"|\p{Lu}?[\p{Ll}\p{M}]+"
    rf"|[[\p{{L}}\p{{M}}]--[{_UNSPACED_SCRIPTS}]]+"
    r"|\p{N}+",
    regex.VERSION1,
)
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")

# English stop words.
STOP_WORDS = frozenset(
    """a all an and any are as at be been by can did do does each for from had has have how i if in
    is it its me my no not of on or s than that the their them there these they this those to was
    we were what when where which who whom whose with""".split()  # noqa: SIM905
)

# Irregular English inflections, which the stemmer does not handle.
_IRREGULAR_FORMS = {
    form: forms.split()[0]
    for forms in """person people, child children, man men, woman women, index indices, foot feet,
    begin began begun, bear born birth, build built, buy bought, choose chose chosen, die death,
    drive drove driven, eat ate eaten, fly flew flown, give gave given, grow grew grown, hold held,
    know knew known, lead led, lose lost, make made, meet met, pay paid, run ran, see saw seen,
    sell sold, send sent, sing sang sung, speak spoke spoken, spend spent, take took taken,
    teach taught, win won, write wrote written""".split(",")  # noqa: SIM905
    for form in forms.split()
}
_MAX_ROOT_LENGTH = 5


def split_words(text: str) -> list[str]:
    """Split `text` into case-folded words at punctuation and camelCase boundaries."""
    if not text.isascii():
        unaccented = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", unaccented)
    return [word.casefold() for word in _WORD_PATTERN.findall(text)]


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _UNSPACED_PATTERN.match(word) is not None


@lru_cache(maxsize=50_000)
def compute_stem(word: str) -> str:
    return _load_english_stemmer()(_IRREGULAR_FORMS.get(word, word))


@cache
def _load_english_stemmer() -> Callable[[str], str]:
    import snowballstemmer  # type: ignore[import-untyped]  # it loads every language

    stem_word: Callable[[str], str] = snowballstemmer.stemmer("english").stemWord
    return stem_word


def compute_root(word: str) -> str:
    """Return a truncated stem of `word`.

    It matches "actor" with "act", and tolerates the inflections of other languages.
    """
    stemmed = compute_stem(word)
    if len(stemmed) > 4 and stemmed.endswith(("er", "or")):
        stemmed = stemmed[:-2]
    return stemmed.removesuffix("e")[:_MAX_ROOT_LENGTH] if len(stemmed) > 3 else stemmed


def extract_terms(text: str) -> list[str]:
    """Return the words of `text` without stop words. Unspaced scripts yield character bigrams."""
    words = split_words(text)
    terms: list[str] = []
    for word in [word for word in words if word not in STOP_WORDS] or words:
        if is_unspaced(word):
            terms += (word[index : index + 2] for index in range(max(len(word) - 1, 1)))
        else:
            terms.append(word)
    return terms
