"""What admins decide: sayso.toml, .env and the environment."""

from sayso.settings.conduct import Conduct
from sayso.settings.environment import Environment
from sayso.settings.errors import ConfigError
from sayso.settings.load import load_settings
from sayso.settings.model import ChannelSettings, Settings
from sayso.settings.schema import AgentTable, Changes, Limits
from sayso.settings.toolbox import load_tools
from sayso.settings.values import Mode

__all__ = [
    "AgentTable",
    "Changes",
    "ChannelSettings",
    "Conduct",
    "ConfigError",
    "Environment",
    "Limits",
    "Mode",
    "Settings",
    "load_settings",
    "load_tools",
]
