"""Spelling suggestions for mistyped names."""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import OSA


def find_similar_names(name: str, candidates: Iterable[str], limit: int = 3) -> tuple[str, ...]:
    """Return up to `limit` `candidates` within about one edit per three characters of `name`.

    Case and underscores are ignored.
    """
    normalized_name = _normalize_name(name)
    max_distance = max(1, (len(normalized_name) + 1) // 3)
    scored = sorted(
        (
            OSA.distance(normalized_name, _normalize_name(candidate)),
            OSA.distance(name, candidate),
            candidate,
        )
        for candidate in set(candidates) - {name}
    )
    matches = [
        candidate
        for distance, _, candidate in scored
        if distance <= max_distance and distance < len(normalized_name)
    ]
    return tuple(matches[:limit])


def format_suggestions(suggestions: Sequence[str]) -> str:
    """Return a "Did you mean" sentence to append to a message, or "" without `suggestions`."""
    if not suggestions:
        return ""
    return f" Did you mean {' or '.join(f'`{name}`' for name in suggestions)}?"


def _normalize_name(name: str) -> str:
    return name.casefold().replace("_", "")
