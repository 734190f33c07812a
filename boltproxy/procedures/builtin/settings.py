"""The Neo4j settings that clients read, with this server's values."""

from typing import NamedTuple

from boltproxy import __version__
from boltproxy.cypher.signatures import ProcedureMode
from boltproxy.executor.procedure import ProcedureContext, ProcedureRows
from boltproxy.procedures.builtin.show_command import ShowConvention, ShowFilter
from boltproxy.procedures.registry import NamedRow, procedure
from boltproxy.server_identity import DEFAULT_DATABASE
from boltproxy.values import Value
from boltproxy.values.types import BOOLEAN, STRING


class _ServerSetting(NamedTuple):
    name: str
    value: str
    description: str
    is_client_setting: bool = False

    @property
    def valid_values(self) -> str:
        return "A boolean." if self.value in ("true", "false") else "A string."

    def to_config_row(self) -> list[Value]:
        name, value, description, _ = self
        return [name, description, value, False, value, value, False, self.valid_values]


_SETTINGS = (
    _ServerSetting("boltproxy.version", __version__, "The version of boltproxy."),
    _ServerSetting(
        "browser.post_connect_cmd", "", "The command Browser runs after connecting.", True
    ),
    _ServerSetting("client.allow_telemetry", "false", "Whether clients may send telemetry.", True),
    _ServerSetting("db.temporal.timezone", "Z", "The default time zone of temporal values."),
    _ServerSetting("db.transaction.timeout", "0s", "No timeout unless the client sets one."),
    _ServerSetting("dbms.security.auth_enabled", "true", "Every client must log in.", True),
    _ServerSetting("initial.dbms.default_database", DEFAULT_DATABASE, "The default database."),
)
_CONFIG_COLUMNS = {
    "name": STRING,
    "description": STRING,
    "value": STRING,
    "dynamic": BOOLEAN,
    "defaultValue": STRING,
    "startupValue": STRING,
    "explicitlySet": BOOLEAN,
    "validValues": STRING,
}


@procedure(
    "SHOW SETTINGS",
    {},
    {
        "name": STRING,
        "value": STRING,
        "isDynamic": BOOLEAN,
        **dict.fromkeys(("defaultValue", "description", "startupValue"), STRING),
        "isExplicitlySet": BOOLEAN,
        "validValues": STRING,
        "isDeprecated": BOOLEAN,
    },
    convention=ShowConvention(
        verbose_columns=("startupValue", "isExplicitlySet", "validValues", "isDeprecated")
    ),
)
async def show_settings(context: ProcedureContext, show_filter: ShowFilter) -> list[NamedRow]:
    return [
        {
            "name": setting.name,
            "description": setting.description,
            "validValues": setting.valid_values,
            **dict.fromkeys(("value", "defaultValue", "startupValue"), setting.value),
            **dict.fromkeys(("isDynamic", "isExplicitlySet", "isDeprecated"), False),
        }
        for setting in _SETTINGS
        if show_filter.matches_name(setting.name)
    ]


@procedure("dbms.listConfig", {"searchString": (STRING, "")}, _CONFIG_COLUMNS, ProcedureMode.DBMS)
async def list_config(context: ProcedureContext, search: str | None) -> ProcedureRows:
    """List the settings whose names contain the search string."""
    return [
        setting.to_config_row() for setting in _SETTINGS if (search or "").lower() in setting.name
    ]


@procedure("dbms.clientConfig", {}, _CONFIG_COLUMNS, ProcedureMode.DBMS)
async def list_client_config(context: ProcedureContext) -> ProcedureRows:
    """List the settings that apply to clients."""
    return [setting.to_config_row() for setting in _SETTINGS if setting.is_client_setting]
