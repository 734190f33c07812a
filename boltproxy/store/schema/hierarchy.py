"""Validate a change to the declarations and compute the result. No I/O."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from boltproxy.catalog.declarations import Declarations, DeclaredRole, DeclaredType, TypeKind
from boltproxy.catalog.statistics import Catalog
from boltproxy.errors import CypherArgumentError
from boltproxy.store.sources.properties import check_key, check_label
from boltproxy.suggestions import find_similar_names, format_suggestions

TYPE_KINDS: tuple[TypeKind, ...] = ("entity", "relation")


def declare_type(catalog: Catalog, new: DeclaredType) -> Declarations:
    """Return the declarations with `new`. Redeclaring a type replaces `parents` and `abstract`."""
    check_label(new.name)
    declarations = catalog.declarations
    types = dict(declarations.types)
    _require_kind(types.get(new.name, new), new.kind)
    types[new.name] = new
    for parent in new.parents:
        if parent != new.name:
            types[parent] = resolve_type(catalog, parent, new.kind)
    return replace(declarations, types=_compute_ancestors(types))


def remove_type(declarations: Declarations, name: str) -> Declarations:
    if name not in declarations.types:
        suggestion = format_suggestions(find_similar_names(name, declarations.types))
        raise CypherArgumentError(f"There is no declared type `{name}`.{suggestion}")
    dependents = [
        f"`{t.name}` extends it" for t in declarations.types.values() if name in t.parents
    ]
    dependents += (
        f"`{r.type}` references it in the role `{r.name}`"
        for r in declarations.roles
        if r.player == name
    )
    if dependents:
        raise CypherArgumentError(f"The type `{name}` cannot be dropped: {', '.join(dependents)}.")
    return replace(
        declarations,
        types={other: declared for other, declared in declarations.types.items() if other != name},
        roles=tuple(role for role in declarations.roles if role.type != name),
    )


def declare_role(catalog: Catalog, new: DeclaredRole) -> Declarations:
    """Return the declarations with `new`, replacing any role with the same type and ordinal."""
    check_key(new.name)
    if new.ordinal not in (0, 1):
        raise CypherArgumentError(
            f"Invalid role ordinal {new.ordinal}: expected 0 for the source or 1 for the target."
        )
    if new.min < 0 or (new.max is not None and new.max < max(new.min, 1)):
        raise CypherArgumentError(
            f"Invalid role cardinality min={new.min}, max={new.max}: expected min >= 0, max >= 1 "
            "and max >= min."
        )
    declarations = catalog.declarations
    role_types = (
        resolve_type(catalog, new.type, "relation"),
        resolve_type(catalog, new.player, "entity"),
    )
    if new.type == new.player:
        _require_kind(role_types[0], "entity")
    roles = {(role.type, role.ordinal): role for role in (*declarations.roles, new)}
    types = declarations.types | {declared.name: declared for declared in role_types}
    return replace(declarations, types=types, roles=tuple(roles.values()))


def resolve_type(catalog: Catalog, name: str, kind: TypeKind | None = None) -> DeclaredType:
    """Return the declared type `name`, or a new one for a label or type present in the graph."""
    if declared := catalog.declarations.types.get(name):
        _require_kind(declared, kind or declared.kind)
        return declared
    names_by_kind = {"entity": catalog.labels, "relation": catalog.types}
    kinds = (kind,) if kind else TYPE_KINDS
    match [candidate_kind for candidate_kind in kinds if name in names_by_kind[candidate_kind]]:
        case [only_kind]:
            return DeclaredType(name, only_kind)
        case []:
            candidates = [
                *catalog.declarations.types,
                *(other for k in kinds for other in names_by_kind[k]),
            ]
            cause = f"There is no {kind + ' ' if kind else ''}type `{name}`."
            cause += format_suggestions(find_similar_names(name, candidates))
        case _:
            cause = f"`{name}` is both a label and a relationship type."
    raise CypherArgumentError(f"{cause} Declare it first, with og.create_type.")


def _require_kind(declared: DeclaredType, kind: TypeKind) -> None:
    if declared.kind != kind:
        raise CypherArgumentError(
            f"The type `{declared.name}` has the kind '{declared.kind}', but '{kind}' is required."
        )


def _compute_ancestors(types: Mapping[str, DeclaredType]) -> dict[str, DeclaredType]:
    resolved: dict[str, DeclaredType] = {}
    try:
        for name in TopologicalSorter({n: t.parents for n, t in types.items()}).static_order():
            parents = types[name].parents
            indirect_ancestors = (
                ancestor for parent in parents for ancestor in resolved[parent].ancestors
            )
            resolved[name] = replace(
                types[name], ancestors=tuple(dict.fromkeys((*parents, *indirect_ancestors)))
            )
    except CycleError as error:
        cycle = " extends ".join(f"`{name}`" for name in reversed(error.args[1]))
        raise CypherArgumentError(
            f"The parent types would create an inheritance cycle: {cycle}."
        ) from None
    return resolved
