"""Estimate an upper bound on a payload's token count without a tokenizer.

The bound must hold for any tokenizer, so it assumes that every digit and punctuation mark is a
token and that JSON escapes all non-ASCII characters. The tests check it against real tokenizers of
three families.
"""

import json
import re
from functools import lru_cache

from boltproxy.values import Value

# Matches an escape sequence, or a word or uppercase sequence with its leading space.
_SEGMENT_PATTERN = re.compile(r"\\u[0-9a-f]{4}|\\.| ?[A-Z]?[a-z]+| ?[A-Z]+(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{4}|^[^aeiouy]*$|.{15}")

# The payloads' structural words, with the maximum token count observed for each.
_TOKEN_COUNTS_BY_WORD = {
    word: token_count
    for token_count, words in {
        1: "name type key count range player position source min kind graph version text by",
        2: "connects entity max notes question relation shown target total true types",
        3: "abstract extends false instances ordered properties required roles",
    }.items()
    for word in words.split()
}


def estimate_max_tokens(payload: Value) -> int:
    text = json.dumps(payload, separators=(",", ":"))
    return len(text) - sum(map(_estimate_token_savings, _SEGMENT_PATTERN.findall(text)))


@lru_cache(maxsize=50_000)
def _estimate_token_savings(segment: str) -> int:
    """Return a lower bound on the length of `segment` minus its token count."""
    word = segment.lstrip()
    if word in _TOKEN_COUNTS_BY_WORD:
        return len(segment) - _TOKEN_COUNTS_BY_WORD[word]
    if word[0] == "\\" or _UNPRONOUNCEABLE.search(word.lower()):
        return 0
    return len(segment) - (len(word) if word.isupper() else len(word) // 2 + 1)
