"""Generate complete queries, with the metadata needed to compare their results."""

import re
from typing import NamedTuple

from tests.generated.random_source import with_own_stream
from tests.generated.value_types import is_bag
from tests.generated.writes import WriteGenerator

_MAX_ESTIMATED_ROWS = 400
_MAX_QUERY_LENGTH = 500
# Neo4j merges the two lists even across other operators: it evaluates ``x IN [1] OR (x IN [2]) IS
# NULL`` as true for 2.
_REPEATED_IN_PREDICATE = re.compile(r"\((\S+) IN .*\(\1 IN ", re.DOTALL)
# Neo4j reevaluates a MERGE's values for each candidate, so its actions can change them.
_MERGE_MODIFIES_KEY = re.compile(
    r"MERGE .*?\b[nrx]\d+\.(\w+).* ON \w+ SET \w+(?: = \{|\.\1 |\['\1'\]| \+= \{\1:)"
)
# Each invocation traverses the relationships that earlier ones created: the cost is exponential.
_CALL_READS_OWN_WRITES = re.compile(r"CALL .*MATCH .*\[[\w:|]*\*.* CREATE \S+-")
_EXCLUDED_PATTERNS = (_REPEATED_IN_PREDICATE, _MERGE_MODIFIES_KEY, _CALL_READS_OWN_WRITES)


class GeneratedCase(NamedTuple):
    seed: str
    query: str
    parameters: dict
    writes: bool
    ordered: bool
    bags: list[str]  # the columns that contain lists in unspecified order
    stream_paths: list[tuple[int, ...]]  # the random streams that shrinking may disable


def generate_case(seed, graph):
    """Return a case that is fast to plan and to run."""
    generator = _CaseGenerator(seed, graph.sample_pool)
    case = generator.generate()
    is_too_large = (
        generator.estimated_rows > _MAX_ESTIMATED_ROWS or len(case.query) > _MAX_QUERY_LENGTH
    )
    if is_too_large or any(pattern.search(case.query) for pattern in _EXCLUDED_PATTERNS):
        return generate_case(f"{seed}'", graph)
    return case


def regenerate_case(case, graph, disabled_paths):
    return _CaseGenerator(case.seed, graph.sample_pool, disabled_paths).generate()


class _CaseGenerator(WriteGenerator):
    def generate(self):
        writes = self.draw_boolean(0.42)
        if writes:
            clauses = self._generate_writing_query()
        elif self.draw_boolean(0.06):
            clauses = [self.generate_union()]
        else:
            clauses = [
                *self.generate_initial_clauses(),
                *self._generate_reading_clauses(),
                self._generate_return(),
            ]
        bags = [name for name, value_type in self.scope.items() if is_bag(value_type)]
        query = "\n".join(filter(None, clauses))
        return GeneratedCase(
            self.seed, query, self.parameters, writes, self.ordered, bags, self.stream_paths
        )

    def _generate_reading_clauses(self, max_count=3):
        return [
            self.generate_reading_clause()
            for _ in range(min(max_count, self.choose((0, 0, 1, 1, 1, 2, 3))))
        ]

    @with_own_stream
    def _generate_return(self):
        return f"RETURN {self.generate_projection()}"

    def _generate_writing_query(self):
        clauses = (
            [self.generate_unwind()] if self.draw_boolean(0.25) else self.generate_initial_clauses()
        )
        clauses += [*self._generate_reading_clauses(1), self.generate_writing_clause()]
        clauses += [self._generate_additional_write(), self._generate_additional_write()]
        if self.draw_boolean(0.15):
            return [*clauses, "FINISH" * ("CALL" in "".join(clauses))]
        return [*clauses, self._generate_read_after_write(), self._generate_return()]

    @with_own_stream
    def _generate_additional_write(self):
        if not self.draw_boolean(0.25):
            return ""
        return "\n".join(
            filter(None, [self._generate_read_after_write(), self.generate_writing_clause()])
        )

    @with_own_stream
    def _generate_read_after_write(self):
        if not self.draw_boolean(0.4):
            return ""
        return (
            "WITH "
            f"{self.generate_projection(keep_variables=True)}\n{self.generate_reading_clause()}"
        )
