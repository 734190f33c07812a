"""The analyzed full-text query tree, in which every term has a field."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum


class Occur(Enum):
    SHOULD = "should"
    MUST = "must"
    MUST_NOT = "must not"


@dataclass(frozen=True, slots=True)
class TermQuery:
    field: str
    text: str


@dataclass(frozen=True, slots=True)
class PhraseQuery:
    field: str
    terms: tuple[tuple[int, str], ...]  # (position, term) pairs
    slop: int


@dataclass(frozen=True, slots=True)
class FuzzyQuery:
    field: str
    text: str
    max_edits: int


@dataclass(frozen=True, slots=True)
class TermRangeQuery:
    """A query for the terms in [`lower`, `upper`) that satisfy `predicate`, if it is set."""

    field: str
    lower: str = ""
    upper: str | None = None
    predicate: Callable[[str], object] | None = None


@dataclass(frozen=True, slots=True)
class MatchAllQuery:
    pass


@dataclass(frozen=True, slots=True)
class BoostQuery:
    query: FullTextQuery
    factor: float


@dataclass(frozen=True, slots=True)
class BooleanQuery:
    """A Boolean combination of clauses.

    Without a MUST clause, one SHOULD clause must match, so MUST_NOT alone matches nothing.
    """

    clauses: tuple[tuple[Occur, FullTextQuery], ...]


FullTextQuery = (
    TermQuery
    | PhraseQuery
    | FuzzyQuery
    | TermRangeQuery
    | MatchAllQuery
    | BoostQuery
    | BooleanQuery
)
