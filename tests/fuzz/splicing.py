"""Token-level mutation, which reaches deeper into a grammar than byte-level mutation."""

import re

_TOKEN = re.compile(rb"[A-Za-z_]+\s*|\d+\s*|.\s*", re.DOTALL)
_BOUNDARY_NUMBERS = [b"0", b"-1", b"1e999", b"9223372036854775808", b"9" * 400, "²٣".encode()]


def build_splice_mutator(seeds):
    """Return a mutator that replaces some tokens with tokens of `seeds` or boundary numbers."""
    seed_token_lists = [_TOKEN.findall(seed) for seed in seeds if seed]

    def mutate_input(data, random):
        tokens, seed_tokens = _TOKEN.findall(data), random.choice(seed_token_lists)
        index, start = random.randint(0, len(tokens)), random.randrange(len(seed_tokens))
        replacement = seed_tokens[start : start + random.choice((0, 1, 1, 2, 3, 5, 9))]
        if random.random() < 0.1:
            replacement = [random.choice(_BOUNDARY_NUMBERS)]
        tokens[index : index + random.choice((0, 1, 1, 2, 4))] = replacement
        return b"".join(tokens)

    return mutate_input
