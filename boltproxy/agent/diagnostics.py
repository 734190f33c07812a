"""A diagnostic for a query, with its suggested fixes."""

from dataclasses import dataclass

from boltproxy.agent.edits import Fix
from boltproxy.errors import DiagnosticCode, Span, TextPosition


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: DiagnosticCode
    message: str
    span: Span | None
    suggestions: tuple[str, ...] = ()
    fix: Fix = ()  # safe to suggest based on the schema alone
    speculative_fixes: tuple[Fix, ...] = ()  # suggested only if verified to return rows

    @property
    def candidate_fixes(self) -> tuple[Fix, ...]:
        return tuple(filter(None, dict.fromkeys((self.fix, *self.speculative_fixes))))


def build_position_fields(text: str, span: Span | None) -> dict[str, int] | None:
    return TextPosition.from_offset(text, span.start)._asdict() if span else None
