"""Fuzz the full-text query parser with each analyzer."""

from boltproxy.cache.search.text.analyzers import ANALYZERS
from boltproxy.cache.search.text.syntax import parse_lucene_query
from tests.fuzz.splicing import build_splice_mutator

SEEDS = [
    b'title:(graph AND "data base"~2)^1.5 OR NOT -old +new* && te?t || !x',
    b'roam~ foam~0.8 gnome~1 *:* year:[1990 TO *] name:{a TO "z z"}',
    rb"/[a-c]+(x|y){2,3}.?/ /a<1-20>@#~b&c/ /[^\d]\w\"q\"/ a\:b \u00e9",
    "東京 naïve it's ｶﾞ".encode(),
]
mutate_input = build_splice_mutator(SEEDS)

_ANALYZERS = list(ANALYZERS.values())


def try_input(data):
    parse_lucene_query(
        data.decode(errors="ignore"), ["title", "text"], _ANALYZERS[len(data) % len(_ANALYZERS)]
    )
