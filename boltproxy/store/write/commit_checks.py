"""Declaration version checks, and the validation and history writes deferred to the commit.

A writer holds a shared lock on the declarations from its first statement to its last, so its own
copy determines which entities they affect. For a graph without declarations that lock is the only
cost.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

from boltproxy.catalog.declarations import Declarations
from boltproxy.catalog.statistics import EntityKind
from boltproxy.postgres.connection import PostgresError, SqlParameter, SqlStatement
from boltproxy.store.change_log.entries import format_integer_array
from boltproxy.store.sources.table_names import TableNames
from boltproxy.store.write.batch import WriteBatch, get_entity_kind, get_labels

_OUTDATED_SQLSTATE = "40D01"

IdsByKind = dict[EntityKind, set[int]]


def build_version_check(tables: TableNames, declarations: Declarations) -> SqlStatement:
    """Return a statement that fails unless `declarations.version` is current."""
    return SqlStatement(_build_version_check_sql(tables, 1), [declarations.version])


def wrap_with_version_check(
    tables: TableNames, declarations: Declarations, read_sql: str, parameters: list[SqlParameter]
) -> tuple[str, list[SqlParameter]]:
    """Return `read_sql` and `parameters`, with a version check that runs first.

    The check adds no lock wait and preserves the row order.
    """
    check = _build_version_check_sql(tables, len(parameters) + 1)
    return f"SELECT * FROM ({read_sql}) AS read WHERE ({check}) IS NULL", [
        *parameters,
        declarations.version,
    ]


@lru_cache(maxsize=256)
def _build_version_check_sql(tables: TableNames, version_parameter: int) -> str:
    return (
        f"SELECT {tables.qualify_name('refuse_outdated')}() IS NULL "
        f"FROM {tables.qualify_name('declaration_state')} "
        f"WHERE only_row AND version <> ${version_parameter}"
    )


def build_locking_version_check(tables: TableNames, declarations: Declarations) -> SqlStatement:
    """Return a version check that also locks the declarations until the transaction ends."""
    return SqlStatement(
        f"SELECT {tables.qualify_name('hold_declarations')}($1)", [declarations.version]
    )


def build_outdated_error() -> PostgresError:
    """Return the error of a failed version check, for a caller that compared versions in Python."""
    return PostgresError(
        "The declared types changed while the query ran. Retry the transaction.", _OUTDATED_SQLSTATE
    )


def is_outdated_error(error: PostgresError) -> bool:
    """Return whether `error` is the result of a failed version check."""
    return error.sqlstate == _OUTDATED_SQLSTATE


def _create_empty_ids() -> IdsByKind:
    return {EntityKind.NODE: set(), EntityKind.RELATIONSHIP: set()}


@dataclass(slots=True)
class CommitChecks:
    """The ids of the entities to validate or to record in history before the commit.

    PostgreSQL reads each entity's row at commit time, so a rollback to a savepoint need not remove
    any ids.
    """

    ids_to_check: IdsByKind = field(default_factory=_create_empty_ids)
    created_ids: IdsByKind = field(default_factory=_create_empty_ids)
    changed_ids: IdsByKind = field(default_factory=_create_empty_ids)
    has_history_scope_changed: bool = False  # history may start or end for unwritten entities

    def record_writes(self, batch: WriteBatch, declarations: Declarations) -> None:
        for kind in EntityKind:
            is_node = kind is EntityKind.NODE
            checked_names = declarations.abstract_names if is_node else declarations.checked_types
            history_names = _get_history_names(kind, declarations)
            for ids, names in (
                (self.ids_to_check[kind], checked_names),
                (self.created_ids[kind], history_names),
            ):
                if names:
                    created_entities = batch.get_writes(kind).created.values()
                    ids.update(
                        created_entity.id
                        for created_entity in created_entities
                        if not names.isdisjoint(get_labels(created_entity))
                    )
        for edit in batch.iter_edits():
            entity = edit.entity
            kind = get_entity_kind(entity)
            if edit.is_relabeled and declarations.types:
                self.ids_to_check[kind].add(entity.id)
            if not _get_history_names(kind, declarations).isdisjoint(
                edit.labels + get_labels(entity)
            ):
                self.changed_ids[kind].add(entity.id)

    def record_deletions(self, nodes: Collection[int], relationships: Collection[int]) -> None:
        self.changed_ids[EntityKind.NODE].update(nodes)
        self.changed_ids[EntityKind.RELATIONSHIP].update(relationships)

    def build_statements(self, tables: TableNames) -> list[SqlStatement]:
        """Return the commit statements.

        History reads the clock, so it follows checks that may block.
        """
        calls: list[tuple[str, list[str | None]]] = []
        if nodes := self.ids_to_check[EntityKind.NODE]:
            calls.append(("check_declared_nodes($1)", [format_integer_array(nodes)]))
        if relationships := self.ids_to_check[EntityKind.RELATIONSHIP]:
            calls.append(
                ("check_declared_relationships($1, true)", [format_integer_array(relationships)])
            )
        if self.has_history_scope_changed or any(
            (*self.created_ids.values(), *self.changed_ids.values())
        ):
            arrays: list[str | None] = []
            for kind, created_ids in self.created_ids.items():
                changed_ids = format_integer_array(self.changed_ids[kind] - created_ids)
                arrays += (
                    format_integer_array(created_ids),
                    None if self.has_history_scope_changed else changed_ids,
                )
            calls.append(("record_history($1, $2, $3, $4)", arrays))
        return [
            SqlStatement(f"SELECT {tables.qualify_name(call)}", parameters)
            for call, parameters in calls
        ]


def _get_history_names(kind: EntityKind, declarations: Declarations) -> frozenset[str]:
    return declarations.history_names if kind is EntityKind.NODE else declarations.history_types
