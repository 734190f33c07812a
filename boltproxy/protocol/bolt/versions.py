"""The supported Bolt versions and their differences."""

from dataclasses import dataclass

from boltproxy.packstream import StructureFormat
from boltproxy.server_identity import NEO4J_VERSION

SERVER_AGENT = f"Neo4j/{NEO4J_VERSION}"

BoltVersion = tuple[int, int]

# In order of preference. No server implements 5.5, although clients' ranges include it.
SUPPORTED_VERSIONS = (
    (6, 0),
    (5, 8),
    (5, 7),
    (5, 6),
    (5, 4),
    (5, 3),
    (5, 2),
    (5, 1),
    (5, 0),
    (4, 4),
)


@dataclass(frozen=True, slots=True)
class BoltDialect:
    """The protocol features negotiated in a connection's handshake."""

    layout: StructureFormat
    accepts_utc_patch: bool  # HELLO may request the datetime encoding of 5.0
    has_logon: bool  # if false, HELLO contains the credentials
    has_telemetry: bool
    has_statuses: bool  # GQL statuses replace notifications
    has_gql_failures: bool
    reports_home_database: bool
    disabled_notifications_key: str
    confirmed_version: str | None  # the manifest selection, echoed in the response to HELLO

    @classmethod
    def from_version(cls, version: BoltVersion, *, from_manifest: bool = False) -> BoltDialect:
        key_suffix = "classifications" if version >= (5, 6) else "categories"
        return cls(
            layout=StructureFormat(element_ids=version >= (5, 0), utc_datetimes=version >= (5, 0)),
            accepts_utc_patch=version < (5, 0),
            has_logon=version >= (5, 1),
            has_telemetry=version >= (5, 4),
            has_statuses=version >= (5, 6),
            has_gql_failures=version >= (5, 7),
            reports_home_database=version >= (5, 8),
            disabled_notifications_key=f"notifications_disabled_{key_suffix}",
            confirmed_version="{}.{}".format(*version) if from_manifest else None,
        )
